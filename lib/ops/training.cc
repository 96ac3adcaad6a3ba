#include "turnpike/training.h"

#include <cmath>

#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct TrainingData : PlanData {
  Kernel<MapShape> kernel;
  AdamDesc adam;
};

const TrainingData& training_data(const PlanData& data) {
  return static_cast<const TrainingData&>(data);
}

void descend(const Kernel<MapShape>& kernel, float learning_rate, const float* gradient,
             float* parameters) {
  const float factor = -learning_rate;
  kernel({kernel.shape.size, {parameters, gradient}, &factor, 1});
}

// 1 - beta^step, by squaring, which is quicker than std::pow.
double bias_correction(double beta, Index step) {
  double power = 1;
  for (; step != 0 && beta > 1e-100; step >>= 1, beta *= beta) {
    if ((step & 1) != 0) power *= beta;
  }
  return step == 0 ? 1 - power : 1;
}

}  // namespace

Result<Sgd> Sgd::create(const SgdDesc& desc, const Options& options) noexcept {
  return make_plan<Sgd, TrainingData>(options, [&](Planner& planner, TrainingData& plan) {
    check_dimension("width", desc.width);
    plan.kernel = planner.kernel(MapShape{Formula::scale_add, desc.width});
    return "sgd " + std::to_string(desc.width);
  });
}

Status Sgd::run(float learning_rate, std::span<const float> gradient,
                std::span<float> parameters) const noexcept {
  const auto& kernel = training_data(*data_).kernel;
  const Index width = kernel.shape.size;
  const Index rows = items_in(parameters, width);
  return run_checked(flushed([&] {
                       for (Index i = 0; i < rows; ++i)
                         descend(kernel, learning_rate, gradient.data() + i * width,
                                 parameters.data() + i * width);
                     }),
                     buffer("parameters", parameters, rows, width),
                     buffer("gradient", gradient, rows, width));
}

Status Sgd::run(float learning_rate, std::span<const float> gradient,
                std::span<const std::int64_t> rows, std::span<float> parameters) const noexcept {
  const auto& kernel = training_data(*data_).kernel;
  const Index width = kernel.shape.size;
  const Index height = items_in(parameters, width);
  const Index count = std::ssize(rows);
  const auto work = [&]() -> Status {
    if (width == 0) return {};
    if (!all_below(rows, height)) return explain_range("rows", rows, height);
    for (Index i = 0; i < count; ++i)
      descend(kernel, learning_rate, gradient.data() + i * width,
              parameters.data() + rows[i] * width);
    return {};
  };
  return run_checked(flushed(work), buffer("parameters", parameters, height, width),
                     buffer("gradient", gradient, count, width), buffer("rows", rows, count, 1));
}

Result<Adam> Adam::create(const AdamDesc& desc, const Options& options) noexcept {
  return make_plan<Adam, TrainingData>(options, [&](Planner& planner, TrainingData& plan) {
    require(desc.size >= 0, {"size: got ", desc.size, ", expected at least 0"});
    checked_count("size", {desc.size});
    for (const auto& [field, beta] : {std::pair{"beta1", desc.beta1}, {"beta2", desc.beta2}}) {
      require(beta >= 0 && beta < 1,
              {field, ": got ", beta, ", expected at least 0 and less than 1"});
    }
    for (const auto& [field, value] :
         {std::pair{"epsilon", desc.epsilon}, {"weight_decay", desc.weight_decay}}) {
      require(value >= 0 && value <= std::numeric_limits<float>::max(),
              {field, ": got ", value, ", expected a finite number of at least 0"});
    }
    plan.adam = desc;
    plan.kernel =
        planner.kernel(MapShape{desc.amsgrad ? Formula::amsgrad : Formula::adam, desc.size});
    return (desc.decoupled_weight_decay ? "adamw " : "adam ") + std::to_string(desc.size) +
           (desc.amsgrad ? " amsgrad" : "");
  });
}

Status Adam::run(float learning_rate, std::int64_t step, std::span<const float> gradient,
                 std::span<float> parameters, const AdamMoments& moments) const noexcept {
  const TrainingData& plan = training_data(*data_);
  const AdamDesc& desc = plan.adam;
  if (step < 1)
    return error(ErrorCode::invalid_argument, {"step: got ", step, ", expected at least 1"});
  const auto work = [&] {
    const double root = std::sqrt(bias_correction(desc.beta2, step));
    float scalars[kAdamScalars];
    scalars[kDecay] = static_cast<float>(desc.decoupled_weight_decay ? 0 : desc.weight_decay);
    scalars[kKeep] =
        static_cast<float>(desc.decoupled_weight_decay ? 1 - learning_rate * desc.weight_decay : 1);
    scalars[kOneMinusBeta1] = static_cast<float>(1 - desc.beta1);
    scalars[kBeta2] = static_cast<float>(desc.beta2);
    scalars[kOneMinusBeta2] = static_cast<float>(1 - desc.beta2);
    scalars[kEpsilon] = static_cast<float>(desc.epsilon * root);
    scalars[kMinusStepSize] =
        static_cast<float>(-learning_rate / bias_correction(desc.beta1, step) * root);
    plan.kernel({desc.size,
                 {parameters.data(), gradient.data(), moments.first.data(), moments.second.data(),
                  moments.max_second.data()},
                 scalars,
                 1});
  };
  return run_checked(
      flushed(work), buffer("gradient", gradient, 1, desc.size),
      buffer("parameters", parameters, 1, desc.size),
      buffer("moments.first", moments.first, 1, desc.size),
      buffer("moments.second", moments.second, 1, desc.size),
      buffer("moments.max_second", moments.max_second, 1, desc.amsgrad ? desc.size : 0));
}

}  // namespace turnpike
