// An executor on OpenMP. Compile the file that includes this with OpenMP; the library needs none.
#pragma once

#include <omp.h>

#include <cstddef>

#include "turnpike/plan.h"

namespace turnpike {

inline Executor openmp_executor(int threads = omp_get_max_threads()) noexcept {
  const auto parallel_for = [](void*, std::size_t count, Executor::Task task, void* data) {
    const int tasks = static_cast<int>(count);
    // A static schedule gives each thread the same weights at every step, so they stay in its
    // cache.
#pragma omp parallel for schedule(static) num_threads(tasks)
    for (int i = 0; i < tasks; ++i) task(data, static_cast<std::size_t>(i));
  };
  return {parallel_for, nullptr, static_cast<std::size_t>(threads > 1 ? threads : 1)};
}

}  // namespace turnpike
