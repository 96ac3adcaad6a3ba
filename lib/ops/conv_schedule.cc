#include "ops/conv_schedule.h"

#include <cmath>

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

Index modulo(Index value, Index modulus) { return (value % modulus + modulus) % modulus; }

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
  const double small = Tuning::Convolution::small_band(tuning.caches);
  const double image = real(across.steps()) * real(along.steps());

  const Index unit = !s.is_depthwise ? 1 : kDepthwiseVectors * (s.by_positions() ? 1 : lanes);
  const double interleaved =
      g.x_channel == 1 ? Tuning::Convolution::kBandChannels / real(std::max<Index>(1, g.inputs))
                       : 1;
  s.groups = piece_of(g.groups, std::max(small / per_group / image, interleaved), unit);

  const double floats = per_group * real(s.groups);
  const double weights = real(g.inputs) * real(g.outputs) * real(std::ssize(offsets_of(across))) *
                         real(std::ssize(offsets_of(along)));
  const Index tile =
      s.by_positions() ? Tuning::kMostPositionRows * lanes : 2 * Index{Tuning::kMostTileRows};
  const auto worthwhile = [](const ConvSteps& axis) {
    return std::clamp(Tuning::Convolution::kStepsPerHalo * real(halo(axis)), 1.0,
                      real(axis.steps()));
  };
  const double lines = worthwhile(across);
  const double wanted =
      std::max(Tuning::Convolution::positions_per_band(tuning.caches, weights),
               lines * std::max(worthwhile(along),
                                std::min(real(along.steps()), Tuning::Convolution::kWholeLine)));
  const double positions = std::max(
      {small / floats, std::min(wanted, Tuning::Convolution::large_band(tuning.caches) / floats),
       Tuning::Convolution::kLeastBand});
  s.axes[1].steps = g.is_stream
                        ? along.steps()
                        : piece_of(along.steps(),
                                   std::max(positions / lines,
                                            std::min(positions, Tuning::Convolution::kLeastBand)),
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
  bool reads = !s.is_flat && (s.clips || (!meets_padding(across) && !meets_padding(along))) &&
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

// Each subset of a product is a kernel, and only a product of one block has them.
bool can_clip(const ConvSchedule& s) {
  const auto& [across, along] = s.g.axes;
  if (!meets_padding(along) && !meets_padding(across)) return false;
  if (s.by_positions() && meets_padding(along)) return false;
  Index kernels = 1;
  Index depth = s.g.inputs;
  for (const ConvSteps& axis : s.g.axes) {
    // Windows that are wider than x could outgrow the offsets of generated code.
    const std::vector<Index> offsets = offsets_of(axis);
    if (offsets.empty() || offsets.back() - offsets.front() >= axis.in) return false;
    Index stretches = 0;
    Index most_taps = 0;
    for (const Phases& phases : axis.phases) {
      most_taps = std::max<Index>(most_taps, std::ssize(phases.taps));
      if (most_taps > Tuning::Convolution::kMostSkippingTaps) return false;
      stretches += std::ssize(axis.stretches(phases));
    }
    kernels *= stretches;
    depth *= most_taps;
  }
  // Any two neighbouring chains are longer than one may be.
  return kernels <= Tuning::Convolution::kMostClippingKernels &&
         depth <= kMostProductChains / 2 * kProductChain;
}

}  // namespace

Index BandAxis::place(Index offset) const {
  if (strips.size() == 1) return (offset - strips[0].offset) / sample_step * sample_stride;
  const auto key = [&](Index at) { return std::pair(modulo(at, sample_step), at); };
  const auto strip = std::ranges::upper_bound(strips, key(offset), {},
                                              [&](const Strip& s) { return key(s.offset); }) -
                     1;
  return (strip - strips.begin()) * strip_stride +
         (offset - strip->offset) / sample_step * sample_stride;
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
      for (const auto& [is_flat, clips] : {std::pair(false, false), {true, false}, {false, true}}) {
        if ((is_flat && sized.axes[0].steps == 1) || (clips && !can_clip(sized))) continue;
        ConvSchedule s = sized;
        s.is_flat = is_flat;
        s.clips = clips;
        const auto [reads, writes] = can_work_in_place(lanes, s);
        if (clips && !reads) continue;
        s.stages_input = !reads;
        s.stages_output = !writes;
        place_inputs(lanes, s);
        place_outputs(lanes, s);
        s.cost = s.estimate(tuning);
        if (!best || s.cost < best->cost) best = std::move(s);
      }
    }
  }
  return *std::move(best);
}

}  // namespace turnpike::detail
