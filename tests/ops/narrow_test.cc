// Layers with too few outputs to fill a vector, and layers too deep for one call of the kernel.
#include "reference/elementwise.h"
#include "reference/recurrent.h"
#include "support/check.h"
#include "support/choices.h"
#include "support/recurrent_problem.h"

namespace test {
namespace {

// Against the reference, and against each row alone, bit for bit.
void check_dense(const Target& target, Random& random, Edge edge, Index rows, Index k, Index n) {
  tp::DenseDesc desc = {k, n, random.one_in(2) ? random_activation(random) : tp::Activation{}};
  const Index x_stride = random.one_in(3) ? random.between(1, k + 5) : k;
  const Index y_stride = random.one_in(3) ? n + random.between(1, 5) : n;
  desc.input_stride = x_stride;
  desc.output_stride = y_stride;
  desc.accumulate = random.one_in(4);
  desc.storage = random_storage(random, target);
  const Floats matrix = storable(random.values(k * n, 1 / std::sqrt(k)), desc.storage);
  const Floats bias = random.values(n);
  const tp::DenseWeights weights = {random.up_to(tp::MatrixOrder::input_major), matrix, bias};
  const auto plan = made_on(target, tp::Dense::create(desc, weights, target.options()));
  INFO(plan.describe(), ", rows ", rows);

  const Guarded x(random.values((rows - 1) * x_stride + k), edge);
  Floats alone = random.values((rows - 1) * y_stride + n);
  const Guarded y(alone, edge);
  const auto want = reference::dense(desc, weights, rows, x, y);
  ok(plan.run(x, y));
  close_to(y, want, {5e-6, 5e-6});
  for (Index r = 0; r < rows; ++r) {
    ok(plan.run(std::span<const float>(x).subspan(r * x_stride, k),
                std::span(alone).subspan(r * y_stride, n)));
  }
  same(y, alone);
}

TEST_SUITE_BEGIN("narrow");

TEST_CASE("dense layers of few outputs") {
  on_each_seed(targets(), 150, [](const Target& target, Random& random, Edge edge) {
    const auto k = random.pick<Index>(
        {random.between(1, 20), random.between(1, 100), random.between(280, 700), 2400});
    const auto rows = random.pick<Index>({1, 8, random.between(1, 20), k < 100 ? 143 : 15});
    check_dense(target, random, edge, rows, k, random.pick<Index>({1, 2, random.between(1, 9)}));
  });
}

TEST_CASE("an infinite input gives an infinite sum, wherever it stands") {
  on_each(targets(), [](const Target& target) {
    for (const Index n : {1, 2, 8}) {
      constexpr Index kInputs = 21;
      const Floats ones(kInputs * n, 1);
      Floats x(kInputs * kInputs, 1);
      for (Index r = 0; r < kInputs; ++r) x[r * kInputs + r] = kInf;
      Floats y(kInputs * n);
      ok(made_on(target, tp::Dense::create({kInputs, n}, {.matrix = ones}, target.options()))
             .run(x, y));
      same(y, Floats(y.size(), kInf));
    }
  });
}

TEST_CASE("deep dense layers") {
  on_each_seed(targets(), 10, [](const Target& target, Random& random, Edge edge) {
    const auto n = random.pick<Index>({1, 3, 8, 16, 70, 130});
    const Index k = random.between(2305, 3600) * (n < 9 ? 16 / n : 1);
    check_dense(target, random, edge, random.pick<Index>({1, 5, n > 8 ? 27 : 9}), k, n);
  });
}

TEST_CASE("a deep layer with more outputs than wait between its blocks") {
  constexpr Index kInputs = 2310;
  constexpr Index kOutputs = 200;
  constexpr Index kRows = 10;
  Random random(1);
  const Floats matrix = random.values(kInputs * kOutputs, 0.02);
  const Floats x = random.values(kRows * kInputs);
  const tp::DenseDesc desc = {kInputs, kOutputs};
  const auto want = reference::dense(desc, {.matrix = matrix}, kRows, x, Floats(kRows * kOutputs));
  on_each(targets(), [&](const Target& target) {
    Floats y(kRows * kOutputs, kNan);
    ok(made_on(target, tp::Dense::create(desc, {.matrix = matrix}, target.options())).run(x, y));
    close_to(y, want, {5e-6, 5e-6});
  });
}

// Against the reference, and against each stream alone, bit for bit.
void check_recurrent(const Target& target, Random& random, Edge edge,
                     const RecurrentProblem& problem, Index batch, Index steps) {
  const auto plan = made_on(target, problem.create(target.options()));
  INFO(plan.describe(), ", batch ", batch);
  std::vector<std::int32_t> lengths(random.one_in(2) ? batch : 0);
  for (std::int32_t& length : lengths) length = static_cast<std::int32_t>(random.between(0, steps));
  const Index in = steps * problem.desc.input_size;
  const Index out = steps * problem.output_size();
  const Guarded x(random.values(batch * in), edge);
  const Guarded y(batch * out, edge);
  auto state = made(plan.make_state({batch, steps, tp::StateLayout::batch_major}));
  auto by_layer = made(plan.make_state({batch, steps}));
  const auto want = reference::recurrent(
      problem.desc, problem.weights, steps, batch, x, lengths,
      {{}, reference::Doubles(state.h().size()), reference::Doubles(state.c().size())});
  ok(plan.run(x, y, by_layer, lengths));
  close_to(y, want.y, {1e-5, 1e-4});
  close_to(by_layer.h(), want.h, {1e-5, 1e-4});
  close_to(by_layer.c(), want.c, {1e-5, 1e-4});

  // A second run starts from the state that the first has left.
  for (int run = 0; run < 2; ++run) ok(plan.run(x, y, state, lengths));
  for (Index stream = 0; stream < batch; ++stream) {
    auto alone = made(plan.make_state({1, steps}));
    Floats own(out, kNan);
    const auto length =
        lengths.empty() ? std::span(lengths) : std::span(lengths).subspan(stream, 1);
    for (int run = 0; run < 2; ++run)
      ok(plan.run(std::span<const float>(x).subspan(stream * in, in), own, alone, length));
    same(own, std::span<const float>(y).subspan(stream * out, out));
    same(alone.h(), state.h().subspan(stream * alone.h().size(), alone.h().size()));
    same(alone.c(), state.c().subspan(stream * alone.c().size(), alone.c().size()));
  }
}

TEST_CASE("large batches of small recurrent layers") {
  on_each_seed(targets(), 40, [](const Target& target, Random& random, Edge edge) {
    tp::RecurrentDesc desc = {random.up_to(tp::Cell::rnn), random.pick<Index>({1, 4, 8, 13}),
                              random.pick<Index>({1, 2, 4, 8, 17, random.between(1, 12)})};
    desc.layers = random.between(1, 2);
    desc.direction = random.up_to(tp::Direction::bidirectional);
    desc.layout = tp::SequenceLayout::batch_major;
    desc.storage = random_storage(random, target);
    if (random.one_in(4)) desc.zoneout_hidden = 0.3f;
    if (random.one_in(4)) desc.clip = 0.8f;
    const bool peepholes = desc.cell == tp::Cell::lstm && random.one_in(2);
    const RecurrentProblem problem(desc, random, {tp::WeightFormat::pytorch, true, peepholes});
    check_recurrent(target, random, edge, problem, random.pick<Index>({16, 33, 55, 87}),
                    random.pick<Index>({1, 1, 3}));
  });
}

TEST_CASE("a recurrent layer with a deep projection, and one with a deep state") {
  for (const tp::RecurrentDesc& desc :
       std::vector<tp::RecurrentDesc>{{.input_size = 2,
       .hidden_size = 2400,
       .layout = tp::SequenceLayout::batch_major,
       .projection_size = 5},
                                      {.input_size = 2400,
                                      .hidden_size = 21,
                                      .layout = tp::SequenceLayout::batch_major,
                                      .projection_size = 2400}}) {
    Random random(1);
    const RecurrentProblem problem(desc, random, {tp::WeightFormat::pytorch, true, true});
    on_each(targets(), [&](const Target& target) {
      check_recurrent(target, random, Edge::back, problem, 2, 2);
    });
  }
}

TEST_CASE("a short row of softmax has the same bits in any company") {
  on_each_seed(highway_targets(), 30, [](const Target& target, Random& random, Edge edge) {
    const Index size = random.between(1, 70);
    const Index rows = random.between(2, 40);
    const auto plan = made_on(target, tp::Softmax::create({size}, target.options()));
    Floats alone = random.values(rows * size, 8);
    alone[random.between(0, rows * size - 1)] = kNan;
    const Guarded together(alone, edge);
    ok(plan.run(together, together));
    for (Index r = 0; r < rows; ++r) {
      const auto row = std::span(alone).subspan(r * size, size);
      ok(plan.run(row, row));
    }
    same(together, alone);
    CHECK(std::ranges::count_if(alone, [](float y) { return std::isnan(y); }) == size);
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
