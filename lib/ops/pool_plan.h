// The data behind Pool and PoolBackward.
#pragma once

#include "ops/pool_geometry.h"
#include "runtime/planner.h"

namespace turnpike::detail {

// A plan has one of the kernels `planes`, `scatter` and `row`; none if it has no channels.
struct PoolData : PlanData {
  PoolDesc desc;
  PoolGeometry geometry;
  PoolOp op;
  std::array<std::vector<float>, 3> weights;  // backward average: of each output along each axis
  double work_per_image = 0;

  Kernel<PoolPlanesShape> planes;
  Kernel<PoolScatterShape> scatter;
  Kernel<PoolRowShape> row;
  // If this is there too, it reduces across rows into a buffer, and `row` reads the buffer.
  Kernel<PoolRowShape> across_rows;
  Index targets_per_piece = 0;  // of a row that goes through the buffer

  [[nodiscard]] const float* weights_of(std::size_t axis) const {
    return weights[axis].empty() ? nullptr : weights[axis].data();
  }
};

}  // namespace turnpike::detail
