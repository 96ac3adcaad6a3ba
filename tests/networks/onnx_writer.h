// Writes small ONNX files, with no library:
//
//   onnx::Model model(17);  // the opset
//   model.input("x", {"batch", 3})
//       .constant("w", onnx::floats({3, 1}, {1, 2, 3}))
//       .node("MatMul", {"x", "w"}, {"sum"})
//       .node("LeakyRelu", {"sum"}, {"y"}, {{"alpha", 0.5f}})
//       .output("y");
//   tp::Network::load(model.bytes(), {.shapes = {{"batch", {2}}}});
//
// Nothing is checked, so that tests can write bad files too.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace test::onnx {

using Ints = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

// With ONNX's numbers.
enum class Type {
  float32 = 1,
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
  float8e4m3fn,
};

// Protocol buffer fields. A message is its fields one after the other.
inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}
inline std::string little_endian(std::uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}
inline std::string field(int number, std::int64_t value) {
  return varint(number << 3) + varint(static_cast<std::uint64_t>(value));
}
inline std::string field(int number, std::string_view bytes) {
  return (varint(number << 3 | 2) + varint(bytes.size())).append(bytes);
}
inline std::string float_field(int number, float value) {
  return varint(number << 3 | 5) + little_endian(std::bit_cast<std::uint32_t>(value), 4);
}

enum class Encoding { raw, packed, unpacked };  // the last two use the field for the type

// A TensorProto without its name.
struct Tensor {
  std::string fields;
};

inline Tensor header(Type type, const Ints& shape) {
  std::string fields;
  for (const std::int64_t size : shape) fields += field(1, size);
  return {fields + field(2, static_cast<int>(type))};
}

// Each value is an integer, or the bits of a floating-point number.
inline Tensor tensor(Type type, const Ints& shape, const Ints& values,
                     Encoding encoding = Encoding::raw) {
  constexpr int kBytes[] = {0, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8, 8, 8, 2, 1};
  constexpr int kFields[] = {0, 4, 5, 5, 5, 5, 5, 7, 5, 5, 5, 10, 11, 11, 5, 5, 5, 5};
  const int size = kBytes[static_cast<int>(type)];
  const int number = encoding == Encoding::raw ? 9 : kFields[static_cast<int>(type)];
  const int wire_type = number == 4 ? 5 : number == 10 ? 1 : 0;
  std::string data;
  for (const std::int64_t value : values) {
    const auto bits = static_cast<std::uint64_t>(value);
    if (encoding == Encoding::unpacked) data += varint(number << 3 | wire_type);
    data += number == 9 || wire_type != 0 ? little_endian(bits, size) : varint(bits);
  }
  return {header(type, shape).fields +
          (encoding == Encoding::unpacked ? data : field(number, data))};
}

inline Tensor floats(const Ints& shape, const std::vector<float>& values,
                     Encoding encoding = Encoding::raw) {
  Ints bits;
  for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
  return tensor(Type::float32, shape, bits, encoding);
}
inline Tensor integers(const Ints& shape, const Ints& values, Encoding encoding = Encoding::raw) {
  return tensor(Type::int64, shape, values, encoding);
}
// Of one axis, as for a shape, axes or pads.
inline Tensor list(const Ints& values) { return integers({std::ssize(values)}, values); }
inline Tensor scalar(float value) { return floats({}, {value}); }

// The entries are "location", and perhaps "offset" and "length".
inline Tensor external(Type type, const Ints& shape,
                       const std::vector<std::pair<std::string, std::string>>& entries) {
  std::string fields = header(type, shape).fields;
  for (const auto& [key, value] : entries) fields += field(13, field(1, key) + field(2, value));
  return {fields + field(14, 1)};
}

// A size, the name of an open axis, or "" for an open axis without one.
struct Axis {
  Axis(std::integral auto size) : fields(field(1, static_cast<std::int64_t>(size))) {}
  Axis(const char* name) : fields(*name == 0 ? "" : field(2, name)) {}
  std::string fields;
};

struct Shape {
  Shape(std::initializer_list<Axis> axes) {
    for (const Axis& axis : axes) fields += field(1, axis.fields);
  }
  // A template, so that a list in braces always means the other constructor.
  template <std::same_as<Ints> Sizes>
  Shape(const Sizes& sizes) {
    for (const std::int64_t size : sizes) fields += field(1, Axis(size).fields);
  }
  std::string fields;
};

