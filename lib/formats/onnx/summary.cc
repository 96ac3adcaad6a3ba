#include "formats/onnx/summary.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "formats/onnx/messages.h"
#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

TensorInfo describe(const ValueInfoProto& value, bool is_input) {
  return about(is_input ? "input" : "output", value.name, [&] {
    if (value.other_kind != nullptr)
      fail(ErrorCode::unsupported, {"got ", value.other_kind, ", expected a tensor"});
    if (value.type == DataType::float64)
      fail(ErrorCode::unsupported, {"the type float64 is not supported: export it as float32"});
    // The type of an output follows from the nodes.
    const bool is_left_open = !is_input && value.type == DataType::undefined;
    return TensorInfo{.name = std::string(value.name),
                      .type = is_left_open ? Type::float32 : holder_of(value.type),
                      .shape = value.shape,
                      .axis_names = {value.axis_names.begin(), value.axis_names.end()},
                      .has_shape = value.has_shape};
  });
}

// Of a graph and all that are nested in it.
struct Census {
  void add(const TensorProto& tensor) {
    if (!is_floating_point(tensor.type)) return;
    // A shape is checked only when its tensor is needed.
    Index count = 1;
    for (const Index size : tensor.shape)
      count =
          std::min(count * std::clamp<Index>(size, 0, tensors::kMostValues), tensors::kMostValues);
    weights += count;
  }

  void add(const GraphProto& graph) {
    for (const TensorProto& tensor : graph.initializers) add(tensor);
    for (const NodeProto& node : graph.nodes) {
      auto& op = operators[operator_name(node)];
      if (op.count++ == 0) op = {operator_name(node), 1, find_operator(node) != nullptr};
      for (const AttributeProto& attribute : node.attributes) {
        for (const GraphProto& inner : attribute.graphs) add(inner);
        if (node.op != "Constant") continue;
        for (const TensorProto& tensor : attribute.tensors) add(tensor);
        weights += std::ssize(attribute.reals);
      }
    }
  }

  Index weights = 0;
  std::map<std::string, NetworkInfo::Operator> operators;
};

}  // namespace

NetworkInfo summarize(const ModelProto& model) {
  NetworkInfo info = {.producer = std::string(model.producer), .opset = model.opset};
  if (!model.producer.empty() && !model.producer_version.empty())
    info.producer.append(" ").append(model.producer_version);
  for (const auto& [key, value] : model.metadata) info.metadata.emplace_back(key, value);

  std::unordered_set<std::string_view> constants;
  for (const TensorProto& tensor : model.graph.initializers) constants.insert(tensor.name);
  for (const ValueInfoProto& input : model.graph.inputs)
    if (!constants.contains(input.name)) info.inputs.push_back(describe(input, true));
  for (const ValueInfoProto& output : model.graph.outputs)
    info.outputs.push_back(describe(output, false));

  Census census;
  census.add(model.graph);
  info.weights = census.weights;
  for (auto& entry : census.operators) info.operators.push_back(std::move(entry.second));
  return info;
}

}  // namespace turnpike::detail::formats::onnx
