// Cuts the depth of a product into chains, and the chains into blocks.
#pragma once

#include "contract/product.h"
#include "contract/window.h"

namespace turnpike::detail {

// The part of the depth that one call of the kernel takes.
struct DepthBlock {
  Index x_offset;         // of its first tap; the taps count from there
  std::vector<Tap> taps;  // their runs count steps, each of `fold` values
  // For each tap, where along the whole depth its weights start. They lie depth_step apart.
  std::vector<Index> starts;
  Index depth_step;

  // The depth of each step.
  [[nodiscard]] std::vector<Index> depths() const;
};

// The runs of `taps` count values, which lie x_step apart. What a fold leaves over is left out.
std::vector<DepthBlock> cut_in_order(const std::vector<Tap>& taps, Index x_step, int fold);

// The taps that take only these spans of the depth, from the first span's start on.
std::vector<Tap> taps_within(const std::vector<Tap>& taps, Index x_step,
                             const std::vector<Span>& spans);

// One short tap as chains of which chain i takes values i, i + chains, ...
DepthBlock cut_interleaved(const Tap& tap, Index x_step, int chains);

}  // namespace turnpike::detail
