// The map kernel runs a program along rows. It is behind the elementwise ops, the cells on their
// own, channel scale and the training steps.
#pragma once

#include <algorithm>

#include "contract/program.h"

namespace turnpike::detail {

// How an operand lies in memory, in values. With a row stride of 0, all rows share one.
struct Strides {
  Index row;
  Index part;
  auto operator<=>(const Strides&) const = default;
};

struct MapShape {
  static constexpr const char* kName = "map";
  struct Args {
    const void* const* operands;
    Index rows;  // at least 1
    // The shape's, which generated code has baked in. Highway reads these, so its loops also serve
    // calls without a plan, and the tiles of a product.
    Index size;
    const Strides* strides;
  };

  Program program;
  Index size = 0;                                  // of a row, or of each of its parts
  std::array<Strides, kMaxOperands> strides = {};  // all 0 for a kernel of a single row
  bool f64 = false;                                // only for a compiled program
  auto operator<=>(const MapShape&) const = default;

  [[nodiscard]] bool has_rows() const {
    return std::ranges::count(strides, 0, &Strides::row) != kMaxOperands;
  }
};

}  // namespace turnpike::detail
