// An executor that starts a thread for each task.
#pragma once

#include <turnpike/plan.h>

#include <atomic>
#include <thread>
#include <vector>

namespace test {

struct ThreadExecutor {
  std::size_t threads;
  std::atomic<int> calls = 0;

  turnpike::Executor get() {
    const auto parallel_for = [](void* context, std::size_t count, turnpike::Executor::Task task,
                                 void* data) {
      auto& self = *static_cast<ThreadExecutor*>(context);
      if (count > self.threads) std::abort();
      ++self.calls;
      std::vector<std::thread> workers;
      for (std::size_t i = 0; i < count; ++i) workers.emplace_back(task, data, i);
      for (std::thread& worker : workers) worker.join();
    };
    return {parallel_for, this, threads};
  }
};

}  // namespace test
