// A product whose operands lie anywhere, as some *runs* of the kernel over evenly spaced rows. It
// is a network's dense layer, its product of two tensors, and most of its convolutions.
#pragma once

#include "ops/product.h"
#include "runtime/layer.h"

namespace turnpike::detail {

// Operands: the result, x, the weights unless they are packed here, one that is not read, and the
// further operands of the epilogue. The count is 1.
class StridedProductLayer final : public Layer {
 public:
  static constexpr int kMostOperands = 7;
  // For each operand, in floats. That of packed weights is their group.
  using Offsets = std::array<std::int32_t, kMostOperands>;

  struct Walk {
    Index rows = 1;
    Offsets row_strides = {};
    std::vector<Offsets> runs = {};
    // Of weights that come at run time. Unless the layer `packs` them, they are one panel.
    Index depth_stride = 0;
    Index output_stride = 0;
    bool packs = false;
  };

  // See Product.
  StridedProductLayer(Planner& planner, std::string name, const ProductDesc& desc, Walk walk,
                      WeightStorage storage, const Product::Columns& columns);

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Needs needs() const override {
    return {0, walk_.packs ? product_.weight_bytes() / kFloatBytes : 0};
  }
  void run(const Call& call) const noexcept override;

 private:
  Walk walk_;
  int operands_;  // of the epilogue
  bool has_weights_;
  Executor executor_;
  Product product_;
  Copier copy_;
  std::string name_;
};

}  // namespace turnpike::detail
