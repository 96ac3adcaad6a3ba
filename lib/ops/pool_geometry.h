// Checks a pooling descriptor and works out its geometry.
#pragma once

#include <string>

#include "contract/pool.h"
#include "turnpike/pool.h"

namespace turnpike::detail {

// A tensor in any layout is a series of images, each with `channels` values at every position.
struct Images {
  Index channels;
  Index per_item;
};

Images images_of(Layout layout, Index channels);

struct PoolGeometry {
  std::array<Window, 3> axes;  // depth, height, width; those that do not exist come first
  PoolShape shape;
  Images images;
  Index input_plane;
  Index output_plane;
};

PoolGeometry pool_geometry(const PoolDesc& desc, bool backward);

std::string describe(const PoolDesc& desc, const PoolGeometry& geometry);

}  // namespace turnpike::detail
