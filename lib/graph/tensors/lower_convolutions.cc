// Lowers convolutions, to a product's job or to the convolution op.
#include <algorithm>

#include "graph/tensors/lowering.h"
#include "ops/conv_layer.h"

namespace turnpike::detail::tensors {
namespace {

Indices order_for(Layout layout, Index rank) {
  Indices order = range(0, rank);
  if (layout == Layout::channels_last)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

// No way gets below the multiply-adds of vectors that meet an input.
double least_cost(const ConvDesc& desc, const Shape& x, const Shape& kernel, const Shape& y,
                  Index lanes) {
  double least =
      real(count_of(desc.transposed ? x : y)) * real(count_of(kernel) / kernel[0]) / real(lanes);
  for (Index a = 2; a < std::ssize(y) && !desc.transposed; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    const Index lost =
        axis.pad_before * (axis.pad_before + 1) + axis.pad_after * (axis.pad_after + 1);
    least *= std::max(0.0, 1 - real(lost) / real(2 * axis.kernel * axis.size));
  }
  return least;
}

}  // namespace

// x times the weights, where the depth is a table of the offsets in a window. So nothing is copied
// unless there is padding, and then a job before can often write between it.
Access Lowerer::convolve_windows(const Node& node, const Access& weights, const Access& bias) {
  const ConvDesc& desc = std::get<Convolve>(node.kind).desc;
  const Index rank = std::ssize(node.shape);
  const Index inputs = desc.input_channels / desc.groups;
  const Index outputs = desc.output_channels / desc.groups;
  const bool is_depthwise = desc.groups > 1 && inputs == 1 && outputs == 1;
  const Indices channels_last = order_for(Layout::channels_last, rank);

  Shape shape = source(node, 0).shape;
  Pieces padded = tensors_[node.from[0]];
  for (Index a = 2; a < rank; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    const auto zeros = [&](Index count) {
      shape[a] = count;
      return count == 0 ? Pieces() : whole(shape, Expression::of(0.0f));
    };
    const Pieces inner = std::exchange(padded, zeros(axis.pad_before));
    append(padded, inner, a, axis.pad_before);
    append(padded, zeros(axis.pad_after), a, axis.pad_before + axis.size);
    shape[a] = axis.pad_before + axis.size + axis.pad_after;
  }
  Access x;
  if (shape != source(node, 0).shape) {
    x = store(node.type, shape, padded, channels_last);
  } else {
    x = padded.size() > 1 ? stored(node.from[0], channels_last) : stored(node.from[0]);
    const auto has_table = [](const Axis& axis) { return axis.table != nullptr; };
    if (std::any_of(x.axes.begin() + (desc.groups > 1 ? 1 : 2), x.axes.end(), has_table) ||
        (is_depthwise && !x.axes[1].is_adjacent()))
      x = stored(node.from[0], channels_last);
  }

  // As [batch, positions..., groups, depth, outputs].
  Access windows = {x.store, x.offset, {x.axes[0]}};
  Access matrix = {weights.store, 0, {{shape[0]}}};
  std::vector<Axis> taps[2];
  for (Index a = 2; a < rank; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    windows.axes.push_back(Axis::even(node.shape[a], x.axes[a].stride * axis.stride));
    matrix.axes.push_back({node.shape[a]});
    taps[0].push_back(Axis::even(axis.kernel, x.axes[a].stride * axis.dilation));
    taps[1].push_back(weights.axes[a]);
  }
  taps[0].push_back(sliced(x, 1, 0, inputs).axes[1]);
  taps[1].push_back(weights.axes[1]);
  const auto complete = [&](Access& access, Index group_stride, Axis depth, Index output_stride) {
    access.axes.insert(access.axes.end(), {Axis::even(desc.groups, group_stride), std::move(depth),
                                           Axis::even(outputs, output_stride)});
    // The groups of a depthwise convolution are in the lanes.
    if (is_depthwise) std::swap(access.axes.end()[-3], access.axes.back());
  };
  Access shift = {bias.store, 0, matrix.axes};
  complete(windows, inputs * x.axes[1].stride, merged(taps[0]), 0);
  complete(matrix, outputs * weights.axes[0].stride, merged(taps[1]), weights.axes[0].stride);
  complete(shift, outputs, {matrix.axes.end()[-2].size}, 1);

  const Access sums = multiply(windows, matrix, shift);
  Access y = {sums.store, 0, {sums.axes[0], merged({sums.axes.end() - 2, sums.axes.end()})}};
  y.axes.insert(y.axes.end(), sums.axes.begin() + 1, sums.axes.end() - 2);
  return y;
}

// The convolution op, which also has positions in the lanes, leaves out the taps in the padding,
// and transposes.
Access Lowerer::convolve_images(const Node& node, Layout layout, const Access& weights,
                                const Access& bias) {
  ConvDesc desc = std::get<Convolve>(node.kind).desc;
  desc.layout = layout;
  desc.storage = schedule_.storage;
  const Indices order = order_for(layout, std::ssize(node.shape));
  const Access x = stored(node.from[0], order);
  Access y = schedule_.add_store(node.type, node.shape, order);
  // The stores keep the values until the layers are made.
  const ConvWeights given = {WeightFormat::onnx, schedule_.stores[weights.store].constant->floats,
                             schedule_.stores[bias.store].constant->floats};
  const ConvSchedule plan = schedule_conv(tuning_, conv_geometry(desc, given));
  const Index in_lanes = plan.by_positions() ? plan.g.axes[1].out
                         : plan.is_depthwise ? plan.g.groups
                                             : plan.g.outputs;
  schedule_.jobs.push_back(
      {.kind = Job::Kind::convolution,
       .accesses = {y, x},
       .operations = Expression::of(y).operations,
       .make =
           [=](Planner& planner, const Job& job) {
             const Program epilogue = program_of(job.operations);
             return std::make_unique<ConvLayer>(planner, desc, given, plan, epilogue);
           },
       .count = node.shape[0],
       .has_corners = std::ranges::all_of(
           desc.axes, [](const ConvAxis& axis) { return axis.pad_before + axis.pad_after > 0; }),
       .depth = plan.g.inputs * desc.axes[0].kernel * desc.axes[1].kernel,
       .cost = real(node.shape[0]) * (plan.cost + Tuning::Networks::kConvolutionCall),
       .vectors = real(count_of(node.shape) / in_lanes * ceil_div(in_lanes, tuning_.unit.lanes))});
  return y;
}

Pieces Lowerer::lower(const Node& node, const Convolve& kind) {
  const ConvDesc& desc = kind.desc;
  const Node& kernel = source(node, 1);
  const Index outputs = desc.output_channels / desc.groups;
  const Index taps = desc.axes[0].kernel * desc.axes[1].kernel;
  const Index per_group = count_of(kernel.shape) / desc.groups;
  const Access weights = weights_of(kernel, kind.affine, [&](Index i) {
    return desc.transposed ? i / per_group * outputs + i / taps % outputs
                           : i / (per_group / outputs);
  });
  const Access bias = bias_of(kind.affine, desc.output_channels);
  const std::function<Access()> ways[] = {
      [&] { return convolve_windows(node, weights, bias); },
      [&] { return convolve_images(node, Layout::channels_last, weights, bias); },
      [&] { return convolve_images(node, Layout::channels_first, weights, bias); }};
  const double least =
      least_cost(desc, source(node, 0).shape, kernel.shape, node.shape, tuning_.unit.lanes);
  // Positions in the lanes gain nothing if the channels fill them.
  const Index in_lanes = outputs == 1 ? desc.groups : outputs;
  const std::span tried(ways, in_lanes % tuning_.unit.lanes == 0 ? 2 : 3);
  // The first way stores all of the padding, also what a long stride skips.
  double padded = real(node.shape[0] * desc.input_channels);
  for (const ConvAxis& axis : desc.axes)
    padded *= real(std::max<Index>(1, axis.pad_before + axis.size + axis.pad_after));
  const bool needs_the_op = desc.transposed || padded > kMostValues;
  return whole(
      cheapest(node, tried.subspan(needs_the_op ? 1 : 0), Tuning::Networks::good_enough(least)));
}

}  // namespace turnpike::detail::tensors
