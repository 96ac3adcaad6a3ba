// The matrix kernel of dense and recurrent layers. dense.cc holds the tiles.
#if defined(TURNPIKE_HWY_MATRIX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_MATRIX_INL_H_
#undef TURNPIKE_HWY_MATRIX_INL_H_
#else
#define TURNPIKE_HWY_MATRIX_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// One call of the register tile: sums = start + x * weights.
struct Tile {
  const float* x;
  Index x_stride;
  Index rows;
  Index depth;
  const char* weights;
  const char* prefetch;  // a part of the next panel, to fetch one line of per row of weights
  const float* start;    // the bias, unless the caller has a value for each row
  Index start_stride;
  Index chains;  // above 1, each sum is split into interleaved chains, as SequenceShape describes
  Index first_row;
  Index first_vector;
  int vectors;  // of one panel, or of two
  bool is_streamed;
};

// The sums of a tile, with a fixed distance between rows.
inline constexpr Index kSumsStride = 2 * kMaxPanelVectors * kLanes;

void multiply(const Matrix& matrix, const Tile& tile, float* sums);

// Calls finish(tile, sums) on each tile of the product, while its sums are in L1. A panel is used
// for all rows before the next is touched. prepare(tile, sums) comes first, and may change the
// tile.
template <typename Prepare, typename Finish>
HWY_INLINE void for_each_tile(const Matrix& matrix, const Product& product, const Prepare& prepare,
                              const Finish& finish) {
  HWY_ALIGN float sums[kMaxTileRows * kSumsStride];
  const Index panel_bytes = matrix.panel_bytes();
  const Index most_rows = tile_rows(kRegisters, matrix.panel_vectors);
  const Index whole_panels = matrix.vectors / matrix.panel_vectors;
  const Index ahead = product.backwards != 0 ? -panel_bytes : panel_bytes;
  Tile tile;
  tile.x_stride = product.x_stride;
  tile.depth = matrix.depth;
  tile.is_streamed = matrix.is_streamed();
  for (Index left = product.end_panel - product.first_panel; left > 0;) {
    Index panel =
        product.backwards != 0 ? product.first_panel + left - 1 : product.end_panel - left;
    Index panels = 1;
    if (single_row_panels(kLanes) == 2 && product.rows == 1 && left > 1) {
      const Index first = product.backwards != 0 ? panel - 1 : panel;
      if (first + 1 < whole_panels) {
        panel = first;
        panels = 2;
      }
    }
    left -= panels;

    tile.weights = static_cast<const char*>(product.weights) + panel * panel_bytes;
    tile.first_vector = panel * matrix.panel_vectors;
    tile.vectors = static_cast<int>(panels) * matrix.vectors_in(panel);
    tile.start = product.bias + tile.first_vector * kLanes;
    tile.start_stride = 0;
    tile.chains = 1;
    Index fetched = left > 0 ? 0 : panel_bytes;
    for (tile.first_row = 0; tile.first_row < product.rows; tile.first_row += tile.rows) {
      tile.x = product.x + tile.first_row * product.x_stride;
      tile.rows = next_tile_rows(product.rows - tile.first_row, most_rows);
      tile.prefetch = tile.weights + (fetched < panel_bytes ? ahead + fetched : 0);
      fetched += matrix.depth * kCacheLine;
      prepare(tile, sums);
      multiply(matrix, tile, sums);
      finish(tile, sums);
    }
  }
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
