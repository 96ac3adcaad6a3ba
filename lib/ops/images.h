// A tensor in any layout is a series of images, each with `channels` values at every position.
#pragma once

#include "contract/common.h"
#include "turnpike/types.h"

namespace turnpike::detail {

struct Images {
  Index channels;
  Index per_item;
};

inline Images images_of(Layout layout, Index channels) {
  if (layout == Layout::channels_last) return {channels, channels == 0 ? 0 : 1};
  const Index block = layout == Layout::blocked8 ? 8 : layout == Layout::blocked16 ? 16 : 1;
  return {block, ceil_div(channels, block)};
}

}  // namespace turnpike::detail
