#include "ops/conv_schedule.h"

#include <cmath>

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

Index modulo(Index value, Index modulus) { return (value % modulus + modulus) % modulus; }
double real(Index value) { return static_cast<double>(value); }

std::vector<Index> offsets_of(const ConvSteps& axis) {
  std::vector<Index> offsets;
  for (const Phases& phases : axis.phases) {
    for (const AxisTap& tap : phases.taps) offsets.push_back(tap.offset);
  }
  std::ranges::sort(offsets);
  return offsets;
}

bool meets_padding(const ConvSteps& axis) {
  const std::vector<Index> offsets = offsets_of(axis);
  return !offsets.empty() &&
         (offsets.front() < 0 || offsets.back() + (axis.steps() - 1) * axis.advance >= axis.in);
}

// The steps by which a band's inputs exceed it.
Index halo(const ConvSteps& axis) {
  const std::vector<Index> offsets = offsets_of(axis);
  return offsets.empty() ? 0 : (offsets.back() - offsets.front()) / axis.advance;
}

// Phases that read the same inputs become more outputs of one product.
void join_phases(ConvSteps& axis) {
  std::vector<Phases> joined;
  for (Phases& phases : axis.phases) {
    if (!joined.empty() && std::ranges::equal(joined.back().taps, phases.taps, {}, &AxisTap::offset,
                                              &AxisTap::offset)) {
      joined.back().count += phases.count;
    } else {
      joined.push_back(std::move(phases));
    }
  }
  axis.phases = std::move(joined);
}

// Nearly equal pieces of at most about `most`, in multiples of `unit`.
Index piece_of(Index total, double most, Index unit) {
  const auto pieces = static_cast<Index>(std::ceil(real(total) / std::max(most, real(unit))));
  return std::min(total, round_up(ceil_div(total, pieces), unit));
}

void size_band(const Tuning& tuning, ConvSchedule& s) {
  const ConvGeometry& g = s.g;
  const auto& [across, along] = g.axes;
  const Index lanes = tuning.unit.lanes;
  const auto staged_per_step = [](const ConvSteps& axis) {
    return std::clamp(real(std::ssize(offsets_of(axis))), 1.0, real(axis.advance));
  };
  const double per_group = real(g.inputs) * staged_per_step(across) * staged_per_step(along) +
                           real(g.outputs) * real(along.phase_count());
  const double small = ConvTuning::small_band(tuning.caches);
  const double image = real(across.steps()) * real(along.steps());

  const Index unit = !s.is_depthwise ? 1 : kDepthwiseVectors * (s.by_positions() ? 1 : lanes);
  const double interleaved =
      g.x_channel == 1 ? ConvTuning::kBandChannels / real(std::max<Index>(1, g.inputs)) : 1;
  s.groups = piece_of(g.groups, std::max(small / per_group / image, interleaved), unit);

  const double floats = per_group * real(s.groups);
  const double weights = real(g.inputs) * real(g.outputs) * real(std::ssize(offsets_of(across))) *
                         real(std::ssize(offsets_of(along)));
  const Index tile =
      s.by_positions() ? Tuning::kMostPositionRows * lanes : 2 * Index{Tuning::kMostTileRows};
  const auto worthwhile = [](const ConvSteps& axis) {
    return std::clamp(ConvTuning::kStepsPerHalo * real(halo(axis)), 1.0, real(axis.steps()));
  };
  const double lines = worthwhile(across);
  const double wanted = std::max(
      ConvTuning::positions_per_band(tuning.caches, weights),
      lines * std::max(worthwhile(along), std::min(real(along.steps()), ConvTuning::kWholeLine)));
  const double positions =
      std::max({small / floats, std::min(wanted, ConvTuning::large_band(tuning.caches) / floats),
                ConvTuning::kLeastBand});
  s.axes[1].steps =
      g.is_stream
          ? along.steps()
          : piece_of(along.steps(),
                     std::max(positions / lines, std::min(positions, ConvTuning::kLeastBand)),
                     tile);
  s.axes[0].steps = piece_of(across.steps(), positions / real(s.axes[1].steps), 1);
}

