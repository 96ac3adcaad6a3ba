// What every sum promises: 1e-5 at any length, an average of ones that is 1, and no overflow on the
// way to a result that fits.
#include <numeric>

#include "reference/pool.h"
#include "reference/rows.h"
#include "support/check.h"
#include "support/index_type.h"

namespace test {
namespace {

using reference::Doubles;
using tp::Layout;
using tp::PoolKind;

// The terms are positive, so that this is relative to the sum of their magnitudes too.
constexpr Tolerance kPromise = {0, 1e-5};
constexpr float kLarge = 3e38f;

// Two signals that make a plain sum drift: a constant, and a 1 followed by values that are each too
// small to change it. `width` of them are interleaved.
std::vector<Floats> drifting(Index length, Index width = 1) {
  Floats absorbed(length * width, 0x1.ep-25f);
  std::fill_n(absorbed.begin(), width, 1.0f);
  return {Floats(length * width, 0.1f), absorbed};
}

Doubles column_sums(const Floats& x, Index width, double divisor = 1) {
  Doubles sums(width);
  for (Index i = 0; i < std::ssize(x); ++i) sums[i % width] += x[i] / divisor;
  return sums;
}

template <typename Plan>
bool is_declined(const Target& target, const tp::Result<Plan>& plan) {
  return target.is_jit() && plan.error().code() == ErrorCode::unsupported;
}

// Pools x, or takes dy back, on every target that serves it. Both are channels-first.
void check_pool(tp::PoolDesc desc, const Floats& x, const Floats& dy, Tolerance tolerance) {
  const auto g = reference::pool_axes(desc).value_or(reference::PoolAxes{});
  const Index outputs = std::ssize(x) / g.input_plane() * g.output_plane();
  const auto want = reference::pool(desc, g, x, dy.empty() ? Floats(outputs) : dy);
  for (const Layout layout : {Layout::channels_first, Layout::channels_last, Layout::blocked8}) {
    desc.layout = layout;
    const auto laid_out = [&](Index plane, const auto& values) {
      return reference::to_layout(layout, desc.channels, plane, values);
    };
    const auto check = [&](const auto& plan, const Floats& source, Index plane,
                           const Doubles& right, const auto&... indices) {
      INFO(plan.describe());
      const Guarded got(std::ssize(laid_out(plane, right)), Edge::back);
      ok(plan.run(source, indices..., got));
      close_to(reference::from_layout(layout, desc.channels, plane, got.values()), right,
               tolerance);
    };
    on_each(targets(), [&](const Target& target) {
      if (dy.empty()) {
        const auto plan = tp::Pool::create(desc, target.options());
        if (!is_declined(target, plan))
          check(made_on(target, plan), laid_out(g.input_plane(), x), g.output_plane(), want.y);
        return;
      }
      const auto plan = tp::PoolBackward::create(desc, target.options());
      if (is_declined(target, plan)) return;
      const Floats gradient = laid_out(g.output_plane(), dy);
      if (desc.kind == PoolKind::average)
        return check(made_on(target, plan), gradient, g.input_plane(), want.dx);
      with_index_type(plan->shape().index_bytes, [&]<typename Code>(Code) {
        const std::vector<Code> indices(want.indices.begin(), want.indices.end());
        check(made_on(target, plan), gradient, g.input_plane(), want.dx,
              laid_out(g.output_plane(), indices));
      });
    });
  }
}

Index plane_of(const tp::PoolDesc& desc) {
  return reference::pool_axes(desc).value_or(reference::PoolAxes{}).input_plane();
}
Index outputs_of(const tp::PoolDesc& desc) {
  return desc.channels * reference::pool_axes(desc).value_or(reference::PoolAxes{}).output_plane();
}

TEST_SUITE_BEGIN("sums");

TEST_CASE("long rows") {
  using Op = tp::ReductionOp;
  for (const Index size : {4097, 16'384 + 128, 50'001, 400'003}) {
    for (const Floats& x : drifting(size)) {
      for (const tp::ReductionDesc desc :
           {tp::ReductionDesc{Op::sum, size}, {Op::abs_sum, size}, {Op::abs_sum, size, 3}}) {
        const Doubles want = {reference::reduce(desc, x)};
        on_each(desc.op == Op::sum ? targets() : highway_targets(), [&](const Target& target) {
          Floats out(1);
          ok(made_on(target, tp::Reduction::create(desc, target.options())).run(x, out));
          close_to(out, want, kPromise);
        });
      }
    }
  }
}

TEST_CASE("long columns, and embeddings of many rows") {
  for (const auto& sizes :
       {std::pair<Index, Index>{3, 100'000}, {37, 3001}, {500, 129}, {16, 256}}) {
    const Index width = sizes.first;
    const Index height = sizes.second;
    std::vector<Index> rows(height);
    std::iota(rows.begin(), rows.end(), 0);
    for (const Floats& x : drifting(height, width)) {
      const Doubles sums = column_sums(x, width);
      const Doubles means = column_sums(x, width, static_cast<double>(height));
      on_each(targets(), [&](const Target& target) {
        const Guarded out(width, Edge::back);
        ok(made_on(target, tp::SequencePool::create({tp::SequencePoolKind::average, width},
                                                    target.options()))
               .run(x, out));
        close_to(out, means, kPromise);
        ok(made_on(target, tp::EmbeddingPool::create({width}, target.options())).run(x, rows, out));
        close_to(out, sums, kPromise);
      });
    }
  }
}

TEST_CASE("long softmax and layer norm") {
  constexpr Index kSize = 60'001;
  for (const Index inner : {1, 3}) {
    Floats x(kSize * inner);
    x[0] = 17;
    const Doubles want = reference::softmax({kSize, inner}, x);
    on_each(highway_targets(), [&](const Target& target) {
      Floats y(x.size());
      ok(made_on(target, tp::Softmax::create({kSize, inner}, target.options())).run(x, y));
      close_to(y, want, kPromise);
    });
  }
  Floats x(5 * kSize, 0.1f);
  for (std::size_t i = 0; i < x.size(); i += 4) x[i] = -0.7f;
  const tp::LayerNormDesc desc = {std::ssize(x)};
  const auto want = reference::layer_norm(desc, {}, x);
  on_each(highway_targets(), [&](const Target& target) {
    Floats y(x.size());
    Floats mean(1);
    ok(made_on(target, tp::LayerNorm::create(desc, {}, target.options())).run(x, y, mean));
    close_to(y, want.y, kPromise);
    close_to(mean, want.mean, kPromise);
  });
}

TEST_CASE("deep products, with the same bits for a row alone") {
  constexpr Index kRows = 7;
  for (const Index depth : {145, 288, 2304, 2305, 20'011}) {
    const Index outputs = depth < 3000 ? 37 : 3;
    const Floats ones(depth * outputs, 1);
    const Floats bias(outputs, 0.25f);
    for (const Floats& row : drifting(depth)) {
      Floats x;
      for (Index r = 0; r < kRows; ++r) x.insert(x.end(), row.begin(), row.end());
      const double want = column_sums(row, 1)[0] + 0.25;
      on_each(targets(), [&](const Target& target) {
        const auto plan = made_on(
            target,
            tp::Dense::create({depth, outputs}, {.matrix = ones, .bias = bias}, target.options()));
        INFO(plan.describe());
        Floats y(kRows * outputs);
        Floats alone(outputs);
        ok(plan.run(x, y));
        ok(plan.run(row, alone));
        close_to(alone, Doubles(outputs, want), kPromise);
        same(y, Floats(y.size(), alone[0]));
      });
    }
  }
}

TEST_CASE("a long sum keeps its infinities") {
  constexpr Index kLength = 20'000;
  const Floats ones(kLength, 1);
  for (const float special : {kInf, -kInf, kNan}) {
    Floats x = ones;
    x[200] = special;
    on_each(targets(), [&](const Target& target) {
      const auto check = [&](const auto& plan) {
        Floats out(1);
        ok(made_on(target, plan).run(x, out));
        same(out, Floats{special});
      };
      check(tp::Reduction::create({.size = kLength}, target.options()));
      check(tp::SequencePool::create({.width = 1}, target.options()));
      check(tp::Dense::create({kLength, 1}, {.matrix = ones}, target.options()));
    });
    check_pool({PoolKind::average, {}, 1, {{200, 200}, {100, 99}}}, x, {}, kPromise);
  }
}

TEST_CASE("large pooling windows") {
  const std::vector<tp::PoolDesc> geometries = {
      {.channels = 3, .axes = {{120}, {170}}, .global = true},
      {.channels = 2, .axes = {{24}, {25}, {26}}, .global = true},
      {.channels = 2, .axes = {{3001, 3000}, {4, 3}}},
      {.channels = 2, .axes = {{3002, 3000}}},
      {.channels = 2, .axes = {{2, 2}, {404, 400, 2}}},
      {.channels = 2, .axes = {{60, 30, 30}, {60, 30, 30}}},
      {.channels = 2, .axes = {{72, 70}, {75, 70}}},
      {.channels = 2, .axes = {{900, 900}, {2, 2}, {6, 3, 3}}},
  };
  for (tp::PoolDesc desc : geometries) {
    for (const Floats& plane : drifting(plane_of(desc))) {
      Floats x;
      for (Index c = 0; c < desc.channels; ++c) x.insert(x.end(), plane.begin(), plane.end());
      desc.kind = PoolKind::average;
      desc.p = 2;
      check_pool(desc, x, {}, kPromise);
      desc.kind = PoolKind::lp;
      desc.p = 1;
      check_pool(desc, x, {}, kPromise);
    }
  }
}

TEST_CASE("gradients from many overlapping windows") {
  const std::vector<tp::PoolDesc> geometries = {
      {.channels = 1, .axes = {{1401, 700}}},
      {.channels = 1, .axes = {{1401, 700}, {2, 2}}},
      {.channels = 1, .axes = {{45, 23}, {45, 23}}},
  };
  for (tp::PoolDesc desc : geometries) {
    // Nearly every window holds the one peak.
    Floats x(plane_of(desc));
    x[x.size() / 2] = 1;
    for (const Floats& dy : drifting(outputs_of(desc))) {
      for (const auto form :
           {tp::PoolIndices::none, tp::PoolIndices::window, tp::PoolIndices::plane}) {
        desc.kind = form == tp::PoolIndices::none ? PoolKind::average : PoolKind::max;
        desc.indices = form;
        check_pool(desc, x, dy, kPromise);
      }
    }
  }
}

TEST_CASE("the average of ones is exactly 1") {
  for (Index seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    tp::PoolDesc desc = {.kind = PoolKind::average, .channels = random.pick<Index>({1, 3})};
    const Index rank = random.between(1, 3);
    desc.global = random.one_in(6);
    for (Index a = 0; a < rank; ++a) {
      const Index kernel = random.between(1, rank == 1 ? 130 : rank == 2 ? 11 : 4);
      const Index size = kernel + random.between(0, 24 / rank);
      desc.axes[a] =
          desc.global ? tp::PoolAxis{size}
                      : tp::PoolAxis{size, kernel, random.between(1, 3), 1, kernel - 1, kernel - 1};
    }
    check_pool(desc, Floats(desc.channels * plane_of(desc), 1), {}, {1e-12});
  }
  on_each(targets(), [](const Target& target) {
    const auto plan = made_on(
        target, tp::SequencePool::create({tp::SequencePoolKind::average, 5}, target.options()));
    for (Index size = 1; size < 200; ++size) {
      Floats ones(5 * size, 1);
      Floats mean(5);
      ok(plan.run(ones, mean));
      same(mean, Floats(5, 1));
      if (target.is_jit()) continue;
      ok(made_on(target, tp::LayerNorm::create({size}, {}, target.options()))
             .run(ones, ones, mean));
      same(mean, Floats(5, 1));
    }
  });
}

TEST_CASE("a sum that fits is not lost to overflow") {
  // Whichever way a kernel groups these, some of its partial sums overflow.
  Floats x(301, kLarge);
  std::fill(x.begin() + 151, x.end(), -kLarge);
  std::vector<Index> rows(x.size());
  std::iota(rows.begin(), rows.end(), 0);
  on_each(targets(), [&](const Target& target) {
    Floats out(1);
    ok(made_on(target, tp::Reduction::create({.size = 301}, target.options())).run(x, out));
    same(out, Floats{kLarge});
    ok(made_on(target, tp::EmbeddingPool::create({1}, target.options())).run(x, rows, out));
    same(out, Floats{kLarge});
    ok(made_on(target,
               tp::SequencePool::create({tp::SequencePoolKind::average, 1}, target.options()))
           .run(std::span(x).first(151), out));
    same(out, Floats{kLarge});
    ok(made_on(target, tp::SequencePool::create({.width = 1}, target.options()))
           .run(std::span(x).first(151), out));
    same(out, Floats{kInf});
  });
}

TEST_CASE("an overflow is noticed in any column") {
  constexpr Index kWidth = 531;
  on_each(targets(), [](const Target& target) {
    const auto plan =
        made_on(target, tp::SequencePool::create({.width = kWidth}, target.options()));
    for (Index column = 0; column < kWidth; ++column) {
      Floats x(3 * kWidth, 1);
      x[column] = x[kWidth + column] = kLarge;
      x[2 * kWidth + column] = -kLarge;
      Floats want(kWidth, 3);
      want[column] = kLarge;
      Floats out(kWidth);
      ok(plan.run(x, out));
      same(out, want);
    }
  });
}

TEST_CASE("pooling at both ends of the range") {
  const tp::PoolAxis axis = {9, 3, 1, 1, 1, 1};
  for (tp::PoolDesc desc : {tp::PoolDesc{.channels = 3, .axes = {axis, axis}},
                            {.channels = 3, .axes = {{9}, {9}}, .global = true},
                            {.channels = 3, .axes = {{9, 7}, {9, 7}}}}) {
    // Two items. The channels are huge, tiny and ordinary.
    Floats x = Random(1).values(2 * 3 * 81);
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = (std::abs(x[i]) + 1) * std::array{1.5e38f, 1e-30f, 1.0f}[i / 81 % 3];
    desc.kind = PoolKind::average;
    check_pool(desc, x, {}, kPromise);
    desc.kind = PoolKind::lp;
    for (float& value : x) value /= 32;
    for (desc.p = 2; desc.p <= 8; desc.p += 3) check_pool(desc, x, {}, kPromise);
  }

  // Every window holds the peak in the middle, which so collects all the gradients of its channel.
  const Floats dy = {kLarge, kLarge, kLarge, kLarge, kLarge, -kLarge, -kLarge, -kLarge, -kLarge,
                     1,      2,      3,      4,      5,      6,       7,       8,       9};
  Floats peaks(2 * 25);
  peaks[12] = peaks[25 + 12] = 1;
  for (const auto form :
       {tp::PoolIndices::window, tp::PoolIndices::plane, tp::PoolIndices::tensor_column_major})
    check_pool({.channels = 2, .axes = {{5, 3}, {5, 3}}, .indices = form}, peaks, dy, kPromise);
}

TEST_CASE("layer norm does not depend on the scale of its input") {
  for (const Index size : {4, 37, 300}) {
    for (const double scale : {1e-30, 1e-20, 1e17, 1e19, 1e30, 3e38}) {
      CAPTURE(scale);
      Floats x = Random(size).values(3 * size, scale);
      for (Index i = 0; i < size; ++i) {
        x[i] = x[i] / 1000 + static_cast<float>(scale * 0.9);
        x[size + i] /= static_cast<float>(scale);
      }
      const tp::LayerNormDesc desc = {size, scale < 1 ? 0 : 1e-5f};
      const Floats weights = Random(1).values(size);
      const auto want = reference::layer_norm(desc, {weights, weights}, x);
      on_each(highway_targets(), [&](const Target& target) {
        const Guarded y(x, Edge::back);
        Floats mean(3);
        Floats inverse_deviation(3);
        ok(made_on(target, tp::LayerNorm::create(desc, {weights, weights}, target.options()))
               .run(y, y, mean, inverse_deviation));
        close_to(y, want.y, {5e-6, 5e-6});
        close_to(std::span(mean).first(1), std::span(want.mean).first(1), kPromise);
        close_to(inverse_deviation, want.inverse_deviation, {0x1p-126, 1e-5});
      });
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
