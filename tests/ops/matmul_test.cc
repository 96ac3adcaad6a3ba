#include "reference/conv.h"
#include "support/check.h"
#include "support/executor.h"

namespace test {
namespace {

void check(const tp::MatMulDesc& desc, Index batch, Random& random, Edge edge) {
  const double scale = 1 / std::sqrt(static_cast<double>(desc.k + 1));
  Floats values = random.values((random.one_in(4) ? 1 : batch) * desc.m * desc.k);
  if (random.one_in(4) && !values.empty())
    values[random.between(0, std::ssize(values) - 1)] = random.pick({kNan, kInf});
  const Guarded a(values, edge);
  const Guarded b(random.values((random.one_in(4) ? 1 : batch) * desc.k * desc.n, scale), edge);
  const auto want = reference::matmul(desc, batch, a, b);
  on_each(targets(), [&](const Target& target) {
    const auto plan = made_on(target, tp::MatMul::create(desc, target.options()));
    INFO(plan.describe(), ", transposed ", desc.transpose_a, " ", desc.transpose_b, ", batch ",
         batch);
    const Guarded y(std::ssize(want), edge);
    const Guarded scratch(static_cast<Index>(plan.scratch_values()), edge);
    ok(plan.run(a, b, y, scratch));
    close_to(y, want, {5e-6, 5e-6});
    if (batch < 2) return;
    Floats last(desc.m * desc.n);
    ok(plan.run(std::span<const float>(a).last(desc.m * desc.k),
                std::span<const float>(b).last(desc.k * desc.n), last, scratch));
    same(last, std::span<const float>(y).last(last.size()));
  });
}

TEST_SUITE_BEGIN("matmul");

TEST_CASE("seeded products match the reference") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto size = [&] {
      return random.pick<Index>(
          {1, 2, 16, random.between(1, 12), random.between(1, 70), random.between(1, 150)});
    };
    const tp::MatMulDesc desc = {size(), random.one_in(20) ? 0 : size(), size(), random.one_in(2),
                                 random.one_in(2)};
    check(desc, random.pick<Index>({0, 1, 1, 1, 2, 3}), random, edge_for(seed));
  }
}

TEST_CASE("deep and wide products match the reference") {
  Random random(1);
  for (const auto [m, k, n] :
       {std::array<Index, 3>{20, 2500, 35}, {3, 40001, 1}, {2, 2500, 70}, {17, 400, 410}}) {
    for (int i = 0; i < 4; ++i) check({m, k, n, i % 2 == 1, i / 2 == 1}, 1, random, edge_for(i));
  }
}

TEST_CASE("a product gives the same bits for any number of threads") {
  Random random(2);
  for (const Index batch : {1, 7}) {
    const tp::MatMulDesc desc = {100, 120, 110, false, true};
    const Floats a = random.values(batch * desc.m * desc.k);
    const Floats b = random.values(batch * desc.k * desc.n);
    Floats want;
    for (const std::size_t threads : {1, 2, 5}) {
      ThreadExecutor executor = {threads};
      const auto plan = made(tp::MatMul::create(desc, {.executor = executor.get()}));
      Floats y(batch * desc.m * desc.n, kNan);
      const Guarded scratch(static_cast<Index>(plan.scratch_values()), Edge::back);
      ok(plan.run(a, b, y, scratch));
      if (threads == 1) want = y;
      same(y, want);
      CHECK((executor.calls > 0) == (threads > 1));
    }
  }
}

TEST_CASE("empty products succeed, and bad ones are refused") {
  ok(made(tp::MatMul::create({0, 3, 2})).run({}, Floats(12), {}, {}));
  refused(tp::MatMul::create({2, -1, 2}), ErrorCode::invalid_argument,
          "k: got -1, expected at least 0");
  refused(tp::MatMul::create({Index{1} << 31, 1, 1}), ErrorCode::limit_exceeded,
          "m: got 2147483648");
  const auto plan = made(tp::MatMul::create({2, 3, 4}));
  Floats y(24, 7);
  Floats scratch(plan.scratch_values());
  refused(plan.run(Floats(12), Floats(12), y, scratch), ErrorCode::size_mismatch,
          "a: got 12 values, expected 3 * 6 = 18");
  refused(plan.run(Floats(6), Floats(24), y, scratch), ErrorCode::size_mismatch,
          "b: got 24 values, expected 3 * 12 = 36");
  refused(plan.run(Floats(6), Floats(12), y, {}), ErrorCode::size_mismatch,
          "scratch: got 0 values");
  refused(plan.run(std::span(y).first(6), Floats(12), y, scratch), ErrorCode::overlap,
          "a overlaps y");
  same(y, Floats(24, 7));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
