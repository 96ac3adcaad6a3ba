// Bags of rows of a table, each reduced to one row.
#pragma once

#include "ops/reduction_layers.h"

namespace turnpike::detail {

// Operands: the table; the int64 indices, which are within it; the int64 offsets, which never fall;
// the weights or null; out; and a pointer to the Sizes. The count is that of the bags.
class EmbeddingBagLayer final : public Layer {
 public:
  struct Sizes {
    Index table_rows;
    Index indices;  // where the last bag ends
  };

  TURNPIKE_COLD EmbeddingBagLayer(Planner& planner, const EmbeddingBagDesc& desc);

  [[nodiscard]] Index width() const { return plain_.shape.width; }
  [[nodiscard]] bool takes_weights() const { return static_cast<bool>(weighted_); }
  [[nodiscard]] std::string name() const override;
  // The same for any count, so that a bag has the same bits in any batch.
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return plain_.shape.op == RowOp::max ? Arithmetic::as_caller : Arithmetic::flushed;
  }
  void run(const Call& call) const noexcept override;

 private:
  Kernel<ColumnShape> plain_;
  Kernel<ColumnShape> weighted_;
  Index cached_rows_ = 0;  // a table of this many stays in L2
};

}  // namespace turnpike::detail
