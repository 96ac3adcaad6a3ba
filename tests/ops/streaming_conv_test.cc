#include "reference/conv.h"
#include "support/check.h"
#include "support/choices.h"

namespace test {
namespace {

// Signals here are [frames, channels]. This turns them into a plan's layout, or back.
Floats relaid(const Floats& values, Index columns, tp::Layout layout) {
  if (layout == tp::Layout::channels_last || values.empty()) return values;
  Floats turned(values.size());
  const Index rows = std::ssize(values) / columns;
  for (Index i = 0; i < std::ssize(values); ++i)
    turned[i % columns * rows + i / columns] = values[i];
  return turned;
}

// Plays the signal in blocks of next_size() frames.
template <typename NextSize>
Floats play(const tp::StreamingConv& plan, const tp::StreamingConvDesc& desc,
            tp::StreamingConvState& state, std::span<const float> signal, Edge edge,
            const NextSize& next_size) {
  Floats played;
  while (!signal.empty()) {
    const Index frames = std::min<Index>(next_size(), std::ssize(signal) / desc.input_channels);
    const auto block = signal.first(frames * desc.input_channels);
    signal = signal.subspan(block.size());
    const Index outputs = state.output_frames(frames);
    const Guarded y(outputs * desc.output_channels, edge);
    ok(plan.run(
        Guarded(relaid({block.begin(), block.end()}, desc.input_channels, desc.layout), edge), y,
        state));
    for (const float value : relaid(y.values(), outputs, desc.layout)) played.push_back(value);
  }
  return played;
}

tp::StreamingConvDesc random_desc(Random& random) {
  tp::StreamingConvDesc desc = {random.up_to(tp::Layout::channels_last)};
  const bool is_depthwise = random.one_in(5);
  const auto channels = [&] {
    return is_depthwise ? 1 : random.pick<Index>({1, 2, 3, 8, 16, random.between(1, 24)});
  };
  desc.groups = is_depthwise ? random.between(2, 70) : random.pick<Index>({1, 1, 1, 2, 3});
  desc.input_channels = desc.groups * channels();
  desc.output_channels = desc.groups * channels();
  desc.kernel = random.pick<Index>({1, 2, 3, 3, random.between(1, 12)});
  desc.stride = random.pick<Index>({1, 1, 1, 2, random.between(1, 9)});
  desc.dilation = random.pick<Index>({1, 1, 2, random.between(1, 40)});
  if (random.one_in(3)) desc.pad_before = random.between(0, (desc.kernel - 1) * desc.dilation);
  if (random.one_in(3)) desc.activation = random_activation(random);
  if (random.one_in(4)) desc.storage = random.up_to(tp::WeightStorage::bf16);
  return desc;
}

void check_random_stream(Random& random, Edge edge) {
  const tp::StreamingConvDesc desc = random_desc(random);
  const Index depth = desc.input_channels / desc.groups * desc.kernel;
  const Floats kernel = storable(
      random.values(depth * desc.output_channels, 1 / std::sqrt(static_cast<double>(depth))),
      desc.storage);
  const Floats bias = random.values(desc.output_channels);
  const tp::ConvWeights weights = {random.up_to(tp::WeightFormat::keras), kernel, bias};
  const Index look_back = (desc.kernel - 1) * desc.dilation;
  const Index frames = 2 * look_back + random.between(100, 200);
  Floats signal = random.values(frames * desc.input_channels);
  if (random.one_in(4)) signal[random.between(0, std::ssize(signal) - 1)] = kNan;
  const auto want = reference::conv(
      {tp::Layout::channels_last,
       desc.input_channels,
       desc.output_channels,
       desc.groups,
       {{frames, desc.kernel, desc.stride, desc.dilation, desc.pad_before.value_or(look_back)}},
       {},
       false,
       desc.activation,
       desc.storage},
      weights, 1, signal);
  on_each(targets(), [&](const Target& target) {
    if (!can_store(target, desc.storage)) return;
    const auto plan = made_on(target, tp::StreamingConv::create(desc, weights, target.options()));
    INFO(plan.describe(), ", stride ", desc.stride, ", dilation ", desc.dilation);
    auto state = made(plan.make_state());
    const auto at_once = [&] { return frames; };
    const Floats whole = play(plan, desc, state, signal, edge, at_once);
    close_to(whole, want, {5e-6, 5e-6});

    // The first part in any blocks, and the rest from a copy of the state, and from its history.
    state.reset();
    const auto first = std::span(signal).first(random.between(0, frames) * desc.input_channels);
    const auto rest = std::span(signal).subspan(first.size());
    const Floats start = play(plan, desc, state, first, edge, [&] {
      return random.pick<Index>({0, 1, 16, 64, random.between(2, 90)});
    });
    REQUIRE(start.size() <= whole.size());
    same(start, std::span(whole).first(start.size()));
    auto other = made(plan.make_state());
    ok(other.copy_from(state));
    same(play(plan, desc, other, rest, edge, at_once), std::span(whole).subspan(start.size()));
    if (state.history_frames() < 0) return;
    const Guarded history(state.history_frames() * desc.input_channels, edge);
    ok(state.get_history(history));
    ok(other.set_history(history));
    same(play(plan, desc, other, rest, edge, at_once), std::span(whole).subspan(start.size()));
  });
}

TEST_SUITE_BEGIN("streaming_conv");

TEST_CASE("seeded streams match the reference, with the same bits however they are cut") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check_random_stream(random, edge_for(seed));
  }
}