class Graph;

// As in {"axis", 1}, {"alpha", 0.5f}, {"mode", "edge"} or {"pads", Ints{1, 1}}.
struct Attribute {
  Attribute(std::string_view name, float value) : Attribute(name, 1, float_field(2, value)) {}
  Attribute(std::string_view name, std::integral auto value)
      : Attribute(name, 2, field(3, static_cast<std::int64_t>(value))) {}
  Attribute(std::string_view name, std::string_view text) : Attribute(name, 3, field(4, text)) {}
  Attribute(std::string_view name, const Tensor& value)
      : Attribute(name, 4, field(5, value.fields)) {}
  Attribute(std::string_view name, const Graph& graph);
  Attribute(std::string_view name, const std::vector<float>& values) : Attribute(name, 6, "") {
    for (const float value : values) fields += float_field(7, value);
  }
  Attribute(std::string_view name, const Ints& values) : Attribute(name, 7, "") {
    for (const std::int64_t value : values) fields += field(8, value);
  }
  Attribute(std::string_view name, const Names& texts) : Attribute(name, 8, "") {
    for (const std::string& text : texts) fields += field(9, text);
  }
  Attribute(std::string_view name, int type, const std::string& value)
      : fields(field(1, name) + field(20, type) + value) {}

  std::string fields;
};
using Attributes = std::vector<Attribute>;

// A model's graph, or a branch of an If.
class Graph {
 public:
  Graph& input(std::string_view name, const Shape& shape, Type type = Type::float32) {
    return add(11, value(name, type, field(2, shape.fields)));
  }
  Graph& input_without_shape(std::string_view name, Type type = Type::float32) {
    return add(11, value(name, type, ""));
  }
  Graph& output(std::string_view name, Type type = Type::float32) {
    return add(12, value(name, type, ""));
  }
  Graph& output(std::string_view name, const Shape& shape, Type type = Type::float32) {
    return add(12, value(name, type, field(2, shape.fields)));
  }
  // An initializer.
  Graph& constant(std::string_view name, const Tensor& tensor) {
    return add(5, field(8, name) + tensor.fields);
  }
  // An optional input or output that is left out is "". The operator may be "domain:Name".
  Graph& node(std::string_view op, const Names& inputs, const Names& outputs,
              const Attributes& attributes = {}, std::string_view name = "") {
    std::string node;
    for (const std::string& input : inputs) node += field(1, input);
    for (const std::string& output : outputs) node += field(2, output);
    if (!name.empty()) node += field(3, name);
    const std::size_t colon = op.find(':');
    node += field(4, op.substr(colon + 1));
    for (const Attribute& attribute : attributes) node += field(5, attribute.fields);
    if (colon != std::string_view::npos) node += field(7, op.substr(0, colon));
    return add(1, node);
  }
  // Any field of a GraphProto.
  Graph& add(int number, std::string_view message) {
    fields += field(number, message);
    return *this;
  }

  std::string fields = field(2, "graph");

 private:
  static std::string value(std::string_view name, Type type, const std::string& shape) {
    return field(1, name) + field(2, field(1, field(1, static_cast<int>(type)) + shape));
  }
};

inline Attribute::Attribute(std::string_view name, const Graph& graph)
    : Attribute(name, 5, field(6, graph.fields)) {}

class Model : public Graph {
 public:
  explicit Model(std::int64_t opset = 21)
      : model_fields(field(1, 10) + field(8, field(1, "") + field(2, opset))) {}

  Model& producer(std::string_view name, std::string_view version) {
    model_fields += field(2, name) + field(3, version);
    return *this;
  }
  Model& metadata(std::string_view key, std::string_view value) {
    model_fields += field(14, field(1, key) + field(2, value));
    return *this;
  }

  [[nodiscard]] std::string text() const { return model_fields + field(7, fields); }
  [[nodiscard]] std::vector<std::byte> bytes() const {
    const std::string all = text();
    const auto* first = reinterpret_cast<const std::byte*>(all.data());
    return {first, first + all.size()};
  }

  std::string model_fields;
};

}  // namespace test::onnx
