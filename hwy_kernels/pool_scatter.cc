// Backward max by scattering. Its cost is one addition per output, however large the windows.
#include <span>

#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool_scatter.cc"
#include <hwy/foreach_target.h>

#include "contract/sums.h"
#include "hwy_kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Calls add(position, channel, gradient) for some channels of every output. place(output, channel,
// index) gives the position in the plane; one that lies outside it is skipped.
template <typename Code, typename Place, typename Add>
HWY_INLINE void for_each_gradient(const PoolScatterShape& shape, const PoolScatterShape::Args& args,
                                  Span channels, const Place& place, const Add& add) {
  const auto& [depth, height, width] = shape.axes;
  const auto plane = static_cast<std::uint64_t>(depth.in * height.in * width.in);
  const Index pitch = shape.channels;
  const float* gradient = args.source;
  const auto* index = static_cast<const Code*>(args.indices);
  for (Index z = 0; z < depth.out; ++z) {
    for (Index y = 0; y < height.out; ++y) {
      for (Index x = 0; x < width.out; ++x, gradient += pitch, index += pitch) {
        for (Index c = channels.begin; c < channels.end; ++c) {
          const std::uint64_t position = place({z, y, x}, c, static_cast<std::uint64_t>(index[c]));
          if (position < plane) add(static_cast<Index>(position), c, gradient[c]);
        }
      }
    }
  }
}

// Where many windows overlap, one input can collect a long sum. Large windows have few distinct
// maxima, so a small table adds them up in float64, and passes a sum on when its slot is needed.
template <typename Code, typename Place>
HWY_NOINLINE void scatter_long_sums(const PoolScatterShape& shape,
                                    const PoolScatterShape::Args& args, const Place& place) {
  constexpr Index kSlots = 1024;
  struct Slot {
    float* target;
    double sum;
  };
  const auto pass_on = [](const Slot& slot) TURNPIKE_LAMBDA {
    if (slot.target != nullptr) *slot.target = static_cast<float>(*slot.target + slot.sum);
  };
  // A cache line of channels at a time.
  const Index group = std::min(shape.channels, kCacheLine / kFloatBytes);
  const Index plane = shape.axes[0].in * shape.axes[1].in * shape.axes[2].in;
  const auto positions = static_cast<std::uint64_t>(std::min(kSlots / group, plane));
  Slot slots[kSlots];
  const std::span used(slots, static_cast<std::size_t>(positions * group));
  for (Index first = 0; first < shape.channels; first += group) {
    std::ranges::fill(used, Slot{});
    for_each_gradient<Code>(
        shape, args, {first, std::min(first + group, shape.channels)}, place,
        [&](Index position, Index c, float gradient) TURNPIKE_LAMBDA {
          // Multiplying by 2^32 over the golden ratio spreads any regular pattern of positions.
          const std::uint32_t hash = static_cast<std::uint32_t>(position) * 0x9E3779B9U;
          Slot& slot = slots[static_cast<Index>(hash * positions >> 32) * group + c - first];
          float* target = args.target + position * shape.channels + c;
          if (slot.target != target) pass_on(std::exchange(slot, {target, 0}));
          slot.sum += gradient;
        });
    for (const Slot& slot : used) pass_on(slot);
  }
}

template <typename Code, typename Place>
HWY_INLINE void scatter(const PoolScatterShape& shape, const PoolScatterShape::Args& args,
                        const Place& place) {
  const auto& [depth, height, width] = shape.axes;
  const Index channels = shape.channels;
  float* target = args.target;
  std::fill_n(target, depth.in * height.in * width.in * channels, 0.0f);
  if (depth.most_taps() * height.most_taps() * width.most_taps() > kLongestChain)
    return scatter_long_sums<Code>(shape, args, place);
  for_each_gradient<Code>(shape, args, {0, channels}, place,
                          [&](Index position, Index c, float gradient)
                              TURNPIKE_LAMBDA { target[position * channels + c] += gradient; });
}

inline constexpr std::uint64_t kNowhere = std::numeric_limits<std::uint64_t>::max();
using Output = std::array<Index, 3>;

template <typename Code>
void scatter_by_tap(const PoolScatterShape& shape, const PoolScatterShape::Args& args) {
  const auto& axes = shape.axes;
  const auto taps = static_cast<std::uint64_t>(axes[0].kernel * axes[1].kernel * axes[2].kernel);
  scatter<Code>(shape, args, [&](const Output& output, Index, std::uint64_t index) TURNPIKE_LAMBDA {
    if (index >= taps) return kNowhere;
    auto rest = static_cast<std::uint32_t>(index);
    Index position = 0;
    for (std::size_t a = 0; a < 3; ++a) {
      const auto weight = static_cast<std::uint32_t>(axes[a].code_weight);
      const std::uint32_t tap = rest < weight ? 0 : weight == 1 ? rest : rest / weight;
      rest -= tap * weight;
      const Index input = output[a] * axes[a].stride - axes[a].pad_before + tap * axes[a].dilation;
      if (input < 0 || input >= axes[a].in) return kNowhere;
      position = position * axes[a].in + input;
    }
    return static_cast<std::uint64_t>(position);
  });
}

void scatter_by_position(const PoolScatterShape& shape, const PoolScatterShape::Args& args) {
  const auto depth = static_cast<std::uint64_t>(shape.axes[0].in);
  const auto height = static_cast<std::uint64_t>(shape.axes[1].in);
  const auto width = static_cast<std::uint64_t>(shape.axes[2].in);
  const std::uint64_t per_channel = shape.counts_channels ? depth * height * width : 0;
  scatter<std::int64_t>(
      shape, args, [&](const Output&, Index c, std::uint64_t index) TURNPIKE_LAMBDA {
        index -= static_cast<std::uint64_t>(args.first_channel + c) * per_channel;
        if (!shape.column_major || index >= per_channel) return index;
        return (index % depth * height + index / depth % height) * width + index / depth / height;
      });
}

KernelFn<PoolScatterShape> choose_pool_scatter(const PoolScatterShape& shape) {
  if (shape.index_bytes == 8) return scatter_by_position;
  return shape.index_bytes == 1 ? scatter_by_tap<std::uint8_t> : scatter_by_tap<std::int32_t>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const PoolScatterShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_pool_scatter)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
