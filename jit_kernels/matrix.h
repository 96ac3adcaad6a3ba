// The matrix kernel of dense and recurrent layers.
#pragma once

#include "jit_kernels/generators.h"

namespace turnpike::detail::jit_kernels {

// One row of a finished tile.
struct TileRow {
  Address sums;
  const Gp& row;  // in the whole product
  const Gp& panel;
  const Gp& column;  // of its first value, among the packed columns; free to overwrite
  int vectors;
  bool has_last_vector;  // of the matrix
};

// How the sums of a product are taken.
struct Summing {
  // If set, says which vectors of a panel start from a row of values and not from the bias. The
  // Args hold the address of those rows, and their stride, at the two offsets.
  std::function<bool(int vector)> starts_from_row = {};
  std::size_t rows_arg = 0;
  std::size_t stride_arg = 0;
  int chains = 1;  // above 1, each sum is split into interleaved chains, as SequenceShape describes
};

// Emits the product that a Product at the start of the Args describes. `finish` emits what happens
// to each row of each tile while its sums are in L1. `ragged` says that the last vector of the
// matrix needs code of its own.
void emit_product(Emitter& e, const Matrix& matrix, const Summing& summing, bool ragged,
                  const std::function<void(const TileRow&)>& finish);

}  // namespace turnpike::detail::jit_kernels
