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
    if ((node.kind != Kind::formula && node.kind != Kind::product) ||
        !are_apart(wanted[n], node.channels))
      wanted[n].clear();
    for (const int from : node.from) {
      const Index channels = graph.nodes[from].channels;
      if (node.kind == Kind::view) {
        wanted[from][{node.offset, node.channels}];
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
    if (node.kind == Kind::view) return piece_of(node.from[0], {node.offset, node.channels});
    for (auto& [range, value] : pieces[number]) {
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
    const Value whole = builder.add(std::move(node));
    if (!pieces[number].empty()) split[whole.number] = &pieces[number];
    return whole;
  });
}

}  // namespace turnpike::detail::graph
