// The process-wide cache of generated code. These calls take a lock: keep them out of callbacks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "turnpike/export.h"
#include "turnpike/status.h"  // for its check of the language version

namespace turnpike {

struct JitLimits {
  // Kernels kept for future plans. The least recently used goes first.
  std::size_t cached_kernels = 256;
  // Kernels in existence, cached or held by plans. Each may take one of the process's memory
  // mappings, of which Linux allows about 65,000. At the limit the JIT declines.
  std::size_t live_kernels = 8192;
};

struct JitCounters {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::size_t cached_kernels = 0;
  std::size_t live_kernels = 0;
  std::size_t live_code_bytes = 0;
};

TURNPIKE_API JitCounters jit_counters() noexcept;
TURNPIKE_API JitLimits jit_limits() noexcept;
// Evicts down to the new limits at once. Existing plans keep their code.
TURNPIKE_API void set_jit_limits(const JitLimits& limits) noexcept;

}  // namespace turnpike
