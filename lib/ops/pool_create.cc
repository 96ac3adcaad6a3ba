// Chooses how a pooling runs.
#include "ops/pool_plan.h"
#include "runtime/parallel.h"

namespace turnpike {
namespace {

using namespace detail;

PoolOp op_of(const PoolDesc& desc, Index index_bytes, bool backward) {
  if (desc.kind == PoolKind::lp) return {Reducer::power_sum, 0, desc.p, desc.p};
  if (desc.kind == PoolKind::average) return {backward ? Reducer::spread : Reducer::sum};
  return {backward           ? Reducer::route
          : index_bytes != 0 ? Reducer::argmax
                             : Reducer::max,
          index_bytes};
}

// Roughly, for an interior target.
double taps_per_target(const Window& w) {
  const auto taps = static_cast<double>(std::min(w.kernel, w.in));
  return w.backward ? std::min(taps / static_cast<double>(w.stride), static_cast<double>(w.out))
                    : taps;
}

// The sources that a number of neighbouring targets can reach.
Index reach(const Window& w, Index targets) {
  const Index positions = w.backward ? (targets + w.extent() - 2) / w.stride + 1
                                     : (targets - 1) * w.stride + w.extent();
  return std::min(positions, w.sources());
}

// Whether one axis at a time, through the buffer, is less work, and a piece of the row fits it.
bool prefers_two_passes(const Planner& planner, const PoolData& plan, Backend backend) {
  const auto& [d, h, w] = plan.geometry.axes;
  if (plan.op.reducer == Reducer::route) return false;
  // Registers are the better buffer while a group of columns is at most one third overlap.
  if (backend == Backend::jit && !plan.op.writes_codes() &&
      3 * (w.extent() - 1) <= held_columns(planner.unit().registers))
    return false;

  const double across = taps_per_target(d) * taps_per_target(h);
  const double along = taps_per_target(w);
  // Going through the buffer costs about as much as this many taps.
  constexpr double kDetour = 6;
  const double two_passes =
      across * static_cast<double>(w.sources()) / static_cast<double>(w.targets()) + along +
      kDetour;
  const Index least_channels = std::min(plan.geometry.images.channels, kMaxLanes);
  return two_passes < across * along &&
         2 * reach(w, 1) <= plan.op.buffer_capacity() / least_channels;
}

// How many channels go through the buffer at a time.
Index channels_per_piece(const PoolRowShape& row, Backend backend) {
  const Index capacity = row.op.buffer_capacity();
  const Index in_whole_rows = capacity / row.width.sources() / kMaxLanes * kMaxLanes;
  // A piece of few channels reads a line here and a line there, which nothing prefetches. Cutting
  // the row as well is faster, but generated code serves whole rows only.
  Index most = 8 * kMaxLanes;
  while (most > kMaxLanes && 3 * reach(row.width, 1) * most > capacity) most /= 2;
  const Index narrowest = backend == Backend::jit ? kMaxLanes : most;
  if (in_whole_rows >= narrowest) most = in_whole_rows;
  const Index pieces = ceil_div(row.channels, most);
  return std::min(row.channels, round_up(ceil_div(row.channels, pieces), kMaxLanes));
}

// Plans a layout with the channels innermost, in the way that suits a backend.
void plan_rows(Planner& planner, PoolData& plan, PoolRowShape row, Backend backend) {
  if (!prefers_two_passes(planner, plan, backend)) {
    plan.row = planner.kernel(row);
    return;
  }
  const Window& w = row.width;
  const Index channels = channels_per_piece(row, backend);
  const Index positions = plan.op.buffer_capacity() / channels;
  plan.targets_per_piece = w.targets();
  while (reach(w, plan.targets_per_piece) > positions)
    plan.targets_per_piece = plan.targets_per_piece * 3 / 4;
  row.whole_rows = w.sources() <= positions;
  row.channels = channels;

  PoolRowShape first = row;
  first.op = plan.op.first_pass();
  first.width = {
      .in = w.sources(), .out = w.sources(), .backward = w.backward, .interior = {0, w.sources()}};
  first.target_pitch = row.source_pitch = channels;
  row.op = plan.op.second_pass();
  row.has_depth = false;
  row.source_rows = 1;
  plan.across_rows = planner.kernel(first);
  plan.row = planner.kernel(row);
}

std::string plan_pool(Planner& planner, PoolData& plan, const PoolDesc& desc, bool backward) {
  plan.desc = desc;
  plan.geometry = pool_geometry(desc, backward);
  const PoolGeometry& g = plan.geometry;
  const Index channels = g.images.channels;
  plan.op = op_of(desc, static_cast<Index>(g.shape.index_bytes), backward);
  const double taps =
      taps_per_target(g.axes[0]) * taps_per_target(g.axes[1]) * taps_per_target(g.axes[2]);
  plan.work_per_image =
      static_cast<double>(channels) *
      (Tuning::kWorkPerStreamedValue * static_cast<double>(g.input_plane + g.output_plane) +
       2 * taps * static_cast<double>(backward ? g.input_plane : g.output_plane));
  if (desc.kind == PoolKind::lp) plan.least_trusted = least_trusted_norm(g, desc.p);
  if (g.images.per_item == 0) return describe(desc, g);
  for (std::size_t a = 0; a < 3 && plan.op.reducer == Reducer::spread; ++a) {
    plan.weights[a].resize(static_cast<std::size_t>(g.axes[a].out + kMaxLanes));
    for (Index o = 0; o < g.axes[a].out; ++o) plan.weights[a][o] = g.axes[a].weight(o);
  }

  // Past this many windows over each input, a scalar addition per output beats gathering.
  constexpr double kMostGatheredTaps = 32;
  if (plan.op.reducer == Reducer::route && (plan.op.index_bytes == 8 || taps > kMostGatheredTaps)) {
    plan.scatter = planner.kernel(
        PoolScatterShape{g.axes, channels, plan.op.index_bytes, desc.indices >= PoolIndices::tensor,
                         desc.indices == PoolIndices::tensor_column_major});
  } else if (desc.layout == Layout::channels_first) {
    plan.planes = planner.kernel(PoolPlanesShape{plan.op, g.axes});
  } else {
    PoolRowShape row = {plan.op, g.axes[2], channels, channels, channels, g.axes[0].kernel > 1};
    row.source_rows = g.axes[0].most_taps() * g.axes[1].most_taps();
    plan_rows(planner, plan, row, Backend::jit);
    if (plan.backend != Backend::jit) plan_rows(planner, plan, row, Backend::highway);
  }
  return describe(desc, g);
}

}  // namespace

Result<Pool> Pool::create(const PoolDesc& desc, const Options& options) noexcept {
  return make_plan<Pool, PoolData>(options, [&](Planner& planner, PoolData& plan) {
    return plan_pool(planner, plan, desc, false);
  });
}

Result<PoolBackward> PoolBackward::create(const PoolDesc& desc, const Options& options) noexcept {
  return make_plan<PoolBackward, PoolData>(options, [&](Planner& planner, PoolData& plan) {
    return plan_pool(planner, plan, desc, true);
  });
}

PoolShape Pool::shape() const noexcept {
  return static_cast<const PoolData&>(*data_).geometry.shape;
}
PoolShape PoolBackward::shape() const noexcept {
  return static_cast<const PoolData&>(*data_).geometry.shape;
}

}  // namespace turnpike
