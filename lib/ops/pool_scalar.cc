// Pooling a value at a time, with no setup to pay for. It serves shapes that would leave vectors
// empty, backward passes with few outputs, and the rare sums that need float64's range.
#include <cfloat>
#include <functional>

#include "ops/pool_layer.h"

namespace turnpike::detail {
namespace {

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

// Calls body(output, offset of its first channel). Its taps are those of the forward pass.
template <typename Body>
TURNPIKE_INLINE void for_each_output(const PoolGeometry& g, Span images, const Body& body) {
  const auto& [d, h, w] = g.axes;
  const Index channels = g.images.channels;
  Index offset = images.begin * g.output_plane * channels;
  for (Index image = images.begin; image < images.end; ++image) {
    for (Index z = 0; z < d.out; ++z) {
      const Taps layers = d.window(z);
      for (Index y = 0; y < h.out; ++y) {
        const Taps rows = h.window(y);
        for (Index x = 0; x < w.out; ++x, offset += channels)
          body(Target{image, {z, y, x}, {layers, rows, w.window(x)}}, offset);
      }
    }
  }
}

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

// A power that is known here makes the loop over the taps twice as fast.
template <Reducer kReducer, typename Code = Index, Index kPower = 0>
TURNPIKE_FLATTEN void gather(const PoolGeometry& g, const PoolTensors& io, Span images) {
  using V = std::conditional_t<is_sum(kReducer), double, float>;  // so that sums need no chains
  const Index p = kPower > 0 ? kPower : g.op.power;
  for_each_output(g, images, [&](const Target& t, Index to) {
    for (Index c = 0; c < g.images.channels; ++c, ++to) {
      V value = identity_of(kReducer);
      Index code = t.first_code(g.axes);
      for_each_tap(g, t, [&](Index from, Index tap) {
        take(kReducer, p, value, code, {io.source[from + c], tap});
      });
      if (kReducer == Reducer::sum)
        value = average_of<V>({.divides = true}, value, t.divisor(g.axes));
      io.target[to] = static_cast<float>(value);
      if (kReducer == Reducer::argmax)
        static_cast<Code*>(io.target_codes)[to] = static_cast<Code>(code);
    }
  });
  if (kReducer != Reducer::power_sum || p == 1) return;
  const Index size = g.output_plane * g.images.channels;
  for (float* y = io.target + images.begin * size; y < io.target + images.end * size; ++y)
    *y = p == 2 ? std::sqrt(*y) : std::pow(*y, 1 / static_cast<float>(p));
}

TURNPIKE_FLATTEN void spread_all(const PoolGeometry& g, const PoolTensors& io, Span images) {
  const Index channels = g.images.channels;
  float* dx = io.target;
  for_each_output(g, images, [&](const Target& t, Index from) {
    const auto& [layers, rows, columns] = g.weights;
    const float weight = layers[t.place[0]] * rows[t.place[1]] * columns[t.place[2]];
    const float* dy = io.source + from;
    const float share = *dy * weight;
    if (channels == 1) return for_each_tap(g, t, [=](Index to, Index) { dx[to] += share; });
    for_each_tap(g, t, [&](Index to, Index) {
      Index c = 0;
      for (float sums[4]; c + 4 <= channels; c += 4) {  // which compilers make one vector
        for (Index i = 0; i < 4; ++i) sums[i] = dx[to + c + i] + dy[c + i] * weight;
        std::ranges::copy(sums, dx + to + c);
      }
      for (; c < channels; ++c) dx[to + c] += dy[c] * weight;
    });
  });
}

// Calls add(offset of the input, gradient) for some channels. A corrupt index is skipped.
template <typename Code, typename Add>
void for_each_gradient(const PoolGeometry& g, const PoolTensors& t, Span images, Index pitch,
                       Span channels, Add add) {
  const auto plane = static_cast<std::uint64_t>(g.input_plane);
  const auto* indices = static_cast<const Code*>(t.source_codes);
  const TapPlace* places = g.tap_places.data();
  const auto send = [&](Index image, Index from, const auto& position_of) {
    for (Index c = channels.begin; c < channels.end; ++c) {
      const std::uint64_t position = position_of(c, indices[from + c]);
      if (position < plane) add((image * plane + position) * pitch + c, t.source[from + c]);
    }
  };
  const Window &d = g.axes[0], &h = g.axes[1], &w = g.axes[2];
  // With a single axis of even windows, the test of the position is all that a border needs.
  if (sizeof(Code) < 8 && (h.in * h.kernel > 1 || g.is_adaptive)) {
    return for_each_output(g, images, [&](const Target& o, Index from) {
      const auto origin = [&](int a) -> std::uint64_t {
        return o.taps[a].first - o.taps[a].tap * g.axes[a].dilation;
      };
      const std::uint64_t start = (origin(0) * h.in + origin(1)) * w.in + origin(2);
      // Only a window at a border has taps that are no input.
      const Index taps = d.kernel * h.kernel * w.kernel;
      const Index sure = o.taps[0].count * o.taps[1].count * o.taps[2].count == taps ? taps : 0;
      const auto position = [&](const TapPlace& p, std::uint32_t code) {
        const auto has = [&](int a) {
          return p.tap[a] - static_cast<std::uint32_t>(o.taps[a].tap) < o.taps[a].count;
        };
        return code < sure || (has(2) && has(1) && has(0)) ? start + p.offset : UINT64_MAX;
      };
      send(o.image, from, [&](Index, Code i) {
        return sizeof(Code) == 1 ? position(places[i], i) : position(g.place_of(i), i);
      });
    });
  }
  for (Index image = images.begin; image < images.end; ++image) {
    const Index first = g.first_channel(image);
    for (Index o = 0; o < g.output_plane; ++o) {
      send(image, (image * g.output_plane + o) * pitch, [&](Index c, Code i) -> std::uint64_t {
        if (sizeof(Code) == 8) return g.position_of(first + c, i);
        const Index tap = static_cast<std::uint32_t>(i);
        return tap < w.kernel ? o * w.stride - w.pad_before + tap * w.dilation : -1;
      });
    }
  }
}

template <typename Code>
TURNPIKE_FLATTEN void route_all(const PoolGeometry& g, const PoolTensors& t, Span images) {
  const auto add = [dx = t.target](Index to, float dy) { dx[to] += dy; };
  const Index channels = g.images.channels;
  const bool is_short = g.overlap <= kLongestChain;
  // The loop over a single channel would cost as much as its body.
  if (is_short && channels == 1) return for_each_gradient<Code>(g, t, images, 1, {0, 1}, add);
  if (is_short) return for_each_gradient<Code>(g, t, images, channels, {0, channels}, add);
  // Where many windows overlap, one input can collect a long sum. Large windows have few distinct
  // maxima, so a small table adds them up in float64, and passes a sum on when its slot is needed.
  struct Slot {
    float* target;
    double sum;
  } slots[1024];
  const auto pass_on = [](const Slot& slot) {
    if (slot.target != nullptr) *slot.target = static_cast<float>(*slot.target + slot.sum);
  };
  const Index group = std::min(channels, kCacheLine / kFloatBytes);
  const Index used = std::min<Index>(std::ssize(slots), g.output_plane / 16 * group);
  for (Index i = images.begin; i < images.end; ++i) {
    const auto add_slowly = [&, start = i * g.input_plane * channels](Index to, double dy) {
      // Multiplying by 2^32 over the golden ratio spreads any regular pattern of offsets.
      Slot& slot = slots[static_cast<std::uint32_t>(to - start) * 0x9E3779B9U * used >> 32];
      if (slot.target != t.target + to) pass_on(std::exchange(slot, {t.target + to, 0}));
      slot.sum += dy;
    };
    for (Index c = 0; c < channels; c += group) {
      const Span some = {c, std::min(c + group, channels)};
      std::fill_n(slots, used, Slot{});
      // Neighbouring windows mostly share their maximum, whose sum then stays in a register.
      Index last = i * g.input_plane * channels + c;
      double sum = 0;
      for_each_gradient<Code>(g, t, {i, i + 1}, channels, some, [&](Index to, float dy) {
        if (to != last) add_slowly(std::exchange(last, to), std::exchange(sum, 0));
        sum += dy;
      });
      add_slowly(last, sum);
      std::for_each_n(slots, used, pass_on);
    }
  }
}

Target target_at(const Axes& axes, Index position, bool is_output) {
  Target t = {position, {}, {}};
  for (std::size_t a = 3; a-- > 0;) {
    const Index size = is_output ? axes[a].out : axes[a].in;
    t.place[a] = std::exchange(t.image, t.image / size) % size;
    t.taps[a] = is_output ? axes[a].window(t.place[a]) : axes[a].taps(t.place[a]);
  }
  return t;
}

// The code of an input's place in the window of an output.
Index code_in_window(const Axes& axes, const Target& input, const Target& output) {
  Index code = 0;
  for (std::size_t a = 0; a < 3; ++a) {
    const Taps& taps = output.taps[a];
    code += (taps.tap + (input.place[a] - taps.first) / axes[a].dilation) * axes[a].code_weight;
  }
  return code;
}

// The target value at an offset in its tensor, with nothing lost to float32's range.
double exact_value(const PoolGeometry& g, const PoolTensors& io, Index offset) {
  const Index channels = g.images.channels;
  const Index bytes = g.op.index_bytes;
  const Index c = offset % channels;
  const Target t = target_at(g.axes, offset / channels, !g.axes[2].backward);
  const auto reduce = [&](Reducer reducer, const auto& term) {
    double value = identity_of(reducer);
    for_each_tap<false>(g, t, [&](Index from, Index code) {
      PoolTap<double, Index> tap = {term(io.source[from + c]), code};
      if (bytes != 0 && g.is_adaptive)
        tap.code = code_in_window(g.axes, t, target_at(g.axes, from / channels, true));
      if (bytes == 8)
        tap.code = g.index_of(g.first_channel(t.image) + c, offset / channels % g.input_plane);
      if (bytes != 0) tap.source_code = index_at(io.source_codes, bytes, from + c);
      if (reducer == Reducer::spread)
        tap.weight = 1 / target_at(g.axes, from / channels, true).divisor(g.axes);
      take(reducer, g.op.power, value, code, tap);
    });
    return value;
  };
  if (g.op.reducer == Reducer::sum)
    return reduce(Reducer::sum, std::identity()) / t.divisor(g.axes);
  if (g.op.reducer != Reducer::power_sum) return reduce(g.op.reducer, std::identity());
  // Powers of the values over the largest of them stay in range for any p.
  const double largest = reduce(Reducer::max, absolute);
  if (largest == 0 || !std::isfinite(largest)) return largest;
  const double sum = reduce(Reducer::power_sum, [&](double x) { return x / largest; });
  return largest * std::pow(sum, 1 / static_cast<double>(g.op.root));
}

}  // namespace

void pool_by_output(const PoolGeometry& g, const PoolTensors& t, Span images) {
  using enum Reducer;
  static constexpr std::array kBackward = {spread_all, route_all<std::uint8_t>,
                                           route_all<std::int32_t>, route_all<Index>};
  static constexpr std::array kMaxima = {gather<max>, gather<argmax, std::uint8_t>,
                                         gather<argmax, std::int32_t>, gather<argmax>};
  static constexpr std::array kNorms = {gather<power_sum>, gather<power_sum, Index, 1>,
                                        gather<power_sum, Index, 2>, gather<power_sum, Index, 3>};
  const Index size = g.op.index_bytes <= 1 ? g.op.index_bytes : g.op.index_bytes / 4 + 1;
  const Index inputs = g.input_plane * g.images.channels;
  if (g.op.reducer == sum) return gather<sum>(g, t, images);
  if (g.op.reducer == power_sum) return kNorms[g.op.power <= 3 ? g.op.power : 0](g, t, images);
  if (!g.axes[2].backward) return kMaxima[size](g, t, images);
  std::fill_n(t.target + images.begin * inputs, images.size() * inputs, 0.0f);
  kBackward[size](g, t, images);
}

void repair(const PoolGeometry& g, const PoolTensors& tensors, Span values, bool left_range) {
  // A zero that needs no repair is the same after one, so no result depends on its neighbours.
  const float lowest = left_range ? 0 : FLT_MIN;
  const auto is_suspect = [lowest, least = g.least_trusted](float value) {
    const float magnitude = std::abs(value);
    return int{!(magnitude <= FLT_MAX)} | (int{magnitude >= lowest} & int{magnitude < least});
  };
  float* y = tensors.target;
  // Compilers turn a loop of a fixed length, with no branch in it, into vector code.
  constexpr Index kGroup = 64;
  for (Index first = values.begin; first < values.end; first += kGroup) {
    int suspects = values.end - first < kGroup ? 1 : 0;
    if (suspects == 0) {
      for (Index i = 0; i < kGroup; ++i) suspects |= is_suspect(y[first + i]);
    }
    for (Index i = first; suspects != 0 && i < std::min(first + kGroup, values.end); ++i) {
      if (is_suspect(y[i]) != 0) y[i] = static_cast<float>(exact_value(g, tensors, i));
    }
  }
}

}  // namespace turnpike::detail
