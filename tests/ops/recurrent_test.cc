#include <cfenv>
#include <cfloat>

#include "reference/recurrent.h"
#include "support/check.h"
#include "support/choices.h"
#include "support/recurrent_problem.h"

namespace test {
namespace {

using tp::Cell;
using tp::Direction;

constexpr Tolerance kTolerance = {1e-5, 1e-4};

tp::CellActivations random_activations(Random& random, Cell cell) {
  using Kind = tp::ActivationKind;
  tp::CellActivations f;
  // Gates stay bounded, or the state would grow without limit.
  if (cell != Cell::rnn)
    f.gate = {random.pick({Kind::sigmoid, Kind::hard_sigmoid, Kind::softsign})};
  if (cell == Cell::gru && f.gate.kind == Kind::softsign) f.gate = {Kind::hard_sigmoid, 1.0f / 6};
  f.candidate = random_activation(random);
  if (cell == Cell::lstm) f.output = random_activation(random);
  return f;
}

RecurrentProblem random_problem(const Target& target, Random& random, bool forward_only) {
  tp::RecurrentDesc desc = {random.pick({Cell::lstm, Cell::lstm, Cell::gru, Cell::gru, Cell::rnn})};
  desc.input_size = random.pick<Index>({1, 8, random.between(1, 40)});
  desc.hidden_size = random.pick<Index>(
      {16, 40, random.between(1, 20), random.between(1, 50), random.between(50, 100)});
  desc.layers = random.pick<Index>({1, 1, 1, 2, 3});
  desc.direction = forward_only ? Direction::forward : random.up_to(Direction::bidirectional);
  desc.layout = forward_only ? tp::SequenceLayout::time_major
                             : random.up_to(tp::SequenceLayout::time_major_split);
  if (desc.cell == Cell::gru) desc.gru_reset = random.up_to(tp::GruReset::after);
  if (random.one_in(3)) desc.activations = random_activations(random, desc.cell);
  if (desc.direction == Direction::bidirectional && random.one_in(3))
    desc.reverse_activations = random_activations(random, desc.cell);
  if (random.one_in(5)) desc.clip = 0.8f;
  if (random.one_in(5)) desc.zoneout_hidden = random.pick({0.3f, 1.0f});
  if (desc.cell == Cell::lstm) {
    if (random.one_in(4)) desc.projection_size = random.between(1, 40);
    if (random.one_in(5)) desc.zoneout_cell = 0.2f;
    desc.coupled_gates = random.one_in(5);
  }
  desc.storage = random_storage(random, target);
  return {desc,
          random,
          {random.up_to(tp::WeightFormat::keras), !random.one_in(5),
           desc.cell == Cell::lstm && random.one_in(3)}};
}

Floats run(const tp::Recurrent& plan, const RecurrentProblem& problem, std::span<const float> x,
           tp::RecurrentState& state) {
  Floats y(x.size() / problem.desc.input_size * problem.output_size(), kNan);
  ok(plan.run(x, y, state));
  return y;
}

TEST_SUITE_BEGIN("recurrent");

TEST_CASE("seeded combinations of all options match the reference") {
  on_each_seed(targets(), 250, [](const Target& target, Random& random, Edge edge) {
    const RecurrentProblem problem = random_problem(target, random, false);
    const Index batch = random.pick<Index>({0, 1, 1, 1, 2, 3, 4, 7, 8, 13});
    const bool is_long = problem.desc.hidden_size <= 20 && batch <= 4 && random.one_in(2);
    const Index steps = is_long ? random.between(13, 60) : random.between(0, 5);
    std::vector<std::int32_t> lengths(random.one_in(3) ? batch : 0);
    for (std::int32_t& length : lengths)
      length = static_cast<std::int32_t>(random.between(0, batch == 0 ? 0 : steps));
    const auto plan = made_on(target, problem.create(target.options()));
    INFO(plan.describe(), ", batch ", batch, ", steps ", steps);

    const bool needs_limit = problem.desc.layers > 1 && problem.directions == 2;
    auto state = made(plan.make_state({batch, needs_limit || random.one_in(3) ? steps + 1 : 0}));
    for (const std::span<float> part : {state.h(), state.c()})
      std::ranges::copy(random.values(std::ssize(part)), part.begin());
    const Guarded x(random.values(steps * batch * problem.desc.input_size), edge);
    const Guarded y(steps * batch * problem.output_size(), edge);
    const auto want = reference::recurrent(
        problem.desc, problem.weights, steps, batch, x, lengths,
        {{}, {state.h().begin(), state.h().end()}, {state.c().begin(), state.c().end()}});
    ok(plan.run(x, y, state, lengths));
    close_to(y, want.y, kTolerance);
    close_to(state.h(), want.h, kTolerance);
    close_to(state.c(), want.c, kTolerance);
  });
}

TEST_CASE("layers of more than 100 units match the reference") {
  for (const tp::RecurrentDesc& desc : std::vector<tp::RecurrentDesc>{
           {Cell::lstm, 257, 128},
           {.cell = Cell::lstm, .input_size = 5, .hidden_size = 161, .projection_size = 150},
           {Cell::gru, 114, 257, 1, Direction::reverse},
           {.cell = Cell::gru,
           .input_size = 20,
           .hidden_size = 150,
           .gru_reset = tp::GruReset::before},
           {Cell::rnn, 3, 530, 1, Direction::bidirectional}}) {
    constexpr Index kSteps = 3;
    Random random(desc.hidden_size);
    const RecurrentProblem problem(desc, random, {});
    const auto batch = random.pick<Index>({1, 2, 7, 9});
    const Floats x = random.values(kSteps * batch * desc.input_size);
    const Index rows = problem.directions * batch;
    const auto want = reference::recurrent(
        desc, problem.weights, kSteps, batch, x, {},
        {{},
         reference::Doubles(rows * problem.h_size),
         reference::Doubles(desc.cell == Cell::lstm ? rows * desc.hidden_size : 0)});
    on_each(targets(), [&](const Target& target) {
      const auto plan = made_on(target, problem.create(target.options()));
      INFO(plan.describe());
      auto state = made(plan.make_state({batch}));
      close_to(run(plan, problem, x, state), want.y, kTolerance);
      close_to(state.h(), want.h, kTolerance);
      close_to(state.c(), want.c, kTolerance);
    });
  }
}

TEST_CASE("each small size fits the registers and the code buffer, with few options or many") {
  using Kind = tp::ActivationKind;
  on_each_seed(targets(), 1, [](const Target& target, Random& random, Edge) {
    if (target.backend != tp::Backend::jit) return;
    for (Index n = 0; n < 600; ++n) {
      tp::RecurrentDesc desc = {static_cast<Cell>(n % 3), 1 + n % 5, 1 + n / 6};
      const bool many = n % 2 == 0;
      if (many) {
        desc.activations.candidate = {random.pick({Kind::softplus, Kind::elu})};
        desc.clip = 0.8f;
        desc.zoneout_hidden = 0.3f;
      }
      if (many && desc.cell == Cell::lstm) {
        desc.activations.output = desc.activations.candidate;
        desc.zoneout_cell = 0.2f;
      }
      const RecurrentProblem problem = {
          desc, random, {tp::WeightFormat::pytorch, true, many && desc.cell == Cell::lstm}};
      const auto plan = made_on(target, problem.create(target.options()));
      INFO(plan.describe());
      auto state = made(plan.make_state());
      const Floats x = random.values(2 * desc.input_size);
      const auto want = reference::recurrent(
          problem.desc, problem.weights, 2, 1, x, {},
          {{}, {state.h().begin(), state.h().end()}, {state.c().begin(), state.c().end()}});
      close_to(run(plan, problem, x, state), want.y, kTolerance);
    }
  });
}

TEST_CASE("the activations beyond ONNX's recurrent ones serve every cell") {
  using Kind = tp::ActivationKind;
  on_each_seed(targets(), 12, [](const Target& target, Random& random, Edge) {
    for (const Kind kind :
         {Kind::gelu, Kind::gelu_tanh, Kind::silu, Kind::hard_swish, Kind::clamp, Kind::selu}) {
      tp::RecurrentDesc desc = {random.pick({Cell::lstm, Cell::lstm, Cell::gru, Cell::rnn}), 3,
                                random.between(1, 100)};
      desc.activations.candidate = {kind};
      if (desc.cell == Cell::lstm) desc.activations.output = {kind};
      if (desc.cell != Cell::rnn && random.one_in(2)) desc.activations.gate = {kind};
      if (random.one_in(2)) desc.clip = 0.8f;
      const RecurrentProblem problem = {
          desc,
          random,
          {tp::WeightFormat::pytorch, true, desc.cell == Cell::lstm && random.one_in(2)}};
      const auto plan = made_on(target, problem.create(target.options()));
      INFO(plan.describe(), ", activation ", static_cast<int>(kind));
      const auto batch = random.pick<Index>({1, 1, 17});
      auto state = made(plan.make_state({batch}));
      const Floats x = random.values(2 * batch * desc.input_size);
      const auto want = reference::recurrent(
          problem.desc, problem.weights, 2, batch, x, {},
          {{}, {state.h().begin(), state.h().end()}, {state.c().begin(), state.c().end()}});
      close_to(run(plan, problem, x, state), want.y, kTolerance);
    }
  });
}

TEST_CASE("a sequence split at any point gives the same bits as the whole") {
  on_each_seed(targets(), 20, [](const Target& target, Random& random, Edge) {
    constexpr Index kSteps = 7;
    const RecurrentProblem problem = random_problem(target, random, true);
    const auto plan = made_on(target, problem.create(target.options()));
    const auto batch = random.pick<Index>({1, 5, 9});
    const Floats x = random.values(kSteps * batch * problem.desc.input_size);
    auto state = made(plan.make_state({batch}));
    const Floats whole = run(plan, problem, x, state);
    for (Index cut = 0; cut <= kSteps; ++cut) {
      auto other = made(plan.make_state({batch}));
      state.reset();
      Floats y =
          run(plan, problem, std::span(x).first(cut * batch * problem.desc.input_size), state);
      ok(other.copy_from(state));
      const Floats rest =
          run(plan, problem, std::span(x).subspan(cut * batch * problem.desc.input_size), other);
      y.insert(y.end(), rest.begin(), rest.end());
      same(y, whole);
    }
  });
}

TEST_CASE("an item has the same bits alone and in a batch, also after a reset and beside NaN") {
  on_each_seed(targets(), 30, [](const Target& target, Random& random, Edge) {
    constexpr Index kBatch = 9;
    const RecurrentProblem problem = random_problem(target, random, true);
    const Index in = problem.desc.input_size;
    const Index out = problem.output_size();
    const auto plan = made_on(target, problem.create(target.options()));
    auto together = made(
        plan.make_state({.batch = kBatch, .layout = random.up_to(tp::StateLayout::batch_major)}));
    std::vector<tp::RecurrentState> alone;
    for (Index item = 0; item < kBatch; ++item) alone.push_back(made(plan.make_state()));
    for (int step = 0; step < 5; ++step) {
      Floats x = random.values(kBatch * in);
      if (step == 1) x[2 * in] = kNan;
      if (step == 3) {
        ok(together.reset(2));
        alone[2].reset();
      }
      const Floats y = run(plan, problem, x, together);
      if (step == 1 || step == 2) CHECK(std::isnan(y[2 * out]));
      if (step > 2) CHECK(!std::isnan(y[2 * out]));
      for (Index item = 0; item < kBatch; ++item) {
        same(run(plan, problem, std::span(x).subspan(item * in, in), alone[item]),
             std::span(y).subspan(item * out, out));
      }
    }
  });
}

TEST_CASE("very small streams and layers, which run in pairs, have the bits of single steps") {
  on_each_seed(targets(), 24, [](const Target& target, Random& random, Edge edge) {
    constexpr Index kSteps = 9;
    tp::RecurrentDesc desc = {random.up_to(Cell::rnn), 1, random.between(1, 32),
                              random.between(1, 4)};
    desc.input_size = random.between(1, desc.hidden_size);
    desc.direction = random.up_to(Direction::reverse);
    desc.layout = tp::SequenceLayout::batch_major;
    const RecurrentProblem problem(desc, random, {});
    const auto plan = made_on(target, problem.create(target.options()));
    INFO(plan.describe());
    const Index in = desc.input_size;
    const Index out = desc.hidden_size;
    const Floats x = random.values(5 * kSteps * in);
    Floats singles(5 * kSteps * out, kNan);
    for (Index item = 0; item < 5; ++item) {
      auto state = made(plan.make_state());
      for (Index i = 0; i < kSteps; ++i) {
        const Index row =
            item * kSteps + (desc.direction == Direction::reverse ? kSteps - 1 - i : i);
        ok(plan.run(std::span(x).subspan(row * in, in), std::span(singles).subspan(row * out, out),
                    state));
      }
    }
    for (Index batch = 1; batch <= 5; ++batch) {
      auto state = made(plan.make_state({batch}));
      const Guarded y(batch * kSteps * out, edge);
      ok(plan.run(Guarded(Floats(x.begin(), x.begin() + batch * kSteps * in), edge), y, state));
      same(y, std::span(singles).first(batch * kSteps * out));
    }
  });
}

TEST_CASE("whole sequences of different lengths have the same bits in any batch") {
  on_each_seed(targets(), 24, [](const Target& target, Random& random, Edge) {
    tp::RecurrentDesc desc = {random.up_to(Cell::rnn), random.pick<Index>({1, 9, 150}),
                              random.pick<Index>({5, 16, 24, 40, 48, 64, 101})};
    desc.direction = random.up_to(Direction::bidirectional);
    desc.layout = tp::SequenceLayout::batch_major;
    const RecurrentProblem problem(desc, random, {});
    const auto plan = made_on(target, problem.create(target.options()));
    const auto batch = random.pick<Index>({2, 4, 8, 9});
    const Index steps = desc.hidden_size <= 16 ? 30 : 4;
    INFO(plan.describe(), ", batch ", batch);
    const Index in = steps * desc.input_size;
    const Index out = steps * problem.output_size();
    const Floats x = random.values(batch * in);
    std::vector<std::int32_t> lengths(batch, static_cast<std::int32_t>(steps));
    lengths[random.between(0, batch - 1)] = static_cast<std::int32_t>(random.between(0, steps));
    Floats together(batch * out, kNan);
    auto state = made(plan.make_state({batch}));
    ok(plan.run(x, together, state, lengths));
    for (Index item = 0; item < batch; ++item) {
      Floats alone(out, kNan);
      state = made(plan.make_state());
      ok(plan.run(std::span(x).subspan(item * in, in), alone, state,
                  std::span(lengths).subspan(item, 1)));
      same(alone, std::span(together).subspan(item * out, out));
    }
  });
}

TEST_CASE("silence leaves no subnormal in the state, and the caller's mode as it was") {
  on_each(targets(), [](const Target& target) {
    for (const Cell cell : {Cell::lstm, Cell::gru}) {
      Random random(3);
      const RecurrentProblem problem({cell, 1, 8}, random, {.bias = false});
      const auto plan = made_on(target, problem.create(target.options()));
      auto state = made(plan.make_state());
      run(plan, problem, random.values(10), state);
      const Floats y = run(plan, problem, Floats(600), state);
      CHECK(std::ranges::none_of(y, [](float v) { return std::fpclassify(v) == FP_SUBNORMAL; }));
      CHECK(std::abs(y.back()) < 1e-30f);

      std::fesetround(FE_UPWARD);
      run(plan, problem, random.values(10), state);
      const volatile float smallest = FLT_MIN;
      const volatile float subnormal = smallest / 4;
      const volatile float one = 1;
      const volatile float rounded = one + smallest;
      std::fesetround(FE_TONEAREST);
      CHECK(subnormal * 4 == FLT_MIN);
      CHECK(rounded > 1);
    }
  });
}

TEST_CASE("recurrent descriptor refusals") {
  Random random(1);
  const RecurrentProblem lstm({Cell::lstm, 3, 4}, random, {.peepholes = true});
  const auto with = [&](const auto& change) {
    tp::RecurrentDesc desc = lstm.desc;
    tp::RecurrentWeights weights = lstm.weights[0];
    change(desc, weights);
    return tp::Recurrent::create(desc, weights).error();
  };
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  constexpr ErrorCode kSize = ErrorCode::size_mismatch;
  refused(with([](auto& d, auto&) { d.cell = Cell::gru; }), kInvalid,
          "peepholes: got 12 values, expected none");
  refused(with([](auto& d, auto&) { d.zoneout_cell = 2; }), kInvalid,
          "zoneout_cell: got 2, expected a rate from 0 to 1");
  refused(with([](auto& d, auto&) { d.zoneout_hidden = kNan; }), kInvalid,
          "zoneout_hidden: got nan");
  refused(with([](auto& d, auto&) { d.clip = -1; }), kInvalid, "clip: got -1");
  refused(with([](auto& d, auto&) { d.hidden_size = 0; }), kInvalid,
          "hidden_size: got 0, expected at least 1");
  refused(with([](auto& d, auto&) { d.gru_reset = tp::GruReset::after; }), kInvalid, "gru_reset");
  refused(with([](auto& d, auto&) { d.reverse_activations.emplace(); }), kInvalid,
          "not bidirectional");
  refused(with([](auto& d, auto&) { d.layers = 2; }), kSize, "weights: got 1 entries, expected 2");
  refused(with([](auto& d, auto&) { d.direction = Direction::bidirectional; }), kSize,
          "input weights: got 48 values, expected 2 * 4 * 4 * 3 = 96");
  refused(with([](auto&, auto& w) { w.recurrent = w.input; }), kSize,
          "recurrent weights: got 48 values, expected 4 * 4 * 4 = 64");
  refused(with([](auto&, auto& w) { w.bias = w.input_bias; }), kInvalid, "not both");
  refused(with([](auto&, auto& w) { w.projection = w.input; }), kInvalid,
          "projection: got 48 values");
  refused(with([](auto& d, auto&) { d.input_size = d.hidden_size = INT32_MAX; }),
          ErrorCode::limit_exceeded, "more than a buffer can hold");
  refused(tp::Recurrent::create(
              {.cell = Cell::rnn, .input_size = 1, .hidden_size = 1, .projection_size = 1},
              lstm.weights),
          kInvalid, "projection_size: got 1");
}

TEST_CASE("a refused run leaves state and output as they were") {
  Random random(1);
  const RecurrentProblem problem({Cell::lstm, 3, 4, 2, Direction::bidirectional}, random, {});
  const auto plan = made(problem.create());
  refused(plan.make_state(), ErrorCode::invalid_argument, "max_steps: got 0");
  refused(plan.make_state({-1, 2}), ErrorCode::invalid_argument, "batch: got -1");
  refused(plan.make_state({INT32_MAX, INT32_MAX}), ErrorCode::limit_exceeded, "scratch");

  auto state = made(plan.make_state({2, 2}));
  std::ranges::fill(state.h(), 0.5f);
  const Floats x(18, 1);
  Floats y(48, 7);
  const auto two_x = std::span(x).first(12);
  const auto two_y = std::span(y).first(32);
  using Lengths = std::vector<std::int32_t>;
  refused(plan.run(x, y, state), ErrorCode::limit_exceeded,
          "got 3 steps, expected at most the state's max_steps, 2");
  refused(plan.run(two_x, y, state), ErrorCode::size_mismatch,
          "y: got 48 values, expected 2 * 16 = 32");
  refused(plan.run(two_x.first(11), two_y, state), ErrorCode::size_mismatch, "x: got 11 values");
  refused(plan.run(two_x, two_y, state, Lengths{1, -1}), ErrorCode::out_of_range,
          "lengths[1]: got -1, expected 0 to 2");
  refused(plan.run(two_x, two_y, state, Lengths{3, 1}), ErrorCode::out_of_range,
          "lengths[0]: got 3");
  refused(plan.run(two_x, two_y, state, Lengths{1}), ErrorCode::size_mismatch,
          "lengths: got 1 values, expected 2");
  refused(plan.run(two_y.first(12), two_y, state), ErrorCode::overlap, "y overlaps x");
  refused(plan.run(two_x, state.h(), state), ErrorCode::overlap, "the state's h overlaps y");
  refused(made(problem.create()).run(two_x, two_y, state), ErrorCode::invalid_argument,
          "this plan's make_state");
  refused(state.reset(2), ErrorCode::out_of_range, "item: got 2");
  refused(state.copy_from(made(plan.make_state({1, 2}))), ErrorCode::size_mismatch,
          "got 16 values of h");
  const RecurrentProblem other({Cell::lstm, 3, 16}, random, {});
  refused(state.copy_from(made(made(other.create()).make_state({2}))), ErrorCode::invalid_argument,
          "the same size of h, 4");
  same(y, Floats(48, 7));
  same(state.h(), Floats(32, 0.5f));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
