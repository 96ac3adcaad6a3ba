// The pooling kernels. window.h explains targets, sources, taps and codes.
#pragma once

#include <array>
#include <cmath>

#include "contract/window.h"

namespace turnpike::detail {

using Axes = std::array<Window, 3>;  // depth, height, width

inline double most_taps(const Axes& axes) {
  const auto rows = static_cast<double>(axes[0].most_taps() * axes[1].most_taps());
  return rows * static_cast<double>(axes[2].most_taps());
}

// What a target makes of its taps. pool-inl.h has the arithmetic.
enum class Reducer {
  max,
  argmax,        // also records the winner's code
  merge_argmax,  // the same for sources that are winners already, and bring a code with them
  sum,           // over the divisor of the output
  power_sum,     // of |x|^power, and then a root
  route,         // backward max: adds the sources whose code names the target
  spread,        // backward average: adds each source times its weight
};

constexpr bool is_sum(Reducer r) { return r >= Reducer::sum; }
constexpr bool writes_codes(Reducer r) { return r != Reducer::max && !is_sum(r); }
constexpr bool reads_codes(Reducer r) { return r == Reducer::merge_argmax || r == Reducer::route; }
constexpr float identity_of(Reducer r) { return is_sum(r) ? 0 : -INFINITY; }
// What combines two results, each over some of a target's taps.
constexpr Reducer merger_of(Reducer r) {
  return is_sum(r) ? Reducer::sum : writes_codes(r) ? Reducer::merge_argmax : r;
}

struct PoolOp {
  Reducer reducer = Reducer::max;
  Index index_bytes = 0;  // of the codes that are written, or that route reads
  Index power = 1;
  Index root = 1;
  bool divides = false;  // sum: a reciprocal would not give ones an average of exactly 1
  auto operator<=>(const PoolOp&) const = default;

  // What average_of() takes for a divisor.
  [[nodiscard]] float scale(float divisor) const { return divides ? divisor : 1 / divisor; }
};

// Codes are laid out like the values that they belong to.
struct PoolTensors {
  const float* source;
  const void* source_codes;
  float* target;
  void* target_codes;
};

TURNPIKE_INLINE Index index_at(const void* indices, Index bytes, Index offset) {
  if (bytes == 1) return static_cast<const std::uint8_t*>(indices)[offset];
  if (bytes == 4) return static_cast<const std::int32_t*>(indices)[offset];
  return static_cast<const Index*>(indices)[offset];
}

// Offsets, in values, and what a code has gained.
struct Position {
  Index source;
  Index target;
  Index code;
  auto operator<=>(const Position&) const = default;

  [[nodiscard]] TURNPIKE_INLINE Position plus(const Position& step, Index times = 1) const {
    return {source + times * step.source, target + times * step.target, code + times * step.code};
  }
};

// Evenly spaced targets or taps.
struct Loop {
  static constexpr float kUnitWeight = 1;
  Index count = 1;
  Position step = {};
  const float* weights = &kUnitWeight;  // of the taps of spread; readable for a vector beyond
  Index weight_step = 0;

  [[nodiscard]] TURNPIKE_INLINE float weight(Index i) const { return weights[i * weight_step]; }
};

// A *block* is a grid of targets that all have the same pattern of taps, so that no border runs
// through it. Each target has `channels` adjacent values.
struct PoolBlockShape {
  static constexpr const char* kName = "pool_block";
  struct Args {
    PoolTensors tensors;
    Position first;               // the first tap of the first target
    std::array<Loop, 4> targets;  // images, depth, height, width
    std::array<Loop, 3> taps;     // if there are none, the last count is 0
    float scale;
    bool may_read_beyond;  // two vectors past the last source are readable
  };

  PoolOp op;
  Index channels = 0;
  Position column_step = {};            // that of the last loop of `targets`
  Index columns = 0;                    // its usual count
  std::array<Index, 3> most_taps = {};  // 0 for an axis whose kernel is 1
  bool has_long_sums = false;
  bool shares_columns = false;  // neighbouring targets have all but one column of taps in common
  auto operator<=>(const PoolBlockShape&) const = default;
};

// Whole planes of a channels-first tensor, with their rows in registers. Only generated code can
// index registers by a plan's sizes, so Highway has no such kernel, and takes blocks instead.
struct PoolPlanesShape {
  static constexpr const char* kName = "pool_channels_first";
  struct Args {
    PoolTensors tensors;
    Index source_offset;  // of the first plane, whose target is that of `tensors`
    Index planes;
  };

  PoolOp op;
  Axes axes;
  auto operator<=>(const PoolPlanesShape&) const = default;
};

// Adaptive windows along the rows of one channel. Neighbouring targets have different patterns of
// taps, so they are never in one block. Here they share a vector, whose lanes pick their own taps.
struct PoolLineShape {
  static constexpr const char* kName = "pool_line";
  struct Args {
    PoolTensors tensors;  // two vectors past the last source are readable
    Position first;       // where position 0 of the first row lies, or would lie
    Loop rows;
    Span targets;          // of each row
    const float* weights;  // spread: of each source
  };

  PoolOp op;  // max, merge_argmax, sum or spread
  Window window;
  auto operator<=>(const PoolLineShape&) const = default;
};

// Maxima of windows that move on by one position. Up to `kernel` neighbouring targets have one
// source in common, and each is the larger of two running maxima that start there, one in each
// direction. So a target takes three comparisons, however long its window.
struct PoolRunningShape {
  static constexpr const char* kName = "pool_running";
  struct Args {
    const float* source;
    float* target;
    Position first;  // where position 0 of the first line lies, or would lie
    Position step;   // from one position to the next
    Span targets;
    Loop lines;
    Index width;  // the adjacent values at each position of a line, which fill a vector
  };

  Window window;
  auto operator<=>(const PoolRunningShape&) const = default;
};

// How many neighbouring targets have their first taps within one vector.
inline Index targets_per_vector(const Window& w, Index lanes) {
  return std::min(lanes, 1 + (lanes - 1) * w.period() / w.advance());
}

// How many targets of a row the planes kernel has room for at once. It may be none.
inline Index targets_per_strip(const Window& w, VectorUnit unit) {
  // Going back, each tap along the width has a row of its own.
  const Index room =
      unit.lanes * (w.backward ? (unit.registers - 8) / w.kernel : unit.registers - 6);
  if (w.extent() > room) return 0;
  if (w.backward ? w.out <= room : w.in + w.pad_before + w.pad_after <= room) return w.targets();
  const Index most = w.backward ? w.targets_within(room) : (room - w.extent()) / w.stride + 1;
  return most - most % (w.period() * unit.lanes);
}

}  // namespace turnpike::detail
