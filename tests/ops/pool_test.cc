#include "pool_check.h"

namespace test {
namespace {

tp::PoolDesc random_desc(Random& random) {
  tp::PoolDesc desc = {random.pick({PoolKind::max, PoolKind::max, PoolKind::max, PoolKind::average,
                                    PoolKind::average, PoolKind::lp}),
                       random.one_in(4) ? Layout::channels_first : random.up_to(Layout::blocked16),
                       random.pick<Index>({1, 3, 16, 37, random.between(1, 20)})};
  const Index rank = random.between(1, 3);
  desc.global = random.one_in(12);
  desc.ceil_mode = random.one_in(3);
  if (!desc.global && random.one_in(5)) desc.padding = random.up_to(tp::Padding::same_lower);
  if (desc.kind == PoolKind::max && !random.one_in(3))
    desc.indices =
        random.one_in(2) ? PoolIndices::window : random.up_to(PoolIndices::tensor_column_major);
  if (desc.kind == PoolKind::average) desc.count_padding = random.one_in(2);
  if (desc.kind == PoolKind::lp) desc.p = random.between(1, 5);
  for (Index i = 0; i < rank; ++i) {
    tp::PoolAxis& a = desc.axes[i];
    a.size = random.between(1, i + 1 == rank ? 70 / rank : 7);
    if (desc.global) continue;
    a = {a.size, random.between(1, rank == 3 ? 3 : 7), random.pick<Index>({1, 1, 2, 2, 3, 4}),
         random.pick<Index>({1, 1, 1, 2, 3, 4})};
    if (desc.padding != tp::Padding::as_given || random.one_in(3)) continue;
    a.pad_before = random.between(0, a.kernel);
    a.pad_after = random.between(0, a.kernel);
  }
  return desc;
}

TEST_SUITE_BEGIN("pool");

TEST_CASE("seeded geometries match the reference, or are refused as it says") {
  on_each_seed(targets(), 700, [](const Target& target, Random& random, Edge edge) {
    const tp::PoolDesc desc = random_desc(random);
    const auto g = reference::pool_axes(desc);
    if (!g)
      return refused(tp::Pool::create(desc, target.options()), ErrorCode::invalid_argument,
                     "axes[");
    check_pool(target, desc,
               random_input(random, random.pick<Index>({0, 1, 1, 1, 2, 2}) * desc.channels *
                                        g->input_plane()),
               edge);
  });
}

TEST_CASE("long rows, large windows and many channels") {
  const std::vector<tp::PoolDesc> geometries = {
      {.channels = 3, .axes = {{6, 5, 1, 1, 2, 2}, {700, 7, 1, 1, 3, 3}}},
      {.channels = 17, .axes = {{6, 6, 1, 1, 1, 1}, {600, 9, 2, 1, 4, 0}}},
      {.channels = 2, .axes = {{9000, 4500, 900, 1, 300, 300}}},
      {.channels = 2, .axes = {{5000, 3, 1, 2200, 5, 5}}},
      {.channels = 2, .axes = {{300, 3, 1, 1, 1, 1}, {30, 3, 1, 1, 1, 1}}},
      {.channels = 2, .axes = {{18, 17, 1, 1, 2, 2}, {19, 17, 1, 1, 2, 2}}},
      {.channels = 250, .axes = {{5, 5, 1, 1, 2, 2}, {19, 13, 1, 1, 6, 6}}},
      {.channels = 5, .axes = {{9, 2, 2}, {1}}},
      {.channels = 75, .axes = {{7, 3, 2, 1, 1, 1}, {9, 3, 2, 1, 1, 1}}},
      {.channels = 37, .axes = {{7, 7}, {7, 7}}},
  };
  on_each(targets(), [&](const Target& target) {
    Random random(1);
    for (tp::PoolDesc desc : geometries) {
      for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
        for (const PoolIndices form :
             {PoolIndices::none, PoolIndices::window, PoolIndices::plane}) {
          desc.layout = layout;
          desc.kind = form == PoolIndices::none ? PoolKind::average : PoolKind::max;
          desc.indices = form;
          check_pool(target, desc,
                     random_input(random, desc.channels * desc.axes[0].size *
                                              std::max<Index>(1, desc.axes[1].size)),
                     Edge::back);
        }
      }
    }
  });
}

TEST_CASE("overlapping windows, with rows and channels cut into pieces") {
  on_each_seed(targets(), 12, [](const Target& target, Random& random, Edge edge) {
    const Index kernel = random.between(5, 13);
    const tp::PoolAxis width = {random.between(30, 100),       kernel,
                                random.pick<Index>({1, 1, 2}), 1,
                                random.between(0, kernel - 1), random.between(0, kernel - 1)};
    tp::PoolDesc desc = {.kind = random.pick({PoolKind::max, PoolKind::average}),
                         .layout = Layout::channels_last,
                         .channels = random.between(50, 170),
                         .axes = {{5, 5, 1, 1, 1, 0}, width}};
    if (desc.kind == PoolKind::max && random.one_in(2)) desc.indices = PoolIndices::window;
    check_pool(target, desc, random_input(random, desc.channels * 5 * width.size), edge);
  });
}

TEST_CASE("long windows that move on by one take running maxima") {
  int running = 0;
  on_each_seed(targets(), 40, [&](const Target& target, Random& random, Edge edge) {
    tp::PoolDesc desc = {.layout = random.up_to(Layout::blocked16),
                         .channels = random.pick<Index>({2, 16, 21, 70, 150}),
                         .ceil_mode = random.one_in(2)};
    const Index rank = random.between(1, 3);
    Index count = desc.channels;
    for (Index a = 0; a < rank; ++a) {
      const Index kernel = a + 2 < rank || random.one_in(5) ? 1 : random.between(7, 19);
      const Index size = a + 2 < rank ? 2 : kernel + random.between(0, rank == 1 ? 300 : 12);
      desc.axes[a] = {
          size, kernel, 1, 1, random.between(0, kernel - 1), random.between(0, kernel - 1)};
      count *= size;
    }
    Floats x = random.values(count);
    for (int i = 0; i < 5; ++i) x[random.between(0, count - 1)] = random.pick({kNan, kInf, -kInf});
    check_pool(target, desc, x, edge);
    const auto plan = tp::Pool::create(desc, {.max_isa = target.isa});
    running += plan->describe().find("running maxima") != std::string::npos ? 1 : 0;
  });
  CHECK(running > 0);
}

TEST_CASE("short windows are generated on a row of any length") {
  on_each(targets(), [](const Target& target) {
    const tp::PoolDesc desc = {.layout = Layout::channels_last,
                               .channels = 19,
                               .axes = {{5, 5, 1, 1, 1, 0}, {600, 5, 1, 1, 2, 2}}};
    made_on(target, tp::Pool::create(desc, target.options()));
    Random random(1);
    check_pool(target, desc, random_input(random, desc.channels * 5 * 600), Edge::back);
  });
}

TEST_CASE("channels-first rows wider than the registers run on every backend") {
  on_each_seed(targets(), 100, [](const Target& target, Random& random, Edge edge) {
    const Index kernel = random.between(1, 7);
    const tp::PoolAxis width = {random.between(40, 900),       kernel,
                                random.between(1, 2),          random.between(1, 3),
                                random.between(0, kernel - 1), random.between(0, kernel - 1)};
    tp::PoolDesc desc = {.kind = random.pick({PoolKind::max, PoolKind::average}),
                         .channels = 2,
                         .axes = {{4, 3, 1, 1, 1, 1}, width}};
    desc.ceil_mode = random.one_in(2);
    made_on(target, tp::Pool::create(desc, target.options()));
    check_pool(target, desc, random_input(random, 8 * width.size), edge);
  });
}

TEST_CASE("the JIT serves long rows, with any window") {
  const std::vector<tp::PoolDesc> geometries = {
      {.channels = 1, .axes = {{60'001, 2, 2}}},
      {.channels = 2, .axes = {{3, 3, 1, 1, 1, 1}, {9001, 3, 2, 1, 1, 1}}},
      {.channels = 9, .axes = {{8, 7}, {700, 13, 1, 1, 6, 6}}},
      {.channels = 8, .axes = {{500, 300, 7, 1, 150, 150}}},
  };
  on_each(targets(), [&](const Target& target) {
    Random random(1);
    for (tp::PoolDesc desc : geometries) {
      const Index plane = desc.axes[0].size * std::max<Index>(1, desc.axes[1].size);
      for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
        for (const PoolIndices form : {PoolIndices::none, PoolIndices::window}) {
          desc.layout = layout;
          desc.kind = form == PoolIndices::none ? PoolKind::average : PoolKind::max;
          desc.indices = form;
          made_on(target, tp::Pool::create(desc, target.options()));
          made_on(target, tp::PoolBackward::create(desc, target.options()));
          check_pool(target, desc, random_input(random, desc.channels * plane), Edge::back);
        }
      }
    }
  });
}

TEST_CASE("wide windows and large strides, over few channels") {
  on_each_seed(targets(), 150, [](const Target& target, Random& random, Edge edge) {
    tp::PoolDesc desc = random_desc(random);
    desc.global = false;
    desc.padding = tp::Padding::as_given;
    desc.channels = random.between(1, 9);
    const Index kernel = random.between(4, 150);
    const Index stride = random.pick<Index>({1, 2, kernel, random.between(3, 200)});
    const tp::PoolAxis rows = {random.between(3, 6), random.between(1, 3), random.between(1, 2)};
    const tp::PoolAxis width = {kernel + random.between(0, 6 * stride),
                                kernel,
                                stride,
                                1,
                                random.between(0, 3),
                                random.between(0, 3)};
    std::ranges::copy(std::array{rows, width, tp::PoolAxis{}}, desc.axes);
    check_pool(target, desc, random_input(random, 2 * desc.channels * rows.size * width.size),
               edge);
  });
}

TEST_CASE("a row that is cut into bands gets its padding anew in each") {
  on_each(targets(), [](const Target& target) {
    Random random(1);
    for (const PoolKind kind : {PoolKind::max, PoolKind::lp}) {
      for (const Index after : {0, 4}) {
        const tp::PoolDesc desc = {
            kind, Layout::channels_last, 32, {{9, 7}, {400, 9, 1, 1, 4, after}}};
        check_pool(target, desc, random.values(2 * 32 * 9 * 400), Edge::back);
      }
    }
  });
}

TEST_CASE("an item gets the same bits alone and in a batch") {
  on_each_seed(targets(), 200, [](const Target& target, Random& random, Edge) {
    tp::PoolDesc desc = random_desc(random);
    if (desc.kind != PoolKind::average || !reference::pool_axes(desc)) return;
    const auto check = [&](const auto& plan, std::size_t sources, std::size_t targets) {
      constexpr std::size_t kBatch = 7;
      const Floats source = random.values(static_cast<Index>(kBatch * sources));
      Floats together(kBatch * targets);
      Floats alone(together.size());
      ok(plan.run(source, together));
      for (std::size_t i = 0; i < kBatch; ++i) {
        ok(plan.run(std::span(source).subspan(i * sources, sources),
                    std::span(alone).subspan(i * targets, targets)));
      }
      same(alone, together);
    };
    const auto forward = made_on(target, tp::Pool::create(desc, target.options()));
    const tp::PoolShape shape = forward.shape();
    check(forward, shape.input_values, shape.output_values);
    check(made_on(target, tp::PoolBackward::create(desc, target.options())), shape.output_values,
          shape.input_values);
  });
}

TEST_CASE("NaN and ties at every pair of window positions, in every channel") {
  constexpr Index kChannels = 19;
  on_each(targets(), [](const Target& target) {
    for (const Layout layout : {Layout::channels_first, Layout::channels_last, Layout::blocked8}) {
      for (const PoolIndices form : {PoolIndices::none, PoolIndices::window}) {
        for (const float mark : {kNan, 1.0f}) {
          // Channel c of item n has its marks at the pair of positions numbered n + c.
          Floats x(81 * kChannels * 9, -1);
          for (Index plane = 0; plane < 81 * kChannels; ++plane) {
            const Index pair = (plane / kChannels + plane % kChannels) % 81;
            x[plane * 9 + pair / 9] = x[plane * 9 + pair % 9] = mark;
          }
          check_pool(target,
                     {.layout = layout,
                      .channels = kChannels,
                      .axes = {{3, 3, 1, 1, 1, 1}, {3, 3, 1, 1, 1, 1}},
                      .indices = form},
                     x, Edge::back);
        }
      }
    }
  });
}

TEST_CASE("corrupt indices cause no stray write") {
  on_each_seed(targets(), 100, [](const Target& target, Random& random, Edge edge) {
    tp::PoolDesc desc = random_desc(random);
    if (desc.indices == PoolIndices::none || !reference::pool_axes(desc)) return;
    const auto plan = tp::PoolBackward::create(desc, target.options());
    if (is_declined(target, desc, plan)) return;
    const tp::PoolShape shape = made_on(target, plan).shape();
    with_index_type(shape.index_bytes, [&]<typename Code>(Code) {
      std::vector<Code> codes(shape.output_values);
      for (Code& code : codes)
        code = static_cast<Code>(
            random.pick<Index>({-1, INT64_MIN, INT64_MAX, INT32_MAX, random.between(-300, 3000)}));
      const Guarded dx(static_cast<Index>(shape.input_values), edge);
      ok(plan->run(Floats(codes.size(), 1), std::span<const Code>(codes), dx));
      CHECK(std::accumulate(dx.begin(), dx.end(), 0.0) <= static_cast<double>(codes.size()));
    });
  });
}

TEST_CASE("a huge kernel or dilation costs nothing to plan or to run") {
  constexpr Index kHuge = Index{1} << 30;
  const Floats x = {1, 5, 2};
  for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
    Floats y(3);
    ok(made(tp::Pool::create({PoolKind::max, layout, 1, {{3, 3, 1, kHuge, kHuge, kHuge}}}))
           .run(x, y));
    same(y, x);
    ok(made(tp::Pool::create(
                {PoolKind::max, layout, 1, {{3, kHuge + 1, 1, 1, kHuge / 2, kHuge / 2}}}))
           .run(x, y));
    same(y, Floats(3, 5));
    CHECK(made(tp::Pool::create({PoolKind::average, layout, 1, {{kHuge / 4, 3, 2, 1, 1, 1}}}))
              .shape()
              .output[0] == kHuge / 8);
  }
}

TEST_CASE("reorder converts between all layouts") {
  on_each_seed(highway_targets(), 200, [](const Target& target, Random& random, Edge edge) {
    const tp::ReorderDesc desc = {random.up_to(Layout::blocked16), random.up_to(Layout::blocked16),
                                  random.between(0, 40), random.between(0, 40)};
    const Floats first = random.values(random.between(0, 2) * desc.channels * desc.plane_size);
    const Guarded x(reference::to_layout(desc.from, desc.channels, desc.plane_size, first), edge);
    const Floats want = reference::to_layout(desc.to, desc.channels, desc.plane_size, first);
    const Guarded y(std::ssize(want), edge);
    ok(made_on(target, tp::Reorder::create(desc, target.options())).run(x, y));
    same(y, want);
  });
}

TEST_CASE("pooling refusals") {
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  const auto with_axis = [](tp::PoolAxis axis) {
    return tp::Pool::create({.channels = 1, .axes = {{4}, axis}});
  };
  refused(with_axis({2, 3}), kInvalid, "axes[1]: there is no output with size 2, kernel 3");
  refused(with_axis({1, 536870912, 1, 1879048192}), kInvalid, "axes[1]: there is no output");
  refused(with_axis({2, 2, 1, 3, 2, 2}), kInvalid, "axes[1]: window 1 touches no input");
  refused(with_axis({4, 2, 0}), kInvalid, "axes[1].stride: got 0, expected at least 1");
  refused(with_axis({0, -5}), kInvalid, "axes[1].size: got 0");
  refused(with_axis({0, 2}), kInvalid, "axes[1].size: got 0");
  refused(with_axis({4, 2, 1, 1, -1}), kInvalid, "axes[1].pad_before: got -1");
  refused(with_axis({Index{1} << 31}), ErrorCode::limit_exceeded, "axes[1].size");
  refused(tp::Pool::create({.channels = 4, .axes = {{INT32_MAX}, {INT32_MAX}, {INT32_MAX}}}),
          ErrorCode::limit_exceeded, "the input");
  refused(
      tp::Pool::create({.channels = 1, .axes = {{65536}, {65536}}, .indices = PoolIndices::plane}),
      ErrorCode::limit_exceeded, "positions in a plane");
  refused(
      tp::Pool::create({.kind = PoolKind::average, .axes = {{4}}, .indices = PoolIndices::plane}),
      kInvalid, "only max pooling");
  refused(tp::PoolBackward::create({.kind = PoolKind::lp, .axes = {{4}}}), kInvalid,
          "no backward pass");
  refused(tp::PoolBackward::create({.axes = {{4}}}), kInvalid, "indices: got none");
  refused(tp::Reorder::create({.plane_size = -1}), kInvalid, "plane_size: got -1");

  const auto plan =
      made(tp::Pool::create({.channels = 1, .axes = {{4, 2, 2}}, .indices = PoolIndices::window}));
  const Floats x(4);
  Floats y(2, 1);
  std::vector<std::uint8_t> indices(3);
  refused(plan.run(x, y), kInvalid, "indices: got none, expected uint8_t");
  refused(plan.run(x, y, indices), ErrorCode::size_mismatch, "indices: got 3 values, expected 2");
  same(y, Floats(2, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
