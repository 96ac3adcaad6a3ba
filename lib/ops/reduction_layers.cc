#include "ops/reduction_layers.h"

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

// Float32 counts exactly up to here. Beyond, combining the lanes would round a sum of ones more
// than once, and their mean might not be 1.
constexpr Index kLongestExactCount = Index{1} << 24;

RowShape row_shape(RowOp op, Index size, Index stride, Index inner, Index lanes) {
  RowLanes l;
  while (2 * l.abreast * inner <= lanes && l.abreast < size) l.abreast *= 2;
  const Index groups = lanes / l.abreast;
  if (size <= l.abreast) l.together = groups / inner;
  const Index columns = l.together * inner;
  for (Index i = 0; i < lanes; ++i) {
    const Index column = i / l.abreast;
    const Index row = i % l.abreast;
    // Where rows are missing, the items leave the last lane over, and that holds the identity.
    const bool exists = column < columns && row < size;
    const Index from = exists ? (column / inner * size + row) * inner + column % inner : lanes - 1;
    l.by_column[i] = static_cast<std::int32_t>(from);
    l.results[i] = static_cast<std::int32_t>((i / columns * groups + i % columns) % lanes);
  }
  return {op, size, stride, inner, l};
}

}  // namespace

void repair_columns(const ColumnShape& shape, const ColumnShape::Args& args) {
  auto* out = static_cast<float*>(args.out);
  for (Index item = 0; item < args.items; ++item) {
    for (Index column = 0; column < shape.width; ++column, ++out) {
      if (std::isfinite(*out)) continue;
      const float* x = args.x + item * shape.item_stride + column;
      double sum = 0;
      for (Index r = 0; r < args.rows; ++r) {
        const Index row = shape.index_stride != 0 ? args.indices[r * shape.index_stride] : r;
        const double value = x[row * shape.row_stride];
        sum += shape.op == RowOp::abs_sum ? std::abs(value)
               : shape.weighted           ? value * args.weights[r]
                                          : value;
      }
      *out = static_cast<float>(args.divides != 0 ? sum / args.factor : sum * args.factor);
    }
  }
}

ReductionLayer::ReductionLayer(Planner& planner, const ReductionDesc& desc) : desc_(desc) {
  static_assert(static_cast<int>(RowOp::argmin) == static_cast<int>(ReductionOp::argmin));
  check_enum("op", desc.op, ReductionOp::argmin);
  const auto op = static_cast<RowOp>(desc.op);
  reducer_ = reducer_of(op);
  check_dimension("size", desc.size, gives_positions() ? 1 : 0);
  check_dimension("stride", desc.stride, 1);
  check_dimension("inner_size", desc.inner_size);
  require(desc.stride == 1 || desc.op == ReductionOp::abs_sum,
          {"stride: got ", desc.stride, ", expected 1: only abs_sum has a stride"});
  item_values_ = checked_count("the tensor", {desc.size, desc.inner_size});
  checked_count("the output", {desc.inner_size}, gives_positions() ? 8 : kFloatBytes);

  const Index lanes = planner.unit().lanes;
  const Index inner = std::max<Index>(desc.inner_size, 1);
  const auto rows = [&](RowOp how, Index size) {
    return planner.kernel(row_shape(how, std::max<Index>(size, 1), desc.stride, inner, lanes));
  };
  if (inner > (desc.stride == 1 ? lanes : 1)) {
    column_ = planner.kernel(as_columns());
  } else if (op == RowOp::mean && desc.size > kLongestExactCount) {
    row_ = rows(RowOp::sum, kLongestExactCount);
    last_piece_ = rows(RowOp::sum, (desc.size - 1) % kLongestExactCount + 1);
  } else {
    row_ = rows(op, desc.size);
    if (desc.inner_size == 1 && desc.size > 0) few_rows_ = Tuning::kManyResults;
    // Highway combines the lanes of many items together, and generated code those of each alone.
    // For positions, that is most of the work, and the two give the same results.
    const bool is_short = 4 * inner <= lanes && item_values_ <= Tuning::kShortItemVectors * lanes;
    if (gives_positions() && is_short && !planner.must_generate())
      many_rows_ = planner.highway_kernel(row_.shape);
  }
}

