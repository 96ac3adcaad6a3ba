#include "ops/conv_geometry.h"

#include <map>

#include "ops/activations.h"
#include "ops/axis_checks.h"

namespace turnpike::detail {
namespace {

void check_axis(const std::string& name, const ConvDesc& desc, const ConvAxis& axis) {
  const std::string_view label = name;
  check_window_axis(name, axis, desc.padding);
  check_dimension(name + ".output_padding", axis.output_padding);
  require(desc.transposed || axis.output_padding == 0,
          {label, ".output_padding: got ", axis.output_padding,
           ", expected 0: only a transposed convolution has it"});
  const Index limit = std::max(axis.stride, axis.dilation);
  require(axis.output_padding < limit,
          {label, ".output_padding: got ", axis.output_padding,
           ", expected less than the stride or the dilation, ", limit});
}

// The output's size, and the padding before.
std::pair<Index, Index> measure(const std::string& name, const ConvDesc& desc,
                                const ConvAxis& axis) {
  const Index extent = (axis.kernel - 1) * axis.dilation + 1;
  Index out = 0;
  Index before = axis.pad_before;
  if (desc.padding != Padding::as_given) {
    out = desc.transposed ? axis.size * axis.stride : ceil_div(axis.size, axis.stride);
    const Index total =
        std::max<Index>(0, desc.transposed ? extent + axis.output_padding - axis.stride
                                           : (out - 1) * axis.stride + extent - axis.size);
    before = desc.padding == Padding::same_upper ? total / 2 : total - total / 2;
    check_dimension(name + ": the padding", total - total / 2);
  } else if (desc.transposed) {
    out = (axis.size - 1) * axis.stride + (extent - axis.pad_before - axis.pad_after) +
          axis.output_padding;
  } else if (const Index room = axis.size + axis.pad_before + axis.pad_after - extent; room >= 0) {
    out = room / axis.stride + 1;
  }
  require(out > 0, {std::string_view(name), ": there is no output with size ", axis.size,
                    ", kernel ", axis.kernel, ", stride ", axis.stride, ", dilation ",
                    axis.dilation, " and padding ", axis.pad_before, " and ", axis.pad_after});
  check_dimension(name + ": the output size", out);
  return {out, before};
}

// The first `kernel` taps of an axis, sorted into its phases.
std::vector<Phases> phases_of(const ConvSteps& steps, const ConvAxis& axis, Index kernel,
                              bool transposed, Index before) {
  std::map<Index, std::vector<AxisTap>> taps;
  for (Index i = 0; i < kernel; ++i) {
    const Index index = transposed ? kernel - 1 - i : i;
    const Index position = index * axis.dilation - before;
    const Index phase = transposed ? (position % axis.stride + axis.stride) % axis.stride : 0;
    const Index offset = transposed ? (phase - position) / axis.stride : position;
    if (phase < steps.phase_count() && offset < steps.in &&
        offset + (steps.steps() - 1) * steps.advance >= 0)
      taps[phase].push_back({offset, index});
  }
  std::vector<Phases> phases;
  Index next = 0;
  for (auto& [phase, own] : taps) {
    if (phase > next) phases.push_back({next, phase - next});
    phases.push_back({phase, 1, std::move(own)});
    next = phase + 1;
  }
  if (next < steps.phase_count()) phases.push_back({next, steps.phase_count() - next});
  return phases;
}

void check_choices(const ConvDesc& desc, const ConvWeights& weights) {
  check_enum("layout", desc.layout, Layout::blocked16);
  require(desc.layout <= Layout::channels_last,
          {"layout: got ", desc.layout == Layout::blocked8 ? "blocked8" : "blocked16",
           ", expected channels_first or channels_last"});
  check_enum("padding", desc.padding, Padding::same_lower);
  check_enum("storage", desc.storage, WeightStorage::bf16);
  check_enum("format", weights.format, WeightFormat::keras);
  check_dimension("groups", desc.groups, 1);
  for (const auto& [field, channels] : {std::pair{"input_channels", desc.input_channels},
                                        {"output_channels", desc.output_channels}}) {
    check_dimension(field, channels);
    require(channels % desc.groups == 0,
            {field, ": got ", channels, ", expected a multiple of the groups, ", desc.groups});
  }
}

void set_weight_strides(ConvGeometry& g, const ConvDesc& desc, const ConvWeights& weights,
                        const std::array<ConvAxis, 2>& axes) {
  // The side that the kernel lists for all groups, and the side that it lists for one.
  const Index whole = desc.transposed ? g.inputs : g.outputs;
  const Index within = desc.transposed ? g.outputs : g.inputs;
  Index& whole_stride = desc.transposed ? g.weight_input : g.weight_output;
  Index& within_stride = desc.transposed ? g.weight_output : g.weight_input;
  const Index all = g.groups * whole;
  const bool is_keras = weights.format == WeightFormat::keras;
  if (is_keras) {
    check_tensor("kernel", weights.kernel, {axes[0].kernel, axes[1].kernel, within, all});
  } else {
    check_tensor("kernel", weights.kernel, {all, within, axes[0].kernel, axes[1].kernel});
  }
  check_tensor("bias", weights.bias, {desc.output_channels}, Presence::optional);
  if (weights.kernel.empty()) return;
  g.axes[1].weight_stride = is_keras ? within * all : 1;
  g.axes[0].weight_stride = axes[1].kernel * g.axes[1].weight_stride;
  within_stride = is_keras ? all : axes[0].kernel * axes[1].kernel;
  whole_stride = is_keras ? 1 : within * within_stride;
  g.weight_group = whole * whole_stride;
}

// If each output of the inner axis reads its own input only, the lines join into one.
void join_lines(ConvGeometry& g) {
  auto& [outer, inner] = g.axes;
  const std::vector<AxisTap>& taps = inner.phases[0].taps;
  if (inner.in != inner.out || inner.spread != 1 || taps.size() != 1 || taps[0].offset != 0 ||
      taps[0].index != 0 ||
      (inner.in > 1 && (inner.advance != 1 || outer.advance != 1 || outer.spread != 1)))
    return;
  ConvSteps joined = outer;
  joined.in *= inner.in;
  joined.out *= inner.out;
  joined.x_stride = inner.x_stride;
  joined.y_stride = inner.y_stride;
  for (Phases& phases : joined.phases) {
    for (AxisTap& tap : phases.taps) tap.offset *= inner.in;
  }
  g.axes = {ConvSteps{}, std::move(joined)};
}

}  // namespace

std::vector<Stretch> ConvSteps::stretches(const Phases& of) const {
  // The first step at which a tap has reached an input.
  const auto reaches = [&](const AxisTap& tap, Index input) {
    return ceil_div(std::max<Index>(0, input - tap.offset), advance);
  };
  std::vector<Stretch> all;
  for (Index step = 0; step < steps(); step = all.back().steps.end) {
    Stretch stretch = {{step, steps()}, {}};
    for (const AxisTap& tap : of.taps) {
      stretch.taps.begin += reaches(tap, 0) > step ? 1 : 0;
      stretch.taps.end += reaches(tap, in) > step ? 1 : 0;
      for (const Index change : {reaches(tap, 0), reaches(tap, in)})
        stretch.steps.end = change > step ? std::min(stretch.steps.end, change) : stretch.steps.end;
    }
    all.push_back(stretch);
  }
  return all;
}

ConvGeometry conv_geometry(const ConvDesc& desc, const ConvWeights& weights) {
  check_choices(desc, weights);
  ConvGeometry g;
  g.groups = desc.groups;
  g.inputs = desc.input_channels / desc.groups;
  g.outputs = desc.output_channels / desc.groups;
  g.activation = resolve("activation", desc.activation);
  g.storage = desc.storage;

  const ConvAxis& second = desc.axes[1];
  const bool is_unset = second.size == 0 && second.kernel == 1 && second.stride == 1 &&
                        second.dilation == 1 && second.pad_before == 0 && second.pad_after == 0 &&
                        second.output_padding == 0;
  g.shape.rank = is_unset ? 1 : 2;
  g.shape.output = {1, 1};
  std::array<ConvAxis, 2> axes = {ConvAxis{1}, ConvAxis{1}};
  std::array<Index, 2> before = {};
  for (std::size_t i = 0; i < g.shape.rank; ++i) {
    const std::size_t a = i + 2 - g.shape.rank;
    const std::string name = "axes[" + std::to_string(i) + "]";
    axes[a] = desc.axes[i];
    check_axis(name, desc, axes[a]);
    std::tie(g.axes[a].out, before[a]) = measure(name, desc, axes[a]);
    g.axes[a].in = axes[a].size;
    (desc.transposed ? g.axes[a].spread : g.axes[a].advance) = axes[a].stride;
    g.shape.output[i] = g.axes[a].out;
  }
  auto& [outer, inner] = g.axes;
  g.shape.input_values = checked_count("the input", {desc.input_channels, outer.in, inner.in});
  g.shape.output_values = checked_count("the output", {desc.output_channels, outer.out, inner.out});
  set_weight_strides(g, desc, weights, axes);
  for (std::size_t a = 0; a < 2; ++a)
    g.axes[a].phases = phases_of(g.axes[a], axes[a], weights.kernel.empty() ? 0 : axes[a].kernel,
                                 desc.transposed, before[a]);

  const bool is_planar = desc.layout == Layout::channels_first;
  g.x_channel = is_planar ? outer.in * inner.in : 1;
  g.y_channel = is_planar ? outer.out * inner.out : 1;
  inner.x_stride = is_planar ? 1 : desc.input_channels;
  inner.y_stride = is_planar ? 1 : desc.output_channels;
  outer.x_stride = inner.in * inner.x_stride;
  outer.y_stride = inner.out * inner.y_stride;
  join_lines(g);
  return g;
}

std::string describe(const ConvDesc& desc, const ConvShape& shape) {
  std::string from = std::to_string(desc.input_channels);
  std::string to = std::to_string(desc.output_channels);
  std::string kernel;
  for (std::size_t i = 0; i < shape.rank; ++i) {
    from += "x" + std::to_string(desc.axes[i].size);
    to += "x" + std::to_string(shape.output[i]);
    kernel += (i == 0 ? " kernel " : "x") + std::to_string(desc.axes[i].kernel);
  }
  return from + "->" + to + kernel +
         (desc.layout == Layout::channels_first ? " channels_first" : " channels_last");
}

}  // namespace turnpike::detail
