// Pooling to a given output size.
#include "pool_check.h"
#include "support/executor.h"

namespace test {
namespace {

void choose_form(Random& random, tp::PoolDesc& desc) {
  desc.kind = random.pick({PoolKind::max, PoolKind::average});
  desc.indices = desc.kind == PoolKind::max ? random.up_to(PoolIndices::tensor_column_major)
                                            : PoolIndices::none;
}

tp::PoolDesc random_desc(Random& random) {
  tp::PoolDesc desc = {
      .layout = random.one_in(3) ? Layout::channels_first : random.up_to(Layout::blocked16),
      .channels = random.pick<Index>({1, 2, 3, 16, random.between(1, 20)})};
  choose_form(random, desc);
  if (desc.kind == PoolKind::average && random.one_in(6)) desc.kind = PoolKind::lp;
  const Index rank = random.between(1, 3);
  for (Index i = 0; i < rank; ++i) {
    const Index most = i + 1 == rank ? 66 / rank : 12 / rank + 1;
    desc.axes[i].size = random.between(1, most);
    desc.adaptive[i] = random.between(1, random.one_in(3) ? most : desc.axes[i].size);
  }
  // An ordinary axis among them.
  if (const Index i = random.between(0, 15); i < rank) {
    desc.axes[i] = {desc.axes[i].size, 3, random.between(1, 2), 1, 1, 1};
    desc.adaptive[i] = 0;
  }
  return desc;
}

Index values_of(const tp::PoolDesc& desc) {
  return desc.channels * reference::pool_axes(desc).value_or(reference::PoolAxes{}).input_plane();
}

TEST_SUITE_BEGIN("adaptive_pool");

TEST_CASE("the windows are PyTorch's") {
  const Floats x = {1, 2, 4, 8, 16};
  Floats y(3);
  ok(made(tp::Pool::create(
              {.kind = PoolKind::average, .channels = 1, .axes = {{5}}, .adaptive = {3}}))
         .run(x, y));
  close_to(y, Floats{1.5f, 14.0f / 3, 12}, kPoolTolerance);
  y.resize(7);
  ok(made(tp::Pool::create({.channels = 1, .axes = {{5}}, .adaptive = {7}})).run(x, y));
  same(y, Floats{1, 2, 4, 4, 8, 16, 16});
}

TEST_CASE("every small pair of sizes matches the reference") {
  for (Index in = 1; in <= 12; ++in) {
    for (Index out = 1; out <= 12; ++out) {
      on_each(targets(), [&](const Target& target) {
        Random random(in * 13 + out);
        tp::PoolDesc desc = {.layout = random.up_to(Layout::channels_last),
                             .channels = 17,
                             .axes = {{in}},
                             .adaptive = {out}};
        choose_form(random, desc);
        check_pool(target, desc, random_input(random, values_of(desc)), edge_for(in + out));
      });
    }
  }
}

TEST_CASE("seeded geometries match the reference, and the JIT serves them") {
  on_each_seed(targets(), 250, [](const Target& target, Random& random, Edge edge) {
    const tp::PoolDesc desc = random_desc(random);
    if (desc.kind != PoolKind::lp) made_on(target, tp::Pool::create(desc, target.options()));
    if (desc.kind == PoolKind::average)
      made_on(target, tp::PoolBackward::create(desc, target.options()));
    check_pool(target, desc,
               random_input(random, random.pick<Index>({0, 1, 1, 2}) * values_of(desc)), edge);
  });
}

TEST_CASE("long rows, large windows and many channels") {
  const std::vector<tp::PoolDesc> geometries = {
      {.channels = 1, .axes = {{9001}}, .adaptive = {7001}},
      {.channels = 1, .axes = {{4099}}, .adaptive = {6000}},
      {.channels = 2, .axes = {{5003}}, .adaptive = {7}},
      {.channels = 2, .axes = {{3}}, .adaptive = {500}},
      {.channels = 1, .axes = {{70}, {101}}, .adaptive = {48, 33}},
      {.channels = 2, .axes = {{59}, {62}}, .adaptive = {3, 4}},
      {.channels = 140, .axes = {{11}, {13}}, .adaptive = {3, 5}},
  };
  on_each(targets(), [&](const Target& target) {
    Random random(1);
    for (tp::PoolDesc desc : geometries) {
      for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
        if (desc.channels == 1 && layout == Layout::channels_last) continue;
        for (const PoolIndices form :
             {PoolIndices::none, random.pick({PoolIndices::window, PoolIndices::plane})}) {
          desc.layout = layout;
          desc.kind = form == PoolIndices::none ? PoolKind::average : PoolKind::max;
          desc.indices = form;
          check_pool(target, desc, random_input(random, values_of(desc)), Edge::back);
        }
      }
    }
  });
}

TEST_CASE("averages of ones are 1, of large values finite, and the same alone as in a batch") {
  on_each_seed(targets(), 40, [](const Target& target, Random& random, Edge) {
    tp::PoolDesc desc = random_desc(random);
    desc.kind = PoolKind::average;
    desc.indices = PoolIndices::none;
    const auto plan = made_on(target, tp::Pool::create(desc, target.options()));
    INFO(plan.describe());
    const std::size_t in = plan.shape().input_values;
    const std::size_t out = plan.shape().output_values;
    Floats y(3 * out);
    ok(plan.run(Floats(3 * in, 1), y));
    same(y, Floats(3 * out, 1));
    Floats alone(out);
    ok(plan.run(Floats(in, 3e38f), alone));
    close_to(alone, Floats(out, 3e38f), {0, 1e-5});
    const Floats x = random.values(static_cast<Index>(3 * in));
    ok(plan.run(x, y));
    ok(plan.run(std::span(x).last(in), alone));
    same(alone, std::span(y).last(out));
  });
}

TEST_CASE("gradients that overflow on the way reach their input") {
  for (const PoolIndices form : {PoolIndices::window, PoolIndices::plane}) {
    // Outputs 2, 3 and 4 all have input 1 for their maximum, at different places in their windows.
    const tp::PoolDesc desc = {.channels = 1, .axes = {{3}}, .indices = form, .adaptive = {7}};
    const auto forward = made(tp::Pool::create(desc));
    with_index_type(forward.shape().index_bytes, [&]<typename Code>(Code) {
      std::vector<Code> indices(7);
      Floats y(7);
      Floats dx(3);
      ok(forward.run(Floats{0, 1, 0}, y, std::span(indices)));
      ok(made(tp::PoolBackward::create(desc))
             .run(Floats{1, 1, 3e38f, 3e38f, -3e38f, 1, 2}, std::span<const Code>(indices), dx));
      same(dx, Floats{2, 3e38f, 3});
    });
  }
}

TEST_CASE("threads change no bit") {
  for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
    const tp::PoolDesc desc = {.kind = PoolKind::average,
                               .layout = layout,
                               .channels = 32,
                               .axes = {{67}, {83}},
                               .adaptive = {29, 31}};
    ThreadExecutor threads = {3};
    const Floats x = Random(1).values(2 * values_of(desc));
    Floats one(2 * 32 * 29 * 31);
    Floats several(one.size());
    ok(made(tp::Pool::create(desc)).run(x, one));
    ok(made(tp::Pool::create(desc, {.executor = threads.get()})).run(x, several));
    CHECK(threads.calls == 1);
    same(several, one);
  }
}

