// The kernel that copies or transposes a matrix.
#pragma once

#include "contract/common.h"

namespace turnpike::detail {

// to[r * to_stride + c] = from[r * from_stride + c], or from[c * from_stride + r] if transposing.
// With steps, to[r * to_stride + c * to_step] = from[r * from_stride + c * from_step].
struct CopyShape {
  static constexpr const char* kName = "copy";
  struct Args {
    const float* from;
    Index from_stride;
    float* to;
    Index to_stride;
    Index rows;
    Index columns;
    Index from_step = 1;
    Index to_step = 1;
  };

  bool transpose = false;
  bool has_steps = false;  // not with transpose
  auto operator<=>(const CopyShape&) const = default;
};

}  // namespace turnpike::detail
