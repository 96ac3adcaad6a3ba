// Pooling, by visiting every tap of every window.
#pragma once

#include <turnpike/pool.h>

#include <array>
#include <optional>

#include "reference/math.h"

namespace reference {

struct PoolAxes {
  std::array<tp::PoolAxis, 3> axes;
  std::array<Index, 3> out;
  std::array<bool, 3> adaptive;  // then the kernel is that of the longest window
  // The first position of a window, and where its taps stop counting.
  [[nodiscard]] std::pair<Index, Index> window(std::size_t i, Index o) const {
    const tp::PoolAxis& a = axes[i];
    if (adaptive[i]) return {o * a.size / out[i], ((o + 1) * a.size + out[i] - 1) / out[i]};
    return {o * a.stride - a.pad_before, a.size + a.pad_after};
  }
  [[nodiscard]] Index input_plane() const { return axes[0].size * axes[1].size * axes[2].size; }
  [[nodiscard]] Index output_plane() const { return out[0] * out[1] * out[2]; }
};

// Nothing if the geometry must be refused.
inline std::optional<PoolAxes> pool_axes(const tp::PoolDesc& desc) {
  PoolAxes g = {};
  for (std::size_t i = 0; i < 3; ++i) {
    tp::PoolAxis& a = g.axes[i] = desc.axes[i].size == 0 ? tp::PoolAxis{1} : desc.axes[i];
    if (desc.adaptive[i] != 0) {
      g.adaptive[i] = true;
      g.out[i] = desc.adaptive[i];
      for (Index o = 0; o < g.out[i]; ++o)
        a.kernel = std::max(a.kernel, g.window(i, o).second - g.window(i, o).first);
      continue;
    }
    if (desc.global) a.kernel = a.size;
    const Index extent = (a.kernel - 1) * a.dilation + 1;
    const double steps = static_cast<double>(a.size + a.pad_before + a.pad_after - extent) /
                         static_cast<double>(a.stride);
    Index& out = g.out[i] =
        static_cast<Index>(desc.ceil_mode ? std::ceil(steps) : std::floor(steps)) + 1;
    if (desc.ceil_mode && (out - 1) * a.stride >= a.size + a.pad_before) --out;
    if (desc.padding != tp::Padding::as_given) {
      out = (a.size + a.stride - 1) / a.stride;
      const Index total = std::max<Index>(0, (out - 1) * a.stride + extent - a.size);
      a.pad_after = (total + (desc.padding == tp::Padding::same_upper ? 1 : 0)) / 2;
      a.pad_before = total - a.pad_after;
    }
    if (out < 1) return {};
    for (Index o = 0; o < out; ++o) {
      bool touches = false;
      for (Index t = 0, p = o * a.stride - a.pad_before; t < a.kernel; ++t, p += a.dilation)
        touches = touches || (p >= 0 && p < a.size);
      if (!touches) return {};
    }
  }
  return g;
}

// Where an element of [batch, channels, plane] lies in a layout.
inline Index position_in(tp::Layout layout, Index channels, Index plane, Index n, Index c,
                         Index p) {
  const Index block = layout == tp::Layout::channels_first  ? 1
                      : layout == tp::Layout::channels_last ? channels
                      : layout == tp::Layout::blocked8      ? 8
                                                            : 16;
  return ((n * ((channels + block - 1) / block) + c / block) * plane + p) * block + c % block;
}

// Channels that fill up a last block are 0.
template <typename T>
std::vector<T> to_layout(tp::Layout layout, Index channels, Index plane,
                         const std::vector<T>& first) {
  const Index planes = first.empty() ? 0 : std::ssize(first) / plane;
  std::vector<T> out(planes == 0 ? 0
                                 : position_in(layout, channels, plane, planes / channels, 0, 0));
  for (Index i = 0; i < planes; ++i) {
    for (Index p = 0; p < plane; ++p)
      out[position_in(layout, channels, plane, i / channels, i % channels, p)] =
          first[i * plane + p];
  }
  return out;
}

template <typename T>
std::vector<T> from_layout(tp::Layout layout, Index channels, Index plane,
                           const std::vector<T>& values) {
  const Index planes =
      values.empty()
          ? 0
          : std::ssize(values) / position_in(layout, channels, plane, 1, 0, 0) * channels;
  std::vector<T> out(planes * plane);
  for (Index i = 0; i < planes; ++i) {
    for (Index p = 0; p < plane; ++p)
      out[i * plane + p] =
          values[position_in(layout, channels, plane, i / channels, i % channels, p)];
  }
  return out;
}

struct PoolTap {
  Index number;  // in the window
  Index row_major;
  Index column_major;
};

// The taps of an output that touch the input, and how many lie within the explicit padding.
inline std::pair<std::vector<PoolTap>, Index> window_of(const PoolAxes& g, Index output) {
  const auto& a = g.axes;
  const std::array<Index, 3> o = {output / g.out[2] / g.out[1], output / g.out[2] % g.out[1],
                                  output % g.out[2]};
  std::vector<PoolTap> taps;
  Index with_padding = 0;
  for (Index number = 0; number < a[0].kernel * a[1].kernel * a[2].kernel; ++number) {
    std::array<Index, 3> p = {number / a[2].kernel / a[1].kernel,
                              number / a[2].kernel % a[1].kernel, number % a[2].kernel};
    bool inside = true;
    bool counted = true;
    for (std::size_t i = 0; i < 3; ++i) {
      const auto [first, end] = g.window(i, o[i]);
      p[i] = first + p[i] * a[i].dilation;
      inside = inside && p[i] >= 0 && p[i] < std::min(end, a[i].size);
      counted = counted && p[i] < end;
    }
    with_padding += counted ? 1 : 0;
    if (inside)
      taps.push_back({number, (p[0] * a[1].size + p[1]) * a[2].size + p[2],
                      (p[2] * a[1].size + p[1]) * a[0].size + p[0]});
  }
  return {taps, with_padding};
}

// All channels-first.
struct PoolResult {
  Doubles y;
  std::vector<Index> indices;
  Doubles dx;
};

inline PoolResult pool(const tp::PoolDesc& desc, const PoolAxes& g, std::span<const float> x,
                       std::span<const float> dy) {
  PoolResult r = {Doubles(dy.size()), std::vector<Index>(dy.size()), Doubles(x.size())};
  const auto p = static_cast<double>(desc.p);
  for (Index output = 0; output < g.output_plane(); ++output) {
    const auto [taps, with_padding] = window_of(g, output);
    const auto divisor = static_cast<double>(desc.count_padding ? with_padding : std::ssize(taps));
    for (Index base = 0, at = output; at < std::ssize(dy);
         base += g.input_plane(), at += g.output_plane()) {
      PoolTap best = taps[0];
      for (const PoolTap& tap : taps) {
        const double value = x[base + tap.row_major];
        const double largest = x[base + best.row_major];
        if (!std::isnan(largest) && (std::isnan(value) || value > largest)) best = tap;
        r.y[at] += desc.kind == tp::PoolKind::lp ? std::pow(std::abs(value), p) : value / divisor;
        if (desc.kind == tp::PoolKind::average) r.dx[base + tap.row_major] += dy[at] / divisor;
      }
      if (desc.kind == tp::PoolKind::lp) r.y[at] = std::pow(r.y[at], 1 / p);
      if (desc.kind != tp::PoolKind::max) continue;
      const std::array<Index, 5> forms = {0, best.number, best.row_major, base + best.row_major,
                                          base + best.column_major};
      r.y[at] = x[base + best.row_major];
      r.indices[at] = forms[static_cast<std::size_t>(desc.indices)];
      r.dx[base + best.row_major] += dy[at];
    }
  }
  return r;
}

}  // namespace reference
