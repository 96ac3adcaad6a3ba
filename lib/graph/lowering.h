// Makes the layer of a step of products and formulas.
#pragma once

#include "graph/arena.h"
#include "ops/signal_layer.h"

namespace turnpike::detail::graph {

struct LoweredStep {
  std::unique_ptr<const SignalLayer> layer;
  std::vector<int> operands;  // the nodes whose places the layer takes, its results first
};

LoweredStep lower(Planner& planner, SignalKernels& kernels, const Graph& graph,
                  const Schedule& schedule, const Arena& arena, const FusedStep& step);

}  // namespace turnpike::detail::graph
