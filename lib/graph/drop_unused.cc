// Drops the nodes that the output does not need.
#include "graph/passes.h"

namespace turnpike::detail::graph {

Graph drop_unused(Graph graph) {
  const std::vector<int> reads = graph.count_reads();
  return rebuild(std::move(graph), [&](Builder& builder, int number, Node& node) {
    return reads[number] == 0 ? builder.input() : builder.add(std::move(node));
  });
}

}  // namespace turnpike::detail::graph
