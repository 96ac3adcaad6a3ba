// Groups the nodes of a graph into steps, each one kernel call. A step is a recurrent or a softmax
// node, or else some formulas of one width, with at most one product that they may read.
#pragma once

#include <compare>

#include "graph/graph.h"

namespace turnpike::detail::graph {

// Where a value is found: in some channels of a *stored* node from `first` on, `delay` frames ago.
// Views, delays and the inputs of an assemble are only that, and so cost nothing.
struct Reference {
  int node = 0;
  Index channels = 0;
  Index first = 0;
  Index delay = 0;
  auto operator<=>(const Reference&) const = default;
};

struct FusedStep {
  std::vector<int> nodes;         // in the graph's order
  std::vector<int> results = {};  // those that go to memory
  // What it takes from memory, but for a product's taps; one node for each place.
  std::vector<int> loads = {};
};

struct Schedule {
  std::vector<FusedStep> steps;
  std::vector<Reference> references;  // for each node

  // Which of the step's loads gives the node's value; their number, if none does.
  [[nodiscard]] Index load_of(const FusedStep& step, int node) const;
};

// Without `fuses`, each node is a step.
Schedule schedule(const Graph& graph, bool fuses);

}  // namespace turnpike::detail::graph
