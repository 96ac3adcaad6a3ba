// Chooses the way through a pooling. Each method's cost is estimated from the sizes, and the lowest
// wins. The estimates grow smoothly, so where the choice changes, the time does not jump.
#include "ops/pool_layer.h"

namespace turnpike::detail {
namespace {

using Method = PoolSchedule::Method;
using Way = PoolSchedule::Way;
using T = Tuning::Pooling;

// A vector of a line picks its lanes twice, from tables that are made once for all rows of a band.
constexpr double kLinePickCost = 2;
constexpr double kLineSetupCost = 30;
// The scalar method finds an adaptive window by two divisions.
constexpr double kAdaptiveWindowCost = 10;

double real(Index n) { return static_cast<double>(n); }

// About how many taps an output has, and a target.
double window_taps(const Window& w) {
  return real(w.window(0).count + 2 * w.window(w.out / 2).count + w.window(w.out - 1).count) / 4;
}
double target_taps(const Window& w) { return window_taps(w) * real(w.out) / real(w.targets()); }

// The largest even cut of a row into at most `columns`, and at most `rows` of those.
Sizes band_of(const Axes& axes, Index columns, Index rows) {
  Sizes band = {};
  for (std::size_t a = 3; a-- > 0;) {
    const Index most = std::max<Index>(1, a == 2 ? columns : rows);
    const Index targets = axes[a].targets();
    band[a + 1] = ceil_div(targets, ceil_div(targets, most));
    rows = most < targets ? 1 : a == 2 ? rows : rows / targets;
  }
  band[0] = std::max<Index>(1, rows);
  return band;
}

double vector_cost(const PoolOp& op, double taps) {
  return T::vector_cost(taps, reads_codes(op.reducer), writes_codes(op.reducer), op.root > 1);
}

double fixed_vector_cost(const PoolOp& op, double taps) {
  return T::fixed_vector_cost(taps, op.index_bytes != 0, op.reducer >= Reducer::route);
}

// On average, a block's last tile is half empty, and its only one is not spared either.
double in_tiles(double vectors, double blocks) {
  return std::max(vectors + blocks * T::kHighwayTile / 2, blocks * T::kHighwayTile);
}

// Generated code gives each target vectors of its own, and a part of one costs no more.
double generated_cost(const PoolGeometry& g, const Axes& axes, const PoolSchedule& s, Index lanes,
                      double blocks) {
  const auto& [d, h, w] = axes;
  const double targets = real(d.targets() * h.targets()) * real(w.targets());
  return in_tiles(targets * real(ceil_div(s.piece, lanes)), blocks) *
         fixed_vector_cost(g.op, target_taps(d) * target_taps(h) * target_taps(w));
}

double highway_cost(const PoolGeometry& g, const Axes& axes, const PoolSchedule& s, Index lanes,
                    double blocks) {
  const auto& [d, h, w] = axes;
  // Where channels are few, interior targets share a vector if they and their sources lie close.
  // Every other source needs a whole vector of them, except in the buffer.
  const Index spacing = w.advance() * w.period();
  const Index fitting = std::min({w.interior.size() / w.period(), s.band[3], lanes / s.piece});
  const bool may_skip = fitting == lanes || (s.method == Method::two_passes && !w.backward);
  const bool are_close = spacing == 1 || (spacing == 2 && s.piece == 1 && may_skip);
  const bool share = are_close && s.piece == g.images.channels && fitting > spacing;
  const double saved = share ? real(w.interior.size()) * (1 - real(spacing) / real(fitting)) : 0;

  const double rows = real(d.targets() * h.targets());
  const double across = target_taps(d) * target_taps(h);
  const double taps = across * target_taps(w);
  const double vectors = rows * (real(w.targets()) - saved) * real(ceil_div(s.piece, lanes));
  const bool is_run = g.op.reducer == Reducer::route && g.op.index_bytes == 1 && lanes > 1 &&
                      s.piece >= T::run_vectors(lanes) * lanes;
  double cost = in_tiles(vectors, blocks) * (is_run ? fixed_vector_cost : vector_cost)(g.op, taps);
  if (!share && s.piece > 1 && s.piece < lanes) cost *= T::part_cost(lanes);
  // Or else the taps of one target share a vector. Whole rows of them follow on from each other.
  if (w.source_step == 1 && 2 * s.piece <= lanes) {
    const double ends =
        w.most_taps() >= w.sources() && h.source_step == 1 ? target_taps(d) : across;
    const double each = T::cost_along_taps(ends, taps * real(s.piece) / real(lanes));
    cost = std::min(cost, rows * real(w.targets()) * vector_cost(g.op, each));
  }
  return cost;
}

// Infinite unless the pass has windows along just the height or the width, which move on by one
// position, and at least a vector of values lies at each position.
double running_cost(const PoolGeometry& g, const Axes& axes, const PoolSchedule& s, Index width,
                    const Planner& planner) {
  const Index lanes = planner.unit().lanes;
  const std::size_t along = axes[2].has_taps() ? 2 : 1;
  const Window& w = axes[along];
  const auto is_untouched = [](const Window& a) {
    return !a.has_taps() && a.stride == 1 && a.in == a.out;
  };
  if (g.op.reducer != Reducer::max || planner.must_generate() || width < lanes || w.stride != 1 ||
      w.dilation != 1 || w.is_adaptive() || !is_untouched(axes[0]) ||
      !is_untouched(axes[3 - along]))
    return INFINITY;
  const double positions = real(axes[0].out * axes[1].out) * real(axes[2].out);
  const double vectors = positions * real(s.piece * ceil_div(width, lanes)) / real(width);
  const double calls = positions / real(s.band[2] * s.band[3]);
  const double handicap = planner.may_generate() ? T::kGeneratedBlocksGain : 1;
  return handicap * std::max(vectors, calls * real(s.band[along + 1] * T::kHighwayTile)) *
             T::running_cost(real(w.kernel), real(std::min(w.kernel, s.band[along + 1]))) +
         calls * T::kBlockCost;
}

struct Estimate {
  double cost;
  Way way;

