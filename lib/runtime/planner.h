// Turns options into an instruction set, and shapes into kernels.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "contract/shapes.h"
#include "contract/tuning.h"
#include "hwy_kernels/kernels.h"
#include "jit_kernels/kernels.h"
#include "runtime/aligned_buffer.h"
#include "runtime/errors.h"
#include "turnpike/plan.h"

namespace turnpike::detail {

// The base of each op's immutable data.
struct PlanData {
  std::string description;
  Backend backend = Backend::highway;
  Isa isa = Isa::scalar;
  Executor executor;
  std::vector<std::shared_ptr<const void>> code;  // keeps the generated kernels mapped
};

struct NewPlan {
  std::shared_ptr<const PlanData> data;
};

template <typename Shape>
struct Kernel {
  KernelFn<Shape> function = nullptr;
  Shape shape;
  Backend backend = Backend::highway;

  explicit operator bool() const { return function != nullptr; }
  void operator()(const typename Shape::Args& args) const { function(shape, args); }
};

class Planner {
 public:
  Planner(const Options& options, PlanData& plan);

  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] VectorUnit unit() const { return tuning_.unit; }
  [[nodiscard]] bool must_generate() const { return wanted_ == Backend::jit; }
  [[nodiscard]] bool may_generate() const;
  // For work that has no generator. It fails if the JIT is forced.
  void do_without_jit(std::string reason);
  [[nodiscard]] const Executor& executor() const { return plan_.executor; }

  template <typename Shape>
  Kernel<Shape> kernel(const Shape& shape) {
    return kernel_from(wanted_, shape);
  }
  // For a kernel that has no generator, and is only a small part of an op that has.
  template <typename Shape>
  Kernel<Shape> highway_kernel(const Shape& shape) {
    return kernel_from(Backend::highway, shape);
  }
  // The same for a whole layer of a model, which make() returns.
  template <typename Make>
  auto on_highway(const Make& make) {
    const Backend wanted = std::exchange(wanted_, Backend::highway);
    auto layer = make();
    wanted_ = wanted;
    return layer;
  }
  [[nodiscard]] Isa isa() const { return plan_.isa; }

  // Packed weights, which are final. A model may have used the same ones before, and then gets
  // those in their place.
  using Weights = std::shared_ptr<const float>;
  using Share = std::function<Weights(Weights, Index floats)>;
  Weights keep(AlignedBuffer weights, Index floats) const;
  void share_weights(Share share) { share_ = std::move(share); }

  // Completes the plan's description, which starts with `what`.
  void finish(const std::string& what);

 private:
  // Null if the kernel is left to Highway.
  AnyKernelFn generated(const AnyShape& shape, jit_kernels::Generate generate);
  template <typename Shape>
  Kernel<Shape> kernel_from(Backend wanted, const Shape& shape) {
    constexpr jit_kernels::Generate kGenerate =
        std::is_same_v<Shape, SignalShape> ? jit_kernels::generate_signal : jit_kernels::generate;
    AnyKernelFn function = wanted == Backend::highway ? nullptr : generated(shape, kGenerate);
    const Backend backend = function != nullptr ? Backend::jit : Backend::highway;
    if (function == nullptr) function = hwy_kernels::find(shape, plan_.isa);
    return {reinterpret_cast<KernelFn<Shape>>(function), shape, backend};
  }

  PlanData& plan_;
  Backend wanted_;
  Tuning tuning_;
  Share share_;
  std::string reason_;  // for the first kernel that `automatic` left to Highway
};

// Makes the plan Op, whose data is a Data. build(planner, data) fills it in and names it.
template <typename Op, typename Data, typename Build>
TURNPIKE_COLD Result<Op> make_plan(const Options& options, const Build& build) noexcept {
  return guarded<Op>([&] {
    auto data = std::make_shared<Data>();
    Planner planner(options, *data);
    planner.finish(build(planner, *data));
    return Op(NewPlan{std::move(data)});
  });
}

// The data of a plan that is one layer.
template <typename LayerType>
struct LayerPlan : PlanData {
  std::optional<LayerType> layer;
};

// Makes the plan Op, whose layer is a LayerType(planner, arguments...).
template <typename Op, typename LayerType, typename... Arguments>
Result<Op> plan_of_layer(const Options& options, const Arguments&... arguments) noexcept {
  return make_plan<Op, LayerPlan<LayerType>>(options, [&](Planner& planner, auto& plan) {
    return plan.layer.emplace(planner, arguments...).name();
  });
}

template <typename LayerType>
const LayerType& layer_of(const PlanData& plan) {
  return *static_cast<const LayerPlan<LayerType>&>(plan).layer;
}

// The Highway kernel of a compiled program, for a call without a plan. The first call reads the
// environment; none takes a lock or makes a system call.
class DefaultMapKernel {
 public:
  [[nodiscard]] KernelFn<MapShape> get() const noexcept {
    return function_.load(std::memory_order_relaxed);
  }
  Status choose(int compiled, bool f64, bool has_rows) noexcept;

 private:
  std::atomic<KernelFn<MapShape>> function_{nullptr};
};

}  // namespace turnpike::detail
