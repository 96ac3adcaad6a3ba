#include "reference/conv.h"

#include "support/check.h"
#include "support/choices.h"
#include "support/executor.h"

namespace test {
namespace {

constexpr Tolerance kTolerance = {5e-6, 5e-6};
constexpr auto kLast = tp::Layout::channels_last;

struct Problem {
  tp::ConvDesc desc;
  Index batch = 1;
  tp::WeightFormat format = tp::WeightFormat::pytorch;
  bool has_bias = true;
  bool has_nan = false;
};

Index depth_of(const tp::ConvDesc& desc) {
  return desc.input_channels / desc.groups * desc.axes[0].kernel * desc.axes[1].kernel;
}

std::string text_of(const tp::ConvDesc& desc) {
  std::ostringstream text;
  text << "groups " << desc.groups << ", padding " << static_cast<int>(desc.padding);
  for (const tp::ConvAxis& a : desc.axes)
    text << "; stride " << a.stride << ", dilation " << a.dilation << ", pads " << a.pad_before
         << " " << a.pad_after << " " << a.output_padding;
  return text.str();
}

// On every target that can store the weights.
void check(const Problem& problem, Random& random, Edge edge) {
  const tp::ConvDesc& desc = problem.desc;
  const Index depth = depth_of(desc);
  const double scale = 1 / std::sqrt(static_cast<double>(depth + 1));
  const Guarded kernel(storable(random.values(depth * desc.output_channels, scale), desc.storage),
                       edge);
  const Guarded bias(random.values(problem.has_bias ? desc.output_channels : 0), edge);
  const tp::ConvWeights weights = {problem.format, kernel, bias};
  const reference::ConvAxis h = reference::conv_axis(desc, 0);
  const reference::ConvAxis w = reference::conv_axis(desc, 1);
  Floats values = random.values(problem.batch * desc.input_channels * h.size * w.size);
  if (problem.has_nan && !values.empty()) values[random.between(0, std::ssize(values) - 1)] = kNan;
  const Guarded x(values, edge);
  const auto want = reference::conv(desc, weights, problem.batch, x);
  on_each(targets(), [&](const Target& target) {
    if (!can_store(target, desc.storage)) return;
    const auto plan = made_on(target, tp::Conv::create(desc, weights, target.options()));
    INFO(plan.describe(), ", ", text_of(desc));
    const tp::ConvShape shape = plan.shape();
    REQUIRE(shape.output == std::array{h.out, w.out});
    REQUIRE(problem.batch * shape.input_values == values.size());
    const Guarded y(std::ssize(want), edge);
    const Guarded scratch(static_cast<Index>(shape.scratch_values), edge);
    ok(plan.run(x, y, scratch));
    close_to(y, want, kTolerance);
    if (problem.batch < 2) return;
    Floats last(shape.output_values);
    ok(plan.run(std::span<const float>(x).last(shape.input_values), last, scratch));
    same(last, std::span<const float>(y).last(last.size()));
  });
}

tp::ConvAxis random_axis(Random& random, const tp::ConvDesc& desc, Index longest) {
  tp::ConvAxis axis = {random.pick<Index>({1, 16, random.between(1, 9), random.between(1, longest),
                                           random.between(1, longest)}),
                       random.pick<Index>({1, 2, 3, 3, 5, random.between(1, 9)}),
                       random.pick<Index>({1, 1, 1, 2, 2, random.between(1, 7)}),
                       random.pick<Index>({1, 1, 1, 2, random.between(1, 20)})};
  if (desc.padding == tp::Padding::as_given && !random.one_in(4)) {
    const Index extent = (axis.kernel - 1) * axis.dilation + 1;
    axis.pad_before = random.pick<Index>({extent / 2, random.between(0, extent + 2)});
    axis.pad_after = random.pick<Index>({axis.pad_before, random.between(0, extent + 2)});
  }
  if (desc.transposed)
    axis.output_padding = random.between(0, std::max(axis.stride, axis.dilation) - 1);
  return axis;
}

Problem random_problem(Random& random) {
  for (;;) {
    tp::ConvDesc desc = {random.up_to(kLast)};
    const auto channels = [&] {
      return random.pick<Index>({1, 2, 3, 4, 16, random.between(1, 40), random.between(1, 80)});
    };
    const bool is_depthwise = random.one_in(4);
    desc.groups = is_depthwise       ? random.pick<Index>({2, 16, random.between(2, 70), 150})
                  : random.one_in(4) ? random.between(2, 5)
                                     : 1;
    desc.input_channels = desc.groups * (is_depthwise ? 1 : channels());
    desc.output_channels =
        desc.groups * (is_depthwise ? random.pick<Index>({1, 1, 1, 2}) : channels());
    desc.transposed = random.one_in(3);
    if (random.one_in(5)) desc.padding = random.up_to(tp::Padding::same_lower);
    const bool is_image = !random.one_in(3);
    desc.axes[0] = random_axis(random, desc, is_image ? 40 : 700);
    if (is_image) desc.axes[1] = random_axis(random, desc, 70);
    if (random.one_in(3)) desc.activation = random_activation(random);
    if (random.one_in(4)) desc.storage = random.up_to(tp::WeightStorage::bf16);
    const Index h = reference::conv_axis(desc, 0).out;
    const Index w = reference::conv_axis(desc, 1).out;
    if (h < 1 || w < 1 || h * w * desc.output_channels * (depth_of(desc) + 16) > 1500000) continue;
    return {desc, random.pick<Index>({1, 1, 1, 2, 3}), random.up_to(tp::WeightFormat::keras),
            !random.one_in(4), random.one_in(4)};
  }
}

TEST_SUITE_BEGIN("conv");

TEST_CASE("seeded convolutions match the reference") {
  for (int seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check(random_problem(random), random, edge_for(seed));
  }
}

TEST_CASE("large, deep and sparse convolutions match the reference") {
  constexpr Index kFar = 1000000000;
  const tp::ConvDesc descs[] = {
      // Several bands of lines, of steps, and of groups.
      {{}, 3, 8, 1, {{70, 3, 2, 1, 1, 1}, {1100, 3, 2, 1, 1, 1}}},
      {kLast, 40, 40, 40, {{45, 3, 1, 1, 1, 1}, {300, 3, 1, 1, 1, 1}}},
      {{}, 37, 37, 37, {{90, 3, 1, 1, 1, 1}, {75, 3, 1, 1, 1, 1}}},
      {kLast, 300, 300, 300, {{9, 3, 1, 1, 1, 1}, {30, 3, 1, 1, 1, 1}}},
      {{}, 4, 2, 1, {{50, 4, 3, 1, 1, 2}, {400, 3, 2, 1, 0, 0, 1}}, {}, true},
      {{}, 2, 3, 1, {{20001, 3, 1, 6000, 6000, 6000}}},
      // More than one block of the depth.
      {kLast, 270, 20, 1, {{5, 3, 1, 1, 1, 1}, {6, 3, 1, 1, 1, 1}}},
      {{}, 540, 4, 2, {{5, 3, 1, 1, 1, 1}, {20, 3, 1, 1, 1, 1}}},
      {{}, 1, 1, 1, {{3100, 3000}}},
      {kLast, 35, 35, 35, {{2510, 2500}}},
      // An inverse short-time Fourier transform.
      {{}, 66, 1, 1, {{9, 64, 16, 1, 24, 24}}, {}, true},
      // Far more padding than input.
      {{}, 2, 17, 1, {{40, 3, 1, kFar, kFar, kFar}}},
      {kLast, 17, 2, 1, {{5, 2, kFar, 3, kFar, kFar}, {5, 2, kFar, kFar, kFar + 1, kFar}}},
      {{}, 3, 3, 1, {{2, 2, kFar, 1, kFar - 3, 0}}, {}, true},
  };
  Random random(1);
  for (const tp::ConvDesc& desc : descs) check({desc}, random, edge_for(&desc - descs));
}

// These read a padded x where it lies, and take at each border only the taps that meet it.
TEST_CASE("convolutions that leave out the padding match the reference") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index channels = random.pick<Index>({16, 32, 48, 80});
    tp::ConvDesc desc = {kLast, channels, channels, channels};
    if (random.one_in(3)) desc = {kLast, channels, random.pick<Index>({2, 4, 16, 20}), 1};
    desc.transposed = random.one_in(5);
    for (tp::ConvAxis& axis : desc.axes) {
      axis = {random.between(6, 24),         random.between(1, 4), random.pick<Index>({1, 1, 2}),
              random.pick<Index>({1, 1, 2}), random.between(0, 3), random.between(0, 2)};
      axis.size += (axis.kernel - 1) * axis.dilation;
    }
    check({.desc = desc, .has_nan = random.one_in(2)}, random, edge_for(seed));
  }
}