// Returns the samples of the longest strip.
Index cut_strips(const ConvSteps& axis, bool is_dense, BandAxis& band) {
  std::vector<Index> offsets = offsets_of(axis);
  band.sample_step = is_dense && axis.advance <= std::ssize(offsets) ? 1 : axis.advance;
  band.per_step = axis.advance / band.sample_step;
  std::ranges::sort(offsets, {}, [&](Index offset) {
    return std::pair(modulo(offset, band.sample_step), offset);
  });
  Index longest = band.samples({0, 0}, band.steps);
  for (const Index offset : offsets) {
    Strip* const last = band.strips.empty() ? nullptr : &band.strips.back();
    if (last != nullptr && (offset - last->offset) % band.sample_step == 0 &&
        (offset - last->offset) / band.sample_step <= band.samples(*last, band.steps)) {
      last->extra = (offset - last->offset) / band.sample_step;
      longest = std::max(longest, band.samples(*last, band.steps));
    } else {
      band.strips.push_back({offset, 0});
    }
  }
  return longest;
}

// Planes an odd number of cache lines apart share no sets of the cache.
Index plane_stride(Index floats) { return (ceil_div(floats, kMaxLanes) | 1) * kMaxLanes; }

// Staged inputs are [strip across][strip along][line][step], with the channels before that if
// positions are in the lanes, or else after it.
void place_inputs(Index lanes, ConvSchedule& s) {
  const ConvGeometry& g = s.g;
  auto& [across, along] = s.axes;
  if (!s.stages_input) {
    for (std::size_t a = 0; a < 2; ++a)
      s.axes[a] = {s.axes[a].steps, 1, g.axes[a].advance, {{0, 0}}, 0, g.axes[a].x_stride};
    s.x_channel = g.x_channel;
    return;
  }
  const Index height = cut_strips(g.axes[0], false, across);
  const Index length = cut_strips(g.axes[1], !s.by_positions(), along);
  // The padding after a whole line can be that before the next.
  Index shared = s.is_flat && along.steps == g.axes[1].steps() ? length : 0;
  for (const Strip& strip : along.strips) {
    const Span inside = along.inside(g.axes[1], strip, 0, along.steps);
    shared = std::min({shared, inside.begin, length - inside.end});
  }
  const Index pitch = round_up(std::max(length - shared, along.steps * along.per_step),
                               s.by_positions() && !s.is_flat ? lanes : along.per_step);
  const Index channels = std::max<Index>(1, s.groups * g.inputs);
  along.sample_stride = s.by_positions() ? 1 : round_up(channels, s.is_depthwise ? lanes : 1);
  // With room to spare, so that nothing below can overflow.
  const Index planes = checked_count(
      "the scratch",
      {std::max<Index>(1, std::ssize(across.strips)), std::max<Index>(1, std::ssize(along.strips)),
       height, pitch, along.sample_stride},
      kCacheLine);
  s.pitch = pitch / along.per_step;
  across.sample_stride = pitch * along.sample_stride;
  along.strip_stride = height * across.sample_stride;
  across.strip_stride = std::ssize(along.strips) * along.strip_stride;
  s.x_channel = s.by_positions() ? plane_stride(planes) : 1;
  const Index all =
      s.by_positions() ? checked_count("the scratch", {channels, s.x_channel}, kCacheLine) : planes;
  s.staged_inputs = round_up(all + shared * along.sample_stride + lanes, kMaxLanes);
}

