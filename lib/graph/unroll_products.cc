// Turns a product of very little depth into formulas, which can join the step that reads them.
#include "contract/tuning.h"
#include "graph/passes.h"

namespace turnpike::detail::graph {

Graph unroll_products(Graph graph) {
  return rebuild(std::move(graph), [](Builder& builder, int /*number*/, Node& node) {
    // One that does not widen most likely reads what has just been computed, and could join
    // nothing.
    const Index deepest = std::clamp<Index>(node.channels - 1, 1, Tuning::Signals::kDeepestFormula);
    if (node.kind != Kind::product || node.depth() > deepest) return builder.add(std::move(node));
    const auto row = [&](Index r) {
      return std::span<const float>(node.values).subspan(r * node.channels, node.channels);
    };
    Value sum;
    if (std::ranges::count(row(0), 0.0f) != node.channels) sum = builder.constant(row(0));
    Index next = 1;
    for (const int from : node.from) {
      const Value x = {&builder, from};
      for (Index c = 0; c < x.channels(); ++c) {
        const Value weights = builder.constant(row(next++));
        const Value term = weights * view(x, c, 1);
        sum = sum.builder != nullptr ? sum + term : term;
      }
    }
    return sum;
  });
}

}  // namespace turnpike::detail::graph
