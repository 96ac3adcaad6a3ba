// Reductions along an axis, and the two pools across rows. A sum can overflow on the way to a
// result that fits; then it is taken again, in float64.
#pragma once

#include <cmath>

#include "contract/sums.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/rows.h"

namespace turnpike::detail {

// Computes the results that are not finite again.
TURNPIKE_COLD void repair_columns(const ColumnShape& shape, const ColumnShape::Args& args);

TURNPIKE_INLINE void reduce_columns(const Kernel<ColumnShape>& kernel, ColumnShape::Args args) {
  float checksum = 0;
  args.checksum = &checksum;
  kernel(args);
  if (!std::isfinite(checksum)) [[unlikely]]
    repair_columns(kernel.shape, args);
}

// Makes the kernel's mean divide by this. `is_count` says that it is the number of rows.
TURNPIKE_INLINE void set_divisor(ColumnShape::Args& args, float divisor, bool is_count) {
  args.divides = is_count && !reciprocals_suffice(args.rows, 1) ? 1 : 0;
  args.factor = args.divides != 0 ? divisor : 1 / divisor;
  args.least = std::numeric_limits<float>::min() * divisor;
}

// Operands: x, and out, which is int64 if it gives positions. The count is the size of the outer
// axis.
class ReductionLayer final : public Layer {
 public:
  TURNPIKE_COLD ReductionLayer(Planner& planner, const ReductionDesc& desc);

  [[nodiscard]] Index item_values() const { return item_values_; }
  [[nodiscard]] Index inner_size() const { return desc_.inner_size; }
  [[nodiscard]] bool gives_positions() const { return writes_codes(reducer_); }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return is_sum(reducer_) ? Arithmetic::nearest : Arithmetic::as_caller;
  }
  TURNPIKE_INLINE void run(const Call& call) const noexcept override {
    const float* x = call.input(0);
    if (call.count >= few_rows_) return run_items(x, call.output<void>(1), call.count);
    // A short row takes a few nanoseconds, so a few of them get the shortest way.
    float* out = call.output(1);
    row_({x, out, call.count, 0});
    for (Index row = 0; is_sum(reducer_) && row < call.count; ++row) {
      if (!std::isfinite(out[row])) [[unlikely]]
        return repair(x, out, call.count);
    }
  }

 private:
  void run_items(const float* x, void* out, Index items) const;
  void run_long_mean(const float* x, float* out) const;
  [[nodiscard]] ColumnShape as_columns() const;
  [[nodiscard]] ColumnShape::Args column_args(const float* x, void* out, Index items) const;
  TURNPIKE_COLD void repair(const float* x, float* out, Index items) const;

  ReductionDesc desc_;
  Reducer reducer_ = Reducer::sum;
  Index item_values_ = 0;
  Index few_rows_ = 0;  // a call of fewer items needs only row_, and has one result for each
  Kernel<ColumnShape> column_;  // there is this or the next
  Kernel<RowShape> row_;
  Kernel<RowShape> many_rows_;   // in place of row_ for many items, if that is faster
  Kernel<RowShape> last_piece_;  // of a long mean, whose other pieces row_ sums
};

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
    ColumnShape::Args args = {call.input(0), nullptr, call.output(1), call.count};
    if (kind_ != SequencePoolKind::sum) {
      const bool averages = kind_ == SequencePoolKind::average;
      const auto height = static_cast<float>(call.count);
      set_divisor(args, averages ? height : std::sqrt(height), averages);
    }
    reduce_columns(kernel_, args);
  }

 private:
  Kernel<ColumnShape> kernel_;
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
      reduce_columns(kernel_, {call.input(0), call.input<std::int64_t>(1) + j,
                               call.output(2) + j * width(), call.count});
    }
  }

 private:
  Kernel<ColumnShape> kernel_;
};

}  // namespace turnpike::detail