  void consider(double other, Way its_way) {
    if (other < cost) *this = {other, its_way};
  }
};

// Of a pass by blocks, on the cheaper backend.
Estimate blocks_estimate(const PoolGeometry& g, const Axes& axes, const PoolSchedule& s,
                         const Planner& planner) {
  const Index lanes = planner.unit().lanes;
  const double passes = 1 / real(std::min(s.band[0], g.images.per_item));
  double blocks = passes;
  for (std::size_t a = 0; a < 3; ++a) {
    const Index interior = axes[a].interior.size();
    const Index runs = ceil_div(axes[a].targets(), s.band[a + 1]) * axes[a].period();
    blocks *= real(axes[a].targets() - interior + std::min(interior, runs));
  }
  const bool generates = planner.may_generate() && g.desc.kind != PoolKind::lp;
  const auto cost_on = generates ? generated_cost : highway_cost;
  Estimate best = {cost_on(g, axes, s, lanes, blocks), Way::blocks};
  if (generates && !planner.must_generate() && s.piece < T::kLeastJitChannels)
    best.consider(highway_cost(g, axes, s, lanes, blocks), Way::highway_blocks);
  best.cost += (passes + blocks) * T::kBlockCost;
  return best;
}

PoolSchedule one_pass(const PoolGeometry& g, const Planner& planner) {
  const auto& [d, h, w] = g.axes;
  const Index channels = g.images.channels;
  const Index row = channels * std::max(w.in, w.out);
  const Index least_rows = ceil_div(T::kHighwayTile, w.out * channels);  // that fill a tile
  const Index columns = std::max(T::band_values(1, channels) / channels, 4 * kMaxLanes);
  const bool has_phases = w.backward && (h.period() > 1 || w.period() > 1);
  const auto band = [&](std::size_t threads) {
    const Index values = T::band_values(threads, channels, has_phases);
    return band_of(g.axes, columns, std::max(values / row, least_rows));
  };
  // The method and the columns decide the order of a sum, so the threads must not change them.
  PoolSchedule s = {Method::one_pass, 0, band(1), channels, w};
  Estimate pass = blocks_estimate(g, g.axes, s, planner);
  pass.consider(running_cost(g, g.axes, s, channels, planner), Way::running_maxima);
  s.ways[1] = pass.way;
  s.cost = pass.cost;
  s.band = band(planner.executor().threads);
  const bool overlaps = w.stride == 1 && w.dilation == 1 && w.kernel > 1 && !w.is_adaptive() &&
                        d.kernel * h.kernel > 1;
  s.shares_columns = planner.may_generate() && overlaps && w.kernel <= T::kWidestSharing &&
                     s.piece >= T::kLeastJitChannels && g.op.index_bytes == 0 &&
                     g.desc.kind != PoolKind::lp;
  // An interior target then takes about a column and a half.
  if (s.shares_columns)
    s.cost *= 1 - real(w.interior.size()) / real(w.targets()) * (1 - 1.5 / real(w.kernel));
  return s;
}

double line_cost(const PoolGeometry& g, const PoolSchedule& s, const Planner& planner) {
  const auto& [d, h, w] = g.axes;
  const Index lanes = planner.unit().lanes;
  // It keeps no totals, and twice the period has to fit the 32 bits of a lane.
  const bool fits = w.most_taps() <= kLongestPoolChain && w.period() < INT32_MAX / 2;
  const bool serves = w.is_adaptive() && g.images.channels == 1 && g.desc.kind != PoolKind::lp;
  if (!fits || !serves || lanes == 1 || planner.must_generate()) return INFINITY;
  const double vectors = real(ceil_div(w.targets(), targets_per_vector(w, lanes)));
  const double rows = real(std::min(s.band[0], g.images.per_item) * s.band[1] * s.band[2]);
  const double each =
      vector_cost(g.op, real(w.most_taps()) + kLinePickCost) + kLineSetupCost / rows;
  return real(d.targets() * h.targets()) * vectors * each;
}

PoolSchedule two_passes(const PoolGeometry& g, const Planner& planner, Index piece,
                        const Window& w) {
  const auto& [d, h, width] = g.axes;
  // Codes take the second half of the buffer.
  const Index capacity = T::kBufferFloats / (writes_codes(g.op.reducer) ? 2 : 1) / piece;
  if (w.targets_within(capacity) == 0) return {.cost = INFINITY};
  const Index columns = std::min(capacity, w.sources());
  const Sizes band = band_of(g.axes, w.targets_within(capacity), capacity / columns);
  PoolSchedule s = {Method::two_passes, 0, band, piece, w, columns};

  // Neighbouring bands both take the columns that their windows share.
  const Index shared = std::max<Index>(0, w.extent() - w.stride) / w.period();
  const Index taken = width.sources() + (ceil_div(w.targets(), band[3]) - 1) * shared;
  PoolSchedule first = s;
  first.band[3] = columns;
  const Axes across = {d, h, untouched(taken)};
  const Axes along = {untouched(d.targets()), untouched(h.targets()), w};
  // The columns of a whole row, with all their channels, are adjacent in the buffer too.
  const bool has_whole_rows = piece == g.images.channels && band[3] == w.targets();
  const Index adjacent = piece * (has_whole_rows ? width.reach({0, w.targets()}).size() : 1);
  Estimate passes[] = {blocks_estimate(g, across, first, planner),
                       blocks_estimate(g, along, s, planner)};
  passes[0].consider(running_cost(g, across, first, adjacent, planner), Way::running_maxima);
  passes[1].consider(running_cost(g, along, s, piece, planner), Way::running_maxima);
  passes[1].consider(line_cost(g, s, planner), Way::lines);
  s.ways = {passes[0].way, passes[1].way};
  s.cost = passes[0].cost + passes[1].cost;
  if (piece < g.images.channels)
    s.cost += real(d.targets() * h.targets()) * real(taken) * T::kPieceCost;
  s.cost *= real(ceil_div(g.images.channels, piece));
  return s;
}

PoolSchedule scalar(const PoolGeometry& g) {
  const auto& [d, h, w] = g.axes;
  const double channels = real(g.images.channels);
  const double rows = g.op.reducer == Reducer::route ? 0 : window_taps(d) * window_taps(h);
  double loops = rows > 0 ? channels * (1 + rows / 2) : 2.5 * channels;
  if (g.op.reducer == Reducer::spread) loops = rows;
  // A backward average that fills whole vectors must gain clearly, because threads cannot share an
  // image here.
  const auto covers = [](const Window& a) { return real(a.out) * real(a.kernel) >= real(a.in); };
  const bool is_wide = g.op.reducer == Reducer::spread && g.images.channels >= kMaxLanes &&
                       std::ranges::all_of(g.axes, covers);
  // A high power takes several multiplications, and an index a branch that is hard to predict. A
  // backward average loops over the channels at each tap, which pays only from 4 of them on.
  const bool is_slow = g.op.power > 2 || g.op.reducer == Reducer::argmax ||
                       (g.op.reducer == Reducer::spread && channels > 1 && channels < 4);
  const double each = is_wide ? 3 : is_slow ? 2 : 1;
  const double taps = rows * window_taps(w) * channels * each;
  const double output = T::kScalarLoopCost * (1 + loops) + T::kScalarTapCost * taps +
                        (w.is_adaptive() ? kAdaptiveWindowCost : 0);
  const double clearing = w.backward ? real(g.input_plane) * channels * T::kClearCost : 0;
  return {.cost = clearing + real(g.output_plane) * output};
}

double planes_cost(const PoolGeometry& g, VectorUnit unit) {
  const auto& [d, h, w] = g.axes;
  const bool has_generator = g.desc.kind == PoolKind::max ? g.op.index_bytes == (w.backward ? 1 : 0)
                                                          : g.op.reducer == Reducer::sum;
  // It keeps no totals, so its sums must be short.
  const bool is_short = !is_sum(g.op.reducer) || h.most_taps() + w.kernel <= kLongestChain;
  const bool fits =
      w.stride <= 2 && g.input_plane < INT32_MAX / 4 && targets_per_strip(w, unit) > 0;
  const bool is_plane = g.desc.layout == Layout::channels_first && d.in * d.kernel == 1;
  if (!is_plane || g.is_adaptive || !has_generator || !is_short || !fits) return INFINITY;
  const double rows = target_taps(h);
  const double taps = w.backward ? (1 + rows) * real(w.kernel) : rows + real(w.kernel);
  const double vectors = real(ceil_div(w.sources(), unit.lanes));
  return real(h.targets()) * (T::kPlanesRowCost + taps * std::max(vectors / 2, 1.0));
}

}  // namespace

TURNPIKE_COLD PoolSchedule schedule_pool(const PoolGeometry& g, const Planner& planner) {
  const Reducer reducer = g.op.reducer;
  // The kernels route by codes that change by a fixed step from one window to the next.
  if (reducer == Reducer::route && (g.op.index_bytes == 8 || g.is_adaptive)) return scalar(g);
  const Index lanes = planner.unit().lanes;
  PoolSchedule best = one_pass(g, planner);
  const auto consider = [&](const PoolSchedule& other) {
    if (other.cost < best.cost) best = other;
  };
  // The same windows over a row that holds its padding, and so has no border.
  const Window& w = g.axes[2];
  Window padded = w;
  padded.in = (w.out - 1) * w.stride + w.extent();
  padded.pad_before = padded.pad_after = 0;
  padded.interior = {0, w.out};
  // A gradient is routed by its whole code, which one axis alone cannot match.
  for (Index most = T::kWidestPiece; most > 0 && reducer != Reducer::route; most /= 2) {
    const Index even = ceil_div(g.images.channels, ceil_div(g.images.channels, most));
    const Index piece = std::min({round_up(even, lanes), most, g.images.channels});
    consider(two_passes(g, planner, piece, w));
    // Where there are neither codes nor divisors, the identity can stand for the padding.
    if ((reducer == Reducer::max || reducer == Reducer::power_sum) && !w.is_adaptive())
      consider(two_passes(g, planner, piece, padded));
  }
  // The scalar backward average keeps no totals, so its sums must be short.
  const bool is_exact = reducer != Reducer::spread || g.overlap <= kLongestChain;
  // Without vectors it would win nearly always, and no image would be shared between threads.
  constexpr double kMargin = 8;
  const PoolSchedule loop = scalar(g);
  const bool gains = lanes > 1 || loop.cost * kMargin < best.cost;
  if (is_exact && gains && !planner.must_generate()) consider(loop);
  best.prefers_planes = planner.may_generate() && planes_cost(g, planner.unit()) < best.cost;
  return best;
}

}  // namespace turnpike::detail
