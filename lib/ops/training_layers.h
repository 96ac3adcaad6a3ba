// The optimisers' steps.
#pragma once

#include "ops/map_layer.h"
#include "turnpike/training.h"

namespace turnpike::detail {

// Operands: the parameters, the gradient, the learning rate, and the int64 row of the parameters
// for each row of the gradient, or null if they pair up in order. The count is the gradient's rows.
class SgdLayer final : public Layer {
 public:
  SgdLayer(Planner& planner, const SgdDesc& desc);

  [[nodiscard]] Index width() const { return map_.shape().size; }
  [[nodiscard]] std::string name() const override { return map_.name(); }
  void run(const Call& call) const noexcept override {
    const float factor = -*call.input(2);
    const auto* rows = call.input<std::int64_t>(3);
    for (Index i = 0; i < call.count; ++i) {
      const void* const operands[] = {call.output(0) + (rows != nullptr ? rows[i] : i) * width(),
                                      call.input(1) + i * width(), &factor};
      map_.run({operands, 1});
    }
  }

 private:
  MapLayer map_;
};

// Operands: the gradient, the parameters, the first and second moments, the largest second moments
// if there are any, the learning rate, and the int64 number of the step. The count is 1.
class AdamLayer final : public Layer {
 public:
  AdamLayer(Planner& planner, const AdamDesc& desc);

  [[nodiscard]] const AdamDesc& desc() const { return desc_; }
  [[nodiscard]] std::string name() const override { return map_.name(); }
  void run(const Call& call) const noexcept override;

 private:
  AdamDesc desc_;
  MapLayer map_;
};

}  // namespace turnpike::detail
