// Emits the multiplication of one tile of a product.
#pragma once

#include "jit_kernels/taps.h"

namespace turnpike::detail::jit_kernels {

struct Tile {
  int rows;
  int panel_vectors;
  int panels;  // 1, or 2 for a single row
  const Gp& row;
  const Gp* panel;  // null for the first
  // If set, aim_prefetch(pointer, the tile's weights) says where to fetch one line per step from.
  std::function<void(const Gp&, const Gp&)> aim_prefetch = {};
};

// Returns the sums, row after row, in registers.
std::vector<Vec> multiply(Emitter& e, const ProductShape& shape, const TapWalk& walk,
                          const Tile& tile);

void emit_folded_product(Emitter& e, const ProductShape& shape);

}  // namespace turnpike::detail::jit_kernels
