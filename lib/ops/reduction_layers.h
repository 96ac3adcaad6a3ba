// Reductions along rows, and the two pools across rows. A sum can overflow on the way to a result
// that fits; then it is taken again, in float64.
#pragma once

#include <cmath>

#include "contract/sums.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/rows.h"

namespace turnpike::detail {

[[gnu::cold]] float row_sum_in_float64(const float* x, Index size);
[[gnu::cold]] void repair_columns(const ColumnSumShape& shape, const ColumnSumShape::Args& args);

// Operands: x, out. The count is that of the rows.
class ReductionLayer final : public Layer {
 public:
  ReductionLayer(Planner& planner, const ReductionDesc& desc);

  [[nodiscard]] Index size() const { return kernel_.shape.size; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return kernel_.shape.op == RowOp::max ? Arithmetic::as_caller : Arithmetic::nearest;
  }
  TURNPIKE_INLINE void run(const Call& call) const noexcept override {
    const float* x = call.input(0);
    float* out = call.output(1);
    kernel_({x, out, call.count, 0});
    for (Index row = 0; kernel_.shape.op == RowOp::sum && row < call.count; ++row) {
      if (!std::isfinite(out[row])) [[unlikely]]
        out[row] = row_sum_in_float64(x + row * size(), size());
    }
  }

 private:
  Kernel<RowShape> kernel_;
};

TURNPIKE_INLINE void sum_columns(const Kernel<ColumnSumShape>& kernel, ColumnSumShape::Args args) {
  float checksum = 0;
  args.checksum = &checksum;
  kernel(args);
  if (!std::isfinite(checksum)) [[unlikely]]
    repair_columns(kernel.shape, args);
}

// Operands: x, out. The count is the height of x.
class SequencePoolLayer final : public Layer {
 public:
  SequencePoolLayer(Planner& planner, const SequencePoolDesc& desc);

  [[nodiscard]] Index width() const { return kernel_.shape.width; }
  [[nodiscard]] std::string name() const override {
    return "sequence pool " + std::to_string(width());
  }
  [[nodiscard]] Arithmetic arithmetic(Index count) const override {
    return single_pass(width(), count);
  }
  TURNPIKE_INLINE void run(const Call& call) const noexcept override {
    ColumnSumShape::Args args = {call.input(0), nullptr, call.output(1), call.count};
    if (kind_ != SequencePoolKind::sum) {
      const bool averages = kind_ == SequencePoolKind::average;
      const auto height = static_cast<float>(call.count);
      const float divisor = averages ? height : std::sqrt(height);
      args.divides = averages && !reciprocals_suffice(call.count, 1) ? 1 : 0;
      args.factor = args.divides != 0 ? divisor : 1 / divisor;
      args.least = std::numeric_limits<float>::min() * divisor;
    }
    sum_columns(kernel_, args);
  }

 private:
  Kernel<ColumnSumShape> kernel_;
  SequencePoolKind kind_;
};

// Operands: the table, the int64 indices, which are within it, and out. The count is the height of
// the indices.
class EmbeddingPoolLayer final : public Layer {
 public:
  EmbeddingPoolLayer(Planner& planner, const EmbeddingPoolDesc& desc);

  [[nodiscard]] Index width() const { return kernel_.shape.width; }
  [[nodiscard]] Index index_columns() const { return kernel_.shape.index_stride; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index count) const override {
    return single_pass(width(), count);
  }
  TURNPIKE_INLINE void run(const Call& call) const noexcept override {
    for (Index j = 0; j < index_columns(); ++j) {
      sum_columns(kernel_, {call.input(0), call.input<std::int64_t>(1) + j,
                            call.output(2) + j * width(), call.count});
    }
  }

 private:
  Kernel<ColumnSumShape> kernel_;
};

}  // namespace turnpike::detail
