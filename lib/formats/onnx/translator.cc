#include "formats/onnx/translator.h"

#include <algorithm>

#include "formats/onnx/messages.h"

namespace turnpike::detail::formats::onnx {
namespace {

using Progress = Scope::Progress;

// Many exporters name only values.
std::string_view label_of(const NodeProto& node) {
  if (!node.name.empty()) return node.name;
  const auto named = std::ranges::find(node.outputs, false, &std::string_view::empty);
  return named != node.outputs.end() ? *named : "";
}

Scope::Source& source_of(Scope& scope, std::string_view name) {
  Scope::Source* source = scope.find(name);
  if (source != nullptr) return *source;
  fail(ErrorCode::invalid_argument,
       {"no input, initializer or node gives the value ", in_quotes(name).c_str()});
}

DataType inherited_type(Tensor result, std::span<const Value* const> inputs) {
  for (const Value* input : inputs)
    if (input != nullptr && input->tensor.type() == result.type()) return input->type;
  return data_type_of(result.type());
}

}  // namespace

Translator::Translator(const ModelProto& model) : model_(model) {
  Scope& main = open(model.graph, nullptr);
  for (const ValueInfoProto& input : model.graph.inputs)
    if (main.find(input.name)->initializer == nullptr) inputs_.push_back(&input);
}

Scope& Translator::open(const GraphProto& graph, Scope* outer) {
  Scope& scope = scopes_.emplace_back(graph, outer);
  const std::vector<const NodeProto*> nodes = scope.needed_nodes(model_.has_functions);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) tasks_.push_back({&scope, *node});
  return scope;
}

// Whether a node has to come first, which it then makes the next task. That happens where a branch
// reads a value from outside, and in a file whose nodes are out of order.
bool Translator::wait_for(Scope& scope, std::string_view name) {
  const Scope::Source& source = source_of(scope, name);
  if (source.value || source.node == nullptr) return false;
  if (source.scope->progress(*source.node) != Progress::waiting)
    fail(ErrorCode::invalid_argument,
         {"the value ", in_quotes(name).c_str(), " depends on itself"});
  tasks_.push_back({source.scope, source.node});
  return true;
}

const Value& Translator::value_of(Scope& scope, std::string_view name) {
  Scope::Source& source = source_of(scope, name);
  if (!source.value)
    source.value =
        about("initializer", name, [&] { return context_->constant(*source.initializer); });
  return *source.value;
}

// Takes the last task a stage further. It is passed by value, since the list of tasks grows.
void Translator::advance(Task task) {
  Scope& scope = *task.scope;
  const NodeProto& node = *task.node;
  if (task.branch != nullptr) return leave_branch(task);
  scope.progress(node) = Progress::started;
  bool waits = false;
  for (const std::string_view name : node.inputs) waits |= !name.empty() && wait_for(scope, name);
  if (waits) return;

  const Operator* op = find_operator(node);
  if (op == nullptr) refuse_operators({&task.node, 1}, model_.has_functions);
  check_form(*op, node, model_.opset);
  std::vector<const Value*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string_view name : node.inputs)
    inputs.push_back(name.empty() ? nullptr : &value_of(scope, name));
  const Node n(node, inputs, *context_);
  if (node.op == "If") return enter_branch(n);

  Results results = op->translate.call(n);
  for (Value& result : results.values)
    if (result.type == DataType::undefined) result.type = inherited_type(result.tensor, inputs);
  finish(task, results);
}

void Translator::enter_branch(const Node& n) {
  const Tensor condition = n.known(0, "the condition");
  require(condition.type() == Type::boolean && condition.count() == 1,
          {"the condition: expected one boolean"});
  const GraphProto& branch =
      n.graph(condition.values().floats[0] != 0 ? "then_branch" : "else_branch");
  const std::size_t own = tasks_.size() - 1;
  Scope& inner = open(branch, tasks_[own].scope);
  tasks_[own].branch = &branch;
  tasks_[own].branch_scope = &inner;
}

void Translator::leave_branch(const Task& task) {
  bool waits = false;
  for (const ValueInfoProto& output : task.branch->outputs)
    waits |= wait_for(*task.branch_scope, output.name);
  if (waits) return;
  Results results;
  for (const ValueInfoProto& output : task.branch->outputs)
    results.values.push_back(value_of(*task.branch_scope, output.name));
  finish(task, results);
}

void Translator::finish(const Task& task, const Results& results) {
  const auto& names = task.node->outputs;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    require(i < results.values.size(),
            {"got ", names.size(), " outputs, expected at most ", results.values.size()});
    task.scope->find(names[i])->value = results.values[i];
  }
  task.scope->progress(*task.node) = Progress::done;
}

std::vector<Tensor> Translator::translate(Context& context, std::span<const Tensor> inputs) {
  context_ = &context;
  Scope& main = scopes_.front();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    main.find(inputs_[i]->name)->value = Value(inputs[i], inputs_[i]->type);
    context.name_input(inputs[i], inputs_[i]->name);
  }
  while (!tasks_.empty()) {
    const Task task = tasks_.back();
    if (task.scope->progress(*task.node) == Progress::done) {
      tasks_.pop_back();
    } else {
      about(task.node->op, label_of(*task.node), [&] { advance(task); });
    }
  }
  std::vector<Tensor> outputs;
  for (const ValueInfoProto& output : model_.graph.outputs) {
    outputs.push_back(about("output", output.name, [&] {
      const Value& value = value_of(main, output.name);
      if (value.sequence) fail(ErrorCode::unsupported, {"got a sequence, expected a tensor"});
      return value.tensor;
    }));
  }
  return outputs;
}

}  // namespace turnpike::detail::formats::onnx
