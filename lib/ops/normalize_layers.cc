#include "ops/normalize_layers.h"

#include "runtime/validation.h"

namespace turnpike::detail {

SoftmaxLayer::SoftmaxLayer(Planner& planner, const SoftmaxDesc& desc) {
  check_dimension("size", desc.size);
  check_dimension("inner_size", desc.inner_size);
  checked_count("the tensor", {desc.size, desc.inner_size});
  kernel_ = planner.kernel(SoftmaxShape{desc.size, desc.inner_size, desc.log});
}

std::string SoftmaxLayer::name() const {
  const auto [size, inner, log] = kernel_.shape;
  return (log ? "log-softmax " : "softmax ") + std::to_string(size) +
         (inner != 1 ? "x" + std::to_string(inner) : "");
}

LayerNormLayer::LayerNormLayer(Planner& planner, const LayerNormDesc& desc,
                               const LayerNormWeights& weights) {
  check_dimension("size", desc.size);
  check_finite("epsilon", desc.epsilon);
  require(desc.epsilon >= 0, {"epsilon: got ", desc.epsilon, ", expected at least 0"});
  check_tensor("scale", weights.scale, {desc.size}, Presence::optional);
  check_tensor("bias", weights.bias, {desc.size}, Presence::optional);
  if (!weights.scale.empty() || !weights.bias.empty()) {
    scale_ = AlignedBuffer(desc.size);
    if (!desc.rms || !weights.bias.empty()) bias_ = AlignedBuffer(desc.size);
    std::fill_n(scale_.data(), desc.size, 1.0f);
    std::ranges::copy(weights.scale, scale_.data());
    std::ranges::copy(weights.bias, bias_.data());
  }
  kernel_ = planner.kernel(LayerNormShape{desc.size, desc.epsilon, desc.rms});
}

}  // namespace turnpike::detail
