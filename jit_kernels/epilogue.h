// Emits a product's epilogue for the rows of a tile.
#pragma once

#include "jit_kernels/program.h"

namespace turnpike::detail::jit_kernels {

// For as long as it lives, this holds a register for each operand that the program uses.
class Epilogue {
 public:
  // Aims them at a row, and at the first block of a panel. Null is the first panel.
  Epilogue(Emitter& e, const ProductShape& shape, const Gp& row, const Gp* panel);

  // The most rows that one call of emit() can take.
  static constexpr int kMostRows = 3;

  // The first blocks of some rows. Only the last block may have fewer lanes than a vector.
  // sum(row, vector) counts from the first of each.
  void emit(int rows, int blocks, int last_lanes, const std::function<Vec(int, int)>& sum) const;
  void move_down(int rows) const;

 private:
  [[nodiscard]] ProgramIo io_of(int row, int block, int lanes,
                                const std::function<Vec(int, int)>& sum) const;
  void load_stride(const Gp& stride, int operand) const;

  Emitter& e_;
  const ProductShape& shape_;
  std::array<std::optional<Gp>, kMaxOperands> pointers_;
};

// pointer = the start of a row of an operand, and stride = the floats from there to the next row.
void aim_at_row(Emitter& e, int operand, const Gp& row, const Gp& pointer, const Gp& stride);

}  // namespace turnpike::detail::jit_kernels
