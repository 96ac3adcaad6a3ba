// The numbers in each `switch` are those of the message's fields in onnx.proto.
#include "formats/onnx/proto.h"

#include <algorithm>
#include <bit>

#include "runtime/budget.h"
#include "runtime/errors.h"

// A program that links this statically may have a protozero of its own, of another version.
#define protozero turnpike_protozero
#include <protozero/pbf_reader.hpp>

namespace turnpike::detail::formats::onnx {
namespace {

using Wire = protozero::pbf_wire_type;
using AttributeKind = AttributeProto::Kind;

constexpr int kDeepestNesting = 32;

void expect(bool holds) {
  if (!holds) throw protozero::exception();
}

// Two bytes of a file can make an entry, and a list that grows takes up to twice its room.
template <typename T>
T& append(std::vector<T>& list, std::type_identity_t<T> entry) {
  Budget::spend("nodes, names and attributes", 2, sizeof(T));
  return list.emplace_back(std::move(entry));
}

struct Field {
  protozero::pbf_tag_type number;
  Wire wire;
  std::uint64_t bits = 0;
  std::string_view bytes = {};

  [[nodiscard]] Index integer() const {
    expect(wire == Wire::varint);
    return static_cast<Index>(bits);
  }
  [[nodiscard]] std::string_view text() const {
    expect(wire == Wire::length_delimited);
    return bytes;
  }

  // Of a repeated number, which is packed or not: calls use(bits) for each.
  template <typename Use>
  void each(Wire of_one, const Use& use) const {
    if (wire == of_one) return use(bits);
    const char* next = text().data();
    const char* const end = next + bytes.size();
    const int size = of_one == Wire::fixed32 ? 4 : 8;
    while (next != end) {
      std::uint64_t value = 0;
      if (of_one == Wire::varint) {
        value = protozero::decode_varint(&next, end);
      } else {
        expect(end - next >= size);
        for (int i = 0; i < size; ++i)
          value |= std::uint64_t{static_cast<unsigned char>(*next++)} << 8 * i;
      }
      use(value);
    }
  }
  void add_to(Indices& list) const {
    each(Wire::varint, [&](std::uint64_t value) { append(list, static_cast<Index>(value)); });
  }
  void add_to(std::vector<float>& list) const {
    each(Wire::fixed32, [&](std::uint64_t value) {
      append(list, std::bit_cast<float>(static_cast<std::uint32_t>(value)));
    });
  }
};

class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  std::optional<Field> next() {
    const std::size_t left = reader_.length();
    if (!reader_.next()) return {};
    Field field = {reader_.tag(), reader_.wire_type()};
    switch (field.wire) {
      case Wire::varint: field.bits = reader_.get_uint64(); break;
      case Wire::fixed32: field.bits = reader_.get_fixed32(); break;
      case Wire::fixed64: field.bits = reader_.get_fixed64(); break;
      default:
        const protozero::data_view view = reader_.get_view();
        // With 32-bit pointers, protozero's own check lets lengths of 2 GiB and more pass.
        expect(view.size() < left);
        field.bytes = {view.data(), view.size()};
    }
    return field;
  }

 private:
  protozero::pbf_reader reader_;
};

std::string_view domain_of(std::string_view name) { return name == "ai.onnx" ? "" : name; }

Entry parse_entry(std::string_view message) {
  Entry entry;
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number == 1) entry.first = f->text();
    if (f->number == 2) entry.second = f->text();
  }
  return entry;
}

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor;
  tensor.message = message;
  for (Fields fields(message); const auto f = fields.next();) {
    switch (f->number) {
      case 1: f->add_to(tensor.shape); break;
      case 2: tensor.type = DataType{f->integer()}; break;
      case 8: tensor.name = f->text(); break;
      case 9: tensor.raw = f->text(); break;
      case 13: append(tensor.external, parse_entry(f->text())); break;
      case 14: tensor.is_external = f->integer() == 1; break;
      default: break;
    }
  }
  return tensor;
}

TensorProto parse_sparse_tensor(std::string_view message) {
  TensorProto tensor;
  for (int part = 0; part < 2; ++part) append(tensor.sparse, {});
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number <= 2) tensor.sparse[f->number - 1] = parse_tensor(f->text());
    if (f->number == 3) f->add_to(tensor.shape);
  }
  tensor.name = tensor.sparse[0].name;
  tensor.type = tensor.sparse[0].type;
  return tensor;
}

void parse_axis(std::string_view message, ValueInfoProto& value) {
  Index& size = append(value.shape, -1);
  std::string_view& name = append(value.axis_names, {});
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number == 1) size = std::max<Index>(f->integer(), -1);
    if (f->number == 2) name = f->text();
  }
}

void parse_tensor_type(std::string_view message, ValueInfoProto& value) {
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number == 1) value.type = DataType{f->integer()};
    if (f->number != 2) continue;
    value.has_shape = true;
    for (Fields axes(f->text()); const auto axis = axes.next();)
      if (axis->number == 1) parse_axis(axis->text(), value);
  }
}

void parse_type(std::string_view message, ValueInfoProto& value) {
  for (Fields fields(message); const auto f = fields.next();) {
    switch (f->number) {
      case 1: parse_tensor_type(f->text(), value); break;
      case 4: value.other_kind = "a sequence"; break;
      case 5: value.other_kind = "a map"; break;
      case 7: value.other_kind = "an opaque value"; break;
      case 8: value.other_kind = "a sparse tensor"; break;
      case 9: value.other_kind = "an optional value"; break;
      default: break;
    }
  }
}

