// Convolution, its streams, and MatMul.
#include "reference/conv.h"

#include "fuzz/fuzz.h"

namespace fuzz {
namespace {

struct Channels {
  Index groups;
  Index inputs;  // of each group
  Index outputs;

  explicit Channels(Trial& t)
      : groups(t.flag() != 0 ? t.up_to(18) + 1 : 1),
        inputs(t.up_to(groups == 1 ? 20 : 2)),
        outputs(t.up_to(groups == 1 ? 40 : 2)) {}
};

turnpike_conv_weights weights_for(Trial& t, const Channels& c, Index height, Index width) {
  return {sizeof(turnpike_conv_weights), t.choice(2),
          t.tensor({c.groups, c.inputs, c.outputs, height, width}, 0.2),
          t.tensor({c.groups, c.outputs, t.flag()})};
}

tp::ConvWeights plain_weights(const turnpike_conv_weights& w) {
  return {static_cast<tp::WeightFormat>(w.format), span_of(w.kernel), span_of(w.bias)};
}

Index or_one(Index value) { return given(value).value_or(1); }

}  // namespace

void conv(Trial& t) {
  const Channels c(t);
  const turnpike_activation f = smooth_activation(t);
  turnpike_conv_desc d = {sizeof d,
                          t.choice(1),
                          t.flag() != 0 ? t.choice(2) : 0,
                          c.groups * c.inputs,
                          c.groups * c.outputs,
                          t.rarely() ? t.size(9) : c.groups,
                          {},
                          t.flag(),
                          t.choice(2),
                          f};
  tp::ConvDesc desc = {static_cast<tp::Layout>(d.layout),
                       d.input_channels,
                       d.output_channels,
                       or_one(d.groups),
                       {},
                       static_cast<tp::Padding>(d.padding),
                       d.transposed != 0,
                       {},
                       static_cast<tp::WeightStorage>(d.storage)};
  for (Index i = 0, rank = t.up_to(1) + 1; i < rank; ++i) {
    turnpike_conv_axis& a = d.axes[i];
    a = {t.size(rank == 1 ? 70 : 12), t.size(5), t.size(3), t.size(3), 0, 0, 0};
    if (d.padding == TURNPIKE_PADDING_AS_GIVEN) {
      a.pad_before = t.size(5);
      a.pad_after = t.size(5);
    }
    if (desc.transposed && a.stride > 1) a.output_padding = t.size(1);
    desc.axes[i] = {a.size,       or_one(a.kernel), or_one(a.stride), or_one(a.dilation),
                    a.pad_before, a.pad_after,      a.output_padding};
  }
  const turnpike_conv_weights w = weights_for(t, c, desc.axes[0].kernel, desc.axes[1].kernel);
  turnpike_conv_shape shape = {sizeof shape, 0, {}, 0, 0, 0};
  if (!t.ok(turnpike_conv_create(&d, &w, &t.options, &t.plan, &t.error)) ||
      !t.ok(turnpike_conv_get_shape(t.plan, &shape, &t.error)))
    return;
  desc.activation = plain(f, {});
  const Index batch = t.up_to(2);
  const Span x = t.buffer({batch, static_cast<Index>(shape.input_values)});
  const Span y = t.buffer({batch, static_cast<Index>(shape.output_values)});
  const Span scratch = t.buffer({static_cast<Index>(shape.scratch_values)});
  const std::vector<float> before = copy_of(y);
  if (!t.ok(turnpike_conv_run(t.plan, x.data(), x.size(), y.data(), y.size(), scratch.data(),
                              scratch.size(), &t.error)) ||
      y.empty())
    return t.expect(y, before);
  // Without inputs, no buffer bounds the axes that the reference walks.
  if (!x.empty())
    t.expect(y, reference::conv(desc, plain_weights(w),
                                static_cast<Index>(y.size() / shape.output_values), x));
}

// A stream, cut anywhere, is a convolution of the whole signal.
void stream(Trial& t) {
  const Channels c(t);
  const turnpike_streaming_conv_desc d = {sizeof d,
                                          0,
                                          t.choice(2),
                                          c.groups * c.inputs,
                                          c.groups * c.outputs,
                                          c.groups,
                                          t.size(5),
                                          t.size(3),
                                          t.size(9),
                                          t.size(4),
                                          1,
                                          smooth_activation(t)};
  const turnpike_conv_weights w = weights_for(t, c, or_one(d.kernel), 1);
  turnpike_streaming_conv_state* made = nullptr;
  if (!t.ok(turnpike_streaming_conv_create(&d, &w, &t.options, &t.plan, &t.error)) ||
      !t.ok(turnpike_streaming_conv_make_state(t.plan, &made, &t.error)))
    return;
  const std::unique_ptr<turnpike_streaming_conv_state, void (*)(turnpike_streaming_conv_state*)>
      state(made, turnpike_streaming_conv_state_destroy);
  std::vector<float> signal;
  std::vector<float> got;
  for (Index calls = t.up_to(3); calls > 0; --calls) {
    const Index frames = t.up_to(80);
    const Span x = t.buffer({frames, d.input_channels});
    const Span y =
        t.buffer({turnpike_streaming_conv_state_output_frames(made, frames), d.output_channels});
    const std::vector<float> before = copy_of(y);
    if (!t.ok(turnpike_streaming_conv_run(t.plan, x.data(), x.size(), y.data(), y.size(), made,
                                          &t.error))) {
      t.expect(y, before);
      continue;
    }
    signal.insert(signal.end(), x.begin(), x.end());
    got.insert(got.end(), y.begin(), y.end());
  }
  if (signal.empty() || got.empty()) return;
  const tp::ConvAxis axis = {std::ssize(signal) / d.input_channels, or_one(d.kernel),
                             or_one(d.stride), or_one(d.dilation), d.pad_before};
  t.expect(got, reference::conv({.layout = tp::Layout::channels_last,
                                 .input_channels = d.input_channels,
                                 .output_channels = d.output_channels,
                                 .groups = d.groups,
                                 .axes = {axis},
                                 .activation = plain(d.activation, {}),
                                 .storage = static_cast<tp::WeightStorage>(d.storage)},
                                plain_weights(w), 1, signal));
}

void matmul(Trial& t) {
  const turnpike_matmul_desc d = {sizeof d, t.size(40), t.size(40), t.size(80), t.flag(), t.flag()};
  std::size_t scratch_values = 0;
  if (!t.ok(turnpike_matmul_create(&d, &t.options, &t.plan, &t.error)) ||
      !t.ok(turnpike_matmul_get_scratch_values(t.plan, &scratch_values, &t.error)))
    return;
  const Index batch = t.up_to(3);
  const Span a = t.buffer({t.flag() != 0 ? batch : 1, d.m, d.k});
  const Span b = t.buffer({t.flag() != 0 ? batch : 1, d.k, d.n});
  const Span y = t.buffer({batch, d.m, d.n});
  const Span scratch = t.buffer({static_cast<Index>(scratch_values)});
  const std::vector<float> before = copy_of(y);
  if (!t.ok(turnpike_matmul_run(t.plan, a.data(), a.size(), b.data(), b.size(), y.data(), y.size(),
                                scratch.data(), scratch.size(), &t.error)) ||
      y.empty())
    return t.expect(y, before);
  t.expect(y, reference::matmul({d.m, d.k, d.n, d.transpose_a != 0, d.transpose_b != 0},
                                std::ssize(y) / (d.m * d.n), a, b));
}

}  // namespace fuzz
