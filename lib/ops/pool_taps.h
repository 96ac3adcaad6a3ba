// The taps of one target, and the reducers, for pooling in scalar code.
#pragma once

#include <functional>

#include "ops/pool_layer.h"

namespace turnpike::detail::pool_taps {

// The recipe's operations, on single numbers.
constexpr auto select = [](bool mask, auto yes, auto no) { return mask ? yes : no; };
constexpr auto maximum = [](auto a, auto b) { return std::isnan(b) ? b : std::max(a, b); };
constexpr auto is_above = [](auto a, auto b) { return !(a <= b) && !std::isnan(b); };
constexpr auto absolute = [](auto x) { return std::abs(x); };
constexpr auto mul_add = [](auto a, auto b, auto c) { return a * b + c; };
constexpr auto but_not = [](bool a, bool b) { return a && !b; };
constexpr std::divides<> divide;
constexpr std::logical_or<> either;
constexpr std::plus<> add_int;
constexpr std::less<> less_int;
constexpr std::equal_to<> equal_int;

#include "contract/pool-inl.h"

struct Target {
  Index image;
  std::array<Index, 3> place;
  std::array<Taps, 3> taps;

  [[nodiscard]] Index first_code(const Axes& axes) const {
    return axes[0].code(taps[0]) + axes[1].code(taps[1]) + axes[2].code(taps[2]);
  }
  [[nodiscard]] double divisor(const Axes& axes) const {
    const auto share = [&](int a) {
      return static_cast<double>(axes[a].count_padding ? axes[a].divisor(place[a]) : taps[a].count);
    };
    return share(0) * share(1) * share(2);
  }
};

// Calls body(offset of its first channel, code) for each tap, of an output or else of any target.
template <bool kOfOutput = true, typename Body>
TURNPIKE_INLINE void for_each_tap(const PoolGeometry& g, const Target& t, const Body& body) {
  const auto& [d, h, w] = g.axes;
  const auto size = [](const Window& a) { return kOfOutput ? a.in : a.sources(); };
  const auto step = [](const Window& a) { return kOfOutput ? a.dilation : a.source_step; };
  const Index channels = g.images.channels;
  const Index pitch = step(w) * channels;
  for (Index i = 0, z = t.taps[0].first; i < t.taps[0].count; ++i, z += step(d)) {
    for (Index j = 0, y = t.taps[1].first; j < t.taps[1].count; ++j, y += step(h)) {
      const Index at =
          (((t.image * size(d) + z) * size(h) + y) * size(w) + t.taps[2].first) * channels;
      const Index code = t.first_code(g.axes) + i * d.code_per_tap() + j * h.code_per_tap();
      for (Index k = 0; k < t.taps[2].count; ++k) body(at + k * pitch, code + k * w.code_per_tap());
    }
  }
}

}  // namespace turnpike::detail::pool_taps
