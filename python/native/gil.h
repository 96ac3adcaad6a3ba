// Work that lets other Python threads run.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <mutex>
#include <new>
#include <thread>
#include <type_traits>

#include "turnpike/status.h"

namespace turnpike::python {

// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is ended by unwinding
// its stack. That aborts inside py::gil_scoped_release, and would free Python objects without the
// GIL here. So the thread sleeps until the process ends, as it does from 3.14 on.
inline void take_gil(PyThreadState* thread) {
  struct SleepIfUnwound {
    bool is_unwound = true;
    ~SleepIfUnwound() {
      if (!is_unwound) return;
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.is_unwound = false;
}

// `work` touches no Python object, and returns a Status or a Result.
template <typename Work>
auto without_gil(const Work& work) {
  PyThreadState* const thread = PyEval_SaveThread();
  auto outcome = [&]() noexcept -> std::invoke_result_t<Work> {
    try {
      return work();
    } catch (const std::bad_alloc&) {
      return Status(ErrorCode::out_of_memory, "out of memory");
    }
  }();
  take_gil(thread);
  return outcome;
}

// No thread waits for the mutex with the GIL, or for the GIL with the mutex, so none can deadlock.
template <typename Work>
auto without_gil(std::mutex& mutex, const Work& work) {
  return without_gil([&] {
    const std::lock_guard lock(mutex);
    return work();
  });
}

}  // namespace turnpike::python
