#include "ops/conv_layer.h"
#include "runtime/scratch.h"

namespace turnpike {

using namespace detail;

Result<Conv> Conv::create(const ConvDesc& desc, const ConvWeights& weights,
                          const Options& options) noexcept {
  return plan_of_layer<Conv, ConvLayer>(options, desc, weights);
}

ConvShape Conv::shape() const noexcept {
  const auto& layer = layer_of<ConvLayer>(*data_);
  ConvShape shape = layer.shape();
  shape.scratch_values = static_cast<std::size_t>(scratch_to_provide(layer.needs().scratch));
  return shape;
}

Status Conv::run(std::span<const float> x, std::span<float> y,
                 std::span<float> scratch) const noexcept {
  const auto& layer = layer_of<ConvLayer>(*data_);
  const auto inputs = static_cast<Index>(layer.shape().input_values);
  const auto outputs = static_cast<Index>(layer.shape().output_values);
  const Index batch = outputs == 0 ? items_in(x, inputs) : items_in(y, outputs);
  const auto work = [&] {
    const void* const operands[] = {y.data(), x.data()};
    run_layer(layer, {operands, batch, nullptr, aligned_scratch(scratch)});
  };
  return run_checked(work, buffer("y", y, batch, outputs), buffer("x", x, batch, inputs),
                     scratch_buffer(scratch, batch == 0 ? 0 : layer.needs().scratch));
}

}  // namespace turnpike
