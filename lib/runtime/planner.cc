#include "runtime/planner.h"

#include <cstdio>

#include "runtime/backend_rules.h"
#include "runtime/caches.h"
#include "runtime/cpu.h"
#include "runtime/kernel_cache.h"
#include "runtime/settings.h"
#include "runtime/validation.h"

namespace turnpike {
namespace detail {

Planner::Planner(const Options& options, PlanData& plan) : plan_(plan) {
  check_enum("backend", options.backend, Backend::jit);
  if (options.max_isa) check_enum("max_isa", *options.max_isa, Isa::neon);
  const Executor& executor = options.executor;
  require(executor.threads <= 1 || executor.parallel_for != nullptr,
          {"executor: got ", executor.threads, " threads but no parallel_for"});
  Options settled = options;
  if (const Status status = apply_environment(settled); !status) throw Failure(status);
  wanted_ = settled.backend;
  plan.isa = best_isa(settled.max_isa);
  plan.executor = executor;
  tuning_ = {hwy_kernels::vector_unit(plan.isa), cache_sizes()};
}

bool Planner::may_generate() const {
  return wanted_ != Backend::highway && jit_kernels::is_built() && plan_.isa != Isa::scalar;
}

void Planner::do_without_jit(std::string reason) {
  if (must_generate())
    fail(ErrorCode::unsupported, {"backend jit cannot serve: ", std::string_view(reason)});
  if (wanted_ == Backend::automatic && reason_.empty()) reason_ = std::move(reason);
}

AnyKernelFn Planner::generated(const AnyShape& shape, jit_kernels::Generate generate) {
  const char* rule = wanted_ == Backend::automatic ? reason_for_highway(shape) : nullptr;
  CachedKernel kernel = rule != nullptr ? CachedKernel{nullptr, nullptr, rule}
                                        : find_or_generate(shape, plan_.isa, generate);
  if (kernel.entry == nullptr) {
    do_without_jit(std::move(kernel.reason));
  } else {
    plan_.code.push_back(std::move(kernel.owner));
    plan_.backend = Backend::jit;
  }
  return kernel.entry;
}

Planner::Weights Planner::keep(AlignedBuffer weights, Index floats) const {
  const float* const data = weights.data();
  const Weights kept(std::make_shared<AlignedBuffer>(std::move(weights)), data);
  return share_ ? share_(kept, floats) : kept;
}

void Planner::finish(const std::string& what) {
  std::string& text = plan_.description;
  text = what + ": " + name(plan_.backend) + ", " + name(plan_.isa);
  if (!reason_.empty())
    text += (plan_.backend == Backend::jit ? " (in part highway: " : " (") + reason_ + ")";
  if (is_verbose()) std::fprintf(stderr, "turnpike: %s\n", text.c_str());
}

Status DefaultMapKernel::choose(int compiled, bool f64, bool has_rows) noexcept {
  Options options = {.backend = Backend::highway};
  const Status status = apply_environment(options);
  if (status) {
    MapShape shape = {.program = {.compiled = compiled}, .f64 = f64};
    shape.strides[kResult].row = has_rows ? 1 : 0;
    const AnyKernelFn kernel = hwy_kernels::find(shape, best_isa(options.max_isa));
    function_.store(reinterpret_cast<KernelFn<MapShape>>(kernel), std::memory_order_relaxed);
  }
  return status;
}

}  // namespace detail

Plan::Plan(const detail::NewPlan& made) noexcept : data_(made.data) {}
std::string_view Plan::describe() const noexcept { return data_->description; }
Backend Plan::backend() const noexcept { return data_->backend; }
Isa Plan::isa() const noexcept { return data_->isa; }

}  // namespace turnpike