TEST_CASE("a convolution gives the same bits for any number of threads") {
  const tp::ConvDesc descs[] = {{{}, 16, 24, 1, {{40, 3, 1, 1, 1, 1}, {50, 3, 1, 1, 1, 1}}},
                                {kLast, 128, 192, 1, {{4, 3, 1, 1, 1, 1}, {5, 3, 1, 1, 1, 1}}},
                                {{}, 64, 64, 64, {{60, 3, 1, 1, 1, 1}, {60, 3, 1, 1, 1, 1}}}};
  Random random(2);
  for (const tp::ConvDesc& desc : descs) {
    const Floats kernel = random.values(depth_of(desc) * desc.output_channels);
    const Floats x = random.values(desc.input_channels * desc.axes[0].size * desc.axes[1].size);
    Floats want;
    for (const std::size_t threads : {1, 2, 5}) {
      ThreadExecutor executor = {threads};
      const auto plan =
          made(tp::Conv::create(desc, {.kernel = kernel}, {.executor = executor.get()}));
      INFO(plan.describe());
      Floats y(plan.shape().output_values, kNan);
      const Guarded scratch(static_cast<Index>(plan.shape().scratch_values), Edge::back);
      ok(plan.run(x, y, scratch));
      if (threads == 1) want = y;
      same(y, want);
      CHECK((executor.calls > 0) == (threads > 1));
    }
  }
}

