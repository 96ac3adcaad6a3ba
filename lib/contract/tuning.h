// Every number that was chosen for speed, with its reason. The static members hold on any CPU, so
// kernels are compiled with them. The others follow from the CPU that a plan is made on: the plan
// asks them once, and puts the answers into its shapes.
//
// Numbers that were chosen for accuracy are in sums.h.
#pragma once

#include <algorithm>

#include "contract/common.h"

namespace turnpike::detail {

// The data caches of one core, in bytes. The defaults serve where the system does not tell.
struct Caches {
  Index l1 = Index{32} * 1024;
  Index l2 = Index{512} * 1024;
};

struct Tuning {
  VectorUnit unit;
  Caches caches;

  // ---- Threads. Work is counted in multiply-adds.

  // Handing a task to a waiting thread costs 1 or 2 microseconds, and this much work takes about 5.
  static constexpr double kLeastWorkPerTask = 256 * 1024;
  // Streaming a value from beyond L2 takes about as long as this many multiply-adds.
  static constexpr double kWorkPerStreamedValue = 6;

  // ---- The floating-point mode

  // Reading the mode waits for all arithmetic in flight, which can double the time of a short call.
  // So an op that makes a single pass flushes subnormal numbers only from this many additions on.
  static constexpr Index kLeastAdditionsToFlush = 8192;
};

}  // namespace turnpike::detail
