// The data behind Pool and PoolBackward.
#pragma once

#include "ops/pool_geometry.h"
#include "runtime/planner.h"

namespace turnpike::detail {

// Indices are laid out like y or dy: they are the target's going forward, and the source's going
// back.
struct PoolTensors {
  const float* source;
  const void* source_codes;
  float* target;
  void* target_codes;

  [[nodiscard]] PoolTensors moved(Index source_offset, Index target_offset,
                                  Index index_bytes) const {
    return {source + source_offset,
            source_codes == nullptr
                ? nullptr
                : static_cast<const char*>(source_codes) + source_offset * index_bytes,
            target + target_offset,
            target_codes == nullptr
                ? nullptr
                : static_cast<char*>(target_codes) + target_offset * index_bytes};
  }
};

// A plan has one of the kernels `planes`, `scatter` and `row`; none if it has no channels.
struct PoolData : PlanData {
  PoolDesc desc;
  PoolGeometry geometry;
  PoolOp op;
  std::array<std::vector<float>, 3> weights;  // backward average: of each output along each axis
  double work_per_image = 0;
  float least_trusted = 0;  // lp: a result below this may have lost powers to underflow

  Kernel<PoolPlanesShape> planes;
  Kernel<PoolScatterShape> scatter;
  Kernel<PoolRowShape> row;
  // If this is there too, it reduces across rows into a buffer, and `row` reads the buffer.
  Kernel<PoolRowShape> across_rows;
  Index targets_per_piece = 0;  // of a row that goes through the buffer

  [[nodiscard]] const float* weights_of(std::size_t axis) const {
    return weights[axis].empty() ? nullptr : weights[axis].data();
  }

  // The number of an image's first channel in the whole channels-first tensor.
  [[nodiscard]] Index first_channel(Index image) const {
    const Images& images = geometry.images;
    return image / images.per_item * desc.channels + image % images.per_item * images.channels;
  }
  // The int64 index of a position in the plane of such a channel.
  [[nodiscard]] Index index_of(Index channel, Index position) const {
    const auto& [d, h, w] = geometry.axes;
    if (desc.indices == PoolIndices::tensor_column_major)
      position = (position % w.in * h.in + position / w.in % h.in) * d.in + position / w.in / h.in;
    return position + (desc.indices >= PoolIndices::tensor ? channel * geometry.input_plane : 0);
  }
};

float least_trusted_norm(const PoolGeometry& geometry, Index p);

// Computes those of some target values again whose sums may have left float32's range.
// `left_range` says whether any did.
void repair(const PoolData& plan, const PoolTensors& tensors, Span values, bool left_range);

}  // namespace turnpike::detail