TEST_CASE("scratch does not grow with the image") {
  const Floats kernel(std::size_t{32} * 32 * 9);
  for (const tp::Layout layout : {tp::Layout::channels_first, kLast}) {
    const tp::ConvAxis axis = {20000, 3, 1, 1, 1, 1};
    const auto plan = tp::Conv::create({layout, 32, 32, 1, {axis, axis}}, {.kernel = kernel});
    if (sizeof(void*) == 4) {
      refused(plan, ErrorCode::limit_exceeded, "the input");
    } else {
      CHECK(made(plan).shape().scratch_values < 1000000);
    }
  }
}

TEST_CASE("empty convolutions succeed") {
  Random random(3);
  check({{{}, 3, 5, 1, {{9, 3}}}, 0}, random, Edge::back);
  // Without input channels, the outputs are the bias.
  check({{{}, 0, 5, 1, {{9, 3}, {4, 2}}}, 2}, random, Edge::back);
  check({{kLast, 0, 6, 2, {{9, 3, 2}}, {}, true}, 2}, random, Edge::back);
  const auto plan = made(tp::Conv::create({{}, 3, 0, 1, {{9, 3}}}, {}));
  ok(plan.run(Floats(27), {}, {}));
}

TEST_CASE("bad convolutions are refused") {
  const Floats kernel(24);
  const tp::ConvDesc good = {{}, 2, 4, 1, {{10, 3}}};
  const auto with = [&](const auto& change) {
    tp::ConvDesc desc = good;
    change(desc);
    return tp::Conv::create(desc, {.kernel = kernel});
  };
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  using Desc = tp::ConvDesc;
  refused(with([](Desc& d) { d.layout = tp::Layout::blocked8; }), kInvalid,
          "layout: got blocked8, expected channels_first or channels_last");
  refused(with([](Desc& d) { d.groups = 0; }), kInvalid, "groups: got 0, expected at least 1");
  refused(with([](Desc& d) { d.groups = 4; }), kInvalid,
          "input_channels: got 2, expected a multiple of the groups, 4");
  refused(with([](Desc& d) { d.output_channels = -4; }), kInvalid, "output_channels: got -4");
  refused(with([](Desc& d) { d.axes[0].stride = 0; }), kInvalid, "axes[0].stride: got 0");
  refused(with([](Desc& d) { d.axes[0].pad_after = -1; }), kInvalid, "axes[0].pad_after: got -1");
  refused(with([](Desc& d) { d.axes[1].kernel = 3; }), kInvalid, "axes[1].size: got 0");
  refused(with([](Desc& d) { d.axes[0].dilation = 5; }), kInvalid,
          "there is no output with size 10, kernel 3, stride 1, dilation 5");
  refused(with([](Desc& d) { d.axes[0].output_padding = 1; }), kInvalid,
          "only a transposed convolution");
  refused(with([](Desc& d) { d.transposed = true, d.axes[0].output_padding = 1; }), kInvalid,
          "output_padding: got 1, expected less than the stride or the dilation, 1");
  refused(with([](Desc& d) { d.padding = tp::Padding::same_upper, d.axes[0].pad_before = 1; }),
          kInvalid, "expected none with \"same\" padding");
  refused(with([](Desc& d) { d.transposed = true, d.axes[0].stride = 1 << 30; }),
          ErrorCode::limit_exceeded, "axes[0]: the output size: got 9663676419");
  refused(with([](Desc& d) { d.axes[0].kernel = 4; }), ErrorCode::size_mismatch,
          "kernel: got 24 values, expected 4 * 2 * 4 = 32");
  refused(tp::Conv::create(good, {.kernel = kernel, .bias = kernel}), ErrorCode::size_mismatch,
          "bias: got 24 values, expected 4");
  const Floats large(24, 1e5f);
  tp::ConvDesc halves = good;
  halves.storage = tp::WeightStorage::f16;
  refused(tp::Conv::create(halves, {.kernel = large}), kInvalid, "does not fit f16");

  const auto plan = made(with([](Desc& d) { d.axes[0].pad_before = 2; }));
  const Floats x(20);
  Floats y(40, 7);
  Floats scratch(plan.shape().scratch_values + 40);
  refused(plan.run(std::span(x).first(19), y, scratch), ErrorCode::size_mismatch,
          "x: got 19 values, expected 20");
  refused(plan.run(x, std::span(y).first(39), scratch), ErrorCode::size_mismatch,
          "y: got 39 values, expected 40");
  refused(plan.run(x, y, {}), ErrorCode::size_mismatch, "scratch: got 0 values, expected");
  refused(plan.run(std::span(y).first(20), y, scratch), ErrorCode::overlap, "x overlaps y");
  refused(plan.run(std::span(scratch).first(20), y, scratch), ErrorCode::overlap,
          "scratch overlaps x");
  same(y, Floats(40, 7));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
