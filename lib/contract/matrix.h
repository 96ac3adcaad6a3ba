// How the weights of a product lie in memory.
#pragma once

#include <algorithm>

#include "contract/common.h"
#include "turnpike/types.h"

namespace turnpike::detail {

// A matrix has a row for each step along the depth, and a column for each output. Its columns are
// grouped into vectors, and the vectors into panels. A panel holds its part of every row, one row
// after another, so that a product reads memory in order. Only the last panel may be narrower.
//
//   panel 0: [row 0: vectors 0..3] [row 1: vectors 0..3] ...
//   panel 1: [row 0: vectors 4..7] [row 1: vectors 4..7] ...
struct Matrix {
  Index depth = 0;    // rows
  Index vectors = 0;  // per row
  int lanes = 1;      // 1 if the product broadcasts its weights
  int panel_vectors = 4;
  WeightStorage storage = WeightStorage::f32;
  // A matrix with too few columns to fill a vector is folded: a row then covers `fold` values of
  // the depth, and each output has that many neighbouring lanes, which are added up at the end.
  // With 8 lanes and a fold of 4, row 0 holds w[0..3] of output 0, and then w[0..3] of output 1.
  int fold = 1;
  auto operator<=>(const Matrix&) const = default;

  [[nodiscard]] Index columns() const { return vectors * lanes; }
  [[nodiscard]] Index panels() const { return ceil_div(vectors, panel_vectors); }
  [[nodiscard]] Index value_bytes() const { return storage == WeightStorage::f32 ? 4 : 2; }
  [[nodiscard]] Index vector_bytes() const { return lanes * value_bytes(); }
  [[nodiscard]] Index panel_bytes() const { return depth * panel_vectors * vector_bytes(); }
  [[nodiscard]] int vectors_in(Index panel) const {
    return static_cast<int>(std::min<Index>(panel_vectors, vectors - panel * panel_vectors));
  }
};

// Within a row of a panel, bf16 vectors are interleaved in pairs: the even one is the low half of
// each 32-bit lane, so a shift or a mask widens it with no move between lanes. An odd last vector
// lies alone, and so do vectors of one lane, whose pairs would not be aligned.
constexpr bool is_paired(WeightStorage storage, Index lanes, Index vector, Index panel_vectors) {
  return storage == WeightStorage::bf16 && lanes > 1 && (vector | 1) < panel_vectors;
}

}  // namespace turnpike::detail
