// Scaling of every few elements, and of channels.
#pragma once

#include "ops/images.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/rows.h"

namespace turnpike::detail {

// Operands: x, out, the factor. The count is that of the rows.
class StridedScaleLayer final : public Layer {
 public:
  StridedScaleLayer(Planner& planner, const StridedScaleDesc& desc);

  [[nodiscard]] Index size() const { return kernel_.shape.size; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return Arithmetic::as_caller;
  }
  void run(const Call& call) const noexcept override {
    kernel_({call.input(0), call.output(1), call.count, *call.input(2)});
  }

 private:
  Kernel<RowShape> kernel_;
};

// Operands: the scales, x, y. The count is the batch.
class ChannelScaleLayer final : public Layer {
 public:
  ChannelScaleLayer(Planner& planner, const ChannelScaleDesc& desc);

  [[nodiscard]] Index channels() const { return desc_.channels; }
  [[nodiscard]] Index item_values() const { return item_values_; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return single_pass(item_values_, Tuning::kAdditionsPerScaling);
  }
  void run(const Call& call) const noexcept override;

 private:
  ChannelScaleDesc desc_;
  Images images_ = {};
  Index item_values_ = 0;
  Kernel<MapShape> kernel_;
};

}  // namespace turnpike::detail
