#include "ops/convolver.h"

#include <bit>

#include "runtime/parallel.h"
#include "runtime/validation.h"

namespace turnpike::detail {

Convolver::Convolver(Planner& planner, ConvSchedule schedule, const ConvWeights& weights,
                     const Program* epilogue)
    : s_(std::move(schedule)),
      executor_(planner.executor()),
      lanes_(planner.unit().lanes),
      lines_(s_.g.axes[0].steps()),
      scratch_(checked_count("the scratch",
                             {most_tasks(executor_), s_.staged_inputs + s_.staged_outputs},
                             kCacheLine)),
      bands_{ceil_div(s_.g.groups, s_.groups), ceil_div(lines_, s_.axes[0].steps),
             ceil_div(s_.g.axes[1].steps(), s_.axes[1].steps)},
      copy_(planner) {
  const ConvGeometry& g = s_.g;
  const auto add_product = [&](const Phases& across, const Phases& along) {
    ProductDesc desc = s_.product(across, along, planner.unit().lanes, true);
    desc.epilogue = epilogue != nullptr ? *epilogue : epilogue_for(g.activation);
    // The outputs run [group][phase][channel].
    const Index per_group = s_.is_depthwise ? 1 : desc.outputs;
    Product product(planner, desc, "kernel", g.storage, [&](int /*gate*/, Index j) -> Column {
      const Index group = j / per_group;
      const Index output = j % g.outputs;
      const float bias = weights.bias.empty() ? 0 : weights.bias[group * g.outputs + output];
      if (desc.weight_places.empty()) return {nullptr, 1, bias};
      return {&weights.kernel[group * g.weight_group + output * g.weight_output +
                              j % per_group / g.outputs * g.axes[1].weight_stride],
              1, bias};
    });
    parts_.push_back({std::move(product), s_.stretches(across, along)});
  };
  bool needs_bias = false;
  for (const Phases& across : g.axes[0].phases) {
    for (const Phases& along : g.axes[1].phases) {
      const bool has_taps = !across.taps.empty() && !along.taps.empty();
      if (has_taps) add_product(across, along);
      needs_bias = needs_bias || !has_taps;
    }
  }
  if (needs_bias) add_product({}, {});
}

void Convolver::run(const Images& images, float* scratch) const {
  const ConvGeometry& g = s_.g;
  const Index pieces = images.count * bands_[0] * bands_[1] * bands_[2];
  const double work = executor_.threads <= 1
                          ? 0
                          : s_.cost * static_cast<double>(lanes_ * images.count) *
                                static_cast<double>(images.steps) /
                                static_cast<double>(g.axes[1].steps());
  split_with_scratch(executor_, pieces, work, scratch, s_.staged_inputs + s_.staged_outputs,
                     [&](Index begin, Index end, float* own, const Executor& executor) {
                       Padded padded = {-2, -2};
                       for (Index piece = begin; piece < end; ++piece) {
                         Index rest = piece;
                         const auto next = [&](Index bands, Index size, Index total) -> Span {
                           if (bands == 1) return {0, total};
                           const Index first = std::exchange(rest, rest / bands) % bands * size;
                           return {first, std::min(first + size, total)};
                         };
                         Band band = {};
                         // Groups that share cache lines follow each other.
                         if (g.x_channel == 1) band.groups = next(bands_[0], s_.groups, g.groups);
                         band.steps = next(bands_[2], s_.axes[1].steps, images.steps);
                         band.lines = next(bands_[1], s_.axes[0].steps, lines_);
                         if (g.x_channel != 1) band.groups = next(bands_[0], s_.groups, g.groups);
                         band.x = images.x + rest * static_cast<Index>(g.shape.input_values);
                         band.y = images.y + rest * static_cast<Index>(g.shape.output_values);
                         band.y_channel = images.y_channel;
                         run_band(executor, band, own, padded);
                       }
                     });
}

void Convolver::run_band(const Executor& executor, const Band& band, float* scratch,
                         Padded& padded) const {
  const ConvGeometry& g = s_.g;
  const auto& [across, along] = g.axes;
  const float* x = scratch;
  if (s_.stages_input) {
    stage_inputs(band, scratch, padded);
  } else {
    x = static_cast<const float*>(moved(band.x, band.groups.begin * g.inputs * g.x_channel +
                                                    band.lines.begin * s_.axes[0].step_stride() +
                                                    band.steps.begin * s_.axes[1].step_stride()));
  }
  const Part* next = parts_.data();
  for (const Phases& outer : across.phases) {
    for (Index phase = outer.first; phase < outer.first + outer.count; ++phase) {
      // The last step may lack some phases.
      Band own = band;
      if ((own.lines.end - 1) * across.spread + phase >= across.out) --own.lines.end;
      if (own.lines.size() == 0) return;
      float* const y = band.y + band.groups.begin * g.outputs * band.y_channel +
                       (band.lines.begin * across.spread + phase) * across.y_stride +
                       band.steps.begin * along.spread * along.y_stride;
      float* const out = s_.stages_output ? scratch + s_.staged_inputs : y;
      for (const Phases& inner : along.phases) {
        if (!outer.taps.empty() && !inner.taps.empty()) {
          multiply(executor, *next++, own, x, out + inner.first * s_.y_phase);
          continue;
        }
        for (Index p = inner.first; p < inner.first + inner.count; ++p)
          multiply(executor, parts_.back(), own, x, out + p * s_.y_phase);
      }
      if (s_.stages_output) unstage_outputs(own, out, y);
    }
  }
}

void Convolver::stage_inputs(const Band& band, float* staged, Padded& padded) const {
  const ConvGeometry& g = s_.g;
  const std::array<Span, 2> spans = {band.lines, band.steps};
  const auto inside = [&](std::size_t a, const Strip& strip) {
    return s_.axes[a].inside(g.axes[a], strip, spans[a].begin, spans[a].size());
  };
  Padded now = {-1, -1};
  for (std::size_t a = 0; a < 2; ++a) {
    for (const Strip& strip : s_.axes[a].strips) {
      if (inside(a, strip).size() != s_.axes[a].samples(strip, spans[a].size()))
        now[a] = spans[a].begin;
    }
  }
  // The zeros are still there if the band before had them too.
  if ((now[0] >= 0 && now != padded) || (now[1] >= 0 && now[1] != padded[1]))
    std::fill_n(staged, s_.staged_inputs, 0.0f);
  padded = now;

  // A strip's inputs along an axis. It moves both sides to the first of them.
  const auto extent = [&](std::size_t a, const Strip& strip, Index& from, Index& to) -> Extent {
    const BandAxis& axis = s_.axes[a];
    const Span span = inside(a, strip);
    if (span.size() == 0) return {};
    from += (strip.offset + spans[a].begin * g.axes[a].advance + span.begin * axis.sample_step) *
            g.axes[a].x_stride;
    to += (&strip - axis.strips.data()) * axis.strip_stride + span.begin * axis.sample_stride;
    return {span.size(), span.size() == 1 ? 0 : axis.sample_step * g.axes[a].x_stride,
            axis.sample_stride};
  };
  const Extent channels = {band.groups.size() * g.inputs, g.x_channel, s_.x_channel};
  for (const Strip& outer : s_.axes[0].strips) {
    for (const Strip& inner : s_.axes[1].strips) {
      Index from = band.groups.begin * g.inputs * g.x_channel;
      Index to = 0;
      const Extent lines = extent(0, outer, from, to);
      const Extent steps = extent(1, inner, from, to);
      copy_(band.x + from, staged + to,
            s_.by_positions() ? Extents{channels, lines, steps} : Extents{lines, steps, channels});
    }
  }
}

void Convolver::multiply(const Executor& executor, const Part& part, const Band& band,
                         const float* x, float* y) const {
  // From one line, step or row to the next.
  struct Move {
    Index x;
    Index y;
  };
  const Move line = {s_.axes[0].step_stride(), s_.y_line};
  const Move step = {s_.axes[1].step_stride(), s_.y_step};
  const auto within = [](Span all, const Stretch& stretch) -> Span {
    return {std::max(all.begin, stretch.steps.begin) - all.begin,
            std::min(all.end, stretch.steps.end) - all.begin};
  };
  const Index groups = s_.is_depthwise ? 1 : band.groups.size();
  for (Index group = 0; group < groups; ++group) {
    Product::Selection selection = {.group = band.groups.begin + group};
    if (s_.is_depthwise) selection = {.outputs = band.groups};
    const Index origin = group - selection.outputs.begin;
    for (const Stretch& outer : part.stretches[0]) {
      for (const Stretch& inner : part.stretches[1]) {
        ++selection.subset;
        const Span lines = within(band.lines, outer);
        const Span steps = within(band.steps, inner);
        if (lines.size() <= 0 || steps.size() <= 0) continue;
        Index runs = s_.is_flat ? 1 : lines.size();
        Index rows = s_.positions(lines.size(), steps.size());
        Move run = line;
        Move row = step;
        if (s_.by_positions()) {
          rows = (rows + lanes_ - 1) >> std::countr_zero(static_cast<unsigned>(lanes_));
          row = {lanes_, lanes_};
        } else if (s_.runs_across(outer, inner)) {
          std::swap(runs, rows);
          std::swap(run, row);
        }
        Move at = {
            origin * s_.g.inputs * s_.x_channel + lines.begin * line.x + steps.begin * step.x,
            origin * s_.y_group + lines.begin * line.y + steps.begin * step.y};
        for (; runs > 0; --runs, at = {at.x + run.x, at.y + run.y}) {
          const Operand operands[] = {{moved(y, at.y), row.y}, {}};
          part.product.run(executor, static_cast<const float*>(moved(x, at.x)), row.x, rows,
                           operands, selection);
        }
      }
    }
  }
}

void Convolver::unstage_outputs(const Band& band, const float* staged, float* y) const {
  const ConvGeometry& g = s_.g;
  const ConvSteps& across = g.axes[0];
  const ConvSteps& along = g.axes[1];
  const auto unstage = [&](Index first, Index count, Index phase_count) {
    const Extent groups = {band.groups.size(), s_.y_group, g.outputs * band.y_channel};
    const Extent channels = {g.outputs, s_.y_channel, band.y_channel};
    const Extent lines = {band.lines.size(), s_.y_line, across.spread * across.y_stride};
    const Extent steps = {count, s_.y_step, along.spread * along.y_stride};
    const Extent phases = {phase_count, s_.y_phase, along.y_stride};
    copy_(staged + first * s_.y_step, y + first * steps.to,
          band.y_channel == 1 ? Extents{lines, steps, phases, groups, channels}
                              : Extents{groups, channels, lines, steps, phases});
  };
  const Index missing = std::max<Index>(0, band.steps.end * along.spread - along.out);
  const Index whole = band.steps.size() - (missing > 0 ? 1 : 0);
  unstage(0, whole, along.spread);
  if (missing > 0) unstage(whole, 1, along.spread - missing);
}

}  // namespace turnpike::detail
