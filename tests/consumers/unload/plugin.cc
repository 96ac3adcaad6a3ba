// A plugin that makes plans while it is loaded, used and unloaded.
#include <turnpike/turnpike.h>

#include <cstdlib>

namespace tp = turnpike;

namespace {

tp::Elementwise make(std::int64_t size) {
  const bool jit = tp::is_available(tp::Backend::jit);
  const auto plan = tp::Elementwise::create(
      {.size = size}, {.backend = jit ? tp::Backend::jit : tp::Backend::highway});
  if (!plan) std::abort();
  return *plan;
}

void run(const tp::Elementwise& plan, std::size_t size) {
  const float x[] = {1, 2, 3, 4};
  float sum[4] = {};
  if (!plan.run({x, size}, {x, size}, std::span(sum, size)) || sum[size - 1] != 2 * x[size - 1])
    std::abort();
}

// With the static library, this is made before the library's own static objects and outlives them.
struct Resident {
  ~Resident() {
    run(plan, 1);
    run(make(2), 2);
  }
  tp::Elementwise plan = make(1);
};
const Resident resident;

}  // namespace

// Returns the number of generated kernels that are alive.
extern "C" std::size_t use_plugin() {
  run(make(3), 3);
  run(make(4), 4);
  return tp::jit_counters().live_kernels;
}
