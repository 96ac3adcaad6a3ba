// The kernel that copies or transposes a matrix.
#pragma once

#include "contract/common.h"

namespace turnpike::detail {

// to[r * to_stride + c] = from[r * from_stride + c], or from[c * from_stride + r] if transposing.
struct CopyShape {
  static constexpr const char* kName = "copy";
  struct Args {
    const float* from;
    Index from_stride;
    float* to;
    Index to_stride;
    Index rows;
    Index columns;
  };

  bool transpose = false;
  auto operator<=>(const CopyShape&) const = default;
};

}  // namespace turnpike::detail
