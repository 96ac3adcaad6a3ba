#include "ops/training_layers.h"

#include <cmath>

#include "ops/trace.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

using tracing::AdamRecipe;

MapShape sgd_shape(const SgdDesc& desc) {
  check_dimension("width", desc.width);
  return {trace(tracing::ElementwiseRecipe{ElementwiseOp::scale_add}), desc.width};
}

MapShape adam_shape(const AdamDesc& desc) {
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
  MapShape shape = {trace(AdamRecipe{desc.amsgrad}), desc.size};
  shape.strides[AdamRecipe::kScalars].part = 1;
  return shape;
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

SgdLayer::SgdLayer(Planner& planner, const SgdDesc& desc)
    : map_(planner, "sgd " + std::to_string(desc.width), sgd_shape(desc)) {}

AdamLayer::AdamLayer(Planner& planner, const AdamDesc& desc)
    : desc_(desc),
      map_(planner,
           (desc.decoupled_weight_decay ? "adamw " : "adam ") + std::to_string(desc.size) +
               (desc.amsgrad ? " amsgrad" : ""),
           adam_shape(desc)) {}

void AdamLayer::run(const Call& call) const noexcept {
  const float learning_rate = *call.input(5);
  const Index step = *call.input<std::int64_t>(6);
  const bool is_decoupled = desc_.decoupled_weight_decay;
  const double root = std::sqrt(bias_correction(desc_.beta2, step));
  float scalars[AdamRecipe::kScalarCount];
  const auto set = [&](int which, double value) { scalars[which] = static_cast<float>(value); };
  set(AdamRecipe::kDecay, is_decoupled ? 0 : desc_.weight_decay);
  set(AdamRecipe::kKeep, is_decoupled ? 1 - learning_rate * desc_.weight_decay : 1);
  set(AdamRecipe::kOneMinusBeta1, 1 - desc_.beta1);
  set(AdamRecipe::kBeta2, desc_.beta2);
  set(AdamRecipe::kOneMinusBeta2, 1 - desc_.beta2);
  set(AdamRecipe::kEpsilon, desc_.epsilon * root);
  set(AdamRecipe::kMinusStepSize, -learning_rate / bias_correction(desc_.beta1, step) * root);
  const void* const operands[AdamRecipe::kOperands] = {
      call.output(1), call.input(0), call.output(2), call.output(3), call.output(4), scalars};
  map_.run({operands, 1});
}

}  // namespace turnpike::detail
