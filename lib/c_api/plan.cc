// The C API of what all plans share.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

namespace {

const Plan& base(const turnpike_plan* plan) {
  return std::visit([](const Plan& op) -> const Plan& { return op; }, plan->value);
}

}  // namespace

const char* turnpike_version() { return version(); }
int32_t turnpike_isa_is_available(int32_t isa) {
  return isa > 0 && is_available(as<Isa>(isa - 1)) ? 1 : 0;
}
int32_t turnpike_backend_is_available(int32_t backend) {
  return is_available(as<Backend>(backend)) ? 1 : 0;
}

void turnpike_plan_destroy(turnpike_plan* plan) { delete plan; }
const char* turnpike_plan_describe(const turnpike_plan* plan) {
  return plan == nullptr ? "" : base(plan).describe().data();
}
int32_t turnpike_plan_backend(const turnpike_plan* plan) {
  return plan == nullptr ? 0 : static_cast<int32_t>(base(plan).backend());
}
int32_t turnpike_plan_isa(const turnpike_plan* plan) {
  return plan == nullptr ? 0 : static_cast<int32_t>(base(plan).isa()) + 1;
}

turnpike_code turnpike_get_jit_counters(turnpike_jit_counters* counters, turnpike_error* error) {
  const JitCounters c = jit_counters();
  const JitLimits limits = jit_limits();
  return report(write("counters", counters,
                      {0, c.hits, c.misses, c.evictions, c.cached_kernels, c.live_kernels,
                       c.live_code_bytes, limits.cached_kernels, limits.live_kernels}),
                error);
}

void turnpike_set_jit_limits(size_t cached_kernels, size_t live_kernels) {
  set_jit_limits({cached_kernels, live_kernels});
}
