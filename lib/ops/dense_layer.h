#pragma once

#include "ops/product.h"
#include "runtime/layer.h"
#include "turnpike/dense.h"

namespace turnpike::detail {

// Operands: y, x. The count is that of the rows.
class DenseLayer final : public Layer {
 public:
  struct Sizes {
    Index inputs;
    Index outputs;
    Index x_stride;
    Index y_stride;
  };

  DenseLayer(Planner& planner, const DenseDesc& desc, const DenseWeights& weights);

  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  [[nodiscard]] std::string name() const override;
  void run(const Call& call) const noexcept override {
    const Operand operands[] = {{call.output(0), sizes_.y_stride}, {}};
    if (sizes_.outputs > 0)
      product_.run(executor_, call.input(1), sizes_.x_stride, call.count, operands);
  }

 private:
  Sizes sizes_;
  Executor executor_;
  Product product_;
};

}  // namespace turnpike::detail
