// Convolution over 1 or 2 spatial axes, and causal convolution of a stream.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

struct ConvAxis {
  std::int64_t size = 0;  // of the input
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  // Zeros around the input; if transposed, positions that are cut from the output.
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
  std::int64_t output_padding = 0;  // transposed only: more outputs at the end
};

struct ConvDesc {
  Layout layout = Layout::channels_first;  // or channels_last
  std::int64_t input_channels = 0;
  std::int64_t output_channels = 0;
  std::int64_t groups = 1;  // divides both; as many as input_channels is depthwise
  // Outermost first. If the second is left at size 0, it does not exist.
  ConvAxis axes[2] = {};
  Padding padding = Padding::as_given;  // if transposed, "same" gives size * stride outputs
  bool transposed = false;
  Activation activation = {};
  WeightStorage storage = WeightStorage::f32;
};

//                  convolution                       transposed
//   pytorch, onnx  [out, in / groups, kernel...]     [in, out / groups, kernel...]
//   keras          [kernel..., in / groups, out]     [kernel..., out / groups, in]
struct ConvWeights {
  WeightFormat format = WeightFormat::pytorch;
  std::span<const float> kernel = {};
  std::span<const float> bias = {};  // empty means zeros
};

struct ConvShape {
  std::size_t rank = 0;
  std::array<std::int64_t, 2> output = {};  // the spatial sizes; 1 past the rank
  std::size_t input_values = 0;             // per batch item
  std::size_t output_values = 0;
  std::size_t scratch_values = 0;  // for any batch
};

// y = activation(x convolved with the kernel + bias). Tap 0 meets the lowest position.
class TURNPIKE_API Conv : public Plan {
 public:
  using Plan::Plan;
  static Result<Conv> create(const ConvDesc& desc, const ConvWeights& weights,
                             const Options& options = {}) noexcept;

  [[nodiscard]] ConvShape shape() const noexcept;

  // The size of y gives the batch. scratch holds at least shape().scratch_values values.
  Status run(std::span<const float> x, std::span<float> y, std::span<float> scratch) const noexcept;
};

struct StreamingConvDesc {
  // Of the frames of one call: [frames, channels], or channels_first, [channels, frames].
  Layout layout = Layout::channels_last;
  std::int64_t input_channels = 0;
  std::int64_t output_channels = 0;
  std::int64_t groups = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  // Frames of zeros before the first. Unset is the most, (kernel - 1) * dilation, with which the
  // first frame gives the first output.
  std::optional<std::int64_t> pad_before = {};
  Activation activation = {};
  WeightStorage storage = WeightStorage::f32;
};

namespace detail {
struct ConvStateData;
}

// The history of one stream, and scratch. One thread uses it at a time.
class TURNPIKE_API StreamingConvState {
 public:
  StreamingConvState(StreamingConvState&& other) noexcept;
  StreamingConvState& operator=(StreamingConvState&& other) noexcept;
  ~StreamingConvState();

  // How many outputs the next `frames` frames will give. With a stride of 1 and the default
  // padding, that is `frames`.
  [[nodiscard]] std::int64_t output_frames(std::int64_t frames) const noexcept;

  // The history is the frames that the next output's window already has, oldest first and in the
  // plan's layout. It is negative while a long stride has frames to skip.
  [[nodiscard]] std::int64_t history_frames() const noexcept;
  Status get_history(std::span<float> frames) const noexcept;
  // Starts the stream again, with these frames in place of the padding.
  Status set_history(std::span<const float> frames) noexcept;

  // Starts the stream again.
  void reset() noexcept;
  // Takes the history from a state of the same plan.
  Status copy_from(const StreamingConvState& other) noexcept;

 private:
  friend class StreamingConv;
  explicit StreamingConvState(std::unique_ptr<detail::ConvStateData> data) noexcept;
  std::unique_ptr<detail::ConvStateData> data_;
};

// A 1-D convolution along time, which gives each output as soon as its last frame has come. The
// outputs have the same bits however the signal is cut into calls.
class TURNPIKE_API StreamingConv : public Plan {
 public:
  using Plan::Plan;
  static Result<StreamingConv> create(const StreamingConvDesc& desc, const ConvWeights& weights,
                                      const Options& options = {}) noexcept;

  // The state serves this plan and its copies.
  Result<StreamingConvState> make_state() const noexcept;

  // The size of x gives the number of frames, and y holds state.output_frames(frames) frames.
  Status run(std::span<const float> x, std::span<float> y,
             StreamingConvState& state) const noexcept;
};

}  // namespace turnpike
