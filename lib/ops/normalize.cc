// Softmax and layer norm.
#include "runtime/aligned_buffer.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"
#include "turnpike/rows.h"

namespace turnpike {
namespace {

using namespace detail;

struct SoftmaxData : PlanData {
  Kernel<SoftmaxShape> kernel;
};

struct LayerNormData : PlanData {
  Kernel<LayerNormShape> kernel;
  AlignedBuffer scale;
  AlignedBuffer bias;
};

}  // namespace

Result<Softmax> Softmax::create(const SoftmaxDesc& desc, const Options& options) noexcept {
  return make_plan<Softmax, SoftmaxData>(options, [&](Planner& planner, SoftmaxData& plan) {
    check_dimension("size", desc.size);
    check_dimension("inner_size", desc.inner_size);
    checked_count("the tensor", {desc.size, desc.inner_size});
    plan.kernel = planner.kernel(SoftmaxShape{desc.size, desc.inner_size});
    return "softmax " + std::to_string(desc.size) +
           (desc.inner_size != 1 ? "x" + std::to_string(desc.inner_size) : "");
  });
}

Status Softmax::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& kernel = static_cast<const SoftmaxData&>(*data_).kernel;
  const Index values = kernel.shape.size * kernel.shape.inner;
  const Index outer = items_in(x, values);
  return run_checked(flushed([&] {
                       kernel({x.data(), y.data(), outer});
                     }),
                     buffer("x", x, outer, values, 1), buffer("y", y, outer, values, 1));
}

Result<LayerNorm> LayerNorm::create(const LayerNormDesc& desc, const LayerNormWeights& weights,
                                    const Options& options) noexcept {
  return make_plan<LayerNorm, LayerNormData>(options, [&](Planner& planner, LayerNormData& plan) {
    check_dimension("size", desc.size);
    check_finite("epsilon", desc.epsilon);
    require(desc.epsilon >= 0, {"epsilon: got ", desc.epsilon, ", expected at least 0"});
    check_tensor("scale", weights.scale, {desc.size}, Presence::optional);
    check_tensor("bias", weights.bias, {desc.size}, Presence::optional);
    if (!weights.scale.empty() || !weights.bias.empty()) {
      plan.scale = AlignedBuffer(desc.size);
      plan.bias = AlignedBuffer(desc.size);
      std::fill_n(plan.scale.data(), desc.size, 1.0f);
      std::ranges::copy(weights.scale, plan.scale.data());
      std::ranges::copy(weights.bias, plan.bias.data());
    }
    plan.kernel = planner.kernel(LayerNormShape{desc.size, desc.epsilon});
    return "layer norm " + std::to_string(desc.size);
  });
}

Status LayerNorm::run(std::span<const float> x, std::span<float> y, std::span<float> mean,
                      std::span<float> inverse_deviation) const noexcept {
  const auto& plan = static_cast<const LayerNormData&>(*data_);
  const Index size = plan.kernel.shape.size;
  const Index rows = items_in(x, size);
  const auto or_null = [](std::span<float> values) {
    return values.empty() ? nullptr : values.data();
  };
  return run_checked(flushed([&] {
                       plan.kernel({x.data(), y.data(), plan.scale.data(), plan.bias.data(),
                                    or_null(mean), or_null(inverse_deviation), rows});
                     }),
                     buffer("x", x, rows, size, 1), buffer("y", y, rows, size, 1),
                     optional_buffer("mean", mean, 1, rows),
                     optional_buffer("inverse_deviation", inverse_deviation, 1, rows));
}

}  // namespace turnpike
