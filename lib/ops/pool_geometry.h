// Checks a pooling descriptor and works out its geometry.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "contract/pool.h"
#include "ops/images.h"
#include "turnpike/pool.h"

namespace turnpike::detail {

// Where a tap lies in its window: along each axis, and in positions from the first tap.
struct TapPlace {
  std::array<std::uint32_t, 3> tap;
  std::uint64_t offset;
};

struct PoolGeometry {
  PoolDesc desc;
  PoolOp op;
  Axes axes;  // those that do not exist come first
  PoolShape shape;
  Images images;
  Index input_plane;
  Index output_plane;
  Index indices_per_channel;  // 0 unless indices count through the tensor
  double overlap;             // the most taps that a target has
  bool is_adaptive;           // along some axis
  float least_trusted;        // lp: a result below this may have lost powers to underflow
  std::array<std::vector<float>, 3> weights;  // backward average: 1 over each output's divisor
  std::vector<TapPlace> tap_places;           // backward max: of each one-byte index

  [[nodiscard]] TapPlace place_of(std::uint32_t code) const {
    TapPlace place = {};
    for (std::size_t a = 0; a < 3; ++a) {
      const auto weight = static_cast<std::uint32_t>(axes[a].code_weight);
      place.tap[a] = a == 2                ? code
                     : axes[a].kernel == 1 ? 0
                                           : std::exchange(code, code % weight) / weight;
      place.offset = place.offset * axes[a].in + place.tap[a] * axes[a].dilation;
    }
    return place;
  }
  // The number of an image's first channel in the whole channels-first tensor.
  [[nodiscard]] Index first_channel(Index image) const {
    const Index fillers = images.per_item * images.channels - desc.channels;
    return image * images.channels - (fillers == 0 ? 0 : image / images.per_item * fillers);
  }
  // The int64 index of a position in the plane of such a channel, and the reverse, which gives a
  // position outside the plane for a corrupt index.
  [[nodiscard]] Index index_of(Index channel, Index position) const {
    return channel * indices_per_channel + reordered(position, axes[2].in, axes[0].in);
  }
  [[nodiscard]] std::uint64_t position_of(Index channel, std::uint64_t index) const {
    index -= channel * indices_per_channel;
    if (index >= static_cast<std::uint64_t>(input_plane)) return index;
    return reordered(static_cast<Index>(index), axes[0].in, axes[2].in);
  }
  // Between row-major and column-major order. Positions fit 32 bits, which divide faster.
  [[nodiscard]] Index reordered(Index at, Index inner, Index outer) const {
    if (desc.indices != PoolIndices::tensor_column_major) return at;
    const Index line = static_cast<std::uint32_t>(at) / static_cast<std::uint32_t>(inner);
    const Index sheet = static_cast<std::uint32_t>(line) / static_cast<std::uint32_t>(axes[1].in);
    return ((at - line * inner - sheet) * axes[1].in + line) * outer + sheet;
  }
};

PoolGeometry pool_geometry(const PoolDesc& desc, bool backward);
std::string describe(const PoolGeometry& g);

}  // namespace turnpike::detail
