// Convolution and the product of two matrices, in float64.
#pragma once

#include <turnpike/conv.h>
#include <turnpike/matmul.h>

#include "reference/math.h"

namespace reference {

// An axis with its padding and its output size worked out. That size may be below 1.
struct ConvAxis : tp::ConvAxis {
  Index out = 1;
};

inline ConvAxis conv_axis(const tp::ConvDesc& desc, int index) {
  ConvAxis a = {desc.axes[index]};
  if (a.size == 0) return {{1}};
  const Index extent = (a.kernel - 1) * a.dilation + 1;
  const Index whole = (a.size - 1) * a.stride + extent + a.output_padding;
  if (desc.padding == tp::Padding::as_given) {
    const Index pads = a.pad_before + a.pad_after;
    a.out = desc.transposed ? whole - pads : (a.size + pads - extent + a.stride) / a.stride;
    return a;
  }
  a.out = desc.transposed ? a.size * a.stride : (a.size + a.stride - 1) / a.stride;
  const Index pads = std::max<Index>(
      0, desc.transposed ? whole - a.out : (a.out - 1) * a.stride + extent - a.size);
  a.pad_before = desc.padding == tp::Padding::same_upper ? pads / 2 : (pads + 1) / 2;
  return a;
}

struct ConvPair {
  Index in;
  Index out;
  Index tap;
};

// Every input and output of an axis that a tap joins.
inline std::vector<ConvPair> conv_pairs(const ConvAxis& a, bool transposed) {
  std::vector<ConvPair> pairs;
  for (Index i = 0; i < (transposed ? a.size : a.out); ++i) {
    for (Index tap = 0; tap < a.kernel; ++tap) {
      const Index j = i * a.stride + tap * a.dilation - a.pad_before;
      if (j >= 0 && j < (transposed ? a.out : a.size))
        pairs.push_back({transposed ? i : j, transposed ? j : i, tap});
    }
  }
  return pairs;
}

inline Doubles conv(const tp::ConvDesc& desc, const tp::ConvWeights& weights, Index batch,
                    std::span<const float> x) {
  const ConvAxis h = conv_axis(desc, 0);
  const ConvAxis w = conv_axis(desc, 1);
  const Index inputs = desc.input_channels;
  const Index outputs = desc.output_channels;
  const auto at = [&](Index item, Index channels, Index channel, Index plane, Index position) {
    return desc.layout == tp::Layout::channels_first
               ? (item * channels + channel) * plane + position
               : (item * plane + position) * channels + channel;
  };
  Doubles kernel;
  for (const float weight : weights.kernel) kernel.push_back(stored(weight, desc.storage));
  const Index all = desc.transposed ? inputs : outputs;
  const Index within = (desc.transposed ? outputs : inputs) / desc.groups;
  const auto rows = conv_pairs(h, desc.transposed);
  const auto columns = conv_pairs(w, desc.transposed);
  Doubles y(batch * outputs * h.out * w.out);
  for (Index n = 0; n < batch * outputs; ++n) {
    const Index item = n / outputs;
    const Index o = n % outputs;
    Doubles plane(h.out * w.out, weights.bias.empty() ? 0 : weights.bias[o]);
    const Index group = o / (outputs / desc.groups);
    for (Index i = group * inputs / desc.groups; i < (group + 1) * inputs / desc.groups; ++i) {
      const Index major = desc.transposed ? i : o;
      const Index minor = (desc.transposed ? o : i) % within;
      for (const ConvPair& r : rows) {
        for (const ConvPair& c : columns) {
          const Index tap = r.tap * w.kernel + c.tap;
          const Index place = weights.format == tp::WeightFormat::keras
                                  ? (tap * within + minor) * all + major
                                  : (major * within + minor) * h.kernel * w.kernel + tap;
          plane[r.out * w.out + c.out] +=
              kernel[place] * x[at(item, inputs, i, h.size * w.size, r.in * w.size + c.in)];
        }
      }
    }
    for (Index p = 0; p < h.out * w.out; ++p)
      y[at(item, outputs, o, h.out * w.out, p)] = activate(desc.activation, plane[p]);
  }
  return y;
}

inline Doubles matmul(const tp::MatMulDesc& desc, Index batch, std::span<const float> a,
                      std::span<const float> b) {
  const auto [m, k, n, transpose_a, transpose_b] = desc;
  Doubles y(batch * m * n);
  for (Index at = 0; at < std::ssize(y); ++at) {
    const Index item = at / (m * n);
    const Index i = at / n % m;
    const Index j = at % n;
    const Index a_start = std::ssize(a) == m * k ? 0 : item * m * k;
    const Index b_start = std::ssize(b) == k * n ? 0 : item * k * n;
    for (Index d = 0; d < k; ++d)
      y[at] += double{a[a_start + (transpose_a ? d * m + i : i * k + d)]} *
               b[b_start + (transpose_b ? j * k + d : d * n + j)];
  }
  return y;
}

}  // namespace reference
