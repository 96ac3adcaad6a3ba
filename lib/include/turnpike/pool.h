// Pooling over 1, 2 or 3 spatial axes, forward and backward, and conversion between layouts.
// The size of the first buffer gives the batch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

enum class PoolKind { max, average, lp };

// What max pooling records about each maximum. Indices are laid out like the output.
enum class PoolIndices {
  none,
  window,               // the tap in the window: uint8_t up to 256 taps, and int32_t beyond
  plane,                // int64_t, flat within one channel (PyTorch)
  tensor,               // int64_t, flat within the channels-first tensor (ONNX)
  tensor_column_major,  // the same with a column-major plane (ONNX's storage_order=1)
};

struct PoolAxis {
  std::int64_t size = 0;  // of the input
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
};

struct PoolDesc {
  PoolKind kind = PoolKind::max;
  Layout layout = Layout::channels_first;
  std::int64_t channels = 0;
  // Outermost first. The axes that are left at size 0, at the end, do not exist.
  PoolAxis axes[3] = {};
  bool global = false;  // one window over the whole plane; the axes give only their sizes
  Padding padding = Padding::as_given;
  bool ceil_mode = false;
  bool count_padding = false;  // average: padding taps count in the divisor
  std::int64_t p = 2;          // lp: the exponent
  PoolIndices indices = PoolIndices::none;
  // Adaptive pooling: where this is not 0, it is the axis's output size, and the axis gives only
  // its size. Output i takes the inputs from floor(i * size / out) up to ceil((i + 1) * size /
  // out).
  std::int64_t adaptive[3] = {};
};

struct PoolShape {
  std::size_t rank = 0;
  std::array<std::int64_t, 3> output = {};  // the spatial sizes; 1 past the rank
  // Values per batch item, with the channels that fill up the last block.
  std::size_t input_values = 0;
  std::size_t output_values = 0;
  std::size_t index_bytes = 0;  // of one index: 0, 1, 4 or 8
};

class TURNPIKE_API Pool : public Plan {
 public:
  using Plan::Plan;
  static Result<Pool> create(const PoolDesc& desc, const Options& options = {}) noexcept;

  [[nodiscard]] PoolShape shape() const noexcept;

  // Call the form that has the plan's index type.
  Status run(std::span<const float> x, std::span<float> y) const noexcept;
  Status run(std::span<const float> x, std::span<float> y,
             std::span<std::uint8_t> indices) const noexcept;
  Status run(std::span<const float> x, std::span<float> y,
             std::span<std::int32_t> indices) const noexcept;
  Status run(std::span<const float> x, std::span<float> y,
             std::span<std::int64_t> indices) const noexcept;
};

// The gradient of max or average pooling, from the forward pass's descriptor. It overwrites dx.
// Max needs the forward pass's indices, and ignores any that lie outside their channel's plane.
class TURNPIKE_API PoolBackward : public Plan {
 public:
  using Plan::Plan;
  static Result<PoolBackward> create(const PoolDesc& desc, const Options& options = {}) noexcept;

  // The shape of the forward pass.
  [[nodiscard]] PoolShape shape() const noexcept;

  Status run(std::span<const float> dy, std::span<float> dx) const noexcept;
  Status run(std::span<const float> dy, std::span<const std::uint8_t> indices,
             std::span<float> dx) const noexcept;
  Status run(std::span<const float> dy, std::span<const std::int32_t> indices,
             std::span<float> dx) const noexcept;
  Status run(std::span<const float> dy, std::span<const std::int64_t> indices,
             std::span<float> dx) const noexcept;
};

struct ReorderDesc {
  Layout from = Layout::channels_first;
  Layout to = Layout::channels_last;
  std::int64_t channels = 0;
  std::int64_t plane_size = 0;  // the product of the spatial sizes
};

// Converts between layouts. Channels that fill up a last block are written as 0.
class TURNPIKE_API Reorder : public Plan {
 public:
  using Plan::Plan;
  static Result<Reorder> create(const ReorderDesc& desc, const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> y) const noexcept;
};

}  // namespace turnpike
