// The packed matrix that dense and recurrent layers share, and the dense kernel's contract.
#pragma once

#include <algorithm>

#include "contract/cell.h"
#include "contract/sums.h"

namespace turnpike::detail {

// Columns are grouped into vectors, and vectors into panels. A panel holds its part of every row,
// one row after another, so a product reads memory in order. Only the last panel may be narrower.
// Each sum is taken in the same order whatever the tile, so no split of the work changes a bit.
struct Matrix {
  Index depth = 0;    // rows
  Index vectors = 0;  // per row
  int lanes = 1;
  int panel_vectors = 4;
  WeightStorage storage = WeightStorage::f32;
  auto operator<=>(const Matrix&) const = default;

  [[nodiscard]] Index columns() const { return vectors * lanes; }
  [[nodiscard]] Index panels() const { return ceil_div(vectors, panel_vectors); }
  [[nodiscard]] Index value_bytes() const { return storage == WeightStorage::f32 ? 4 : 2; }
  [[nodiscard]] Index panel_bytes() const { return depth * panel_vectors * lanes * value_bytes(); }
  // Whether each product has to bring the weights in from beyond L2.
  [[nodiscard]] bool is_streamed() const { return depth * columns() * value_bytes() > 1 << 20; }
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
inline constexpr std::uint32_t kHighHalf = 0xFFFF0000;

// Hardware prefetchers stop at the end of a page, so a tile fetches streamed weights a page ahead.
// Weights that are in L2 already would only lose load slots to that.
inline constexpr Index kStreamAhead = 4096;

inline constexpr int kMaxPanelVectors = 4;
inline constexpr int kMaxTileRows = 6;

// A tile keeps rows x vectors sums in registers and needs 4 more for operands: 6 x 4 with 32
// registers; 3 x 4, 4 x 3 or 6 x 2 with 16.
constexpr int tile_rows(int registers, int vectors) {
  return std::min(kMaxTileRows, (registers - 4) / vectors);
}

// The last tile is never left with one row, which would wait for the latency of its few sums.
constexpr Index next_tile_rows(Index left, Index most) {
  return left == most + 1 ? most - 1 : std::min(left, most);
}

// One row has only 3 or 4 chains of sums per panel. At a latency of 4 cycles they take a cache line
// per cycle with 16 lanes, which is more than L2 delivers. Narrower vectors take two panels at
// once.
constexpr int single_row_panels(int lanes) { return lanes < 16 ? 2 : 1; }

// rows x depth values of x, times some panels of a matrix, plus a bias.
struct Product {
  const float* x;
  Index x_stride;
  Index rows;  // at least 1
  const void* weights;
  const float* bias;  // one per packed column
  Index first_panel;
  Index end_panel;
  // Nonzero walks the panels from the last to the first. Alternating it makes each pass start with
  // the weights that the pass before left in the cache.
  Index backwards;
};

struct DenseShape {
  static constexpr const char* kName = "dense";
  struct Args {
    Product product;
    float* y;
    Index y_stride;
  };

  Matrix matrix;
  Index outputs = 0;  // the columns that are not padding
  Function activation;
  bool accumulate = false;
  auto operator<=>(const DenseShape&) const = default;
};

}  // namespace turnpike::detail
