// Emits a product's epilogue for the rows of a tile.
#pragma once

#include "jit_kernels/generators.h"

namespace turnpike::detail::jit_kernels {

// For as long as it lives, this holds a register for each operand that the program uses.
class Epilogue {
 public:
  // Aims them at a row, and at the first block of a panel. Null is the first panel.
  Epilogue(Emitter& e, const ProductShape& shape, const Gp& row, const Gp* panel);

  // The first `count` lanes of a block, which counts from the panel's first.
  void emit_block(Index block, Index count, const std::function<Vec(int gate)>& sum) const;
  void next_row() const;

 private:
  Emitter& e_;
  const ProductShape& shape_;
  std::array<std::optional<Gp>, kMaxOperands> pointers_;
};

// pointer = the start of a row of an operand, and stride = the floats from there to the next row.
void aim_at_row(Emitter& e, int operand, const Gp& row, const Gp& pointer, const Gp& stride);

}  // namespace turnpike::detail::jit_kernels
