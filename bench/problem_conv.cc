// The cases of convolution, streaming convolution and MatMul.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/activations.h"
#include "bench/problem.h"

namespace bench {
namespace {

bool read_flag(Spec& spec, const std::string& key) { return spec.choice(key, {"0", "1"}) == 1; }

// How many pairs of a window and a tap meet a value, and not the padding.
double useful_taps(const tp::ConvAxis& a, Index outputs, bool transposed) {
  const Index windows = transposed ? a.size : outputs;
  const Index values = transposed ? outputs : a.size;
  double taps = 0;
  for (Index window = 0; window < windows; ++window) {
    for (Index tap = 0; tap < a.kernel; ++tap) {
      const Index at = window * a.stride - a.pad_before + tap * a.dilation;
      if (at >= 0 && at < values) ++taps;
    }
  }
  return taps;
}

}  // namespace

void Problem::add_conv_tensors(Spec& spec) {
  family = Family::conv;
  conv.output_channels = spec.number("out");
  conv.groups = spec.number("groups", 1);
  conv.activation.kind = read_activation(spec);
  const double weight_bytes = read_storage(spec);
  conv.storage = storage;
  const double level = read_signal(spec);

  const Index depth = std::max<Index>(conv.input_channels / conv.groups, 1);
  const Index taps = conv.axes[0].kernel * conv.axes[1].kernel;
  const auto kernel = add({conv.output_channels, depth, taps},
                          1 / std::sqrt(static_cast<double>(depth) * static_cast<double>(taps)));
  bytes *= weight_bytes / 4;
  const auto plan = tp::Conv::create(conv, {.kernel = kernel}, {.backend = tp::Backend::highway});
  if (!plan) throw std::runtime_error(plan.error().message());
  conv_shape = plan->shape();
  in = {add({rows, static_cast<Index>(conv_shape.input_values)}, level), kernel,
        add({conv.output_channels})};
  out = add({rows, static_cast<Index>(conv_shape.output_values)});
  flops = 2 * static_cast<double>(rows) * static_cast<double>(conv.output_channels * depth);
  for (std::size_t i = 0; i < conv_shape.rank; ++i)
    flops *= useful_taps(conv.axes[i], conv_shape.output[i], conv.transposed);
}

void Problem::read_conv(Spec& spec) {
  const std::vector<Index> shape = spec.sizes("shape", 0);
  if (shape.size() < 3 || shape.size() > 4)
    throw std::runtime_error("shape: expected N x C and 1 or 2 spatial sizes");
  rows = shape[0];
  conv.input_channels = shape[1];
  const std::size_t rank = shape.size() - 2;
  const auto kernel = spec.sizes("kernel", rank);
  const auto stride = spec.sizes("stride", rank, "1");
  const auto dilation = spec.sizes("dilation", rank, "1");
  const auto pad = spec.sizes("pad", rank, "0");
  for (std::size_t i = 0; i < rank; ++i)
    conv.axes[i] = {shape[i + 2], kernel[i], stride[i], dilation[i], pad[i], pad[i]};
  conv.layout = static_cast<tp::Layout>(spec.choice("layout", {"nchw", "nhwc"}));
  conv.transposed = read_flag(spec, "transposed");
  add_conv_tensors(spec);
}

void Problem::read_stream_conv(Spec& spec) {
  const Index channels = conv.input_channels = spec.number("in");
  const Index frames = spec.number("frames");
  tp::ConvAxis& axis = conv.axes[0];
  axis.kernel = spec.number("kernel");
  axis.stride = spec.number("stride", 1);
  axis.dilation = spec.number("dilation", 1);
  // Every call then gives as many outputs.
  if (frames % axis.stride != 0) {
    throw std::runtime_error("frames: got " + std::to_string(frames) +
                             ", expected a multiple of the stride");
  }
  const Index history = (axis.kernel - 1) * axis.dilation;
  axis.size = history + frames;
  const bool last = spec.choice("layout", {"nhwc", "nchw"}) == 0;
  conv.layout = last ? tp::Layout::channels_last : tp::Layout::channels_first;
  add_conv_tensors(spec);

  // A call reads only the frames that its taps meet.
  const Index unread = std::max<Index>(axis.size - axis.kernel * frames, 0);
  const double touched = bytes - 4 * static_cast<double>(unread * channels);
  in.push_back(add({history, channels}));
  in.push_back(add({frames, channels}));
  bytes = touched;
  const Index width = last ? channels : 1;
  for (Index line = 0; line < channels / width; ++line) {
    const float* from = in[0].data() + line * axis.size;
    std::copy_n(from, history * width, in[3].data() + line * history);
    std::copy_n(from + history * width, frames * width, in[4].data() + line * frames);
  }
}

void Problem::read_matmul(Spec& spec) {
  family = Family::matmul;
  rows = spec.number("batch", 1);
  matmul = {spec.number("m"), spec.number("k"), spec.number("n"), read_flag(spec, "transpose_a"),
            read_flag(spec, "transpose_b")};
  const auto depth = static_cast<double>(matmul.k);
  in = {add({rows, matmul.m, matmul.k}, read_signal(spec)),
        add({rows, matmul.k, matmul.n}, 1 / std::sqrt(depth))};
  out = add({rows, matmul.m, matmul.n});
  flops = 2 * depth * static_cast<double>(out.size());
}

}  // namespace bench
