// The kernels that reduce along or across rows.
#pragma once

#include <array>

#include "contract/pool.h"

namespace turnpike::detail {

enum class RowOp { sum, max, abs_sum, mean, min, argmax, argmin, strided_scale };

// Reductions share the reducers of pooling. A minimum is the maximum of the negated values, and the
// code of a value is the number of its row.
constexpr Reducer reducer_of(RowOp op) {
  if (op == RowOp::argmax || op == RowOp::argmin) return Reducer::argmax;
  return op == RowOp::max || op == RowOp::min ? Reducer::max : Reducer::sum;
}
constexpr bool negates(RowOp op) { return op == RowOp::min || op == RowOp::argmin; }

// How narrow items fill a vector. It holds `abreast` rows of an item or, if items have no more rows
// than that, `together` whole items.
struct RowLanes {
  Index abreast = 1;  // a power of two
  Index together = 1;
  // Lane i of such a vector is replaced by lane by_column[i], which is of row i % abreast. Then
  // each column is a group of neighbouring lanes.
  std::array<std::int32_t, kMaxLanes> by_column = {};
  // With every group combined, `abreast` vectors make one. Result i is in its lane results[i].
  std::array<std::int32_t, kMaxLanes> results = {};
  auto operator<=>(const RowLanes&) const = default;
};

// Items of [size, inner], where inner is at most the lane count, so a vector can hold several rows.
// A reduction writes `inner` values for each item; strided_scale writes whole items.
struct RowShape {
  static constexpr const char* kName = "row";
  struct Args {
    const float* x;
    void* out;    // int64 for argmax and argmin
    Index items;  // at least 1
    float factor;
  };

  RowOp op = RowOp::sum;
  Index size = 0;    // at least 1 for a reduction
  Index stride = 1;  // above 1, inner is 1
  Index inner = 1;
  RowLanes lanes = {};
  auto operator<=>(const RowShape&) const = default;
};

// Reduces each column of some rows: those from x on, or those of x that the indices name.
struct ColumnShape {
  static constexpr const char* kName = "column";
  struct Args {
    const float* x;
    const std::int64_t* indices;  // already checked
    void* out;                    // int64 for argmax and argmin
    Index rows;                   // at least 1
    Index items = 1;              // each gives a row of out
    const float* weights = nullptr;
    float* checksum = nullptr;  // gets the total of any sums, which is not finite if one is not
    // A mean is the sum times this factor.
    float factor = 1;
    float least = 0;    // a smaller sum counts as 0, as scaling it would give a subnormal number
    Index divides = 0;  // nonzero divides by the factor
  };

  RowOp op = RowOp::sum;
  Index width = 0;
  Index row_stride = 0;    // in x
  Index item_stride = 0;   // in x; 0 if there is always one item
  Index index_stride = 0;  // 0 for no indices
  bool weighted = false;   // sum: each row is multiplied by its weight
  auto operator<=>(const ColumnShape&) const = default;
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
  bool log = false;
  auto operator<=>(const SoftmaxShape&) const = default;
};

struct LayerNormShape {
  static constexpr const char* kName = "layer_norm";
  struct Args {
    const float* x;
    float* y;
    const float* scale;  // null if there is neither a scale nor a bias
    const float* bias;   // null then too, and for RMS norm without one
    float* mean;         // these two may be null
    float* inverse_deviation;
    Index rows;
  };

  Index size = 0;
  float epsilon = 0;
  bool rms = false;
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
