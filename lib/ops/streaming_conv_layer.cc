#include "ops/streaming_conv_layer.h"

#include <cstring>

#include "runtime/validation.h"

namespace turnpike::detail {

StreamingConvLayer::StreamingConvLayer(Planner& planner, const StreamingConvDesc& desc,
                                       const ConvWeights& weights)
    : desc_(desc), copy_(planner) {
  const Index channels = desc.input_channels;
  check_dimension("input_channels", channels, 1);
  check_dimension("kernel", desc.kernel, 1);
  check_dimension("stride", desc.stride, 1);
  check_dimension("dilation", desc.dilation, 1);
  extent_ = (desc.kernel - 1) * desc.dilation + 1;
  check_dimension("the extent, (kernel - 1) * dilation + 1", extent_);
  padding_ = desc.pad_before.value_or(look_back());
  require(padding_ >= 0 && padding_ < extent_,
          {"pad_before: got ", padding_, ", expected 0 to (kernel - 1) * dilation, ", look_back()});

  const Index most =
      std::min(Tuning::Convolution::kStreamValues / channels, kMaxDimension - extent_) /
      desc.stride;
  const Index steps = std::clamp<Index>(most, 1, Tuning::Convolution::kStreamSteps);
  window_ = (steps - 1) * desc.stride + extent_;
  length_ = round_up(window_, kMaxLanes);
  ConvGeometry g = conv_geometry({.layout = desc.layout,
                                  .input_channels = channels,
                                  .output_channels = desc.output_channels,
                                  .groups = desc.groups,
                                  .axes = {{window_, desc.kernel, desc.stride, desc.dilation}},
                                  .activation = desc.activation,
                                  .storage = desc.storage},
                                 weights);
  g.is_stream = true;
  if (is_planar()) g.y_channel = 0;

  // The ring may have either layout. Its planes end in a spare vector, for reads past the end.
  const Index plane = 2 * length_ + kMaxLanes;
  ring_floats_ = checked_count("the history", {channels, plane}, kCacheLine);
  g.shape.input_values = static_cast<std::size_t>(ring_floats_);
  if (g.outputs == 0) {
    frame_stride_ = channels;
    channel_stride_ = 1;
    return;
  }
  std::optional<ConvSchedule> best;
  for (const bool has_planes : {false, true}) {
    g.x_channel = has_planes ? plane : 1;
    g.axes[1].x_stride = has_planes ? 1 : channels;
    ConvSchedule s = schedule_conv(planner.tuning(), g);
    const Index frames = steps * desc.stride;
    s.cost +=
        Copier::cost(planner.tuning(), {{frames, is_planar() ? 1 : channels, g.axes[1].x_stride},
                                        {channels, is_planar() ? frames : 1, g.x_channel}});
    if (!best || s.cost < best->cost) best = std::move(s);
  }
  frame_stride_ = best->g.axes[1].x_stride;
  channel_stride_ = best->g.x_channel;
  convolver_.emplace(planner, *std::move(best), weights);
}

std::string StreamingConvLayer::name() const {
  return "streaming conv " + std::to_string(desc_.input_channels) + "->" +
         std::to_string(desc_.output_channels) + " kernel " + std::to_string(desc_.kernel);
}

Needs StreamingConvLayer::needs() const {
  return {kRingStart + ring_floats_, convolver_ ? convolver_->scratch() : 0};
}

// A state of zeros holds the padding.
StreamingConvLayer::Cursor StreamingConvLayer::cursor_in(const float* state) const {
  Cursor cursor;
  std::memcpy(&cursor, state, sizeof cursor);
  return {cursor.end, cursor.held + padding_};
}

void StreamingConvLayer::save(const Cursor& cursor, float* state) const {
  const Cursor saved = {cursor.end, cursor.held - padding_};
  std::memcpy(state, &saved, sizeof saved);
}

Index StreamingConvLayer::start_of(const Cursor& cursor) const {
  const Index frame = cursor.end - cursor.held;
  return kRingStart + (frame < 0 ? frame + length_ : frame) * frame_stride_;
}

void StreamingConvLayer::append(float* state, Cursor& cursor, const float* frames, Index first,
                                Index count, Index total) const {
  const Index channels = desc_.input_channels;
  const Index from_frame = is_planar() ? 1 : channels;
  const Index twin = length_ * frame_stride_;
  cursor.held += count;
  while (count > 0) {
    const Index taken = std::min(count, length_ - cursor.end);
    float* const to = state + kRingStart + cursor.end * frame_stride_;
    copy_(
        frames + first * from_frame, to,
        {{taken, from_frame, frame_stride_}, {channels, is_planar() ? total : 1, channel_stride_}});
    copy_(to, to + twin,
          {{taken, frame_stride_, frame_stride_}, {channels, channel_stride_, channel_stride_}});
    first += taken;
    count -= taken;
    cursor.end = cursor.end + taken == length_ ? 0 : cursor.end + taken;
  }
}

void StreamingConvLayer::run(const Call& call) const noexcept {
  Cursor cursor = cursor_in(call.state);
  const Index all_outputs = outputs_from(cursor.held + call.count);
  Index written = 0;
  for (Index done = 0; done < call.count;) {
    const Index count =
        std::min(call.count - done, cursor.held < 0 ? -cursor.held : window_ - cursor.held);
    if (cursor.held < 0) {
      cursor.held += count;
    } else {
      append(call.state, cursor, call.input(1), done, count, call.count);
    }
    done += count;
    const Index steps = outputs_from(cursor.held);
    if (steps > 0 && convolver_) {
      float* const y = call.output(0) + written * (is_planar() ? 1 : desc_.output_channels);
      convolver_->run({call.state + start_of(cursor), y, 1, steps, is_planar() ? all_outputs : 1},
                      call.scratch);
    }
    written += steps;
    cursor.held -= steps * desc_.stride;
  }
  save(cursor, call.state);
}

void StreamingConvLayer::get_history(const float* state, float* frames) const {
  const Cursor cursor = cursor_in(state);
  if (cursor.held <= 0) return;
  const Index channels = desc_.input_channels;
  copy_(state + start_of(cursor), frames,
        {{cursor.held, frame_stride_, is_planar() ? 1 : channels},
         {channels, channel_stride_, is_planar() ? cursor.held : 1}});
}

void StreamingConvLayer::set_history(float* state, const float* frames, Index count) const {
  // Later frames start at a whole vector, as in a new state.
  Cursor cursor = {count == 0 ? 0 : length_ - count, 0};
  append(state, cursor, frames, 0, count, count);
  save(cursor, state);
}

}  // namespace turnpike::detail
