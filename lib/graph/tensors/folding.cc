// Computes a node that reads only constants, by running it as a network of its own.
#include "graph/tensors/lowering.h"
#include "graph/tensors/passes.h"
#include "graph/tensors/runner.h"

namespace turnpike::detail::tensors {
namespace {

Values evaluate(const Graph& graph, const Node& node, const Options& options) {
  Graph alone = {{}, {}, {static_cast<int>(node.from.size())}};
  for (const int from : node.from) alone.nodes.push_back(graph.nodes[from]);
  for (int i = 0; int& from : alone.nodes.emplace_back(node).from) from = i++;
  PlanData plan;
  Planner planner(options, plan);
  Schedule schedule = lower(alone, {}, planner.tuning(), WeightStorage::f32, {});
  fit_constants(schedule, planner.tuning());
  const Runner runner(planner, schedule, false);
  Runner::Memory memory = runner.make_memory();
  if (!runner.run(memory, [](Index /*step*/) {}))
    fail(ErrorCode::out_of_range, {"an index is out of range, or an integer is divided by 0"});
  const auto values = [&]<typename T>(const T* first) {
    return std::vector<T>(first, first + count_of(node.shape));
  };
  if (node.type == Type::int64)
    return {{}, values(static_cast<const Index*>(runner.output(memory, 0)))};
  return {values(static_cast<const float*>(runner.output(memory, 0)))};
}

}  // namespace

Constant Builder::fold(const Node& node) {
  const Index count = count_of(node.shape);
  if (count == 0) return {std::make_shared<Values>()};
  if (node.as<Reshape>() != nullptr) return std::get<Constant>(graph.nodes[node.from[0]].kind);
  std::shared_ptr<const Values> fresh;
  const auto* transpose = node.as<Transpose>();
  auto& values = transpose != nullptr ? transposed_[{node.from[0], transpose->order}] : fresh;
  if (values) return {values};
  folded_bytes_ += count * width_of(node.type) * kFloatBytes;
  if (folded_bytes_ > kMostFoldedBytes) {
    fail(ErrorCode::limit_exceeded,
         {"the constants that the model computes take more than ", kMostFoldedBytes, " bytes"});
  }
  values = std::make_shared<Values>(evaluate(graph, node, options_));
  return {values};
}

}  // namespace turnpike::detail::tensors
