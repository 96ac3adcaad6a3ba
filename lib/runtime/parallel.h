// Splits work over the caller's executor.
#pragma once

#include <algorithm>
#include <limits>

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

// How many tasks may need scratch at once.
inline Index most_tasks(const Executor& executor) {
  return static_cast<Index>(
      std::clamp<std::uint64_t>(executor.threads, 1, std::numeric_limits<Index>::max()));
}

// For pieces of work that need scratch. If there are enough of them, each thread gets some, and
// `floats` of the scratch. If not, they are done in turn, and may use the threads themselves.
// Calls body(begin, end, scratch, executor).
template <typename Body>
TURNPIKE_INLINE void split_with_scratch(const Executor& executor, Index pieces, double work,
                                        float* scratch, Index floats, const Body& body) {
  const Index tasks = task_count(executor, std::numeric_limits<Index>::max(), work);
  if (tasks <= 1 || pieces <= tasks / 2)
    return body(0, pieces, scratch, tasks <= 1 ? Executor{} : executor);
  const Index used = std::min(tasks, pieces);
  split(executor, used, used, [&](Index task, Index /*end*/) {
    const auto start = [&](Index i) { return i * (pieces / used) + std::min(i, pieces % used); };
    body(start(task), start(task + 1), scratch + task * floats, Executor{});
  });
}

}  // namespace turnpike::detail
