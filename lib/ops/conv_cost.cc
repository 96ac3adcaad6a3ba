// Estimates the time of a convolution's schedule: its copies, and its runs of the product.
#include "ops/conv_schedule.h"
#include "ops/product_depth.h"

namespace turnpike::detail {
namespace {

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
            Copier::cost(tuning, s.by_positions() ? Extents{channels, extent(0), extent(1)}
                                                  : Extents{extent(0), extent(1), channels});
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

// Of all runs of one product, for one band of groups.
double product_costs(const Tuning& tuning, const ConvSchedule& s, const Phases& across,
                     const Phases& along) {
  const int lanes = tuning.unit.lanes;
  const ProductDesc whole = s.product(across, along, lanes, false);
  ProductDesc desc = whole;
  if (s.is_depthwise) desc.outputs = s.groups;
  const Stretches stretches = s.stretches(across, along);
  auto subset = whole.subsets.begin();
  double cost = 0;
  for (const Stretch& outer : stretches[0]) {
    for (const Stretch& inner : stretches[1]) {
      if (subset != whole.subsets.end()) {
        desc.taps = taps_within(whole.taps, whole.x_step, subset->spans);
        desc.x_stride = subset++->x_stride;
      }
      const Index lines = std::min(s.axes[0].steps, outer.steps.size());
      const Index steps = std::min(s.axes[1].steps, inner.steps.size());
      const bool runs_across = s.runs_across(outer, inner);
      const Index rows =
          runs_across ? lines : ceil_div(s.positions(lines, steps), s.by_positions() ? lanes : 1);
      const double runs = real(outer.steps.size()) * real(inner.steps.size()) /
                          real(runs_across ? lines
                               : s.is_flat ? lines * steps
                                           : steps);
      // A stream's calls may be of any length, so the shortest counts too.
      cost += runs * (product_cost(tuning, desc, rows) +
                      (s.g.is_stream ? product_cost(tuning, desc, 1) : 0));
    }
  }
  return cost * real(s.is_depthwise ? 1 : s.groups);
}

}  // namespace

double ConvSchedule::estimate(const Tuning& tuning) const {
  double cost = copying_cost(tuning, *this) * real(g.axes[0].steps()) / real(axes[0].steps) *
                real(g.axes[1].steps()) / real(axes[1].steps);
  for (const Phases& across : g.axes[0].phases) {
    for (const Phases& along : g.axes[1].phases) {
      const Index repeats = across.taps.empty() || along.taps.empty() ? along.count : 1;
      cost += product_costs(tuning, *this, across, along) * real(across.count) * real(repeats);
    }
  }
  return cost * real(g.groups) / real(groups);
}

}  // namespace turnpike::detail
