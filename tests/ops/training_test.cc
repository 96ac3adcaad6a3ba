#include "reference/rows.h"
#include "support/check.h"

namespace test {
namespace {

TEST_SUITE_BEGIN("training");

TEST_CASE("SGD, dense and by rows with repeats") {
  on_each(targets(), [](const Target& target) {
    for (const Index n : sizes()) {
      const Index width = n + 1;
      Random random(n);
      const std::vector<Index> rows = {2, 0, 2};
      const Floats gradient = random.values(3 * width);
      const Guarded guarded_gradient(gradient, edge_for(n));
      const Guarded parameters(random.values(3 * width), edge_for(n));
      reference::Doubles want(parameters.begin(), parameters.end());
      for (Index i = 0; i < 3 * width; ++i) {
        want[i] -= 0.25 * gradient[i];
        want[rows[i / width] * width + i % width] -= 0.5 * gradient[i];
      }
      const auto plan = made_on(target, tp::Sgd::create({width}, target.options()));
      ok(plan.run(0.25f, guarded_gradient, parameters));
      ok(plan.run(0.5f, guarded_gradient, rows, parameters));
      close_to(parameters, want, {5e-7});
    }
  });
}

TEST_CASE("Adam, AdamW and AMSGrad follow the reference for 100 steps") {
  on_each_seed(targets(), 24, [](const Target& target, Random& random, Edge edge) {
    const Index n = random.pick<Index>({0, 150, random.between(1, 40), random.between(1, 40)});
    const tp::AdamDesc desc = {n,
                               random.pick({0.9, 0.0}),
                               random.pick({0.999, 0.9}),
                               random.pick({1e-8, 1e-3}),
                               random.pick({0.0, 0.1}),
                               random.one_in(2),
                               random.one_in(2)};
    const auto plan = made_on(target, tp::Adam::create(desc, target.options()));
    const Guarded parameters(random.values(n), edge);
    const Guarded first(Floats(n), edge);
    const Guarded second(Floats(n), edge);
    const Guarded max_second(Floats(desc.amsgrad ? n : 0), edge);
    std::vector<reference::AdamParameter> state;
    for (const float value : parameters) state.push_back({value});
    for (Index step = 1; step <= 100; ++step) {
      Floats gradient = random.values(n, step < 50 ? 1 : 0.1);
      if (n > 0 && step == 90) gradient.back() = kNan;
      ok(plan.run(0.01f, step, gradient, parameters, {first, second, max_second}));
      reference::Doubles want;
      for (Index i = 0; i < n; ++i) {
        state[i].step(desc, 0.01f, step, gradient[i]);
        want.push_back(state[i].value);
      }
      close_to(parameters, want, {5e-6});
    }
  });
}

TEST_CASE("training refusals") {
  const Floats gradient(4, 1);
  Floats parameters(4, 1);
  Floats first(4);
  Floats second(4);
  refused(tp::Sgd::create({-1}), ErrorCode::invalid_argument, "width: got -1");
  refused(made(tp::Sgd::create({2})).run(1, gradient, std::vector<Index>{0, 2}, parameters),
          ErrorCode::out_of_range, "rows[1]: got 2, expected at least 0 and less than 2");
  refused(tp::Adam::create({4, 1.0}), ErrorCode::invalid_argument, "beta1: got 1");
  refused(tp::Adam::create({.size = 4, .weight_decay = -0.5}), ErrorCode::invalid_argument,
          "weight_decay: got -0.5");
  const auto adam = made(tp::Adam::create({.size = 4, .amsgrad = true}));
  refused(adam.run(1, 0, gradient, parameters, {first, second}), ErrorCode::invalid_argument,
          "step: got 0");
  refused(adam.run(1, 1, gradient, parameters, {first, second}), ErrorCode::size_mismatch,
          "moments.max_second: got 0 values, expected 4");
  refused(adam.run(1, 1, gradient, parameters, {first, second, second}), ErrorCode::overlap,
          "overlaps moments.second");
  same(parameters, Floats(4, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
