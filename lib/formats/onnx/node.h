// A node of the file, as the translation of its operator sees it.
#pragma once

#include <span>

#include "formats/onnx/context.h"
#include "runtime/errors.h"

namespace turnpike::detail::formats::onnx {

// Each function fails with a message if the node does not have what is asked for.
class Node {
 public:
  using Name = std::string_view;

  Node(const NodeProto& proto, std::span<const Value* const> inputs, Context& context)
      : proto_(proto), inputs_(inputs), context_(context) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Builder& builder() const { return context_.builder; }
  [[nodiscard]] Index opset() const { return context_.opset; }

  // ---- Inputs and outputs

  [[nodiscard]] int inputs() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] int outputs() const { return static_cast<int>(proto_.outputs.size()); }
  [[nodiscard]] bool has(int input) const { return input < inputs() && inputs_[input] != nullptr; }
  [[nodiscard]] bool wants(int output) const {
    return output < outputs() && !proto_.outputs[output].empty();
  }
  [[nodiscard]] const Value& value(int input) const;
  Tensor operator[](int input) const;
  [[nodiscard]] std::optional<Tensor> optional(int input) const;
  [[nodiscard]] Tensor ranked(int input, Index least, Index most = tensors::kMostAxes) const;
  // One value, with no axes.
  [[nodiscard]] Tensor scalar(int input) const;
  // y, which wraps around if the first input is of a narrow integer type.
  [[nodiscard]] Tensor wrapped(Tensor y) const { return wrap(y, value(0).type); }

  // ---- Inputs that must be known at load time. `what` is for messages.

  [[nodiscard]] Tensor known(int input, Name what) const;
  [[nodiscard]] Index known_integer(int input, Name what) const;
  [[nodiscard]] Indices known_integers(int input, Name what) const;
  [[nodiscard]] std::vector<float> known_reals(int input, Name what) const;

  // ---- Attributes

  [[nodiscard]] bool has(Name name) const;
  [[nodiscard]] Index integer(Name name, std::optional<Index> otherwise = {}) const;
  [[nodiscard]] bool flag(Name name, bool otherwise = false) const;
  [[nodiscard]] std::optional<float> real(Name name) const;
  [[nodiscard]] std::optional<Indices> integers(Name name) const;
  // These two are empty if the node lacks them.
  [[nodiscard]] std::span<const float> reals(Name name) const;
  [[nodiscard]] std::span<const Name> texts(Name name) const;
  // One of `choices`, whose first is the default.
  [[nodiscard]] Name choice(Name name, std::initializer_list<Name> choices) const;
  [[nodiscard]] Value tensor(Name name) const;
  [[nodiscard]] const GraphProto& graph(Name name) const;
  // The attribute "axis" of the first input, counted from 0.
  [[nodiscard]] Index axis(std::optional<Index> otherwise = {}) const;

  // What is an attribute in older opsets, and an input in newer ones.
  [[nodiscard]] std::optional<Indices> list(Name name, int input) const;
  [[nodiscard]] Indices required_list(Name name, int input) const;

 private:
  [[nodiscard]] const AttributeProto* find(Name name, AttributeProto::Kind kind) const;
  [[nodiscard]] const AttributeProto& get(Name name, AttributeProto::Kind kind) const;
  [[nodiscard]] const tensors::Values& known_values(int input, Name what, Type type) const;

  const NodeProto& proto_;
  std::span<const Value* const> inputs_;  // null where one is left out
  Context& context_;
};

// A negative axis counts from the end. These check axes, and count them from 0.
Index axis_of(Index axis, Index rank);
Indices axes_of(Indices axes, Index rank);
using tensors::range;

// Fails unless least <= value <= most. The usual limit keeps products of two from overflowing.
Index within(std::string_view what, Index value, Index least, Index most = tensors::kMostValues);
void require_count(std::string_view what, Index got, Index expected);

// x as a matrix, whose columns start at an axis.
Tensor flatten(Tensor x, Index axis);
// x without some axes of size 1.
Tensor squeeze(Tensor x, const Indices& axes);
// A list of x's size along an axis, in the shape that broadcasts along it.
Tensor along(Tensor x, Index axis, Tensor list, std::string_view what);
// `other`, which must broadcast to the shape of x.
Tensor fitting(Tensor x, Tensor other, std::string_view what);

}  // namespace turnpike::detail::formats::onnx
