// Brings a convolution into its simplest form.
#include <algorithm>

#include "graph/tensors/builder.h"
#include "runtime/errors.h"

namespace turnpike::detail::tensors {
namespace {

Index extent_of(const ConvAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

Index outputs_of(const ConvAxis& axis, bool transposed) {
  const Index padding = axis.pad_before + axis.pad_after;
  if (transposed)
    return (axis.size - 1) * axis.stride + extent_of(axis) + axis.output_padding - padding;
  const Index room = axis.size + padding - extent_of(axis);
  return room < 0 ? 0 : room / axis.stride + 1;
}

// Checks an axis, and turns "same" padding into numbers.
void settle(ConvAxis& axis, const ConvDesc& desc) {
  const auto check = [](const char* name, Index value, Index least) {
    require(value >= least && value <= kMostValues,
            {"got a ", name, " of ", value, ", expected ", least, " to ", kMostValues});
  };
  check("size", axis.size, 1);
  check("kernel", axis.kernel, 1);
  check("stride", axis.stride, 1);
  check("dilation", axis.dilation, 1);
  check("window", extent_of(axis), 1);
  check("trailing padding", axis.output_padding, 0);
  if (desc.padding != Padding::as_given) {
    const Index total = std::max<Index>(
        0, extent_of(axis) + (desc.transposed ? axis.output_padding - axis.stride
                                              : -1 - (axis.size - 1) % axis.stride));
    axis.pad_before = desc.padding == Padding::same_upper ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  }
  check("padding", axis.pad_before, -kMostValues);
  check("padding", axis.pad_after, -kMostValues);
  axis.pad_after -= std::exchange(axis.output_padding, 0);
  require(outputs_of(axis, desc.transposed) > 0,
          {"there is no output with size ", axis.size, ", kernel ", axis.kernel, ", stride ",
           axis.stride, ", dilation ", axis.dilation, " and padding ", axis.pad_before, " and ",
           axis.pad_after});
}

// The shape with its axis `at` cut in two, of which the first has `outer` entries.
Shape split(Shape shape, Index at, Index outer) {
  shape[at] /= outer;
  shape.insert(shape.begin() + at, outer);
  return shape;
}

// A transposed convolution is an ordinary one with the kernel mirrored, over an input with zeros
// between its values.
void untranspose(Tensor& x, Tensor& weights, ConvDesc& desc) {
  Shape shape = weights.shape();
  shape[0] = desc.output_channels;
  shape[1] = desc.input_channels / desc.groups;
  Indices order = range(0, x.rank() + 1);
  std::swap(order[1], order[2]);
  weights =
      reshape(transpose(reshape(weights, split(weights.shape(), 0, desc.groups)), order), shape);
  for (Index a = 2; a < x.rank(); ++a) {
    ConvAxis& axis = desc.axes[a - 2];
    weights = slice(weights, a, axis.kernel - 1, axis.kernel, -1);
    Shape spread = x.shape();
    spread[a] *= axis.stride;
    x = reshape(
        pad(reshape(x, split(x.shape(), a, axis.size)), a + 1, 0, axis.stride - 1, like(x, 0)),
        spread);
    axis = {spread[a],
            axis.kernel,
            1,
            axis.dilation,
            extent_of(axis) - 1 - axis.pad_before,
            extent_of(axis) - axis.stride - axis.pad_after};
  }
  desc.transposed = false;
}

// Drops the taps that only meet padding, the padding that no tap meets, and the inputs likewise.
void tighten(Tensor& x, Tensor& weights, Index a, ConvAxis& axis) {
  const Index travel = (outputs_of(axis, false) - 1) * axis.stride;
  const Index first = ceil_div(std::max<Index>(0, axis.pad_before - travel), axis.dilation);
  const Index end = std::min(
      axis.kernel, ceil_div(std::max<Index>(0, axis.size + axis.pad_before), axis.dilation));
  if (first < end) {
    axis.kernel = end - first;
    axis.pad_before -= first * axis.dilation;
    weights = slice(weights, a, first, axis.kernel);
  }
  axis.pad_after = travel + extent_of(axis) - axis.size - axis.pad_before;
  // With one output or one tap, only evenly spaced inputs count.
  const Index step = travel == 0 ? axis.dilation : axis.kernel == 1 ? axis.stride : 1;
  if (first >= end || step > 1 || (axis.pad_before <= 0 && axis.pad_after <= 0)) {
    x = pad(x, a, std::exchange(axis.pad_before, 0), std::exchange(axis.pad_after, 0), like(x, 0));
    x = slice(x, a, 0, ceil_div(x.size(a), step), step);
  } else {
    x = pad(x, a, std::min<Index>(axis.pad_before, 0), std::min<Index>(axis.pad_after, 0),
            like(x, 0));
  }
  axis = {x.size(a),
          axis.kernel,
          travel == 0 || axis.kernel == 1 ? 1 : axis.stride,
          travel == 0 || axis.kernel == 1 ? 1 : axis.dilation,
          std::max<Index>(axis.pad_before, 0),
          std::max<Index>(axis.pad_after, 0)};
}

// For weights that come at run time: they times the windows of x.
Tensor multiply_windows(Tensor x, Tensor weights, const ConvDesc& desc, const Shape& shape) {
  const Index rank = x.rank();
  Indices order = {0, 1};
  for (Index a = rank; a-- > 2;) {
    const ConvAxis& axis = desc.axes[a - 2];
    x = windows(pad(x, a, axis.pad_before, axis.pad_after, like(x, 0)), a, shape[a], axis.stride,
                axis.kernel, axis.dilation);
  }
  for (const Index taps : {1, 0}) {
    for (Index a = 2; a < rank; ++a) order.push_back(2 * a - 2 + taps);
  }
  const Index depth = weights.count() / shape[1];
  const Index positions = count_of({shape.begin() + 2, shape.end()});
  return reshape(matmul(reshape(weights, {desc.groups, shape[1] / desc.groups, depth}),
                        reshape(transpose(x, order), {shape[0], desc.groups, depth, positions})),
                 shape);
}

}  // namespace

Tensor convolve(Tensor x, Tensor weights, ConvDesc desc) {
  const Index rank = x.rank();
  if (rank != 3 && rank != 4)
    fail(ErrorCode::unsupported, {"got a tensor of rank ", rank, ", expected 1 or 2 spatial axes"});
  require(x.type() == Type::float32 && weights.type() == Type::float32, {"expected float32"});
  if (weights.rank() != rank || desc.groups < 1 || desc.groups > kMostValues ||
      weights.size(0) % desc.groups != 0 ||
      x.size(1) != (desc.transposed ? weights.size(0) : weights.size(1) * desc.groups)) {
    fail(ErrorCode::invalid_argument,
         {"weights of ", to_text(weights.shape()).c_str(), " in ", desc.groups,
          " groups do not fit an input of ", to_text(x.shape()).c_str()});
  }
  desc.input_channels = x.size(1);
  desc.output_channels = desc.transposed ? weights.size(1) * desc.groups : weights.size(0);
  Shape shape = {x.size(0), desc.output_channels};
  // The kernels take a transposed convolution that skips outputs, if it only ever cuts at its ends.
  bool skips = false;
  bool only_cuts = weights.is_constant();
  for (Index a = 2; a < rank; ++a) {
    ConvAxis& axis = desc.axes[a - 2];
    axis.size = x.size(a);
    axis.kernel = weights.size(a);
    settle(axis, desc);
    shape.push_back(outputs_of(axis, desc.transposed));
    skips = skips || axis.stride > 1;
    only_cuts = only_cuts && axis.pad_before >= 0 && axis.pad_after > -axis.stride;
  }
  if (rank == 3) desc.axes[1] = {};
  desc.padding = Padding::as_given;
  if (checked_count_of(shape) == 0 || x.count() == 0) return expand(like(x, 0), std::move(shape));

  if (desc.transposed && !(skips && only_cuts)) untranspose(x, weights, desc);
  for (Index a = 2; a < rank; ++a) {
    ConvAxis& axis = desc.axes[a - 2];
    if (!desc.transposed) tighten(x, weights, a, axis);
    if (axis.pad_after < 0) axis.output_padding = -std::exchange(axis.pad_after, 0);
  }
  if (!weights.is_constant()) return multiply_windows(x, weights, desc, shape);
  return x.builder->add({Convolve{desc}, x.type(), std::move(shape), {x.number, weights.number}});
}

}  // namespace turnpike::detail::tensors
