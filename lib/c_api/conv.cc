// The C API of convolution, and of streams and their states.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

struct turnpike_streaming_conv_state {
  StreamingConvState value;
};

namespace {

ConvWeights kernel_from_c(const turnpike_conv_weights* weights) {
  const auto w = read("weights", weights);
  return {as<WeightFormat>(w.format), from_c(w.kernel), from_c(w.bias)};
}

}  // namespace

turnpike_code turnpike_conv_create(const turnpike_conv_desc* desc,
                                   const turnpike_conv_weights* weights,
                                   const turnpike_options* options, turnpike_plan** plan,
                                   turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    ConvDesc conv = {.layout = as<Layout>(d.layout),
                     .input_channels = d.input_channels,
                     .output_channels = d.output_channels,
                     .groups = or_one(d.groups),
                     .padding = as<Padding>(d.padding),
                     .transposed = d.transposed != 0,
                     .activation = from_c(d.activation, {}),
                     .storage = as<WeightStorage>(d.storage)};
    for (int i = 0; i < 2; ++i) {
      const turnpike_conv_axis& a = d.axes[i];
      conv.axes[i] = {a.size,       or_one(a.kernel), or_one(a.stride), or_one(a.dilation),
                      a.pad_before, a.pad_after,      a.output_padding};
    }
    return Conv::create(conv, kernel_from_c(weights), o);
  });
}

turnpike_code turnpike_conv_get_shape(const turnpike_plan* plan, turnpike_conv_shape* shape,
                                      turnpike_error* error) {
  return with<Conv>(plan, "conv_get_shape", error, [&](const Conv& op) {
    const ConvShape s = op.shape();
    return write(
        "shape", shape,
        {0, s.rank, {s.output[0], s.output[1]}, s.input_values, s.output_values, s.scratch_values});
  });
}

turnpike_code turnpike_conv_run(const turnpike_plan* plan, const float* x, size_t x_count, float* y,
                                size_t y_count, float* scratch, size_t scratch_count,
                                turnpike_error* error) {
  return with<Conv>(plan, "conv_run", error, [&](const Conv& op) {
    return op.run({x, x_count}, {y, y_count}, {scratch, scratch_count});
  });
}

turnpike_code turnpike_streaming_conv_create(const turnpike_streaming_conv_desc* desc,
                                             const turnpike_conv_weights* weights,
                                             const turnpike_options* options, turnpike_plan** plan,
                                             turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return StreamingConv::create(
        {.layout = d.channels_first != 0 ? Layout::channels_first : Layout::channels_last,
         .input_channels = d.input_channels,
         .output_channels = d.output_channels,
         .groups = or_one(d.groups),
         .kernel = or_one(d.kernel),
         .stride = or_one(d.stride),
         .dilation = or_one(d.dilation),
         .pad_before = d.zero_is_literal != 0 ? d.pad_before : unless_zero(d.pad_before),
         .activation = from_c(d.activation, {}),
         .storage = as<WeightStorage>(d.storage)},
        kernel_from_c(weights), o);
  });
}

turnpike_code turnpike_streaming_conv_make_state(const turnpike_plan* plan,
                                                 turnpike_streaming_conv_state** state,
                                                 turnpike_error* error) {
  if (state != nullptr) *state = nullptr;
  return with<StreamingConv>(plan, "streaming_conv_make_state", error,
                             [&](const StreamingConv& op) {
                               return hand_over("state", state, [&] { return op.make_state(); });
                             });
}

turnpike_code turnpike_streaming_conv_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                          float* y, size_t y_count,
                                          turnpike_streaming_conv_state* state,
                                          turnpike_error* error) {
  return with<StreamingConv>(plan, "streaming_conv_run", error, [&](const StreamingConv& op) {
    return state == nullptr ? null_pointer("state")
                            : op.run({x, x_count}, {y, y_count}, state->value);
  });
}

int64_t turnpike_streaming_conv_state_output_frames(const turnpike_streaming_conv_state* state,
                                                    int64_t frames) {
  return state == nullptr ? 0 : state->value.output_frames(frames);
}

int64_t turnpike_streaming_conv_state_history_frames(const turnpike_streaming_conv_state* state) {
  return state == nullptr ? 0 : state->value.history_frames();
}

turnpike_code turnpike_streaming_conv_state_get_history(const turnpike_streaming_conv_state* state,
                                                        float* frames, size_t frames_count,
                                                        turnpike_error* error) {
  return report(
      state == nullptr ? null_pointer("state") : state->value.get_history({frames, frames_count}),
      error);
}

turnpike_code turnpike_streaming_conv_state_set_history(turnpike_streaming_conv_state* state,
                                                        const float* frames, size_t frames_count,
                                                        turnpike_error* error) {
  return report(
      state == nullptr ? null_pointer("state") : state->value.set_history({frames, frames_count}),
      error);
}

turnpike_code turnpike_streaming_conv_state_reset(turnpike_streaming_conv_state* state,
                                                  turnpike_error* error) {
  return reset_state(state, error);
}

turnpike_code turnpike_streaming_conv_state_copy_from(turnpike_streaming_conv_state* state,
                                                      const turnpike_streaming_conv_state* other,
                                                      turnpike_error* error) {
  return copy_state(state, other, error);
}

void turnpike_streaming_conv_state_destroy(turnpike_streaming_conv_state* state) { delete state; }
