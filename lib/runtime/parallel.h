// Splits work over the caller's executor.
#pragma once

#include <algorithm>

#include "contract/tuning.h"
#include "runtime/float_mode.h"
#include "turnpike/plan.h"

namespace turnpike::detail {

// How many tasks `pieces` pieces of `work` in all deserve.
inline Index task_count(const Executor& executor, Index pieces, double work) {
  if (executor.threads <= 1) return 1;
  const double most = std::min({static_cast<double>(executor.threads), static_cast<double>(pieces),
                                work / Tuning::kLeastWorkPerTask});
  return std::max<Index>(1, static_cast<Index>(most));
}

// Calls body(begin, end) on `tasks` ranges that together cover 0..pieces. Each runs in the
// caller's floating-point mode, so that the thread makes no difference.
template <typename Body>
TURNPIKE_INLINE void split(const Executor& executor, Index tasks, Index pieces, const Body& body) {
  if (tasks <= 1) return body(0, pieces);
  struct Job {
    const Body& body;
    Index share;
    Index extra;
    FloatMode::Mode mode;
  } job = {body, pieces / tasks, pieces % tasks, FloatMode::current()};
  const Executor::Task task = [](void* data, std::size_t index) {
    const Job& j = *static_cast<const Job*>(data);
    const FloatMode mode(j.mode);
    const auto start = [&](Index i) { return i * j.share + std::min(i, j.extra); };
    j.body(start(static_cast<Index>(index)), start(static_cast<Index>(index) + 1));
  };
  executor.parallel_for(executor.context, static_cast<std::size_t>(tasks), task, &job);
}

}  // namespace turnpike::detail
