// A pass rewrites a graph into one that is quicker to run. Any of them can be left out.
#pragma once

#include <array>
#include <bitset>
#include <functional>

#include "graph/builder.h"

namespace turnpike::detail::graph {

Graph split_views(Graph graph);
Graph merge_products(Graph graph);
Graph unroll_products(Graph graph);
Graph drop_unused(Graph graph);

inline constexpr std::array kRewrites = {split_views, merge_products, unroll_products, drop_unused};

// The passes that follow the rewrites: fusion.h and arena.h have them.
inline constexpr std::size_t kFuse = kRewrites.size();
inline constexpr std::size_t kShareMemory = kFuse + 1;

// A bit for each pass. Only tests set any.
using LeftOut = std::bitset<kShareMemory + 1>;

// Builds a graph anew. replace(builder, number, node) gives the value of each node, whose `from`
// already holds the new numbers.
inline Graph rebuild(Graph graph, const std::function<Value(Builder&, int, Node&)>& replace) {
  Builder builder(graph.nodes[0].channels);
  builder.graph.look_back = graph.look_back;
  std::vector<int> numbers(graph.nodes.size());
  for (std::size_t n = 1; n < numbers.size(); ++n) {
    for (int& from : graph.nodes[n].from) from = numbers[from];
    numbers[n] = replace(builder, static_cast<int>(n), graph.nodes[n]).number;
  }
  const Value output = {&builder, numbers[graph.output]};
  return std::move(builder).finish(output);
}

}  // namespace turnpike::detail::graph