TEST_CASE("regular windows are ordinary pooling") {
  on_each(targets(), [](const Target& target) {
    const auto adaptive = made_on(
        target,
        tp::Pool::create(
            {.kind = PoolKind::average, .channels = 3, .axes = {{12}, {43}}, .adaptive = {4, 21}},
            target.options()));
    const auto ordinary = made_on(
        target, tp::Pool::create(
                    {.kind = PoolKind::average, .channels = 3, .axes = {{12, 3, 3}, {43, 3, 2}}},
                    target.options()));
    CHECK(adaptive.describe() == ordinary.describe());
    const Floats x = Random(1).values(3 * 12 * 43);
    Floats got(3 * 4 * 21);
    Floats want(got.size());
    ok(adaptive.run(x, got));
    ok(ordinary.run(x, want));
    same(got, want);
  });
}

TEST_CASE("adaptive refusals") {
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  refused(tp::Pool::create({.axes = {{4}}, .adaptive = {-1}}), kInvalid, "adaptive[0]: got -1");
  refused(tp::Pool::create({.axes = {{4}}, .adaptive = {Index{1} << 31}}),
          ErrorCode::limit_exceeded, "adaptive[0]");
  refused(tp::Pool::create({.axes = {{4}}, .adaptive = {2, 2}}), kInvalid, "axes[1].size: got 0");
  refused(tp::Pool::create({.axes = {{4, 2}}, .adaptive = {3}}), kInvalid,
          "axes[0]: got kernel 2, stride 1, dilation 1 and padding 0 and 0, expected only a size");
  refused(tp::Pool::create({.axes = {{4}}, .global = true, .adaptive = {3}}), kInvalid,
          "adaptive[0]: got 3, expected 0 with global pooling");
  refused(tp::Pool::create({.axes = {{4}}, .padding = tp::Padding::same_upper, .adaptive = {3}}),
          kInvalid, "expected 0 with \"same\" padding");
  refused(
      tp::Pool::create(
          {.channels = 4, .axes = {{2}, {2}, {2}}, .adaptive = {INT32_MAX, INT32_MAX, INT32_MAX}}),
      ErrorCode::limit_exceeded, "the output");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
