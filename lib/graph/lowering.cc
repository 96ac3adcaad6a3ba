#include "graph/lowering.h"

#include <algorithm>
#include <map>

#include "graph/nodes.h"
#include "ops/formula_lowering.h"

namespace turnpike::detail::graph {
namespace {

// As in "product 49->16, tanh, add" or "formula 8, mul, add".
std::string name_of(const Graph& graph, const FusedStep& step) {
  const std::string channels = std::to_string(graph.nodes[step.nodes[0]].channels);
  std::string start = "formula " + channels;
  std::string rest;
  for (const int n : step.nodes) {
    const Node& node = graph.nodes[n];
    if (node.kind == Kind::product) {
      start = "product " + std::to_string(node.depth()) + "->" + channels;
    } else {
      rest.append(", ").append(formula_name(node.op, node.function.kind, "copy"));
    }
  }
  return start + rest;
}

}  // namespace

LoweredStep lower(Planner& planner, SignalKernels& kernels, const Graph& graph,
                  const Schedule& schedule, const Arena& arena, const FusedStep& step) {
  const std::vector<Node>& nodes = graph.nodes;
  const auto pitch_of = [&](int n) { return arena.homes[schedule.references[n].node].pitch; };
  SignalShape shape = {nodes[step.nodes[0]].channels};
  std::vector<int> operands = step.results;
  operands.insert(operands.end(), step.loads.begin(), step.loads.end());
  for (const int n : operands)
    shape.pitches.push_back(nodes[n].channels == shape.outputs ? pitch_of(n) : 0);

  Lowering lowering;
  std::vector<float> weights;
  std::map<int, int> values;  // the lowering's number for each node
  const auto first_read = [&](int n) {
    const std::vector<float>& row = nodes[n].values;
    if (nodes[n].kind != Kind::constant)
      return lowering.input(static_cast<int>(std::ssize(step.results) + schedule.load_of(step, n)));
    if (std::ranges::count(row, row[0]) == std::ssize(row) || row.size() == 1)
      return lowering.constant(row[0]);
    weights.insert(weights.end(), row.begin(), row.end());
    return lowering.scalar(SignalShape::kScalars, static_cast<int>(shape.scalars++));
  };
  const Node* product = nullptr;
  for (const int n : step.nodes) {
    const Node& node = nodes[n];
    if (node.kind == Kind::product) {
      product = &node;
      values[n] = lowering.input(SignalShape::kSums);
      continue;
    }
    std::array<int, 3> from = {StepGraph::kNone, StepGraph::kNone, StepGraph::kNone};
    for (std::size_t i = 0; i < node.from.size(); ++i) {
      if (!values.contains(node.from[i])) values[node.from[i]] = first_read(node.from[i]);
      from[i] = values[node.from[i]];
    }
    values[n] = node.op ? lowering.apply(*node.op, from[0], from[1], from[2])
                        : lowering.activate(node.function, from[0]);
  }
  std::vector<int> results = step.results;
  for (int& result : results) result = values[result];
  shape.program = lowering.graph.program(results);

  if (product != nullptr) {
    weights.insert(weights.end(), product->values.begin(), product->values.end());
    for (const int tap : product->from) {
      const Index channels = nodes[tap].channels;
      const Index pitch = channels == 1 ? 0 : pitch_of(tap);
      if (shape.taps.empty() || shape.taps.back().channels != channels ||
          shape.taps.back().pitch != pitch)
        shape.taps.push_back({0, channels, pitch});
      ++shape.taps.back().count;
      operands.push_back(tap);
    }
  }
  return {std::make_unique<SignalLayer>(planner, kernels, name_of(graph, step), std::move(shape),
                                        weights),
          std::move(operands)};
}

}  // namespace turnpike::detail::graph
