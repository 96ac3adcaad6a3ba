#include "reference/formula.h"

#include <functional>
#include <numeric>
#include <stdexcept>

#include "support/check.h"
#include "support/executor.h"

namespace test {
namespace {

using Op = tp::FormulaOp;
using Kind = tp::ActivationKind;
using Shape = std::vector<Index>;
using reference::Doubles;
using tp::Formula;
using tp::FormulaBuilder;
using tp::Term;

constexpr Tolerance kTolerance = {2e-6, 2e-6};

Index count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

// Guarded inputs of some shapes, and guarded outputs.
struct Operands {
  Operands(const Formula& plan, std::vector<Shape> input_shapes, int results, Random& random,
           Edge edge)
      : shapes(std::move(input_shapes)), full(plan.shape().begin(), plan.shape().end()) {
    for (const Shape& shape : shapes) {
      values.push_back(random.values(count_of(shape), 2));
      inputs.emplace_back(*memory.emplace_back(std::make_unique<Guarded<>>(values.back(), edge)));
    }
    for (int i = 0; i < results; ++i)
      outputs.emplace_back(*memory.emplace_back(std::make_unique<Guarded<>>(count_of(full), edge)));
  }

  // Makes an output the same buffer as an input, if that has the full shape.
  void share(std::size_t output, std::size_t input) {
    if (inputs[input].size() == outputs[output].size()) outputs[output] = *memory[input];
  }

  // f(the inputs' values) at each place of the full shape.
  template <typename Function>
  [[nodiscard]] Doubles expected(const Function& f) const {
    Doubles want(count_of(full));
    Doubles x(shapes.size());
    for (Index i = 0; i < std::ssize(want); ++i) {
      for (std::size_t k = 0; k < x.size(); ++k)
        x[k] = values[k][reference::broadcast_source(shapes[k], full, i)];
      want[i] = f(x);
    }
    return want;
  }

