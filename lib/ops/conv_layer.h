#pragma once

#include "ops/convolver.h"
#include "runtime/layer.h"

namespace turnpike::detail {

// Operands: y, x. The count is the batch.
class ConvLayer final : public Layer {
 public:
  ConvLayer(Planner& planner, const ConvDesc& desc, const ConvWeights& weights) {
    const ConvGeometry geometry = conv_geometry(desc, weights);
    set_shape(desc, geometry.shape);
    if (shape_.output_values == 0) return;
    convolver_.emplace(planner, schedule_conv(planner.tuning(), geometry), weights);
    steps_ = convolver_->geometry().axes[1].steps();
  }
  // For a caller that has the descriptor's schedule already. See Convolver for the epilogue.
  ConvLayer(Planner& planner, const ConvDesc& desc, const ConvWeights& weights,
            const ConvSchedule& schedule, const Program& epilogue)
      : steps_(schedule.g.axes[1].steps()),
        convolver_(std::in_place, planner, schedule, weights, &epilogue) {
    set_shape(desc, schedule.g.shape);
  }

  [[nodiscard]] const ConvShape& shape() const { return shape_; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Needs needs() const override { return {0, convolver_ ? convolver_->scratch() : 0}; }
  void run(const Call& call) const noexcept override {
    if (convolver_)
      convolver_->run(
          {call.input(1), call.output(0), call.count, steps_, convolver_->geometry().y_channel},
          call.scratch);
  }

 private:
  void set_shape(const ConvDesc& desc, const ConvShape& shape) {
    shape_ = shape;
    name_ = (desc.transposed ? "transposed conv " : "conv ") + describe(desc, shape);
  }

  ConvShape shape_;
  std::string name_;
  Index steps_ = 0;
  std::optional<Convolver> convolver_;
};

}  // namespace turnpike::detail
