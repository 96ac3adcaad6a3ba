// The kernels that reduce along or across rows.
#pragma once

#include "contract/common.h"

namespace turnpike::detail {

enum class RowOp { sum, max, abs_sum, strided_scale };

// Rows of `size`. A reduction writes one value for each; strided_scale writes whole rows.
struct RowShape {
  static constexpr const char* kName = "row";
  struct Args {
    const float* x;
    float* out;
    Index rows;  // at least 1
    float factor;
  };

  RowOp op = RowOp::sum;
  Index size = 0;
  Index stride = 1;
  auto operator<=>(const RowShape&) const = default;
};

// out = a scaled sum of some rows: those from x on, or those of x that the indices name.
struct ColumnSumShape {
  static constexpr const char* kName = "column_sum";
  struct Args {
    const float* x;
    const std::int64_t* indices;  // already checked
    float* out;
    Index rows;                 // at least 1
    float* checksum = nullptr;  // gets the total of the sums, which is not finite if one is not
    float factor = 1;
    float least = 0;    // a smaller sum counts as 0, as scaling it would give a subnormal number
    Index divides = 0;  // nonzero divides by the factor
  };

  Index width = 0;
  Index index_stride = 0;  // 0 for no indices
  bool scales = false;     // if not, the factor is 1
  auto operator<=>(const ColumnSumShape&) const = default;
};

struct SoftmaxShape {
  static constexpr const char* kName = "softmax";
  struct Args {
    const float* x;
    float* y;
    Index outer;
  };

  Index size = 0;
  Index inner = 1;
  auto operator<=>(const SoftmaxShape&) const = default;
};

struct LayerNormShape {
  static constexpr const char* kName = "layer_norm";
  struct Args {
    const float* x;
    float* y;
    const float* scale;  // null if there is neither a scale nor a bias
    const float* bias;
    float* mean;  // these two may be null
    float* inverse_deviation;
    Index rows;
  };

  Index size = 0;
  float epsilon = 0;
  auto operator<=>(const LayerNormShape&) const = default;
};

struct ViterbiShape {
  static constexpr const char* kName = "viterbi";
  struct Args {
    // Rows of pitch(): start, end, the transitions by their origin, and then by their destination.
    const float* weights;
    const float* emissions;
    float* best;  // [steps, tags]: the best path's score there, less an offset for each step
    std::int64_t* path;
    float* score;
    Index steps;  // at least 1
  };

  Index tags = 0;
  auto operator<=>(const ViterbiShape&) const = default;

  [[nodiscard]] Index pitch() const { return round_up(tags, kMaxLanes); }
};

}  // namespace turnpike::detail