// Staged outputs are [group][phase][channel], with [line][step] after that if positions are in the
// lanes, or else before it. Depthwise, the groups take the place of the channels.
void place_outputs(Index lanes, ConvSchedule& s) {
  const ConvGeometry& g = s.g;
  if (!s.stages_output) {
    s.y_channel = g.y_channel;
    s.y_group = g.outputs * g.y_channel;
    s.y_line = g.axes[0].spread * g.axes[0].y_stride;
    s.y_step = g.axes[1].y_stride;
    return;
  }
  const Index pitch = s.is_flat ? s.pitch : round_up(s.axes[1].steps, s.by_positions() ? lanes : 1);
  const Index positions = checked_count("the scratch", {s.axes[0].steps, pitch}, kCacheLine);
  const Index channels =
      checked_count("the scratch", {s.groups, g.outputs, g.axes[1].phase_count()}, kCacheLine);
  s.y_channel = s.by_positions() ? plane_stride(positions) : 1;
  s.y_step = s.by_positions() ? 1 : channels < lanes ? channels : round_up(channels, lanes);
  s.staged_outputs = round_up(
      checked_count("the scratch", {s.by_positions() ? channels : positions, s.y_channel, s.y_step},
                    kCacheLine),
      kMaxLanes);
  s.y_phase = (s.is_depthwise ? s.groups : g.outputs) * s.y_channel;
  s.y_group = s.is_depthwise ? s.y_channel : g.axes[1].phase_count() * s.y_phase;
  s.y_line = pitch * s.y_step;
}

// Whether the product can work on x, and on y, where they are.
std::pair<bool, bool> can_work_in_place(Index lanes, const ConvSchedule& s) {
  // Generated code has 32-bit offsets.
  constexpr Index kMostValues = Index{1} << 28;
  const ConvGeometry& g = s.g;
  const auto& [across, along] = g.axes;
  const bool fills_vectors = along.steps() % lanes == 0;
  bool reads = !s.is_flat && !meets_padding(across) && !meets_padding(along) &&
               g.shape.input_values < kMostValues;
  bool writes = along.spread == 1 && !s.is_flat;
  if (s.by_positions()) {
    const bool collides = g.x_channel * kFloatBytes % Tuning::Pooling::kCollidingBytes == 0 &&
                          g.inputs > Tuning::Pooling::kCollidingTaps;
    reads = reads && along.x_stride == 1 && along.advance == 1 && (fills_vectors || g.is_stream) &&
            !collides;
    writes = writes && along.y_stride == 1 && fills_vectors && !g.is_stream &&
             g.shape.output_values < kMostValues;
  } else {
    reads = reads && (g.x_channel == 1 || g.groups * g.inputs == 1) &&
            (!s.is_depthwise || g.groups % lanes == 0 || g.is_stream);
    writes = writes && (g.y_channel == 1 || g.groups * g.outputs == 1);
  }
  return {reads && g.inputs > 0, writes};
}

double copying_cost(const Tuning& tuning, const ConvSchedule& s) {
  const ConvGeometry& g = s.g;
  const auto& [across, along] = s.axes;
  double cost = 0;
  if (s.stages_input && !across.strips.empty() && !along.strips.empty()) {
    const auto extent = [&](std::size_t a) -> Extent {
      const BandAxis& band = s.axes[a];
      return {std::min(band.samples(band.strips[0], band.steps),
                       ceil_div(g.axes[a].in, band.sample_step)),
              g.axes[a].x_stride * band.sample_step, band.sample_stride};
    };
    const Extent channels = {s.groups * g.inputs, g.x_channel, s.x_channel};
    cost += real(std::ssize(across.strips)) * real(std::ssize(along.strips)) *
            Copier::cost(tuning, s.by_positions() ? Box{channels, extent(0), extent(1)}
                                                  : Box{extent(0), extent(1), channels});
    cost += real(s.staged_inputs) / tuning.unit.lanes / 2;
  }
  if (s.stages_output) {
    const Index y_channel = g.y_channel == 0 ? along.steps : g.y_channel;
    cost += real(g.axes[0].phase_count()) *
            Copier::cost(tuning, {{s.groups, s.y_group, g.outputs * y_channel},
                                  {g.outputs, s.y_channel, y_channel},
                                  {across.steps, s.y_line, g.axes[0].spread * g.axes[0].y_stride},
                                  {along.steps, s.y_step, g.axes[1].spread * g.axes[1].y_stride},
                                  {g.axes[1].phase_count(), s.y_phase, g.axes[1].y_stride}});
  }
  return cost;
}

