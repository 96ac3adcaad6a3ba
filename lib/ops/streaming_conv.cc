// The public plan of streaming convolution, and its state.
#include "ops/streaming_conv_layer.h"

namespace turnpike {

using namespace detail;

struct detail::ConvStateData {
  explicit ConvStateData(std::shared_ptr<const PlanData> plan)
      : owner(std::move(plan)),
        layer(layer_of<StreamingConvLayer>(*owner)),
        state(layer.needs().state),
        scratch(layer.needs().scratch) {}

  std::shared_ptr<const PlanData> owner;
  const StreamingConvLayer& layer;
  AlignedBuffer state;
  AlignedBuffer scratch;
};

namespace {

Status moved_from() {
  return error(ErrorCode::invalid_argument, {"state: it has been moved from"});
}

}  // namespace

Result<StreamingConv> StreamingConv::create(const StreamingConvDesc& desc,
                                            const ConvWeights& weights,
                                            const Options& options) noexcept {
  return plan_of_layer<StreamingConv, StreamingConvLayer>(options, desc, weights);
}

Result<StreamingConvState> StreamingConv::make_state() const noexcept {
  return guarded<StreamingConvState>(
      [&] { return StreamingConvState(std::make_unique<ConvStateData>(data_)); });
}

Status StreamingConv::run(std::span<const float> x, std::span<float> y,
                          StreamingConvState& state) const noexcept {
  if (!state.data_ || state.data_->owner != data_)
    return error(ErrorCode::invalid_argument, {"state: expected one from this plan's make_state"});
  const ConvStateData& s = *state.data_;
  const StreamingConvDesc& desc = s.layer.desc();
  const Index frames = items_in(x, desc.input_channels);
  const auto work = [&] {
    const void* const operands[] = {y.data(), x.data()};
    run_layer(s.layer, {operands, frames, s.state.data(), s.scratch.data()});
  };
  return run_checked(work, buffer("x", x, frames, desc.input_channels),
                     buffer("y", y, state.output_frames(frames), desc.output_channels));
}

StreamingConvState::StreamingConvState(std::unique_ptr<ConvStateData> data) noexcept
    : data_(std::move(data)) {}
StreamingConvState::StreamingConvState(StreamingConvState&& other) noexcept = default;
StreamingConvState& StreamingConvState::operator=(StreamingConvState&& other) noexcept = default;
StreamingConvState::~StreamingConvState() = default;

std::int64_t StreamingConvState::history_frames() const noexcept {
  return data_ ? data_->layer.held(data_->state.data()) : 0;
}

std::int64_t StreamingConvState::output_frames(std::int64_t frames) const noexcept {
  // No buffer holds more, and the sum cannot overflow.
  constexpr Index kMost = std::numeric_limits<Index>::max() / kFloatBytes;
  return data_ ? data_->layer.outputs_from(history_frames() + std::clamp<Index>(frames, 0, kMost))
               : 0;
}

Status StreamingConvState::get_history(std::span<float> frames) const noexcept {
  if (!data_) return moved_from();
  return run_checked([&] { data_->layer.get_history(data_->state.data(), frames.data()); },
                     buffer("frames", frames, std::max<Index>(0, history_frames()),
                            data_->layer.desc().input_channels));
}

Status StreamingConvState::set_history(std::span<const float> frames) noexcept {
  if (!data_) return moved_from();
  const StreamingConvLayer& layer = data_->layer;
  const Index count = items_in(frames, layer.desc().input_channels);
  if (count > layer.look_back()) {
    return error(ErrorCode::size_mismatch,
                 {"frames: got ", count, " frames, expected at most (kernel - 1) * dilation, ",
                  layer.look_back()});
  }
  return run_checked([&] { layer.set_history(data_->state.data(), frames.data(), count); },
                     buffer("frames", frames, count, layer.desc().input_channels));
}

void StreamingConvState::reset() noexcept {
  if (data_) std::fill_n(data_->state.data(), data_->layer.needs().state, 0.0f);
}

Status StreamingConvState::copy_from(const StreamingConvState& other) noexcept {
  if (!data_ || !other.data_) return moved_from();
  if (other.data_->owner != data_->owner)
    return error(ErrorCode::invalid_argument,
                 {"state: expected one from the same plan's make_state"});
  if (this != &other)
    std::copy_n(other.data_->state.data(), data_->layer.needs().state, data_->state.data());
  return {};
}

}  // namespace turnpike
