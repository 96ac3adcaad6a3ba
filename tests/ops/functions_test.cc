// The accuracy and the special values of each function that a formula offers.
// TURNPIKE_TEST_SWEEP_STRIDE=n takes every nth float.
#include <bit>
#include <cfloat>
#include <cstdlib>
#include <functional>

#include "reference/formula.h"
#include "support/check.h"

namespace test {
namespace {

using Op = tp::FormulaOp;
using Kind = tp::ActivationKind;
using tp::Term;

// Short enough that a formula keeps subnormal numbers.
constexpr Index kBlock = 496;

const Floats kSpecial = {
    kNan,         kInf,       -kInf,   0.0f,     -0.0f,      1,        -1,    2,
    -2,           3,          -3,      0.5f,     -0.5f,      1.5f,     -2.5f, 0.49999997f,
    -0.99999994f, 1.0000001f, 8388609, -8388609, 4194304.5f, 16777216, 3e9f,  -3e9f,
    FLT_MAX,      -FLT_MAX,   FLT_MIN, -FLT_MIN, 1e-20f,     88,       -100};

// ARMv7's NEON has no subnormal numbers.
bool has_subnormals(const tp::Plan& plan) {
  return plan.isa() != tp::Isa::neon || sizeof(void*) == 8;
}

// Calls body(x) on blocks of floats: the special ones, some of every magnitude, and as many again
// spread evenly within `range`.
void sweep(double range, const std::function<void(const Floats&)>& body) {
  const char* given = std::getenv("TURNPIKE_TEST_SWEEP_STRIDE");
  const std::uint64_t stride = given != nullptr ? std::strtoull(given, nullptr, 10) : 131101;
  Floats x = kSpecial;
  x.resize(kBlock);
  body(x);
  Random random(1);
  for (std::uint64_t bits = 0; bits >> 32 == 0;) {
    for (float& value : x) {
      value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      bits += stride;
    }
    body(x);
    body(random.values(kBlock, range));
  }
}

// The error of a result, as a multiple of some unit.
using Measure = std::function<double(double x, double got, double want)>;

double in_ulp(double /*x*/, double got, double want) {
  if (std::abs(want) < FLT_MIN) return got == 0 ? 0 : std::abs(got - want) * 0x1p149;
  return std::abs(got - want) / std::ldexp(1, std::ilogb(want) - 23);
}

double relative(double /*x*/, double got, double want) {
  return std::abs(want) < FLT_MIN && std::abs(got) <= FLT_MIN ? 0 : std::abs(got / want - 1);
}

double measured(const Measure& measure, double x, float got, double want) {
  if (std::isnan(want) || std::isnan(got))
    return std::isnan(want) && std::isnan(got) ? 0 : INFINITY;
  if (got == static_cast<float>(want) && (std::isinf(got) || got == 0)) return 0;
  return std::isinf(want) ? INFINITY : measure(x, got, want);
}

void check_function(const char* name, const std::function<Term(Term)>& function,
                    const std::function<double(double)>& exact, double range,
                    const Measure& measure, double bound) {
  std::vector<tp::Formula> plans;
  for (const Target& target : targets())
    plans.push_back(made_on(target, tp::Formula::create({{{kBlock}}}, function, target.options())));
  double worst = 0;
  float worst_x = 0;
  std::string where;
  std::vector<double> want(kBlock);
  Floats got(kBlock);
  sweep(range, [&](const Floats& x) {
    std::ranges::transform(x, want.begin(), exact);
    for (const tp::Formula& plan : plans) {
      ok(plan.run({x}, {got}));
      for (Index i = 0; i < kBlock; ++i) {
        const double error = measured(measure, x[i], got[i], want[i]);
        if (error <= worst || (!has_subnormals(plan) && std::abs(x[i]) < 16 * FLT_MIN)) continue;
        worst = error;
        worst_x = x[i];
        where = plan.describe();
      }
    }
  });
  if (bound > 0) std::printf("%s: %.3g of %.3g, at %.9g\n", name, worst, bound, worst_x);
  INFO(std::string(name), " at ", worst_x, " on ", where);
  CHECK(worst <= bound);
}

void check_op(const char* name, Op op, double range, const Measure& measure, double bound) {
  check_function(
      name,
      [&](const Term& x) {
        return tp::FormulaBuilder::apply(op, {&x, 1});
      },
      [&](double x) { return reference::apply(op, x); }, range, measure, bound);
}

// The error counts from `low` up. Below `zero_from`, the result may also be 0.
void check_activation(const char* name, const tp::Activation& f, double bound,
                      double low = -HUGE_VAL, double zero_from = -HUGE_VAL) {
  const auto measure = [&](double x, double got, double want) {
    return x < low || (x < zero_from && got == 0) ? 0 : relative(x, got, want);
  };
  check_function(
      name, [&](const Term& x) { return activate(f, x); },
      [&](double x) { return reference::activate(f, x); }, 14, measure, bound);
}

TEST_SUITE_BEGIN("functions");

TEST_CASE("exp, log, erf and atan are within 4 ULP") {
  check_op("exp", Op::exp, 90, in_ulp, 4);
  check_op("log", Op::log, 3, in_ulp, 4);
  check_op(
      "erf", Op::erf, 4.5,
      [](double x, double got, double want) {
        return std::abs(got) > 1 || (std::abs(x) > 4 && std::abs(got) != 1) ? INFINITY
                                                                            : in_ulp(x, got, want);
      },
      4);
  check_op("atan", Op::atan, 3, in_ulp, 4);
}

TEST_CASE("sin and cos are within 2e-7 up to 1e4, and within [-1, 1] beyond") {
  const auto measure = [](double x, double got, double want) {
    return std::abs(got) > 1 ? INFINITY : std::abs(x) > 1e4 ? 0 : std::abs(got - want);
  };
  check_op("sin", Op::sin, 1e4, measure, 2e-7);
  check_op("cos", Op::cos, 1e4, measure, 2e-7);
}

TEST_CASE("signs, roundings and the square root are exact") {
  const auto measure = [](double /*x*/, double got, double want) {
    return std::abs(got - static_cast<float>(want));
  };
  for (const Op op : {Op::neg, Op::abs, Op::sign, Op::floor, Op::ceil, Op::round, Op::sqrt}) {
    CAPTURE(static_cast<int>(op));
    check_op("exact", op, 100, measure, 0);
  }
}

TEST_CASE("activations keep their relative accuracy in the negative tail") {
  check_activation("gelu from -3", {Kind::gelu}, 2e-6, -3);
  check_activation("gelu", {Kind::gelu}, 2e-5, -HUGE_VAL, -13);
  check_activation("gelu_tanh from -3", {Kind::gelu_tanh}, 2e-6, -3);
  check_activation("gelu_tanh", {Kind::gelu_tanh}, 2e-5, -HUGE_VAL, -9.9);
  check_activation("silu", {Kind::silu}, 5e-7, -HUGE_VAL, -87);
  check_activation("hard_swish", {Kind::hard_swish}, 3e-7);
  check_activation("selu", {Kind::selu}, 1e-6);
  check_activation("relu6", {Kind::clamp}, 0);
  check_activation("clamp", {Kind::clamp, -kInf, -0.5f}, 0);
}

// Every pair of special values, through a plan of the given expression.
template <typename Expression, typename Check>
void on_special_pairs(const Expression& expression, const Check& check) {
  const Index n = std::ssize(kSpecial);
  on_each(targets(), [&](const Target& target) {
    const auto plan =
        made_on(target, tp::Formula::create({{{n}, {}}}, expression, target.options()));
    Floats got(n);
    for (const float y : kSpecial) {
      ok(plan.run({kSpecial, {&y, 1}}, {got}));
      for (Index i = 0; i < n; ++i) {
        INFO("x = ", kSpecial[i], ", y = ", y, ", got ", got[i]);
        check(plan, kSpecial[i], y, got[i]);
      }
    }
  });
}

void check_power(float x, float y, float got) {
  const double want = std::pow(double{x}, double{y});
  // Within the bound of the largest float, either that or infinity is right.
  if (std::abs(std::abs(want) / FLT_MAX - 1) < 1e-5 && std::isinf(got))
    got = std::copysign(FLT_MAX, got);
  if (std::abs(std::abs(want) / FLT_MIN - 1) < 1e-5 && got == 0) got = std::copysign(FLT_MIN, got);
  CHECK(measured(relative, x, got, want) <= 1e-5);
  CHECK((std::isnan(want) || std::signbit(got) == std::signbit(want)));
}

TEST_CASE("operations of two terms follow IEEE 754, and min and max pass on either NaN") {
  for (int number = static_cast<int>(Op::add); number < static_cast<int>(Op::select); ++number) {
    CAPTURE(number);
    const auto op = static_cast<Op>(number);
    if (op == Op::pow) continue;
    on_special_pairs(
        [&](const Term& x, const Term& y) {
          return tp::FormulaBuilder::apply(op, std::array{x, y});
        },
        [&](const tp::Plan& plan, float x, float y, float got) {
          const double exact = reference::apply(op, x, y);
          // ARMv7 flushes before it rounds, so also what would round up to FLT_MIN.
          const bool is_flushed = !has_subnormals(plan) && std::abs(exact) < FLT_MIN;
          CHECK(measured(relative, x, got, is_flushed ? 0 : static_cast<float>(exact)) == 0);
        });
  }
}

TEST_CASE("a gate, with its single division, is within 8 ULP") {
  const auto exact = [](double x, double y) { return std::tanh(x) * reference::sigmoid(y); };
  // Either factor may flush a result that is all but subnormal.
  const auto measure = [](double x, double got, double want) {
    return std::abs(want) < 2 * FLT_MIN && std::abs(got) < 2 * FLT_MIN ? 0 : in_ulp(x, got, want);
  };
  on_special_pairs([](const Term& x, const Term& y) { return tanh(x) * sigmoid(y); },
                   [&](const tp::Plan& /*plan*/, float x, float y, float got) {
                     CHECK(measured(measure, x, got, exact(x, y)) <= 8);
                   });
  for (const float factor : {1.0f, -8.0f, 0.125f}) {
    check_function(
        "gate", [&](const Term& x) { return sigmoid(x * factor) * tanh(x); },
        [&](double x) { return exact(x, x * factor); }, 12, measure, 8);
  }
}

TEST_CASE("pow follows C's special cases") {
  on_special_pairs(
      [](const Term& x, const Term& y) { return pow(x, y); },
      [](const tp::Plan& /*plan*/, float x, float y, float got) { check_power(x, y, got); });
}

TEST_CASE("pow of a constant exponent does too") {
  on_each(targets(), [&](const Target& target) {
    for (const float y : {0.0f, 1.0f, -1.0f, 2.0f, -2.0f, 3.0f, -7.0f, 32.0f, -31.0f, 33.0f, 0.5f,
                          -0.5f, 0.3f, kInf, kNan}) {
      const auto plan =
          made_on(target, tp::Formula::create(
                              {{{std::ssize(kSpecial)}}}, [&](const Term& x) { return pow(x, y); },
                              target.options()));
      Floats got(kSpecial.size());
      ok(plan.run({kSpecial}, {got}));
      for (std::size_t i = 0; i < got.size(); ++i) {
        INFO("x = ", kSpecial[i], ", y = ", y, ", got ", got[i]);
        check_power(kSpecial[i], y, got[i]);
      }
    }
  });
}

TEST_CASE("pow is within 1e-5, up to the ends of float32's range") {
  // The exponent that takes |x| to about e^86 or e^-86, where the logarithm's error counts most.
  const auto exponent_of = [](float x) {
    const double reach = 64 + std::bit_cast<std::uint32_t>(x) % 2301 / 100.0;
    return static_cast<float>((x < 0 ? -reach : reach) / std::log(std::abs(double{x})));
  };
  std::vector<tp::Formula> plans;
  for (const Target& target : targets()) {
    plans.push_back(made_on(target, tp::Formula::create(
                                        {{{kBlock}, {kBlock}}},
                                        [](const Term& x, const Term& y) { return pow(abs(x), y); },
                                        target.options())));
  }
  double worst = 0;
  Floats y(kBlock);
  Floats got(kBlock);
  std::vector<double> want(kBlock);
  sweep(2, [&](const Floats& x) {
    std::ranges::transform(x, y.begin(), exponent_of);
    for (Index i = 0; i < kBlock; ++i) want[i] = std::pow(std::abs(double{x[i]}), double{y[i]});
    for (const tp::Formula& plan : plans) {
      ok(plan.run({x, y}, {got}));
      for (Index i = 0; i < kBlock; ++i) {
        if (has_subnormals(plan) || std::abs(x[i]) >= FLT_MIN)
          worst = std::max(worst, measured(relative, x[i], got[i], want[i]));
      }
    }
  });
  std::printf("pow: %.3g of 1e-05\n", worst);
  CHECK(worst <= 1e-5);
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
