#include "reference/elementwise.h"
#include "support/check.h"
#include "support/choices.h"

namespace test {
namespace {

void check_random_layer(const Target& target, Random& random, Edge edge) {
  const Index k =
      random.pick<Index>({0, 1, 3, 16, 33, 130, random.between(1, 70), random.between(140, 300)});
  const Index n = random.pick<Index>({1, 16, 64, 129, 258, random.between(1, 100)});
  const Index rows =
      random.pick<Index>({0, 1, 1, 61, random.between(2, 14), random.between(2, 14)});
  tp::DenseDesc desc = {k, n, random.one_in(2) ? random_activation(random) : tp::Activation{}};
  if (random.one_in(3)) desc.input_stride = random.between(0, k + 5);
  if (random.one_in(3)) desc.output_stride = n + random.between(0, 5);
  desc.accumulate = random.one_in(4);
  desc.storage = random_storage(random, target);
  const Guarded matrix(storable(random.values(k * n, 0.3), desc.storage), edge);
  const Guarded bias(random.values(random.one_in(4) ? 0 : n), edge);
  const tp::DenseWeights weights = {random.up_to(tp::MatrixOrder::input_major), matrix, bias};
  const auto plan = made_on(target, tp::Dense::create(desc, weights, target.options()));
  INFO(plan.describe(), ", rows ", rows);

  const Guarded x(random.values(rows == 0 ? 0 : (rows - 1) * desc.input_stride.value_or(k) + k),
                  edge);
  const Index y_size = rows == 0 ? 0 : (rows - 1) * desc.output_stride.value_or(n) + n;
  const Guarded y(desc.accumulate ? random.values(y_size) : Floats(y_size, kNan), edge);
  const auto want = reference::dense(desc, weights, rows, x, y);
  ok(plan.run(x, y));
  close_to(y, want, {5e-6, 5e-6});
}

TEST_SUITE_BEGIN("dense");

TEST_CASE("seeded layers match the reference") { on_each_seed(targets(), 200, check_random_layer); }

TEST_CASE("a matrix that outgrows L2 matches the reference") {
  constexpr Index kInputs = 130;
  constexpr Index kOutputs = 4100;
  Random random(1);
  const Floats matrix = random.values(kInputs * kOutputs, 0.3);
  for (const auto storage : {tp::WeightStorage::f32, tp::WeightStorage::bf16}) {
    const tp::DenseDesc desc = {.input_size = kInputs, .output_size = kOutputs, .storage = storage};
    const Floats x = random.values(4 * kInputs);
    const auto want = reference::dense(desc, {.matrix = matrix}, 4, x, Floats(4 * kOutputs));
    on_each(targets(), [&](const Target& target) {
      const auto plan =
          made_on(target, tp::Dense::create(desc, {.matrix = matrix}, target.options()));
      Floats y(4 * kOutputs, kNan);
      ok(plan.run(std::span(x).first(kInputs), std::span(y).first(kOutputs)));
      ok(plan.run(std::span(x).subspan(kInputs), std::span(y).subspan(kOutputs)));
      close_to(y, want, {5e-6, 5e-6});
    });
  }
}

TEST_CASE("every activation handles special values") {
  const Floats x = {kNan,  kInf, -kInf, 0,  1,   -1,  1e-20f, -1e-5f, 0.99f,
                    1.01f, 3,    -3,    20, -20, 100, -100,   3e38f};
  const Floats one = {1};
  on_each(targets(), [&](const Target& target) {
    for (int kind = 0; kind <= static_cast<int>(tp::ActivationKind::selu); ++kind) {
      CAPTURE(kind);
      const tp::DenseDesc desc = {1, 1, {static_cast<tp::ActivationKind>(kind)}};
      Floats y(x.size());
      ok(made_on(target, tp::Dense::create(desc, {.matrix = one}, target.options())).run(x, y));
      close_to(y, reference::dense(desc, {.matrix = one}, std::ssize(x), x, y), {1e-37, 1e-6});
    }
  });
}

TEST_CASE("every activation fits the registers beside a tile of any shape") {
  on_each_seed(targets(), 4, [](const Target& target, Random& random, Edge edge) {
    for (int kind = 0; kind <= static_cast<int>(tp::ActivationKind::selu); ++kind) {
      CAPTURE(kind);
      const Index n = random.pick<Index>({2, 8, 24, 48, 64, 77, 256});
      const Index rows = random.between(1, 14);
      tp::DenseDesc desc = {9, n, {static_cast<tp::ActivationKind>(kind)}};
      if (desc.activation.kind == tp::ActivationKind::thresholded_relu) desc.activation.alpha = 0;
      desc.accumulate = random.one_in(2);
      const Floats matrix = random.values(9 * n);
      const Guarded x(random.values(rows * 9, 3), edge);
      const Guarded y(random.values(rows * n), edge);
      const auto want = reference::dense(desc, {.matrix = matrix}, rows, x, y);
      ok(made_on(target, tp::Dense::create(desc, {.matrix = matrix}, target.options())).run(x, y));
      close_to(y, want, {5e-6, 5e-6});
    }
  });
}

TEST_CASE("half-size weights are rounded to nearest, with ties to even") {
  Floats weights = {65504,
                    65519,
                    1 + 0x1p-11f,
                    1 + 0x3p-11f,
                    1 + 0x1p-8f,
                    1 + 0x3p-8f,
                    0x1p-24f,
                    0x1p-25f,
                    0x3p-25f,
                    -0x1.ffep-15f,
                    0};
  for (int exponent = -27; exponent < 15; ++exponent) {
    for (const float value : Random(exponent).values(8, std::ldexp(1, exponent)))
      weights.push_back(value);
  }
  on_each(targets(), [&](const Target& target) {
    for (const auto storage : {tp::WeightStorage::f16, tp::WeightStorage::bf16}) {
      const tp::DenseDesc desc = {
          .input_size = 1, .output_size = std::ssize(weights), .storage = storage};
      const Floats matrix = storable(weights, storage);
      const auto plan = tp::Dense::create(desc, {.matrix = matrix}, target.options());
      if (storage == tp::WeightStorage::f16 && target.is_jit() && target.isa == tp::Isa::sse4) {
        refused(plan, ErrorCode::unsupported, "F16C");
        continue;
      }
      const Floats x = {1};
      Floats y(weights.size());
      ok(made_on(target, plan).run(x, y));
      same(y, reference::dense(desc, {.matrix = matrix}, 1, x, y));
    }
  });
}

TEST_CASE("a layer with no outputs does nothing") {
  const Floats x(6);
  ok(made(tp::Dense::create({.input_size = 3}, {})).run(x, {}));
}

TEST_CASE("dense refusals") {
  const Floats w(12, 7e4f);
  refused(tp::Dense::create({4, 4}, {.matrix = w}), ErrorCode::size_mismatch,
          "matrix: got 12 values, expected 4 * 4 = 16");
  refused(tp::Dense::create({4, 3}, {.matrix = w, .bias = w}), ErrorCode::size_mismatch,
          "bias: got 12 values, expected 3");
  refused(tp::Dense::create({-4, 3}, {}), ErrorCode::invalid_argument, "input_size: got -4");
  refused(tp::Dense::create({.input_size = 4, .output_size = 3, .output_stride = 2}, {.matrix = w}),
          ErrorCode::invalid_argument, "output_stride: got 2, expected at least 3");
  refused(tp::Dense::create({.input_size = 4, .output_size = 3, .storage = tp::WeightStorage::f16},
                            {.matrix = w}),
          ErrorCode::invalid_argument, "got 70000, which does not fit f16");
  refused(tp::Dense::create({4, 3, {tp::ActivationKind::relu, 2.0f}}, {.matrix = w}),
          ErrorCode::invalid_argument, "activation.alpha: got 2");
  refused(tp::Dense::create({4, 3, {tp::ActivationKind::elu, kNan}}, {.matrix = w}),
          ErrorCode::invalid_argument, "expected a finite number");
  refused(tp::Dense::create({4, 3, {tp::ActivationKind::clamp, 7.0f}}, {.matrix = w}),
          ErrorCode::invalid_argument, "from alpha = 7 to beta = 6, expected alpha <= beta");
  refused(tp::Dense::create({4, 3, {tp::ActivationKind::clamp, 0.0f, kNan}}, {.matrix = w}),
          ErrorCode::invalid_argument, "beta = nan");

  const auto plan = made(tp::Dense::create({4, 3}, {.matrix = w}));
  Floats y(6, 1);
  refused(plan.run(w, y), ErrorCode::size_mismatch, "x: got 12 values, expected 2 * 4 = 8");
  refused(plan.run(w, std::span(y).first(5)), ErrorCode::size_mismatch, "y: got 5 values");
  refused(plan.run(std::span(y).first(4), std::span(y).first(3)), ErrorCode::overlap,
          "x overlaps y");
  const auto strided = made(
      tp::Dense::create({.input_size = 4, .output_size = 3, .input_stride = 9}, {.matrix = w}));
  refused(strided.run(w, y), ErrorCode::size_mismatch, "x: got 12 values, expected 13");
  same(y, Floats(6, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
