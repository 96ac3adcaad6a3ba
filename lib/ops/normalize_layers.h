// Softmax and layer norm.
#pragma once

#include "runtime/aligned_buffer.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/rows.h"

namespace turnpike::detail {

// Operands: x, y. The count is the size of the outer axis.
class SoftmaxLayer final : public Layer {
 public:
  SoftmaxLayer(Planner& planner, const SoftmaxDesc& desc);

  [[nodiscard]] Index item_values() const { return kernel_.shape.size * kernel_.shape.inner; }
  [[nodiscard]] std::string name() const override;
  void run(const Call& call) const noexcept override {
    kernel_({call.input(0), call.output(1), call.count});
  }

 private:
  Kernel<SoftmaxShape> kernel_;
};

// Operands: x, y, the means or null, and the inverse deviations or null. The count is that of the
// rows.
class LayerNormLayer final : public Layer {
 public:
  LayerNormLayer(Planner& planner, const LayerNormDesc& desc, const LayerNormWeights& weights);

  [[nodiscard]] Index size() const { return kernel_.shape.size; }
  [[nodiscard]] std::string name() const override {
    return (kernel_.shape.rms ? "rms norm " : "layer norm ") + std::to_string(size());
  }
  void run(const Call& call) const noexcept override {
    kernel_({call.input(0), call.output(1), scale_.data(), bias_.data(), call.output(2),
             call.output(3), call.count});
  }

 private:
  Kernel<LayerNormShape> kernel_;
  AlignedBuffer scale_;
  AlignedBuffer bias_;
};

}  // namespace turnpike::detail
