// Results do not depend on the caller's floating-point mode, which is the same afterwards.
#include <cfenv>
#include <cfloat>
#include <set>

#include "support/check.h"
#include "support/every_op.h"
#include "support/recurrent_problem.h"

namespace test {
namespace {

// Calls body(), which gives values, in each directed rounding mode. They must be those of the
// default mode, bit for bit.
template <typename Body>
void same_in_every_mode(const Body& body) {
  const Floats want = body();
  for (const int mode : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
    CAPTURE(mode);
    std::fesetround(mode);
    const Floats got = body();
    const volatile float smallest = FLT_MIN;
    const volatile float subnormal = smallest / 4;
    const volatile float one = 1;
    const volatile float above = one + smallest;
    const volatile float below = one - smallest;
    std::fesetround(FE_TONEAREST);
    CHECK(subnormal * 4 == FLT_MIN);
    CHECK((mode == FE_UPWARD ? above > 1 : below < 1));
    same(got, want);
  }
}

// The output of the first run of a new plan. Empty if the JIT declines it.
Floats first_output(const OpUnderTest& op, const Target& target) {
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  const tp::Status status = op.create(target.options());
  std::fesetround(mode);
  if (target.is_jit() && status.code() == ErrorCode::unsupported) return {};
  ok(status);
  std::ranges::fill(*op.output, 0.0f);
  ok(op.run());
  return *op.output;
}

// The first few copy, compare or multiply once, and the others are too short here to flush.
bool keeps_subnormals(const OpUnderTest& op) {
  return (op.name.starts_with("max") && !op.name.starts_with("max backward")) ||
         op.name.starts_with("formula") ||
         std::set<std::string>{"broadcast_rows", "reorder",         "strided scale",
                               "tanh",           "channel scale",   "sequence pool",
                               "embedding pool", "mean of columns", "argmin"}
             .contains(op.name);
}

TEST_SUITE_BEGIN("float_mode");

TEST_CASE("no rounding mode changes a result") {
  for (const OpUnderTest& op : every_op()) {
    INFO(op.name);
    on_each(targets(), [&](const Target& target) {
      same_in_every_mode([&] { return first_output(op, target); });
    });
  }
}

TEST_CASE("saturated activations and gates are right in every rounding mode") {
  const Floats x = {-kInf, -3e38f, -200, -88.5f, -44, -17,   -0.3f, 0,
                    0.6f,  9.4f,   44,   88.5f,  200, 3e38f, kInf};
  const auto count = std::ssize(x);
  on_each(targets(), [&](const Target& target) {
    for (const auto op :
         {tp::ElementwiseOp::exp, tp::ElementwiseOp::sigmoid, tp::ElementwiseOp::tanh}) {
      const auto plan = made_on(target, tp::Elementwise::create({op, count}, target.options()));
      same_in_every_mode([&] {
        Floats y(count);
        ok(plan.run(x, y));
        return y;
      });
    }
    const auto cell = made_on(target, tp::LstmCell::create({count}, {}, target.options()));
    Floats sums;
    for (int gate = 0; gate < 4; ++gate) sums.insert(sums.end(), x.begin(), x.end());
    same_in_every_mode([&] {
      Floats c(count, 1);
      Floats h(count);
      ok(cell.run(sums, c, c, h));
      return h;
    });
    for (const tp::Cell kind : {tp::Cell::lstm, tp::Cell::gru, tp::Cell::rnn}) {
      for (const Index units : {3, 100}) {
        Random random(1);
        const auto plan = made_on(
            target, RecurrentProblem({kind, 1, units}, random, {}).create(target.options()));
        same_in_every_mode([&] {
          auto state = made(plan.make_state({2}));
          Floats y(4 * units);
          ok(plan.run(Floats{1e4f, -1e4f, -300, 300}, y, state));
          CHECK(std::ranges::all_of(y, [](float h) { return std::abs(h) <= 1; }));
          return y;
        });
      }
    }
  });
  for (const auto function : {tp::exp, tp::sigmoid, tp::tanh}) {
    same_in_every_mode([&] {
      Floats y(count);
      ok(function(x, y));
      return y;
    });
  }
}

// That is what keeps them from slowing down; the benchmark has the times.
TEST_CASE("layers, cells and optimisers read subnormal inputs as zero") {
  const std::vector<OpUnderTest> faded = every_op(false, 1e-38);
  const std::vector<OpUnderTest> silent = every_op(false, 0);
  for (std::size_t i = 0; i < faded.size(); ++i) {
    if (keeps_subnormals(faded[i])) continue;
    INFO(faded[i].name);
    on_each(targets(), [&](const Target& target) {
      same(first_output(faded[i], target), first_output(silent[i], target));
    });
  }
}

TEST_CASE("ops of a single pass flush from the sizes that the docs give") {
  const Floats x(8192, 1e-38f);
  const auto is_zero = [](float value) { return value == 0; };
  on_each(targets(), [&](const Target& target) {
    const tp::Options options = target.options();
    Floats y(512, kNan);
    ok(made_on(target, tp::Elementwise::create({tp::ElementwiseOp::tanh, 512}, options))
           .run(std::span(x).first(512), y));
    CHECK(std::ranges::all_of(y, is_zero));
    y.assign(512, kNan);
    const auto sine = [](const tp::Term& term) { return sin(term); };
    ok(made_on(target, tp::Formula::create({{{512}}}, sine, options))
           .run({std::span(x).first(512)}, {y}));
    CHECK(std::ranges::all_of(y, is_zero));
    y.assign(2048, kNan);
    ok(made_on(target, tp::ChannelScale::create({.channels = 1, .plane_size = 2048}, options))
           .run(std::span(x).first(2048), Floats{1e30f}, y));
    CHECK(std::ranges::all_of(y, is_zero));
    y.assign(32, kNan);
    ok(made_on(target, tp::SequencePool::create({.width = 32}, options)).run(x, y));
    CHECK(std::ranges::all_of(y, is_zero));
    y.assign(32, kNan);
    ok(made_on(target, tp::EmbeddingPool::create({32}, options))
           .run(x, std::vector<Index>(256, 1), y));
    CHECK(std::ranges::all_of(y, is_zero));
  });
  Floats y(1, kNan);
  ok(tp::tanh(std::span(x).first(1), y));
  same(y, Floats{0});
}

TEST_CASE("a short average of rows never has to scale a subnormal number") {
  on_each(targets(), [](const Target& target) {
    Floats y(3, kNan);
    ok(made_on(target,
               tp::SequencePool::create({tp::SequencePoolKind::average, 3}, target.options()))
           .run(Floats{1e-40f, -1.5f * FLT_MIN, FLT_MIN, 1e-40f, 0, FLT_MIN}, y));
    same(y, Floats{0, 0, FLT_MIN});
  });
}

TEST_CASE("a dense layer reads subnormal inputs and weights as zero") {
  on_each(targets(), [](const Target& target) {
    const Floats weights = {1e-39f, 1e30f};
    Floats y(1, kNan);
    ok(made_on(target, tp::Dense::create({2, 1}, {.matrix = weights}, target.options()))
           .run(Floats{1e30f, 1e-39f}, y));
    same(y, Floats{0});
  });
}

TEST_CASE("an overflow of the caller's own is remembered, and changes no result") {
  on_each(targets(), [](const Target& target) {
    const auto plan = made_on(target, tp::Pool::create({.kind = tp::PoolKind::average,
                                                        .channels = 2,
                                                        .axes = {{.size = 2, .kernel = 2}}},
                                                       target.options()));
    const volatile float largest = FLT_MAX;
    const volatile float overflowed = largest * 2;
    Floats out(2);
    ok(plan.run(Floats{1, 2, 3, overflowed}, out));
    CHECK(std::fetestexcept(FE_OVERFLOW) != 0);
    same(out, Floats{1.5f, kInf});
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
