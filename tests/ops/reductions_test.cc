// Reductions along any axis.
#include "reference/rows.h"
#include "support/check.h"

namespace test {
namespace {

using Op = tp::ReductionOp;
using reference::Doubles;

constexpr Op kOps[] = {Op::sum, Op::max, Op::abs_sum, Op::mean, Op::min, Op::argmax, Op::argmin};

bool gives_positions(Op op) { return op == Op::argmax || op == Op::argmin; }
bool is_sum(Op op) { return op == Op::sum || op == Op::abs_sum || op == Op::mean; }

// A program may take the address of a released function, which an overload would break.
static_assert(std::is_member_function_pointer_v<decltype(&tp::Reduction::run)>);

Doubles run(const tp::Reduction& plan, Op op, std::span<const float> x, Index results, Edge edge) {
  if (gives_positions(op)) {
    const Guarded<Index> positions(results, edge);
    ok(plan.run_positions(x, positions));
    return {positions.begin(), positions.end()};
  }
  const Guarded<float> out(results, edge);
  ok(plan.run(x, out));
  return {out.begin(), out.end()};
}

// On every target that serves it.
void check(const tp::ReductionDesc& desc, const Floats& values, Index outer, Tolerance for_sums,
           Edge edge = Edge::back) {
  CAPTURE(outer);
  const Guarded x(values, edge);
  const Doubles want = reference::reduce(desc, values, outer);
  on_each(desc.stride > 1 && desc.inner_size <= 1 ? highway_targets() : targets(),
          [&](const Target& target) {
            const auto plan = made_on(target, tp::Reduction::create(desc, target.options()));
            INFO(plan.describe());
            close_to(run(plan, desc.op, x, std::ssize(want), edge), want,
                     is_sum(desc.op) ? for_sums : Tolerance{});
          });
}

// Few distinct values, so that ties are common, and sums are exact.
Floats coarse_values(Random& random, Index count, Index size) {
  Floats x = random.values(count);
  const bool special = random.one_in(3);
  const float flood = random.pick({0.0f, 0.0f, 0.0f, 0.0f, kInf, -kInf});
  const float offset = random.pick({-2.0f, 0.0f, 2.0f});
  const auto levels = random.pick({2.0f, 256.0f});
  for (float& value : x) {
    value = std::round(value * levels) / levels + offset;
    if (special && random.between(0, size) == 0) value = random.pick({kNan, -kNan, kInf, -kInf});
    if (flood != 0 && random.between(0, 2 * size) != 0) value = flood;
  }
  return x;
}

constexpr Tolerance kOneRounding = {0, 2e-7};

TEST_SUITE_BEGIN("reductions");

TEST_CASE("rows of every size match the reference") {
  for (const Index size : sizes()) {
    for (const Op op : kOps) {
      if (size == 0 && gives_positions(op)) continue;
      Random random(7 * size + static_cast<int>(op));
      const Index outer = size > 100 ? 3 : random.pick<Index>({1, 5, 37, 70});
      check({op, size}, coarse_values(random, outer * size, size), outer, kOneRounding,
            edge_for(size));
    }
  }
}

TEST_CASE("inner sizes from 0 up match the reference") {
  for (const Index inner : sizes()) {
    for (const Op op : kOps) {
      Random random(7 * inner + static_cast<int>(op));
      const Index size = random.between(gives_positions(op) ? 1 : 0, inner > 100 ? 4 : 20);
      check({op, size, 1, inner}, coarse_values(random, 3 * size * inner, size), 3, kOneRounding,
            edge_for(inner));
    }
  }
}

TEST_CASE("seeded shapes match the reference") {
  for (int seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    tp::ReductionDesc desc = {random.up_to(Op::argmin),
                              random.between(1, random.pick<Index>({4, 9, 40, 300})), 1,
                              random.between(1, random.pick<Index>({1, 3, 9, 20, 70}))};
    if (desc.op == Op::abs_sum) desc.stride = random.pick<Index>({1, 1, 2, 5, INT32_MAX});
    const Index item = desc.size * desc.inner_size;
    const Index outer = random.between(0, 2 + random.pick<Index>({100, 3000}) / item);
    check(desc, coarse_values(random, outer * item, desc.size), outer, kOneRounding,
          edge_for(seed));
  }
}

TEST_CASE("the first extreme and the first NaN win, at every pair of positions") {
  for (const auto& [size, inner] :
       {std::pair<Index, Index>{3, 1}, {70, 1}, {21, 2}, {19, 3}, {9, 8}, {4, 19}}) {
    for (const Op op : {Op::max, Op::min, Op::argmax, Op::argmin}) {
      const float extreme = op == Op::max || op == Op::argmax ? 1 : -1;
      Floats x;
      Index outer = 0;
      for (Index first = 0; first < size; ++first) {
        for (Index second = first; second < size; second += 1 + size / 16, ++outer) {
          x.resize(x.size() + size * inner);
          for (Index c = 0; c < inner; ++c) {
            const Index marks = (outer + c) % 4;
            x[(outer * size + first) * inner + c] = marks % 2 == 0 ? extreme : kNan;
            x[(outer * size + second) * inner + c] = marks / 2 == 0 ? extreme : kNan;
          }
        }
      }
      check({op, size, 1, inner}, x, outer, {});
    }
  }
}

TEST_CASE("long axes are within 1e-5, and their last position is found") {
  for (const Index inner : {1, 2, 3, 8, 11, 17}) {
    const Index size = 150'001 / inner;
    // A plain sum drifts on a constant, and loses values that are each too small to change it.
    Floats absorbed(size * inner, 0x1.ep-25f);
    std::fill_n(absorbed.begin(), inner, 1.0f);
    for (const Op op : {Op::sum, Op::abs_sum, Op::mean}) {
      check({op, size, 1, inner}, Floats(size * inner, 0.1f), 1, {0, 1e-5});
      check({op, size, 1, inner}, absorbed, 1, {0, 1e-5});
    }
    absorbed[size / 3 * inner] = absorbed.back() = -1;
    check({Op::argmin, size, 1, inner}, absorbed, 1, {});
  }
}

TEST_CASE("the mean of ones is exactly 1") {
  for (const Index size : {3, 41, 47, 55, 1001}) {
    for (const Index inner : {1, 3, 20})
      check({Op::mean, size, 1, inner}, Floats(5 * size * inner, 1), 5, {});
  }
  // Float32 cannot count this far.
  constexpr Index kSize = (Index{1} << 24) + 7;
  const Floats ones(kSize, 1);
  for (const Target& target : {highway_targets().back(), targets().back()}) {
    INFO(target.name());
    const auto plan = made_on(target, tp::Reduction::create({Op::mean, kSize}, target.options()));
    same(run(plan, Op::mean, ones, 1, Edge::back), Floats{1});
  }
}

TEST_CASE("an overflow on the way loses no result that fits") {
  for (const Index inner : {1, 3, 20}) {
    for (const Index outer : {1, 40}) {
      for (const Index size : {4, 70}) {
        Floats x(outer * size * inner, 3e38f);
        check({Op::mean, size, 1, inner}, x, outer, {0, 1e-5});
        // Each column has as many of either sign, in one of three orders.
        for (Index i = 0; i < std::ssize(x); ++i) {
          const Index row = i / inner % size;
          const bool is_first[] = {row < size / 2, row % 2 == 0, (row + 1) % size < size / 2};
          x[i] = is_first[(i / inner / size + i % inner) % 3] ? 0x1p127f : -0x1p127f;
        }
        check({Op::sum, size, 1, inner}, x, outer, {});
      }
    }
  }
}

TEST_CASE("an item has the same bits alone and in a batch") {
  on_each_seed(targets(), 120, [](const Target& target, Random& random, Edge) {
    const tp::ReductionDesc desc = {random.pick({Op::sum, Op::mean, Op::abs_sum}),
                                    random.between(1, random.pick<Index>({8, 70, 200})), 1,
                                    random.pick<Index>({1, 1, 1, 2, 3, 8, 19})};
    const auto plan = made_on(target, tp::Reduction::create(desc, target.options()));
    constexpr Index kOuter = 19;
    const Index item = desc.size * desc.inner_size;
    const Floats x = random.values(kOuter * item);
    Floats together(kOuter * desc.inner_size);
    Floats alone(together.size());
    ok(plan.run(x, together));
    for (Index i = 0; i < kOuter; ++i)
      ok(plan.run(std::span(x).subspan(i * item, item),
                  std::span(alone).subspan(i * desc.inner_size, desc.inner_size)));
    same(alone, together);
  });
}

TEST_CASE("an argument that suits both forms of run means floats") {
  struct Either {
    operator std::span<float>() const { return {}; }
    operator std::span<Index>() const { return {}; }
  };
  const auto plan = made(tp::Reduction::create({Op::sum, 4}));
  ok(plan.run({}, {}));
  ok(plan.run({}, Either()));
}

TEST_CASE("reduction refusals") {
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  refused(tp::Reduction::create({static_cast<Op>(7), 4}), kInvalid, "op: got 7");
  refused(tp::Reduction::create({Op::argmax, 0}), kInvalid, "size: got 0, expected at least 1");
  refused(tp::Reduction::create({Op::mean, 4, 2}), kInvalid, "stride: got 2, expected 1");
  refused(tp::Reduction::create({Op::min, 4, 1, -1}), kInvalid, "inner_size: got -1");
  refused(tp::Reduction::create({Op::min, 4, 1, Index{1} << 31}), ErrorCode::limit_exceeded,
          "inner_size");
  refused(tp::Reduction::create({Op::min, INT32_MAX, 1, INT32_MAX}), ErrorCode::limit_exceeded,
          "the tensor");

  Floats x(12, 5);
  Floats values(4, 1);
  std::vector<Index> positions(4, 1);
  const auto mean = made(tp::Reduction::create({Op::mean, 3, 1, 2}));
  const auto argmin = made(tp::Reduction::create({Op::argmin, 2, 1, 2}));
  refused(mean.run_positions(x, positions), kInvalid, "out: got int64_t, expected float");
  refused(argmin.run(x, values), kInvalid, "out: got float, expected int64_t");
  refused(argmin.run_positions(x, positions), ErrorCode::size_mismatch,
          "x: got 12 values, expected 2 * 4 = 8");
  refused(mean.run(x, std::span(values).first(3)), ErrorCode::size_mismatch,
          "out: got 3 values, expected 2 * 2 = 4");
  refused(mean.run(x, std::span(x).first(4)), ErrorCode::overlap, "out overlaps x");
  same(values, Floats(4, 1));
  same(positions, Floats(4, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
