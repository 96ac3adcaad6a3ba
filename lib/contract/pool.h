// The pooling kernels.
#pragma once

#include <array>

#include "contract/window.h"

namespace turnpike::detail {

// What a target makes of its taps.
enum class Reducer {
  max,
  max_of_numbers,  // for sources that are known to hold no NaN
  argmax,          // also records the winner's code
  merge_argmax,    // the second of two passes: each source brings a code with it
  sum,             // over the divisor of the output
  power_sum,       // of |x|^power, and then a root
  route,           // backward max: adds the sources whose code names the target
  spread,          // backward average: adds each source times its weight
};

struct PoolOp {
  Reducer reducer = Reducer::max;
  Index index_bytes = 0;  // of the codes that argmax and merge_argmax write, or that route reads
  Index power = 1;
  Index root = 1;
  auto operator<=>(const PoolOp&) const = default;

  [[nodiscard]] bool writes_codes() const {
    return reducer == Reducer::argmax || reducer == Reducer::merge_argmax;
  }

  // Overlapping windows cost less one axis at a time: first across rows, into a buffer of values
  // and 32-bit codes, and then along the buffer's row.
  [[nodiscard]] PoolOp first_pass() const { return {reducer, writes_codes() ? 4 : 0, power, 1}; }
  [[nodiscard]] PoolOp second_pass() const {
    return {writes_codes() ? Reducer::merge_argmax : reducer, index_bytes, 1, root};
  }
  // The buffer is on the stack, and half of L1. Codes take its second half.
  static constexpr Index kBufferFloats = 4096;
  [[nodiscard]] Index buffer_capacity() const {
    return writes_codes() ? kBufferFloats / 2 : kBufferFloats;
  }
};

// One target's taps along one axis.
struct TapLoop {
  Index count = 1;
  Index stride = 0;  // in values
  Index code_step = 0;
  const float* weights = nullptr;  // spread only
  Index weight_step = 0;
};

inline constexpr float kUnitWeight = 1;
inline constexpr TapLoop kSingleTap = {1, 0, 0, &kUnitWeight, 0};

// An axis, and for spread the weight of each of its outputs; null means ones.
struct WeightedWindow {
  const Window& window;
  const float* weights;

  [[nodiscard]] TapLoop loop(const Taps& taps, Index source_pitch) const {
    const bool is_weighted = weights != nullptr && taps.count > 0;
    return {taps.count, window.source_step * source_pitch, window.code_per_tap(),
            is_weighted ? weights + taps.first : &kUnitWeight,
            is_weighted ? window.source_step : 0};
  }
};

// One row of targets, with the channels innermost.
struct PoolRowShape {
  static constexpr const char* kName = "pool_row";
  struct Args {
    const float* source;       // position 0 of the first source row, or `source_origin`
    const void* source_codes;  // laid out like the source
    float* target;             // position `targets.begin`
    void* target_codes;
    TapLoop depth;  // each has at least one tap
    TapLoop height;
    Index code;  // of the first source row
    const float* width_weights;
    float divisor;  // sum: of depth and height together
    // Generated code ignores these two, and so serves whole rows only.
    Span targets;
    Index source_origin;
  };

  PoolOp op;
  Window width;
  Index channels = 0;
  Index source_pitch = 0;  // values from one position to the next
  Index target_pitch = 0;
  bool has_depth = false;
  bool whole_rows = true;
  Index source_rows = 1;  // the most that a target has, over depth and height
  auto operator<=>(const PoolRowShape&) const = default;
};

// Without codes, generated code reduces this many columns of a row at a time into registers, where
// overlapping windows share them.
constexpr Index held_columns(int registers) { return std::min(registers - 4, 24); }

// Whole planes of a channels-first tensor.
struct PoolPlanesShape {
  static constexpr const char* kName = "pool_channels_first";
  struct Args {
    const float* source;
    const void* source_codes;
    float* target;
    void* target_codes;
    Index planes;
    std::array<const float*, 3> weights;
  };

  PoolOp op;
  std::array<Window, 3> axes;  // depth, height, width
  auto operator<=>(const PoolPlanesShape&) const = default;
};

// Backward max by scattering: each gradient goes where its index says. It serves 64-bit indices,
// and windows that overlap too much to gather from.
struct PoolScatterShape {
  static constexpr const char* kName = "pool_scatter";
  struct Args {
    const float* source;  // one image: `channels` planes, interleaved
    const void* indices;
    float* target;
    Index first_channel;  // in the whole tensor
  };

  std::array<Window, 3> axes;
  Index channels = 0;
  Index index_bytes = 0;
  bool counts_channels = false;  // an index is flat within the tensor
  bool column_major = false;
  auto operator<=>(const PoolScatterShape&) const = default;
};

}  // namespace turnpike::detail
