// What a convolution's schedule asks of the product: its taps, and its subsets for the borders.
#include "ops/conv_schedule.h"

namespace turnpike::detail {
namespace {

// The depth runs [tap across][channel][tap along] if `along_line`, or else with the channels last.
std::vector<Span> depth_spans(Span across, Span along, Index taps_along, Index channels,
                              bool along_line) {
  const Index outer = along_line ? channels : 1;
  const Index inner = along_line ? 1 : channels;
  std::vector<Span> spans;
  for (Index i = across.begin * outer; i < across.end * outer && along.size() > 0; ++i) {
    const Span span = {(i * taps_along + along.begin) * inner,
                       (i * taps_along + along.end) * inner};
    if (spans.empty() || spans.back().end != span.begin) spans.push_back(span);
    spans.back().end = span.end;
  }
  return spans;
}

}  // namespace

Stretches ConvSchedule::stretches(const Phases& across, const Phases& along) const {
  const Index taps = std::ssize(across.taps);
  const Index lines = g.axes[0].steps();
  const Stretches whole = {
      {{{{0, lines}, {0, taps}}}, {{{0, g.axes[1].steps()}, {0, std::ssize(along.taps)}}}}};
  if (taps == 0 || along.taps.empty()) return whole;
  if (clips) return {g.axes[0].stretches(across), g.axes[1].stretches(along)};
  if (is_flat || taps < 2 || taps > Tuning::Convolution::kMostSkippingTaps) return whole;
  const Stretches fewer = {g.axes[0].stretches(across), whole[1]};
  double taken = 0;
  for (const Stretch& stretch : fewer[0])
    taken += real(stretch.steps.size()) * real(stretch.taps.size());
  return taken > Tuning::Convolution::kMostShareToSkip * real(lines) * real(taps) ? whole : fewer;
}

ProductDesc ConvSchedule::product(const Phases& across, const Phases& along, int lanes,
                                  bool with_weights) const {
  const bool has_taps = !across.taps.empty() && !along.taps.empty();
  ProductDesc desc = {.taps = {}, .x_step = x_channel, .orientation = orientation};
  desc.outputs = is_depthwise ? g.groups : g.outputs * (has_taps ? along.count : 1);
  desc.groups = is_depthwise ? 1 : g.groups;
  if (is_depthwise) desc.x_per_vector = by_positions() ? x_channel : lanes;
  desc.x_stride = by_positions() ? lanes : axes[1].step_stride();
  desc.layouts = {{by_positions() ? y_channel : lanes}, {}};
  desc.rows_adjoin = !by_positions() && !clips && y_step == desc.outputs;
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
  // The rows of all runs are the same unless bands cut them.
  const auto rows = [&](const Stretch& outer, const Stretch& inner) -> Index {
    const std::size_t a = runs_across(outer, inner) ? 0 : 1;
    if (g.is_stream || axes[a].steps < g.axes[a].steps() ||
        ((is_flat || a == 0) && (axes[0].steps < g.axes[0].steps() || g.axes[0].spread > 1)))
      return 0;
    if (a == 0) return outer.steps.size();
    return ceil_div(positions(outer.steps.size(), inner.steps.size()), by_positions() ? lanes : 1);
  };
  const Stretches all = stretches(across, along);
  if (!clips && all[0].size() == 1) {
    desc.rows = rows(all[0][0], all[1][0]);
    return desc;
  }
  for (const Stretch& outer : all[0]) {
    for (const Stretch& inner : all[1])
      desc.subsets.push_back(
          {depth_spans(outer.taps, inner.taps, std::ssize(taps), g.inputs, along_line),
           runs_across(outer, inner) ? axes[0].step_stride() : desc.x_stride, rows(outer, inner)});
  }
  return desc;
}

}  // namespace turnpike::detail