  std::vector<Shape> shapes;
  Shape full;
  std::vector<Floats> values;
  std::vector<std::unique_ptr<Guarded<>>> memory;
  std::vector<std::span<const float>> inputs;
  std::vector<std::span<float>> outputs;
};

// Shapes that broadcast to at most a few thousand values.
std::vector<Shape> random_shapes(Random& random, Index count) {
  Shape full(random.between(0, 5));
  Index values = 1;
  for (auto size = full.rbegin(); size != full.rend(); ++size) {
    *size = random.pick<Index>({1, 2, 3, 4, 7, 16, 33, 100, 530, random.between(1, 300)});
    if (values * *size > 3000) *size = values > 1500 ? 1 : 2;
    values *= *size;
  }
  std::vector<Shape> shapes(count, full);
  for (Shape& shape : shapes) {
    if (random.one_in(3)) continue;
    for (Index& size : shape) size = random.one_in(2) ? 1 : size;
    if (random.one_in(2))
      shape.erase(shape.begin(), shape.begin() + random.between(0, std::ssize(shape)));
  }
  return shapes;
}

Term gate(const Term& x, const Term& bias) { return x * sigmoid(x + bias); }
double exact_gate(const Doubles& x) { return x[0] * reference::sigmoid(x[0] + x[1]); }

TEST_SUITE_BEGIN("formula");

TEST_CASE("a formula matches the reference at every size") {
  on_each(targets(), [](const Target& target) {
    Random random(1);
    for (const Index size : sizes()) {
      CAPTURE(size);
      const std::vector<Shape> shapes = {{size}, {size}, {}};
      const auto expression = [](const Term& x, const Term& y, const Term& a) {
        return std::pair(gate(x, y), a * x - y);
      };
      const auto result = Formula::create({shapes}, expression, target.options());
      const Formula plan = size == 0 ? made(result) : made_on(target, result);
      CHECK(plan.size() == static_cast<std::size_t>(size));
      const Operands io(plan, shapes, 2, random, edge_for(size));
      ok(plan.run(io.inputs, io.outputs));
      close_to(io.outputs[0], io.expected(exact_gate), kTolerance);
      close_to(io.outputs[1], io.expected([](const Doubles& x) { return x[2] * x[0] - x[1]; }),
               kTolerance);
    }
  });
}

TEST_CASE("inputs broadcast, and any result may overwrite any input of the full shape") {
  on_each_seed(targets(), 150, [](const Target& target, Random& random, Edge edge) {
    const std::vector<Shape> shapes = random_shapes(random, 3);
    const bool is_heavy = random.one_in(2);
    const auto expression = [&](const Term& x, const Term& y, const Term& z) {
      return std::array{y, is_heavy ? gate(x, y) + exp(z) : x * y - z, x};
    };
    const Formula plan = made_on(target, Formula::create({shapes}, expression, target.options()));
    Operands io(plan, shapes, 3, random, edge);
    for (std::size_t i = 0; i < 3; ++i) {
      if (random.one_in(2)) io.share(i, i);
    }
    ok(plan.run(io.inputs, io.outputs));
    same(io.outputs[0], io.expected([](const Doubles& x) { return x[1]; }));
    close_to(io.outputs[1], io.expected([&](const Doubles& x) {
      return is_heavy ? exact_gate(x) + std::exp(x[2]) : x[0] * x[1] - x[2];
    }),
             kTolerance);
    same(io.outputs[2], io.expected([](const Doubles& x) { return x[0]; }));
  });
}

TEST_CASE("the shape of the results follows NumPy") {
  const auto shape_of = [](const Shape& a, const Shape& b) {
    const Formula plan = made(Formula::create({{a, b}}, gate));
    return Shape(plan.shape().begin(), plan.shape().end());
  };
  CHECK(shape_of({8, 1, 6, 1}, {7, 1, 5}) == Shape{8, 7, 6, 5});
  CHECK(shape_of({}, {}).empty());
  CHECK(shape_of({1, 3}, {0, 1}) == Shape{0, 3});
  CHECK(shape_of(Shape(32, 1), {2}).size() == 32);
  CHECK(
      made(Formula::create({{{64, 32}, {32}}}, gate)).describe().starts_with("formula [64, 32]: "));
  const Floats three(3);
  ok(made(Formula::create({{{1, 3}, {0, 1}}}, gate)).run({three, {}}, {std::span<float>()}));
}

// A term with its exact values, and a bound on how far rounding can have moved them.
struct Tracked {
  Term term;
  Doubles value;
  Doubles error;
};

// The error is how far the result moves at the corners of its operands' errors, plus its own.
Tracked tracked(const Term& term, const std::vector<const Tracked*>& from,
                const std::function<double(double, double, double)>& exact) {
  Tracked result = {term, from[0]->value, from[0]->error};
  for (std::size_t i = 0; i < result.value.size(); ++i) {
    const auto at = [&](unsigned corner, double reach) {
      std::array<double, 3> x = {};
      for (std::size_t k = 0; k < from.size(); ++k)
        x[k] = from[k]->value[i] + ((corner >> k & 1U) != 0 ? reach : -reach) * from[k]->error[i];
      return exact(x[0], x[1], x[2]);
    };
    const double value = result.value[i] = at(0, 0);
    double moved = 0;
    for (unsigned corner = 0; corner < 1U << from.size(); ++corner)
      moved = std::max(std::abs(at(corner, 1) - value), moved);
    const bool is_known =
        std::abs(value) < 1e3 && moved < 1e-2 &&
        std::ranges::all_of(from, [&](const Tracked* x) { return std::isfinite(x->error[i]); });
    result.error[i] = is_known ? moved + 2e-6 * std::abs(value) + 2e-7 : INFINITY;
  }
  return result;
}

Tracked random_operation(Random& random, const std::vector<Tracked>& terms) {
  const auto any = [&] {
    const Index last = std::ssize(terms) - 1;
    return &terms[random.between(random.one_in(2) ? 0 : std::max<Index>(0, last - 2), last)];
  };
  if (random.one_in(5)) {
    const tp::Activation f = {random.up_to(Kind::selu)};
    const Tracked* x = any();
    return tracked(activate(f, x->term), {x},
                   [&](double v, double, double) { return reference::activate(f, v); });
  }
  const Op op = random.one_in(2) ? random.up_to(Op::select)
                                 : random.pick({Op::add, Op::sub, Op::mul, Op::select});
  std::vector<const Tracked*> from(op < Op::add ? 1 : op < Op::select ? 2 : 3);
  std::vector<Term> operands;
  for (const Tracked*& x : from) operands.push_back((x = any())->term);
  Tracked result =
      tracked(FormulaBuilder::apply(op, operands), from,
              [&](double x, double y, double z) { return reference::apply(op, x, y, z); });
  // A comparison that no rounding can tip is exact.
  for (double& error : result.error)
    error = op >= Op::less && op < Op::select && error < 1 ? 0 : error;
  return result;
}

TEST_CASE("random expressions match the reference") {
  Index compared = 0;
  Index all = 0;
  for (int seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index rows = random.between(1, 4);
    const Index columns = random.pick<Index>({5, 37, 230});
    const Shape full = {rows, columns};
    FormulaBuilder builder;
    std::vector<Floats> values;
    std::vector<Tracked> terms;
    const Doubles zeros(rows * columns);
    for (const float constant : {2.0f, -0.75f})
      terms.push_back({constant, Doubles(zeros.size(), constant), zeros});
    for (const Shape& shape : {Shape{}, {rows, 1}, {columns}, full}) {
      const Floats& x = values.emplace_back(random.values(count_of(shape), 2));
      Tracked& input = terms.emplace_back(Tracked{builder.input(shape), zeros, zeros});
      for (Index i = 0; i < rows * columns; ++i)
        input.value[i] = x[reference::broadcast_source(shape, full, i)];
    }
    for (Index left = random.between(2, 14); left > 0; --left)
      terms.push_back(random_operation(random, terms));
    const std::span<const Tracked> results = std::span(terms).last(2);
    for (const Tracked& result : results) builder.result(result.term);
    on_each(targets(), [&](const Target& target) {
      std::array got = {Floats(zeros.size(), kNan), Floats(zeros.size(), kNan)};
      ok(made_on(target, Formula::create(builder, target.options()))
             .run({values[0], values[1], values[2], values[3]}, {got[0], got[1]}));
      Index wrong = 0;
      for (std::size_t r = 0; r < got.size(); ++r) {
        for (std::size_t i = 0; i < zeros.size(); ++i, ++all) {
          if (std::isinf(results[r].error[i])) continue;
          ++compared;
          wrong += std::abs(got[r][i] - results[r].value[i]) <= 2 * results[r].error[i] ? 0 : 1;
        }
      }
      CHECK(wrong == 0);
    });
  }
  CHECK(compared > all * 3 / 4);
}

TEST_CASE("numbers of any type are constants, and comparisons are numbers") {
  const Floats x = {-2, 0, 0.5f, 3, kNan};
  const auto expression = [](auto v) {
    Term sum = 1;
    sum += v;
    sum *= 2.0;
    sum -= 1U;
    sum /= 4;
    return std::tuple(sum, 3 / v, (v > 0) + 2 * (0 == v) + 4 * (v != 3) + 8 * (v <= 0.5f),
                      select(v, 1, -1), clamp(v, -1, 1.0), max(kNan, v), 7, select(v >= 0, +v, -v));
  };
  on_each(targets(), [&](const Target& target) {
    std::vector<Floats> got(8, Floats(x.size()));
    const std::vector<std::span<float>> outputs(got.begin(), got.end());
    const std::span<const float> inputs[] = {x};
    ok(made_on(target, Formula::create({{{5}}}, expression, target.options()))
           .run(inputs, outputs));
    same(got[0], Floats{-0.75f, 0.25f, 0.5f, 1.75f, kNan});
    same(got[1], Floats{-1.5f, kInf, 6, 1, kNan});
    same(got[2], Floats{12, 14, 13, 1, 4});
    same(got[3], Floats{1, -1, 1, 1, 1});
    same(got[4], Floats{-1, 0, 0.5f, 1, kNan});
    same(got[5], Floats(5, kNan));
    same(got[6], Floats(5, 7));
    same(got[7], Floats{2, 0, 0.5f, 3, kNan});
  });
}

TEST_CASE("fifteen inputs of any shapes work") {
  on_each_seed(targets(), 16, [](const Target& target, Random& random, Edge edge) {
    const std::vector<Shape> shapes = random_shapes(random, Formula::max_operands - 1);
    FormulaBuilder builder;
    Term sum = 0;
    for (const Shape& shape : shapes) sum = builder.input(shape) - sum * 0.5;
    builder.result(tanh(sum));
    const Formula plan = made_on(target, Formula::create(builder, target.options()));
    const Operands io(plan, shapes, 1, random, edge);
    ok(plan.run(io.inputs, io.outputs));
    close_to(io.outputs[0], io.expected([](const Doubles& x) {
      return std::tanh(
          std::accumulate(x.begin(), x.end(), 0.0, [](double s, double v) { return v - s / 2; }));
    }),
             kTolerance);
  });
}

TEST_CASE("a large expression fits, whatever order it was written in") {
  constexpr int kTerms = 100;
  // All terms are made first, and two chains read each.
  const auto expression = [](const Term& x) {
    std::vector<Term> terms(kTerms);
    for (int i = 0; i < kTerms; ++i) terms[i] = abs(x - i / 64.0);
    Term sum = 0;
    Term largest = 0;
    for (const Term& term : terms) {
      sum = sum + term;
      largest = max(term, largest);
    }
    return sum / largest;
  };
  on_each(targets(), [&](const Target& target) {
    Random random(1);
    const Formula plan = made_on(target, Formula::create({{{70}}}, expression, target.options()));
    const Operands io(plan, {{70}}, 1, random, Edge::back);
    ok(plan.run(io.inputs, io.outputs));
    close_to(io.outputs[0], io.expected([](const Doubles& x) {
      double sum = 0;
      for (int i = 0; i < kTerms; ++i) sum += std::abs(x[0] - i / 64.0);
      return sum / std::max(std::abs(x[0]), std::abs(x[0] - (kTerms - 1) / 64.0));
    }),
             kTolerance);
  });
}

TEST_CASE("equal terms are shared, and unused ones dropped") {
  // Without sharing, the generated code would be far too long, and the JIT would decline.
  const auto expression = [](const Term& x) {
    Term sum = 0;
    for (int i = 0; i < 2000; ++i) {
      [[maybe_unused]] const Term unused = pow(x, i + 0.5);
      sum += erf(x + 1);
    }
    return sum;
  };
  const Target target = targets().back();
  float got = 0;
  const float x = 9;
  ok(made_on(target, Formula::create({{{1}}}, expression, target.options()))
         .run({{&x, 1}}, {{&got, 1}}));
  CHECK(got == 2000);
}

TEST_CASE("a long chain needs no deep stack, and a longer one is refused") {
  const auto chain = [](int length) {
    return Formula::create({{{}}}, [&](Term x) {
      const Term one = 1;
      for (int i = 0; i < length; ++i) x += one;
      return x;
    });
  };
  float value = 0;
  ok(made(chain(30000)).run({{&value, 1}}, {{&value, 1}}));
  CHECK(value == 30000);
  refused(chain(100001), ErrorCode::limit_exceeded, "at most 100000 terms");
}

TEST_CASE("too many values at once are refused, and automatic serves what the JIT cannot") {
  // Each term is needed again after their sum is known.
  const auto with_values = [](int count, const tp::Options& options) {
    return Formula::create(
        {{{40}}},
        [&](const Term& x) {
          std::vector<Term> terms(count);
          for (int i = 0; i < count; ++i) terms[i] = x + i;
          Term result = std::accumulate(terms.begin(), terms.end(), Term(0));
          for (const Term& term : terms) result = max(result, term);
          return result;
        },
        options);
  };
  refused(with_values(40, {}), ErrorCode::limit_exceeded, "more than 32 values at once");
  on_each(targets(), [&](const Target& target) {
    if (target.is_jit() && target.isa != tp::Isa::avx512)
      return refused(with_values(28, target.options()), ErrorCode::unsupported, "vector registers");
    Floats x(40, 1);
    ok(made(with_values(28, target.options())).run({x}, {x}));
    same(x, Floats(40, 28 * 29.0f / 2));
  });
}

TEST_CASE("threads share a large formula, and give the same bits") {
  const std::vector<std::vector<Shape>> problems = {
      {{70001}, {}}, {{300, 257}, {257}}, {{20000, 3}, {20000, 1}}, {{7, 90, 100}, {7, 1, 100}}};
  on_each(targets(), [&](const Target& target) {
    for (const std::vector<Shape>& shapes : problems) {
      Random random(1);
      ThreadExecutor executor = {3};
      tp::Options options = target.options();
      const Formula alone = made_on(target, Formula::create({shapes}, gate, options));
      options.executor = executor.get();
      const Operands io(alone, shapes, 2, random, Edge::back);
      ok(alone.run(io.inputs, {io.outputs[0]}));
      ok(made_on(target, Formula::create({shapes}, gate, options)).run(io.inputs, {io.outputs[1]}));
      CHECK(executor.calls > 0);
      same(io.outputs[1], io.outputs[0]);
    }
  });
}

TEST_CASE("bad shapes and bad terms are refused") {
  const auto with_shapes = [](const std::vector<Shape>& shapes) {
    return Formula::create({shapes}, gate);
  };
  constexpr auto kInvalid = ErrorCode::invalid_argument;
  constexpr auto kLimit = ErrorCode::limit_exceeded;
  refused(with_shapes({{4, 3}, {4}}), kInvalid,
          "shapes[1]: got [4], which does not broadcast with [4, 3]");
  refused(with_shapes({{0}, {2}}), kInvalid, "2 meets 0");
  refused(with_shapes({{4, -3}, {}}), kInvalid, "shapes[0][1]: got -3, expected at least 0");
  refused(with_shapes({{Index{1} << 31}, {}}), kLimit, "shapes[0][0]: got 2147483648");
  refused(with_shapes({{1 << 30, 1 << 30, 1}, {1 << 30}}), kLimit, "more than a buffer can hold");
  refused(with_shapes({{}, Shape(33, 1)}), kLimit, "shapes[1]: got 33 axes, expected at most 32");
  refused(with_shapes({{4}}), kInvalid, "shapes: got 1, expected 2, one for each parameter");
  refused(with_shapes({{4}, {4}, {4}}), kInvalid, "shapes: got 3, expected 2");

  const auto with = [](const std::function<std::vector<Term>(Term)>& f) {
    return Formula::create({{{4}}}, f);
  };
  using Terms = std::vector<Term>;
  Term stale;
  made(with([&](const Term& x) { return Terms{stale = x + 1}; }));
  refused(with([&](const Term& x) {
            return Terms{x, x * stale};
          }),
          kInvalid, "results[1]: uses an input of another formula");
  refused(with([](const Term& x) { return Terms{exp(x + Term())}; }), kInvalid,
          "results[0]: got an empty term");
  refused(with([](const Term&) { return Terms(1); }), kInvalid, "results[0]: got an empty term");
  refused(with([](const Term&) { return Terms(); }), kInvalid, "results: got none");
  refused(with([](const Term& x) { return Terms(16, x); }), kLimit,
          "got 1 inputs and 16 results, expected at most 16");
  refused(with([](const Term& x) {
            return Terms{-activate({Kind::gelu, 2.0f}, x)};
          }),
          kInvalid, "activation.alpha: got 2");
  refused(with([](const Term&) -> Terms { throw std::runtime_error("mine"); }), kInvalid,
          "expression: threw");
  refused(FormulaBuilder::apply(Op::add, {&stale, 1}).status(), kInvalid,
          "add: got 1 terms, expected 2");
  refused(FormulaBuilder::apply(static_cast<Op>(99), {}).status(), kInvalid, "op: got 99");
  ok(stale.status());
}

TEST_CASE("bad buffers are refused, and nothing is written") {
  const Formula plan = made(Formula::create(
      {{{2, 4}, {4}}}, [](const Term& x, const Term& y) { return std::pair(x + y, x - y); }));
  Floats memory(32, 1);
  const auto at = [&](std::size_t first, std::size_t size) {
    return std::span(memory).subspan(first, size);
  };
  const auto x = at(0, 8);
  const auto y = at(8, 4);
  const auto a = at(12, 8);
  const auto b = at(20, 8);
  refused(plan.run({x}, {a, b}), ErrorCode::invalid_argument, "inputs: got 1 buffers, expected 2");
  refused(plan.run({x, y}, {a}), ErrorCode::invalid_argument, "outputs: got 1 buffers, expected 2");
  refused(plan.run({x, x}, {a, b}), ErrorCode::size_mismatch,
          "inputs[1]: got 8 values, expected 4");
  refused(plan.run({x, y}, {a, at(20, 9)}), ErrorCode::size_mismatch,
          "outputs[1]: got 9 values, expected 8");
  refused(plan.run({x, {static_cast<const float*>(nullptr), 4}}, {a, b}),
          ErrorCode::invalid_argument, "inputs[1]: got a null pointer");
  refused(plan.run({x, y}, {a, a}), ErrorCode::overlap,
          "outputs[1] overlaps outputs[0]: they must be apart");
  refused(plan.run({x, y}, {a, at(19, 8)}), ErrorCode::overlap, "outputs[1] overlaps outputs[0]");
  refused(plan.run({x, y}, {at(8, 8), b}), ErrorCode::overlap,
          "outputs[0] overlaps inputs[1]: they must be apart");
  refused(plan.run({x, y}, {at(11, 8), b}), ErrorCode::overlap, "outputs[0] overlaps inputs[1]");
  refused(plan.run({at(21, 8), y}, {a, b}), ErrorCode::overlap,
          "outputs[1] overlaps inputs[0]: they must be the same buffer or apart");
  same(memory, Floats(32, 1));
  ok(plan.run({x, at(2, 4)}, {a, b}));
  same(a, Floats(8, 2));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
