// Emits the walk of a tile's sums along the depth, tap by tap and chain by chain. The code's size
// does not depend on the number of taps: if they are many, it reads them from a table.
#pragma once

#include "jit_kernels/generators.h"

namespace turnpike::detail::jit_kernels {

// What the walk needs from a tile. Offsets count from where the tile's pointers are.
struct TileSteps {
  // Multiplies `count` rows of the matrix, which is at most `together`, into the sums. An empty sum
  // starts from its first product.
  std::function<void(Index x_offset, Index row, Index count)> steps;
  std::function<void(Index x_floats, Index rows)> advance;
  std::function<void(const Xbyak::Operand& bytes)> jump;  // moves x alone
  std::function<void(const Xbyak::Operand& rows)> skip;   // and this the weights
  Index together = 1;
};

class TapWalk {
 public:
  // `totals` has room for the sums of the largest tile.
  TapWalk(Emitter& e, const ProductShape& shape, const Address& totals);

  // Whether the totals are better kept in registers, at the price of a lower tile.
  [[nodiscard]] bool has_short_chains() const;

  // Returns the x offset and the row that the pointers have been moved to.
  std::pair<Index, Index> emit(std::vector<Vec>& sums, const TileSteps& tile) const;

 private:
  class Chains;

  void emit_unrolled(std::vector<Vec>& sums, const TileSteps& tile) const;
  void emit_from_table(std::vector<Vec>& sums, const TileSteps& tile) const;
  void emit_run(const Gp& entry, Index unroll, const TileSteps& tile) const;
  Index emit_run(Index run, Index unroll, const TileSteps& tile) const;

  Emitter& e_;
  const ProductShape& shape_;
  const std::vector<Tap>& taps_;
  Address totals_;
  Address table_;
  Index steps_ = 0;
  Index chains_ = 0;
};

}  // namespace turnpike::detail::jit_kernels
