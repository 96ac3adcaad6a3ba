// What all nodes of a model share while it is translated.
#pragma once

#include <memory>

#include "formats/onnx/data_types.h"
#include "formats/onnx/external_data.h"

namespace turnpike::detail::formats::onnx {

using tensors::apply;
using tensors::Builder;
using tensors::spend_on_table;

// The parts of a tensor along an axis. They are cut out only when they are asked for.
struct Sequence {
  Index axis;
  Indices bounds;  // part i is from bounds[i] up to bounds[i + 1]
  bool keeps_axis;
};

// What a name in a graph stands for.
struct Value {
  Value(Tensor held, DataType as = DataType::undefined) : tensor(held), type(as) {}

  Tensor tensor;
  // As the file sees it. A result that leaves it undefined gets that of its node's first input
  // with the same holder.
  DataType type;
  std::shared_ptr<const Sequence> sequence;  // null for a plain tensor
};

class Context {
 public:
  Context(Builder& into, Index version, ExternalData external)
      : builder(into), opset(version), external_(std::move(external)) {}

  Value constant(const TensorProto& tensor);

  void name_input(Tensor input, std::string_view name) { inputs_.emplace_back(input.number, name); }
  // Fails unless x is a constant, and then says which inputs are in the way.
  void require_known(Tensor x, std::string_view what) const;

  Builder& builder;
  const Index opset;

 private:
  Tensor dense(const TensorProto& tensor);

  ExternalData external_;
  std::vector<std::pair<int, std::string_view>> inputs_;
};

}  // namespace turnpike::detail::formats::onnx
