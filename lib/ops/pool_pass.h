// A *pass* pools along some axes. It cuts its targets into blocks, and hands each to the kernel.
#pragma once

#include "contract/sums.h"
#include "ops/pool_geometry.h"
#include "runtime/planner.h"

namespace turnpike::detail {

using Sizes = std::array<Index, 4>;  // of images, layers, rows and columns
using Box = std::array<Span, 4>;

// An axis that a pass leaves as it is.
inline Window untouched(Index size) { return {.in = size, .out = size, .interior = {0, size}}; }

struct PoolPass {
  Kernel<PoolBlockShape> kernel;
  Axes axes;
  Sizes source_pitch;
  Sizes target_pitch;
  const std::array<std::vector<float>, 3>* weights;
  Kernel<PoolRunningShape> running = {};  // in place of the kernel
  Index piece = 0;                        // the channels that it takes

  [[nodiscard]] bool is_planned() const { return kernel || running; }

  // The kernel's shape, for boxes that are `columns` wide.
  [[nodiscard]] PoolBlockShape shape(PoolOp op, Index channels, Index columns, bool shares) const {
    const Index repeats = std::min(axes[2].interior.size(), columns) / axes[2].period();
    const auto taps = [&](int a) { return axes[a].has_taps() ? axes[a].most_taps() : 0; };
    const Position step = axes[2].targets() > axes[2].period() ? target_step(2) : Position();
    const bool is_long = is_sum(op.reducer) && most_taps(axes) > kLongestPoolChain;
    return {op, channels, step, repeats, {taps(0), taps(1), taps(2)}, is_long, shares};
  }

  // The origins are the offsets at which position 0 of image 0 lies, or would lie.
  void run(const PoolTensors& tensors, const Box& box, Index source_origin, Index target_origin,
           bool may_read_beyond) const {
    if (running) return run_lines(tensors, box, {source_origin, target_origin, 0});
    const Position image = pitch(0);
    PoolBlockShape::Args block = {tensors, {}, {{{box[0].size(), image}}}, {}, 1, may_read_beyond};
    cut<0>(block, box, Position{source_origin, target_origin, 0}.plus(image, box[0].begin), 1);
  }

 private:
  [[nodiscard]] Position pitch(std::size_t a) const {
    return {source_pitch[a], target_pitch[a], 0};
  }

  // The windows lie along either the height or the width.
  void run_lines(const PoolTensors& tensors, const Box& box, const Position& origin) const {
    const std::size_t along = axes[2].has_taps() ? 3 : 2;
    const std::size_t across = 5 - along;
    PoolRunningShape::Args args = {
        tensors.source, tensors.target, {},
        pitch(along),   box[along],     {box[across].size(), pitch(across)},
        piece};
    if (args.lines.step == Position{piece, piece, 0})
      args.width *= std::exchange(args.lines.count, 1);
    const Position start = origin.plus(pitch(across), box[across].begin);
    for (Index image = box[0].begin; image < box[0].end; ++image) {
      for (Index layer = box[1].begin; layer < box[1].end; ++layer) {
        args.first = start.plus(pitch(0), image).plus(pitch(1), layer);
        running(args);
      }
    }
  }

  [[nodiscard]] Position target_step(std::size_t a) const {
    const Window& w = axes[a];
    return {w.advance() * source_pitch[a + 1], w.period() * target_pitch[a + 1],
            w.code_per_period()};
  }

  // Fills in one axis of the block, for each run of targets that have the same pattern of taps.
  template <std::size_t kAxis>
  void cut(PoolBlockShape::Args& block, const Box& box, const Position& at, float divisor) const {
    const Window& w = axes[kAxis];
    const Span span = box[kAxis + 1];
    const bool averages = kernel.shape.op.reducer == Reducer::sum;
    const Index begin = std::clamp(w.interior.begin, span.begin, span.end);
    const Index end = std::clamp(w.interior.end, begin, span.end);
    for (Index target = span.begin; target < span.end; ++target) {
      const Taps taps = w.taps(target);
      const Position first = at.plus(
          {taps.first * source_pitch[kAxis + 1], target * target_pitch[kAxis + 1], w.code(taps)});
      const float product = averages ? divisor * static_cast<float>(w.divisor(target)) : 1;
      // A target at a border is alone. One of the interior's first period starts a run to its end.
      const Index left = target >= begin && target < end ? end - target : 1;
      if (target + 1 == begin + w.period()) target = std::max(target, end - 1);
      block.targets[kAxis + 1] = {w.period() == 1 ? left : ceil_div(left, w.period()),
                                  target_step(kAxis)};
      Loop& loop = block.taps[kAxis];
      loop = {taps.count, {w.source_step * source_pitch[kAxis + 1], 0, w.code_per_tap()}};
      if (kernel.shape.op.reducer == Reducer::spread && w.has_taps() && taps.count > 0)
        loop = {loop.count, loop.step, &(*weights)[kAxis][taps.first], w.source_step};
      if constexpr (kAxis < 2) {
        cut<kAxis + 1>(block, box, first, product);
      } else {
        if (block.taps[0].count == 0 || block.taps[1].count == 0) loop.count = 0;
        if (averages) block.scale = kernel.shape.op.scale(product);
        block.first = first;
        kernel(block);
      }
    }
  }
};

}  // namespace turnpike::detail
