// Scratch that a caller passes to `run`, at any alignment.
#pragma once

#include "runtime/buffers.h"

namespace turnpike::detail {

// What the caller has to provide for a layer that needs `floats`.
constexpr Index scratch_to_provide(Index floats) { return floats == 0 ? 0 : floats + kMaxLanes; }

// It may be larger than that.
TURNPIKE_INLINE Buffer scratch_buffer(std::span<float> scratch, Index floats) {
  return buffer("scratch", scratch, 1,
                std::max<Index>(std::ssize(scratch), scratch_to_provide(floats)));
}

TURNPIKE_INLINE float* aligned_scratch(std::span<float> scratch) {
  const auto address = reinterpret_cast<std::uintptr_t>(scratch.data());
  return reinterpret_cast<float*>((address + kCacheLine - 1) / kCacheLine * kCacheLine);
}

}  // namespace turnpike::detail
