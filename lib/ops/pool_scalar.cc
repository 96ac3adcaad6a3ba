// Pooling a value at a time, with no setup to pay for. It serves shapes that would leave vectors
// empty, and backward passes with few outputs.
#include "ops/pool_taps.h"

namespace turnpike::detail {
namespace {

using namespace pool_taps;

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

}  // namespace turnpike::detail