TEST_CASE("a stream keeps its phase, and shows its history") {
  const Floats kernel = {100, 10, 1};
  const auto plan = made(tp::StreamingConv::create(
      {.input_channels = 1, .output_channels = 1, .kernel = 3, .stride = 2, .pad_before = 1},
      {.kernel = kernel}));
  auto state = made(plan.make_state());
  CHECK(state.output_frames(1) == 0);
  Floats y(2);
  ok(plan.run(Floats{1, 2, 3, 4, 5}, y, state));
  same(y, Floats{12, 234});
  ok(state.get_history(y));
  same(y, Floats{4, 5});
  ok(plan.run(Floats{6, 7, 8}, y, state));
  same(y, Floats{456, 678});
}

TEST_CASE("bad streams are refused") {
  const Floats kernel(12);
  const tp::StreamingConvDesc good = {.input_channels = 2, .output_channels = 2, .kernel = 3};
  const auto with = [&](const auto& change) {
    tp::StreamingConvDesc desc = good;
    change(desc);
    return tp::StreamingConv::create(desc, {.kernel = kernel});
  };
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  using Desc = tp::StreamingConvDesc;
  refused(with([](Desc& d) { d.input_channels = 0; }), kInvalid,
          "input_channels: got 0, expected at least 1");
  refused(with([](Desc& d) { d.dilation = 0; }), kInvalid, "dilation: got 0");
  refused(with([](Desc& d) { d.pad_before = 3; }), kInvalid,
          "pad_before: got 3, expected 0 to (kernel - 1) * dilation, 2");
  refused(with([](Desc& d) { d.dilation = 1 << 30; }), ErrorCode::limit_exceeded, "the extent");
  refused(with([](Desc& d) { d.groups = 2; }), ErrorCode::size_mismatch, "kernel: got 12 values");

  const auto plan = made(with([](Desc&) {}));
  auto state = made(plan.make_state());
  auto foreign = made(made(with([](Desc&) {})).make_state());
  Floats y(6, 7);
  refused(plan.run(Floats(6), y, foreign), kInvalid, "expected one from this plan's make_state");
  refused(state.copy_from(foreign), kInvalid, "the same plan");
  refused(plan.run(Floats(5, 1), y, state), ErrorCode::size_mismatch,
          "x: got 5 values, expected 3 * 2");
  refused(plan.run(Floats(8, 1), y, state), ErrorCode::size_mismatch,
          "y: got 6 values, expected 4 * 2");
  refused(plan.run(y, y, state), ErrorCode::overlap, "y overlaps x");
  refused(state.get_history(y), ErrorCode::size_mismatch, "frames: got 6 values, expected 2 * 2");
  refused(state.set_history(y), ErrorCode::size_mismatch, "frames: got 3 frames, expected at most");
  same(y, Floats(6, 7));
  Floats history(4, kNan);
  ok(state.get_history(history));
  same(history, Floats(4));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
