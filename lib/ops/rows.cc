// Reductions along rows, strided scale, channel scale, and the two pools across rows.
#include "turnpike/rows.h"

#include <cmath>
#include <numeric>

#include "contract/sums.h"
#include "ops/pool_geometry.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct RowData : PlanData {
  Kernel<RowShape> kernel;
};

std::string plan_rows(Planner& planner, RowData& plan, RowOp op, Index size, Index stride) {
  constexpr const char* kNames[] = {"sum ", "max ", "abs_sum ", "strided_scale "};
  check_dimension("size", size);
  check_dimension("stride", stride, 1);
  require(stride == 1 || op >= RowOp::abs_sum,
          {"stride: got ", stride, ", expected 1: only abs_sum has a stride"});
  plan.kernel = planner.kernel(RowShape{op, size, stride});
  return kNames[static_cast<int>(op)] + std::to_string(size) +
         (stride > 1 ? " by " + std::to_string(stride) : "");
}

// A sum can overflow on the way to a result that fits. Then it is taken again, in float64.
[[gnu::cold, gnu::noinline]] float row_sum_in_float64(const float* x, Index size) {
  return static_cast<float>(std::accumulate(x, x + size, 0.0));
}

[[gnu::cold, gnu::noinline]] void repair_columns(const ColumnSumShape& shape,
                                                 const ColumnSumShape::Args& args) {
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

TURNPIKE_INLINE void reduce_rows(const Kernel<RowShape>& kernel, const RowShape::Args& args) {
  if (kernel.shape.op == RowOp::max) return kernel(args);
  const FloatMode mode(Arithmetic::nearest);
  kernel(args);
  for (Index row = 0; row < args.rows; ++row) {
    if (!std::isfinite(args.out[row]) && kernel.shape.op == RowOp::sum) [[unlikely]]
      args.out[row] = row_sum_in_float64(args.x + row * kernel.shape.size, kernel.shape.size);
  }
}

TURNPIKE_INLINE void sum_columns(const Kernel<ColumnSumShape>& kernel, ColumnSumShape::Args args) {
  float checksum = 0;
  args.checksum = &checksum;
  kernel(args);
  if (!std::isfinite(checksum)) [[unlikely]]
    repair_columns(kernel.shape, args);
}

struct ColumnData : PlanData {
  Kernel<ColumnSumShape> kernel;
  SequencePoolKind kind = SequencePoolKind::sum;
};

struct ChannelData : PlanData {
  Kernel<MapShape> kernel;
  ChannelScaleDesc desc;
  Images images = {};
  Index item_values = 0;
};

void scale_channels(const ChannelData& plan, const float* x, const float* scales, float* y,
                    Index batch) {
  const Index channels = plan.desc.channels;
  const Index plane = plan.desc.plane_size;
  if (plan.kernel.shape.formula == Formula::scale_rows)
    return plan.kernel({plane, {y, x}, scales, batch * channels});
  const Index block = plan.images.channels;
  for (Index item = 0; item < batch; ++item) {
    for (Index channel = 0; channel < channels;
         channel += block, x += block * plane, y += block * plane) {
      const float* factors = scales + item * channels + channel;
      // The channels that fill up a last block are multiplied by 0.
      float padded[kMaxLanes] = {};
      if (channel + block > channels) {
        std::copy_n(factors, channels - channel, padded);
        factors = padded;
      }
      plan.kernel({block, {y, x, factors}, nullptr, plane});
    }
  }
}

}  // namespace

Result<Reduction> Reduction::create(const ReductionDesc& desc, const Options& options) noexcept {
  return make_plan<Reduction, RowData>(options, [&](Planner& planner, RowData& plan) {
    static_assert(static_cast<int>(RowOp::abs_sum) == static_cast<int>(ReductionOp::abs_sum));
    check_enum("op", desc.op, ReductionOp::abs_sum);
    return plan_rows(planner, plan, static_cast<RowOp>(desc.op), desc.size, desc.stride);
  });
}

Status Reduction::run(std::span<const float> x, std::span<float> out) const noexcept {
  const auto& kernel = static_cast<const RowData&>(*data_).kernel;
  const Index rows = std::ssize(out);
  return run_checked(
      [&] {
        if (rows > 0) reduce_rows(kernel, {x.data(), out.data(), rows, 0});
      },
      buffer("x", x, rows, kernel.shape.size), buffer("out", out, rows, 1));
}

Result<StridedScale> StridedScale::create(const StridedScaleDesc& desc,
                                          const Options& options) noexcept {
  return make_plan<StridedScale, RowData>(options, [&](Planner& planner, RowData& plan) {
    return plan_rows(planner, plan, RowOp::strided_scale, desc.size, desc.stride);
  });
}

Status StridedScale::run(float a, std::span<const float> x, std::span<float> out) const noexcept {
  const auto& kernel = static_cast<const RowData&>(*data_).kernel;
  const Index rows = items_in(x, kernel.shape.size);
  return run_checked(
      [&] {
        if (rows > 0) kernel({x.data(), out.data(), rows, a});
      },
      buffer("x", x, rows, kernel.shape.size, 1), buffer("out", out, rows, kernel.shape.size, 1));
}

