#include "formats/onnx/scope.h"

#include "formats/onnx/messages.h"
#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {

Scope::Scope(const GraphProto& graph, Scope* outer)
    : graph_(graph), outer_(outer), progress_(graph.nodes.size()) {
  sources_.reserve(graph.nodes.size() + graph.initializers.size() + graph.inputs.size());
  const auto define = [&](std::string_view name, const Source& source) {
    if (!name.empty() && !sources_.emplace(name, source).second)
      fail(ErrorCode::invalid_argument, {"two values have the name ", in_quotes(name).c_str()});
  };
  for (const TensorProto& tensor : graph.initializers)
    define(tensor.name, {this, nullptr, &tensor});
  for (const ValueInfoProto& input : graph.inputs) {
    const auto found = sources_.find(input.name);
    if (found != sources_.end() && found->second.initializer != nullptr) continue;
    require(outer == nullptr, {"a branch has inputs"});
    require(!input.name.empty(), {"an input has no name"});
    define(input.name, {this});
  }
  for (const NodeProto& node : graph.nodes)
    for (const std::string_view output : node.outputs) define(output, {this, &node});
}

Scope::Source* Scope::find(std::string_view name) {
  if (const auto found = sources_.find(name); found != sources_.end()) return &found->second;
  return outer_ != nullptr ? outer_->find(name) : nullptr;
}

std::vector<const NodeProto*> Scope::needed_nodes(bool has_functions) {
  std::vector<bool> is_needed(graph_.nodes.size());
  std::vector<std::string_view> names;
  for (const ValueInfoProto& output : graph_.outputs) names.push_back(output.name);
  while (!names.empty()) {
    const auto found = sources_.find(names.back());
    names.pop_back();
    const NodeProto* node = found != sources_.end() ? found->second.node : nullptr;
    if (node == nullptr || is_needed[node - graph_.nodes.data()]) continue;
    is_needed[node - graph_.nodes.data()] = true;
    names.insert(names.end(), node->inputs.begin(), node->inputs.end());
  }
  std::vector<const NodeProto*> needed;
  std::vector<const NodeProto*> unsupported;
  for (std::size_t i = 0; i < is_needed.size(); ++i) {
    const NodeProto& node = graph_.nodes[i];
    if (is_needed[i]) (find_operator(node) != nullptr ? needed : unsupported).push_back(&node);
  }
  if (!unsupported.empty()) refuse_operators(unsupported, has_functions);
  return needed;
}

}  // namespace turnpike::detail::formats::onnx