ValueInfoProto parse_value_info(std::string_view message) {
  ValueInfoProto value;
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number == 1) value.name = f->text();
    if (f->number == 2) parse_type(f->text(), value);
  }
  return value;
}

void parse_graph(std::string_view message, int depth, GraphProto& graph);

AttributeProto parse_attribute(std::string_view message, int depth) {
  constexpr Index kSparseTensor = 11;
  AttributeProto a;
  for (Fields fields(message); const auto f = fields.next();) {
    switch (f->number) {
      case 1: a.name = f->text(); break;
      case 2:
      case 7: f->add_to(a.reals); break;
      case 3:
      case 8: f->add_to(a.integers); break;
      case 4:
      case 9: append(a.texts, f->text()); break;
      case 5: append(a.tensors, parse_tensor(f->text())); break;
      case 6: parse_graph(f->text(), depth + 1, append(a.graphs, {})); break;
      case 20:
        a.kind =
            f->integer() == kSparseTensor ? AttributeKind::tensor : AttributeKind{f->integer()};
        break;
      case 22: append(a.tensors, parse_sparse_tensor(f->text())); break;
      default: break;
    }
  }
  // A writer may leave out a value that is 0 or empty.
  if (a.kind == AttributeKind::real && a.reals.empty()) a.reals.emplace_back();
  if (a.kind == AttributeKind::integer && a.integers.empty()) a.integers.emplace_back();
  if (a.kind == AttributeKind::text && a.texts.empty()) a.texts.emplace_back();
  expect((a.kind != AttributeKind::tensor || !a.tensors.empty()) &&
         (a.kind != AttributeKind::graph || !a.graphs.empty()));
  return a;
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for (Fields fields(message); const auto f = fields.next();) {
    switch (f->number) {
      case 1: append(node.inputs, f->text()); break;
      case 2: append(node.outputs, f->text()); break;
      case 3: node.name = f->text(); break;
      case 4: node.op = f->text(); break;
      case 5: append(node.attributes, parse_attribute(f->text(), depth)); break;
      case 7: node.domain = domain_of(f->text()); break;
      default: break;
    }
  }
  return node;
}

void parse_graph(std::string_view message, int depth, GraphProto& graph) {
  if (depth > kDeepestNesting)
    fail(ErrorCode::limit_exceeded, {"graphs are nested more than ", kDeepestNesting, " deep"});
  for (Fields fields(message); const auto f = fields.next();) {
    switch (f->number) {
      case 1: append(graph.nodes, parse_node(f->text(), depth)); break;
      case 5: append(graph.initializers, parse_tensor(f->text())); break;
      case 11: append(graph.inputs, parse_value_info(f->text())); break;
      case 12: append(graph.outputs, parse_value_info(f->text())); break;
      case 15: append(graph.initializers, parse_sparse_tensor(f->text())); break;
      default: break;
    }
    if (std::ssize(graph.nodes) > tensors::kMostNodes)
      fail(ErrorCode::limit_exceeded, {"a graph has more than ", tensors::kMostNodes, " nodes"});
  }
}

void parse_opset(std::string_view message, ModelProto& model) {
  std::string_view domain;
  Index version = 0;
  for (Fields fields(message); const auto f = fields.next();) {
    if (f->number == 1) domain = domain_of(f->text());
    if (f->number == 2) version = f->integer();
  }
  if (domain.empty()) model.opset = std::max(model.opset, version);
}

}  // namespace

std::optional<ModelProto> parse_model(std::string_view bytes) try {
  ModelProto model;
  bool has_graph = false;
  for (Fields fields(bytes); const auto f = fields.next();) {
    switch (f->number) {
      case 2: model.producer = f->text(); break;
      case 3: model.producer_version = f->text(); break;
      case 7:
        parse_graph(f->text(), 0, model.graph);
        has_graph = true;
        break;
      case 8: parse_opset(f->text(), model); break;
      case 14: append(model.metadata, parse_entry(f->text())); break;
      case 25: model.has_functions = true; break;
      default: break;
    }
  }
  if (!has_graph) return {};
  return model;
} catch (const protozero::exception&) {
  return {};
}

std::string typed_as_raw(const TensorProto& tensor, std::size_t bytes_per_value) try {
  const auto [number, wire] = [&]() -> std::pair<protozero::pbf_tag_type, Wire> {
    switch (tensor.type) {
      case DataType::float32: return {4, Wire::fixed32};
      case DataType::int64: return {7, Wire::varint};
      case DataType::float64: return {10, Wire::fixed64};
      case DataType::uint32: return {11, Wire::varint};
      default: return {5, Wire::varint};
    }
  }();
  std::string raw;
  for (Fields fields(tensor.message); const auto f = fields.next();) {
    if (f->number != number) continue;
    if (wire != Wire::varint && f->wire == Wire::length_delimited) {
      raw += f->bytes;
      continue;
    }
    f->each(wire, [&](std::uint64_t bits) {
      for (std::size_t i = 0; i < bytes_per_value; ++i) raw += static_cast<char>(bits >> 8 * i);
    });
  }
  return raw;
} catch (const protozero::exception&) {
  fail(ErrorCode::invalid_argument, {"its values are damaged"});
}

}  // namespace turnpike::detail::formats::onnx
