// Backward max by scattering. Its cost is one addition per output, however large the windows.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool_scatter.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Adds each gradient at place(output, channel, index), a position in the plane, unless that lies
// outside it.
template <typename Code, typename Place>
HWY_INLINE void scatter(const PoolScatterShape& shape, const PoolScatterShape::Args& args,
                        const Place& place) {
  const auto& [depth, height, width] = shape.axes;
  const Index channels = shape.channels;
  const Index plane = depth.in * height.in * width.in;
  const float* gradient = args.source;
  const auto* index = static_cast<const Code*>(args.indices);
  std::fill_n(args.target, plane * channels, 0.0f);
  for (Index z = 0; z < depth.out; ++z) {
    for (Index y = 0; y < height.out; ++y) {
      for (Index x = 0; x < width.out; ++x) {
        for (Index c = 0; c < channels; ++c, ++gradient, ++index) {
          const std::uint64_t position = place({z, y, x}, c, static_cast<std::uint64_t>(*index));
          if (position < static_cast<std::uint64_t>(plane))
            args.target[static_cast<Index>(position) * channels + c] += *gradient;
        }
      }
    }
  }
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
