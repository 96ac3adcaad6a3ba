#include "graph/tensors/graph.h"

#include <algorithm>
#include <numeric>

#include "graph/nodes.h"
#include "runtime/budget.h"

namespace turnpike::detail::tensors {

Index count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

std::string to_text(const Shape& shape) {
  std::string text = "[";
  for (const Index size : shape)
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(size));
  return text + "]";
}

const char* name_of(Type type) {
  constexpr const char* kNames[] = {"float32", "int64", "bool", "no type"};
  return kNames[std::min(static_cast<unsigned>(type), 3U)];
}

void spend_on_table(Index entries) {
  Budget::spend("tables of indices and coefficients", entries, sizeof(Index));
}

Indices range(Index first, Index end) {
  spend_on_table(end - first);
  Indices all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::vector<int> Graph::count_reads() const { return reads_of(nodes, outputs); }

}  // namespace turnpike::detail::tensors
