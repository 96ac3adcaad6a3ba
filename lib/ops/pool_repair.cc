// Computes the rare sums of a pooling that need float64's range again.
#include <cfloat>

#include "ops/pool_taps.h"

namespace turnpike::detail {
namespace {

using namespace pool_taps;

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
