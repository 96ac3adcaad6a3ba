// Pooling as one would write it without a library: the yardstick of the pooling sweep.
#pragma once

#include <turnpike/pool.h>

#include <array>
#include <cstdint>

namespace bench {

namespace tp = turnpike;
using Index = std::int64_t;

// A pooling with explicit padding, on a series of images with `lanes` interleaved channels each.
struct PlainPool {
  tp::PoolDesc desc;
  std::size_t rank;
  std::array<tp::PoolAxis, 3> axes = {{{1}, {1}, {1}}};  // depth, height, width
  std::array<Index, 3> out = {1, 1, 1};
  Index images;
  Index lanes;
  Index index_bytes;

  PlainPool(const tp::PoolDesc& pooling, const tp::PoolShape& shape, Index batch);

  void forward(const float* x, float* y, void* indices) const;
  void backward(const float* dy, const void* indices, float* dx) const;
};

}  // namespace bench