// The share of its taps that a phase across the lines needs, on average.
double share_of(const std::vector<Stretch>& stretches, Index taps) {
  double taken = 0;
  Index begin = 0;
  for (const Stretch& stretch : stretches)
    taken += real(stretch.end - std::exchange(begin, stretch.end)) * real(stretch.taps.size());
  return stretches.empty() ? 1 : taken / real(begin) / real(taps);
}

double cost_of(const Tuning& tuning, const ConvSchedule& s) {
  const ConvGeometry& g = s.g;
  const int lanes = tuning.unit.lanes;
  const Index lines = s.axes[0].steps;
  const Index rows = ceil_div(s.positions(lines, s.axes[1].steps), s.by_positions() ? lanes : 1);
  double band = copying_cost(tuning, s);
  for (const Phases& across : g.axes[0].phases) {
    const double share = share_of(s.stretches(across), std::ssize(across.taps));
    for (const Phases& along : g.axes[1].phases) {
      ProductDesc desc = s.product(across, along, lanes, false);
      if (s.is_depthwise) desc.outputs = s.groups;
      // A stream's calls may be of any length, so the shortest counts too.
      const double run =
          product_cost(tuning, desc, rows) + (g.is_stream ? product_cost(tuning, desc, 1) : 0);
      const Index repeats = across.taps.empty() || along.taps.empty() ? along.count : 1;
      band += run * share * real(across.count) * real(repeats) *
              real(s.is_depthwise ? 1 : s.groups) * real(s.is_flat ? 1 : lines);
    }
  }
  return band * real(g.groups) / real(s.groups) * real(g.axes[0].steps()) / real(lines) *
         real(g.axes[1].steps()) / real(s.axes[1].steps);
}

}  // namespace

Index BandAxis::place(Index offset) const {
  const auto key = [&](Index at) { return std::pair(modulo(at, sample_step), at); };
  const auto strip = std::ranges::upper_bound(strips, key(offset), {},
                                              [&](const Strip& s) { return key(s.offset); }) -
                     1;
  return (strip - strips.begin()) * strip_stride +
         (offset - strip->offset) / sample_step * sample_stride;
}

std::vector<Stretch> ConvSchedule::stretches(const Phases& across) const {
  const ConvSteps& axis = g.axes[0];
  const Index taps = std::ssize(across.taps);
  if (is_flat || taps < 2 || taps > ConvTuning::kMostSkippingTaps) return {};
  // The first line at which a tap has reached an input.
  const auto reaches = [&](const AxisTap& tap, Index input) {
    return ceil_div(std::max<Index>(0, input - tap.offset), axis.advance);
  };
  std::vector<Stretch> all;
  for (Index line = 0; line < axis.steps(); line = all.back().end) {
    Stretch stretch = {axis.steps(), {}};
    for (const AxisTap& tap : across.taps) {
      stretch.taps.begin += reaches(tap, 0) > line ? 1 : 0;
      stretch.taps.end += reaches(tap, axis.in) > line ? 1 : 0;
      for (const Index change : {reaches(tap, 0), reaches(tap, axis.in)})
        stretch.end = change > line ? std::min(stretch.end, change) : stretch.end;
    }
    if (stretch.taps.size() == 0) stretch.taps = {0, taps};
    all.push_back(stretch);
  }
  return share_of(all, taps) > ConvTuning::kMostShareToSkip ? std::vector<Stretch>() : all;
}

