// Moves linear work into products: the sum of two becomes one, a constant factor or term goes into
// the weights, and a product reads through one that only widens its input.
#include <algorithm>

#include "contract/sums.h"
#include "graph/passes.h"

namespace turnpike::detail::graph {
namespace {

// The product `node` joined by the other operand of an operation, if it can take that in.
std::optional<Node> absorb(Node node, FormulaOp op, const Node& other, bool is_other_read_once) {
  if (other.kind == Kind::constant) {
    const auto constant = [&](std::size_t i) { return other.values[i % other.values.size()]; };
    for (std::size_t i = 0; op == FormulaOp::mul && i < node.values.size(); ++i)
      node.values[i] *= constant(i);
    for (Index c = 0; op == FormulaOp::add && c < node.channels; ++c) node.values[c] += constant(c);
    return node;
  }
  if (op != FormulaOp::add || other.kind != Kind::product || !is_other_read_once ||
      other.channels != node.channels || node.depth() + other.depth() > kProductChain)
    return {};
  for (Index c = 0; c < node.channels; ++c) node.values[c] += other.values[c];
  node.values.insert(node.values.end(), other.values.begin() + node.channels, other.values.end());
  node.from.insert(node.from.end(), other.from.begin(), other.from.end());
  return node;
}

// With a bias, it would not be 0 before the first frame.
bool only_widens(const Node& node) {
  return node.kind == Kind::product && node.depth() < node.channels &&
         std::all_of(node.values.begin(), node.values.begin() + node.channels,
                     [](float bias) { return bias == 0; });
}

Value read_through(Builder& builder, const Node& node) {
  const Index outputs = node.channels;
  Node merged = {Kind::product, outputs};
  auto rows = node.values.begin();
  const auto keep_rows = [&](Index count) {
    merged.values.insert(merged.values.end(), rows, rows + count * outputs);
  };
  keep_rows(1);
  rows += outputs;
  for (const int from : node.from) {
    const Node& input = builder.graph.nodes[from];
    const Index channels = input.channels;
    const bool is_delayed = input.kind == Kind::delay;
    const Index frames = is_delayed ? input.offset : 0;
    if (const Node& inner = builder.graph.nodes[is_delayed ? input.from[0] : from];
        only_widens(inner)) {
      for (Index i = outputs; i < (1 + inner.depth()) * outputs; ++i) {
        double sum = 0;
        for (Index c = 0; c < channels; ++c)
          sum += double{inner.values[i / outputs * channels + c]} * rows[c * outputs + i % outputs];
        merged.values.push_back(static_cast<float>(sum));
      }
      // A copy, since a new node can move the others.
      for (const int source : std::vector(inner.from))
        merged.from.push_back(delay({&builder, source}, frames).number);
    } else {
      keep_rows(channels);
      merged.from.push_back(from);
    }
    rows += channels * outputs;
  }
  return builder.add(std::move(merged));
}

}  // namespace

Graph merge_products(Graph graph) {
  const std::vector<int> reads = graph.count_reads();
  std::vector<bool> is_read_once;  // by the new numbers
  return rebuild(std::move(graph), [&](Builder& builder, int number, Node& node) {
    const std::vector<Node>& nodes = builder.graph.nodes;
    std::optional<Node> merged;
    for (int side = 0; side < 2 && !merged; ++side) {
      if (node.op != FormulaOp::add && node.op != FormulaOp::mul) break;
      const int own = node.from[side];
      const int other = node.from[1 - side];
      if (nodes[own].kind == Kind::product && is_read_once[own] &&
          nodes[own].channels == node.channels)
        merged = absorb(nodes[own], *node.op, nodes[other], is_read_once[other]);
    }
    const Value value = node.kind == Kind::product
                            ? read_through(builder, node)
                            : builder.add(std::move(merged ? *merged : node));
    is_read_once.resize(nodes.size());
    is_read_once[value.number] = reads[number] == 1;
    return value;
  });
}

}  // namespace turnpike::detail::graph