Result<ChannelScale> ChannelScale::create(const ChannelScaleDesc& desc,
                                          const Options& options) noexcept {
  return make_plan<ChannelScale, ChannelData>(options, [&](Planner& planner, ChannelData& plan) {
    check_enum("layout", desc.layout, Layout::blocked16);
    check_dimension("channels", desc.channels);
    require(desc.plane_size >= 0, {"plane_size: got ", desc.plane_size, ", expected at least 0"});
    plan.desc = desc;
    plan.images = images_of(desc.layout, desc.channels);
    plan.item_values =
        checked_count("the tensor", {plan.images.per_item, plan.images.channels, desc.plane_size});
    const bool planar = plan.images.channels == 1;
    plan.kernel = planner.kernel(MapShape{planar ? Formula::scale_rows : Formula::scale_columns,
                                          planar ? desc.plane_size : plan.images.channels});
    return "channel scale " + std::to_string(desc.channels) + "x" + std::to_string(desc.plane_size);
  });
}

Status ChannelScale::run(std::span<const float> x, std::span<const float> scales,
                         std::span<float> y) const noexcept {
  const auto& plan = static_cast<const ChannelData&>(*data_);
  const Index batch = items_in(scales, plan.desc.channels);
  const auto work = [&] {
    // A value costs two loads, a product and a store.
    const FloatMode mode(single_pass(plan.item_values, 4));
    if (!x.empty()) scale_channels(plan, x.data(), scales.data(), y.data(), batch);
  };
  return run_checked(work, buffer("scales", scales, batch, plan.desc.channels),
                     buffer("x", x, batch, plan.item_values, 1),
                     buffer("y", y, batch, plan.item_values, 1));
}

Result<SequencePool> SequencePool::create(const SequencePoolDesc& desc,
                                          const Options& options) noexcept {
  return make_plan<SequencePool, ColumnData>(options, [&](Planner& planner, ColumnData& plan) {
    check_enum("kind", desc.kind, SequencePoolKind::sqrt);
    check_dimension("width", desc.width);
    plan.kind = desc.kind;
    plan.kernel = planner.kernel(ColumnSumShape{desc.width, 0, desc.kind != SequencePoolKind::sum});
    return "sequence pool " + std::to_string(desc.width);
  });
}

Status SequencePool::run(std::span<const float> x, std::span<float> out) const noexcept {
  const auto& plan = static_cast<const ColumnData&>(*data_);
  const Index width = plan.kernel.shape.width;
  const Index rows = items_in(x, width);
  const auto work = [&] {
    if (rows == 0) return static_cast<void>(std::ranges::fill(out, 0.0f));
    const FloatMode mode(single_pass(std::ssize(x), 1));
    ColumnSumShape::Args args = {x.data(), nullptr, out.data(), rows};
    if (plan.kernel.shape.scales) {
      const bool averages = plan.kind == SequencePoolKind::average;
      const auto height = static_cast<float>(rows);
      const float divisor = averages ? height : std::sqrt(height);
      args.divides = averages && !reciprocals_suffice(rows, 1) ? 1 : 0;
      args.factor = args.divides != 0 ? divisor : 1 / divisor;
      args.least = std::numeric_limits<float>::min() * divisor;
    }
    sum_columns(plan.kernel, args);
  };
  return run_checked(work, buffer("x", x, rows, width), buffer("out", out, 1, width));
}

Result<EmbeddingPool> EmbeddingPool::create(const EmbeddingPoolDesc& desc,
                                            const Options& options) noexcept {
  return make_plan<EmbeddingPool, ColumnData>(options, [&](Planner& planner, ColumnData& plan) {
    check_dimension("width", desc.width, 1);
    check_dimension("index_columns", desc.index_columns, 1);
    checked_count("the output", {desc.index_columns, desc.width});
    plan.kernel = planner.kernel(ColumnSumShape{desc.width, desc.index_columns});
    return "embedding pool " + std::to_string(desc.index_columns) + "x" +
           std::to_string(desc.width);
  });
}

Status EmbeddingPool::run(std::span<const float> table, std::span<const std::int64_t> indices,
                          std::span<float> out) const noexcept {
  const auto& kernel = static_cast<const ColumnData&>(*data_).kernel;
  const Index width = kernel.shape.width;
  const Index columns = kernel.shape.index_stride;
  const Index table_rows = items_in(table, width);
  const Index rows = items_in(indices, columns);
  const auto work = [&]() -> Status {
    if (!all_below(indices, table_rows)) return explain_range("indices", indices, table_rows);
    if (rows == 0) std::ranges::fill(out, 0.0f);
    const FloatMode mode(single_pass(width, rows));
    for (Index j = 0; rows > 0 && j < columns; ++j)
      sum_columns(kernel, {table.data(), indices.data() + j, out.data() + j * width, rows});
    return {};
  };
  return run_checked(work, buffer("table", table, table_rows, width),
                     buffer("indices", indices, rows, columns), buffer("out", out, columns, width));
}

}  // namespace turnpike