ProductDesc ConvSchedule::product(const Phases& across, const Phases& along, int lanes,
                                  bool with_weights) const {
  const bool has_taps = !across.taps.empty() && !along.taps.empty();
  ProductDesc desc = {.taps = {}, .x_step = x_channel, .orientation = orientation};
  desc.outputs = is_depthwise ? g.groups : g.outputs * (has_taps ? along.count : 1);
  desc.groups = is_depthwise ? 1 : g.groups;
  if (is_depthwise) desc.x_per_vector = by_positions() ? x_channel : lanes;
  desc.layouts = {{by_positions() ? y_channel : lanes}, {}};
  desc.rows_adjoin = !by_positions() && y_step == desc.outputs;
  if (!has_taps) {
    desc.taps = {Tap{}};
    return desc;
  }

  std::vector<AxisTap> taps = along.taps;
  for (AxisTap& tap : taps) tap.offset = axes[1].place(tap.offset);
  std::ranges::sort(taps, {}, &AxisTap::offset);
  // The product's taps run along the channels, unless they would be longer along the line.
  const Index spacing = taps.size() > 1 ? taps[1].offset - taps[0].offset : 0;
  const bool along_line =
      std::ssize(taps) > g.inputs && (g.inputs == 1 || spacing != g.inputs * x_channel);
  if (along_line) desc.x_step = spacing;
  for (const AxisTap& outer : across.taps) {
    const std::size_t first = desc.taps.size();
    const auto add = [&](const AxisTap& tap, Index channel, Index count) {
      const Index offset = axes[0].place(outer.offset) + tap.offset + channel * x_channel;
      if (desc.taps.size() == first ||
          desc.taps.back().offset + desc.taps.back().run * desc.x_step != offset)
        desc.taps.push_back({offset, 0});
      desc.taps.back().run += count;
      for (Index c = channel; with_weights && c < channel + count; ++c)
        desc.weight_places.push_back(outer.index * g.axes[0].weight_stride +
                                     tap.index * g.axes[1].weight_stride + c * g.weight_input);
    };
    for (Index channel = 0; channel < (along_line ? g.inputs : 1); ++channel) {
      for (const AxisTap& tap : taps) add(tap, channel, along_line ? 1 : g.inputs);
    }
  }
  const Index each = std::ssize(desc.taps) / std::ssize(across.taps);
  for (const Stretch& stretch : stretches(across))
    desc.tap_ranges.push_back({stretch.taps.begin * each, stretch.taps.end * each});
  return desc;
}

ConvSchedule schedule_conv(const Tuning& tuning, const ConvGeometry& geometry) {
  const Index lanes = tuning.unit.lanes;
  std::optional<ConvSchedule> best;
  for (const bool swaps : {false, true}) {
    if (swaps && geometry.axes[0].out == 1) continue;
    for (const Orientation orientation : {Orientation::outputs, Orientation::positions}) {
      ConvSchedule sized = {geometry, orientation,
                            geometry.groups > 1 && geometry.inputs == 1 && geometry.outputs == 1};
      // Positions in the lanes would keep the weights in float32.
      if (sized.by_positions() && geometry.storage != WeightStorage::f32 &&
          geometry.outputs >= lanes)
        continue;
      if (swaps) std::swap(sized.g.axes[0], sized.g.axes[1]);
      size_band(tuning, sized);
      if (!sized.is_depthwise) join_phases(sized.g.axes[1]);
      for (const bool is_flat : {false, true}) {
        if (is_flat && sized.axes[0].steps == 1) continue;
        ConvSchedule s = sized;
        s.is_flat = is_flat;
        const auto [reads, writes] = can_work_in_place(lanes, s);
        s.stages_input = !reads;
        s.stages_output = !writes;
        place_inputs(lanes, s);
        place_outputs(lanes, s);
        s.cost = cost_of(tuning, s);
        if (!best || s.cost < best->cost) best = std::move(s);
      }
    }
  }
  return *std::move(best);
}

}  // namespace turnpike::detail
