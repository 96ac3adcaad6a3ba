// A product or a formula that is read only through views, which do not overlap, is computed in
// those pieces instead. A gate such as tanh(z[:8]) * sigmoid(z[8:]) then reads whole values, which
// can be fused with it.
#include <map>

#include "graph/passes.h"

namespace turnpike::detail::graph {
namespace {

using Range = std::pair<Index, Index>;  // the first channel, and how many
using Pieces = std::map<Range, Value>;

bool are_apart(const Pieces& pieces, Index channels) {
  Index end = 0;
  for (const auto& [range, value] : pieces) {
    if (range.first < end || range.second == channels) return false;
    end = range.first + range.second;
  }
  return true;
}

// For each node, the pieces that it is split into, or none.
std::vector<Pieces> find_pieces(const Graph& graph) {
  std::vector<Pieces> wanted(graph.nodes.size());
  wanted[graph.output][{0, graph.nodes[graph.output].channels}];
  for (std::size_t n = wanted.size(); n-- > 0;) {
    const Node& node = graph.nodes[n];
    if (wanted[n].empty()) continue;
    const bool can_split =
        node.kind == Kind::formula || node.kind == Kind::product || node.kind == Kind::view;
    if (!can_split || !are_apart(wanted[n], node.channels)) wanted[n].clear();
    for (const int from : node.from) {
      const Index channels = graph.nodes[from].channels;
      if (node.kind == Kind::view) {
        if (wanted[n].empty()) wanted[from][{node.offset, node.channels}];
        for (const auto& [range, value] : wanted[n])
          wanted[from][{node.offset + range.first, range.second}];
      } else if (node.kind == Kind::formula && !wanted[n].empty() && channels == node.channels) {
        wanted[from].insert(wanted[n].begin(), wanted[n].end());
      } else {
        wanted[from][{0, channels}];
      }
    }
  }
  return wanted;
}

}  // namespace

Graph split_views(Graph graph) {
  std::vector<Pieces> pieces = find_pieces(graph);
  std::map<int, const Pieces*> split;  // by the new number of the whole, which stays but is unused
  return rebuild(std::move(graph), [&](Builder& builder, int number, Node& node) {
    const auto piece_of = [&](int whole, const Range& range) {
      const auto found = split.find(whole);
      if (found != split.end() && found->second->contains(range)) return found->second->at(range);
      return view({&builder, whole}, range.first, range.second);
    };
    const auto viewed = [&](const Range& range) {
      return piece_of(node.from[0], {node.offset + range.first, range.second});
    };
    for (auto& [range, value] : pieces[number]) {
      if (node.kind == Kind::view) {
        value = viewed(range);
        continue;
      }
      Node piece = {node.kind, range.second, node.from, 0, node.op, node.function};
      for (auto row = node.values.begin(); row != node.values.end(); row += node.channels)
        piece.values.insert(piece.values.end(), row + range.first,
                            row + range.first + range.second);
      for (int& from : piece.from) {
        if (node.kind == Kind::formula && builder.graph.nodes[from].channels == node.channels)
          from = piece_of(from, range).number;
      }
      value = builder.add(std::move(piece));
    }
    const Value whole =
        node.kind == Kind::view ? viewed({0, node.channels}) : builder.add(std::move(node));
    if (!pieces[number].empty()) split[whole.number] = &pieces[number];
    return whole;
  });
}

}  // namespace turnpike::detail::graph