std::string ReductionLayer::name() const {
  constexpr const char* kNames[] = {"sum ", "max ",    "abs_sum ", "mean ",
                                    "min ", "argmax ", "argmin "};
  std::string text = kNames[static_cast<int>(desc_.op)] + std::to_string(desc_.size);
  if (desc_.inner_size != 1) text.append("x").append(std::to_string(desc_.inner_size));
  if (desc_.stride > 1) text.append(" by ").append(std::to_string(desc_.stride));
  return text;
}

ColumnShape ReductionLayer::as_columns() const {
  const Index row_stride = std::min(desc_.stride, desc_.size) * desc_.inner_size;
  return {static_cast<RowOp>(desc_.op), desc_.inner_size, row_stride, item_values_};
}

ColumnShape::Args ReductionLayer::column_args(const float* x, void* out, Index items) const {
  const Index rows = desc_.stride == 1 ? desc_.size : ceil_div(desc_.size, desc_.stride);
  const bool is_mean = desc_.op == ReductionOp::mean;
  return {.x = x,
          .indices = nullptr,
          .out = out,
          .rows = rows,
          .items = items,
          .factor = is_mean ? static_cast<float>(rows) : 1,
          .divides = is_mean ? 1 : 0};
}

void ReductionLayer::repair(const float* x, float* out, Index items) const {
  repair_columns(as_columns(), column_args(x, out, items));
}

void ReductionLayer::run_long_mean(const float* x, float* out) const {
  double totals[kMaxLanes] = {};
  for (Index row = 0; row < desc_.size; row += kLongestExactCount) {
    const auto& kernel = desc_.size - row > kLongestExactCount ? row_ : last_piece_;
    kernel({x + row * desc_.inner_size, out, 1, 0});
    for (Index i = 0; i < desc_.inner_size; ++i) totals[i] += out[i];
  }
  for (Index i = 0; i < desc_.inner_size; ++i)
    out[i] = static_cast<float>(totals[i] / static_cast<double>(desc_.size));
}

void ReductionLayer::run_items(const float* x, void* out, Index items) const {
  auto* values = static_cast<float*>(out);
  const Index results = items * desc_.inner_size;
  if (item_values_ == 0) {
    const float nothing = desc_.op == ReductionOp::mean ? NAN : identity_of(reducer_);
    std::fill_n(values, results, desc_.op == ReductionOp::min ? -nothing : nothing);
    return;
  }
  if (column_) return reduce_columns(column_, column_args(x, out, items));
  if (many_rows_ && results >= Tuning::kManyResults) return many_rows_({x, out, items, 0});
  if (!is_sum(reducer_)) return row_({x, out, items, 0});
  std::optional<RangeWatch> watch;
  if (results >= Tuning::kManyResults) watch.emplace();
  if (!last_piece_) row_({x, out, items, 0});
  for (Index i = 0; last_piece_ && i < items; ++i)
    run_long_mean(x + i * item_values_, values + i * desc_.inner_size);
  const auto is_finite = [](float sum) { return std::isfinite(sum); };
  if ((!watch || watch->left_range()) && !std::all_of(values, values + results, is_finite))
      [[unlikely]]
    repair(x, values, items);
}

SequencePoolLayer::SequencePoolLayer(Planner& planner, const SequencePoolDesc& desc)
    : kind_(desc.kind) {
  check_enum("kind", desc.kind, SequencePoolKind::sqrt);
  check_dimension("width", desc.width);
  const RowOp op = desc.kind == SequencePoolKind::sum ? RowOp::sum : RowOp::mean;
  kernel_ = planner.kernel(ColumnShape{op, desc.width, desc.width});
}

EmbeddingPoolLayer::EmbeddingPoolLayer(Planner& planner, const EmbeddingPoolDesc& desc) {
  check_dimension("width", desc.width, 1);
  check_dimension("index_columns", desc.index_columns, 1);
  checked_count("the output", {desc.index_columns, desc.width});
  kernel_ = planner.kernel(ColumnShape{
      .width = desc.width, .row_stride = desc.width, .index_stride = desc.index_columns});
}

std::string EmbeddingPoolLayer::name() const {
  return "embedding pool " + std::to_string(index_columns()) + "x" + std::to_string(width());
}

}  // namespace turnpike::detail
