// The messages of onnx.proto, as far as they are needed. They point into the file's bytes, and
// leave the values of tensors there.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/tensors/builder.h"

namespace turnpike::detail::formats::onnx {

using tensors::Indices;
using tensors::Shape;

// With the numbers of TensorProto.DataType. A file may hold any other.
enum class DataType : Index {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
};

using Entry = std::pair<std::string_view, std::string_view>;

struct TensorProto {
  std::string_view name;
  DataType type = DataType::undefined;
  Shape shape;
  std::optional<std::string_view> raw;
  bool is_external = false;
  std::vector<Entry> external;
  std::vector<TensorProto> sparse;  // if it is: its values, and their indices
  std::string_view message;
};

struct GraphProto;

struct AttributeProto {
  // With the numbers of AttributeProto.AttributeType. One value is held as a list of one.
  enum class Kind : Index { undefined, real, integer, text, tensor, graph, reals, integers, texts };

  std::string_view name;
  Kind kind = Kind::undefined;
  std::vector<float> reals;
  Indices integers;
  std::vector<std::string_view> texts;
  std::vector<TensorProto> tensors;
  std::vector<GraphProto> graphs;
};

struct NodeProto {
  std::string_view name;
  std::string_view op;
  std::string_view domain;  // empty for ONNX's own
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  std::string_view name;
  const char* other_kind = nullptr;  // what it is, as in "a sequence", if not a tensor
  DataType type = DataType::undefined;
  bool has_shape = false;
  Shape shape;  // -1 for an open axis
  std::vector<std::string_view> axis_names;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
};

struct ModelProto {
  std::string_view producer;
  std::string_view producer_version;
  Index opset = 0;  // of ONNX's own operators
  bool has_functions = false;
  std::vector<Entry> metadata;
  GraphProto graph;
};

// Nothing, if the bytes are not a protocol buffer that has a graph.
std::optional<ModelProto> parse_model(std::string_view bytes);

// What `raw` would hold, for a tensor that has its values in the field for their type.
std::string typed_as_raw(const TensorProto& tensor, std::size_t bytes_per_value);

}  // namespace turnpike::detail::formats::onnx
