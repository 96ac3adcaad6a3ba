// Conversion between layouts.
#pragma once

#include "ops/images.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/pool.h"

namespace turnpike::detail {

// Operands: x, y. The count is the batch.
class ReorderLayer final : public Layer {
 public:
  ReorderLayer(Planner& planner, const ReorderDesc& desc);

  // Of one batch item.
  [[nodiscard]] Index input_values() const { return from_.item_values; }
  [[nodiscard]] Index output_values() const { return to_.item_values; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return Arithmetic::as_caller;
  }
  void run(const Call& call) const noexcept override;

 private:
  struct Side {
    Images images;
    Index plane;
    Index item_values;

    [[nodiscard]] bool is_planar() const { return images.channels == 1; }
    [[nodiscard]] Index offset(Index item, Index channel) const {
      return item * item_values + channel / images.channels * images.channels * plane +
             channel % images.channels;
    }
    // Between the rows of a group of channels, which are its planes or its positions.
    [[nodiscard]] Index stride() const { return is_planar() ? plane : images.channels; }
  };

  Index channels_;
  Side from_ = {};
  Side to_ = {};
  Kernel<CopyShape> kernel_;
};

}  // namespace turnpike::detail
