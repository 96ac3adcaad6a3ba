// Turns a graph into jobs. It keeps each tensor as pieces until some job needs it in memory, so
// views and joins cost nothing, formulas fuse, and the reader of a tensor can choose how it lies.
#pragma once

#include "graph/tensors/jobs.h"
#include "graph/tensors/network.h"
#include "graph/tensors/pieces.h"

namespace turnpike::detail::tensors {

// Of a graph's inputs and outputs.
struct Carry {
  std::size_t output;
  std::size_t input;
};

// Inputs and outputs are row-major, unless they are carried.
Schedule lower(const Graph& graph, std::span<const Carry> carried, const Tuning& tuning,
               WeightStorage storage, LeftOut left_out);

class Lowerer {
 public:
  Lowerer(const Graph& graph, const Tuning& tuning, LeftOut left_out);
  // `orders` has one for each input. Those of carried inputs are then set to the ones that would
  // have suited their outputs.
  Schedule run(std::span<const Carry> carried, std::vector<Indices>& orders,
               WeightStorage storage) &&;

 private:
  [[nodiscard]] bool does(Pass pass) const { return !left_out_[static_cast<std::size_t>(pass)]; }
  [[nodiscard]] const Node& source(const Node& node, int i) const {
    return graph_.nodes[node.from[i]];
  }
  [[nodiscard]] std::vector<bool> find_single_uses() const;

  // ---- Putting tensors into memory: storing.cc
  // The order that a job would rather write them in.
  Indices best_order(const Pieces& pieces);
  void write(const Access& to, Expression expression);
  void write(const Access& to, const Pieces& pieces);
  Access store(Type type, const Shape& shape, const Pieces& pieces, const Indices& order);
  // A node's tensor as one access: any, or one without gaps in this order.
  Access stored(int n);
  Access stored(int n, const Indices& order);
  // Leaves no piece that computes.
  void settle(int n);
  Access constant(Type type, const Shape& shape, std::shared_ptr<const Values> values);

  // ---- Each kind of node gives its pieces: lowering.cc and lower_*.cc
  Pieces lower(const Node& node, const Input& kind);
  Pieces lower(const Node& node, const Constant& kind);
  Pieces lower(const Node& node, const Reshape& kind);
  Pieces lower(const Node& node, const Transpose& kind);
  Pieces lower(const Node& node, const Take& kind);
  Pieces lower(const Node& node, const Windows& kind);
  Pieces lower(const Node& node, const Expand& kind);
  Pieces lower(const Node& node, const Join& kind);
  Pieces lower(const Node& node, const Elementwise& kind);
  Pieces lower(const Node& node, const Extra& kind);
  Pieces lower(const Node& node, const Multiply& kind);
  Pieces lower(const Node& node, const Convolve& kind);
  Pieces lower(const Node& node, const Gather& kind);
  Pieces lower(const Node& node, const Scatter& kind);
  Pieces lower(const Node& node, const Reduce& kind);
  Pieces lower(const Node& node, const Softmax& kind);
  Pieces lower(const Node& node, const Normalize& kind);
  Pieces lower(const Node& node, const Pooling& kind);
  Pieces lower(const Node& node, const Recur& kind);

  // A constant times the scale, where output_of(i) is the output that value i belongs to.
  Access weights_of(const Node& node, const Affine& affine,
                    const std::function<Index(Index)>& output_of);
  Access bias_of(const Affine& affine, Index outputs);
  // All are [..., depth, outputs]. Returns the sums, without the depth.
  Access multiply(Access x, Access weights, const Access& bias);
  void pack_ahead(Job& product);
  Access convolve_windows(const Node& node, const Access& weights, const Access& bias);
  Access convolve_images(const Node& node, Layout layout, const Access& weights,
                         const Access& bias);
  // Takes the cheapest of some ways to compute a node, or the first that is good enough.
  Access cheapest(const Node& node, std::span<const std::function<Access()>> ways,
                  double good_enough = 0);
  // An order of the node's tensor in which these axes lie together, if need be innermost.
  Indices order_with(int n, const Indices& axes, bool innermost);
  void add_fixed(std::vector<Access> operands, Index count, MakeLayer make);

  const Graph& graph_;
  const Tuning& tuning_;
  LeftOut left_out_;
  Schedule schedule_;
  std::vector<Pieces> tensors_;
  std::vector<std::vector<Access>> extras_;
  int current_ = 0;  // the node
};

}  // namespace turnpike::detail::tensors
