#include "ops/reduction_layers.h"

#include <numeric>

#include "runtime/validation.h"

namespace turnpike::detail {

float row_sum_in_float64(const float* x, Index size) {
  return static_cast<float>(std::accumulate(x, x + size, 0.0));
}

void repair_columns(const ColumnSumShape& shape, const ColumnSumShape::Args& args) {
  for (Index column = 0; column < shape.width; ++column) {
    if (std::isfinite(args.out[column])) continue;
    double sum = 0;
    for (Index r = 0; r < args.rows; ++r) {
      const Index row = shape.index_stride != 0 ? args.indices[r * shape.index_stride] : r;
      sum += args.x[row * shape.width + column];
    }
    args.out[column] =
        static_cast<float>(args.divides != 0 ? sum / args.factor : sum * args.factor);
  }
}

ReductionLayer::ReductionLayer(Planner& planner, const ReductionDesc& desc) {
  static_assert(static_cast<int>(RowOp::abs_sum) == static_cast<int>(ReductionOp::abs_sum));
  check_enum("op", desc.op, ReductionOp::abs_sum);
  check_dimension("size", desc.size);
  check_dimension("stride", desc.stride, 1);
  require(desc.stride == 1 || desc.op == ReductionOp::abs_sum,
          {"stride: got ", desc.stride, ", expected 1: only abs_sum has a stride"});
  kernel_ = planner.kernel(RowShape{static_cast<RowOp>(desc.op), desc.size, desc.stride});
}

std::string ReductionLayer::name() const {
  constexpr const char* kNames[] = {"sum ", "max ", "abs_sum "};
  const auto [op, size, stride] = kernel_.shape;
  return kNames[static_cast<int>(op)] + std::to_string(size) +
         (stride > 1 ? " by " + std::to_string(stride) : "");
}

SequencePoolLayer::SequencePoolLayer(Planner& planner, const SequencePoolDesc& desc)
    : kind_(desc.kind) {
  check_enum("kind", desc.kind, SequencePoolKind::sqrt);
  check_dimension("width", desc.width);
  kernel_ = planner.kernel(ColumnSumShape{desc.width, 0, desc.kind != SequencePoolKind::sum});
}

EmbeddingPoolLayer::EmbeddingPoolLayer(Planner& planner, const EmbeddingPoolDesc& desc) {
  check_dimension("width", desc.width, 1);
  check_dimension("index_columns", desc.index_columns, 1);
  checked_count("the output", {desc.index_columns, desc.width});
  kernel_ = planner.kernel(ColumnSumShape{desc.width, desc.index_columns});
}

std::string EmbeddingPoolLayer::name() const {
  return "embedding pool " + std::to_string(index_columns()) + "x" + std::to_string(width());
}

}  // namespace turnpike::detail
