#include "reference/cells.h"
#include "support/check.h"
#include "support/choices.h"

namespace test {
namespace {

constexpr Tolerance kTolerance = {2e-6, 2e-6};

Index random_size(Random& random) {
  return random.one_in(8) ? random.between(100, 300) : random.between(0, 40);
}

Floats random_sums(Random& random, Index count) {
  Floats sums = random.values(count, 2);
  if (count > 0) sums[random.between(0, count - 1)] = kNan;
  return sums;
}

TEST_SUITE_BEGIN("cells");

TEST_CASE("the LSTM cell matches the reference in both forms") {
  on_each_seed(targets(), 120, [](const Target& target, Random& random, Edge edge) {
    tp::LstmCellDesc desc = {random_size(random), random.up_to(tp::GateOrder::iofg)};
    if (random.one_in(2))
      desc.activations = {random_activation(random), random_activation(random),
                          random_activation(random)};
    const Index count = random.between(0, 3) * desc.hidden_size;
    const Floats peepholes = random.values(random.one_in(2) ? 3 * desc.hidden_size : 0, 0.5);
    const Floats given = random_sums(random, 4 * count);
    const auto cell = made_on(target, tp::LstmCell::create(desc, {peepholes}, target.options()));
    const Guarded sums(given, edge);
    const Guarded previous(random.values(count), edge);
    const Guarded c(count, edge);
    const Guarded h(count, edge);

    ok(cell.run_first(sums, c, h));
    const auto first = reference::lstm_cell(desc, peepholes, sums, {});
    close_to(c, first.first, kTolerance);
    close_to(h, first.second, kTolerance);
    const auto next = reference::lstm_cell(desc, peepholes, sums, previous);
    for (const Guarded<>* new_c : {&c, &previous}) {
      ok(cell.run(sums, previous, *new_c, h));
      close_to(*new_c, next.first, kTolerance);
      close_to(h, next.second, kTolerance);
    }
    same(sums, given);
  });
}

TEST_CASE("the GRU cell matches the reference in all three forms") {
  using Form = reference::GruForm;
  on_each_seed(targets(), 120, [](const Target& target, Random& random, Edge edge) {
    tp::GruCellDesc desc = {random_size(random)};
    if (random.one_in(2)) desc.activations = {random_activation(random), random_activation(random)};
    const Index count = random.between(0, 3) * desc.hidden_size;
    const Floats given = random_sums(random, 3 * count);
    const auto cell = made_on(target, tp::GruCell::create(desc, target.options()));
    const Guarded sums(given, edge);
    const Guarded previous(random.values(count), edge);
    const Guarded out(count, edge);

    ok(cell.run_reset(sums, previous, out));
    close_to(out, reference::gru_cell(desc, Form::reset, sums, previous), kTolerance);
    ok(cell.run_first(sums, out));
    close_to(out, reference::gru_cell(desc, Form::first, sums, previous), kTolerance);
    const auto want = reference::gru_cell(desc, Form::update, sums, previous);
    ok(cell.run(sums, previous, previous));
    close_to(previous, want, kTolerance);
    same(sums, given);
  });
}

TEST_CASE("every activation serves as all three of an LSTM cell's") {
  on_each_seed(targets(), 1, [](const Target& target, Random& random, Edge) {
    constexpr Index kSize = 85;
    for (int kind = 0; kind <= static_cast<int>(tp::ActivationKind::selu); ++kind) {
      CAPTURE(kind);
      const tp::Activation f = {static_cast<tp::ActivationKind>(kind)};
      const tp::LstmCellDesc desc = {.hidden_size = kSize, .activations = {f, f, f}};
      const Floats peepholes = random.values(3 * kSize, 0.5);
      const Floats sums = random.values(4 * kSize);
      Floats c = random.values(kSize);
      Floats h(kSize, kNan);
      const auto want = reference::lstm_cell(desc, peepholes, sums, c);
      ok(made_on(target, tp::LstmCell::create(desc, {peepholes}, target.options()))
             .run(sums, c, c, h));
      close_to(c, want.first, kTolerance);
      close_to(h, want.second, kTolerance);
    }
  });
}

TEST_CASE("cell refusals") {
  Floats sums(16);
  Floats c(4, 1);
  Floats h(4, 1);
  refused(tp::LstmCell::create({-1}), ErrorCode::invalid_argument, "hidden_size: got -1");
  refused(tp::LstmCell::create({4}, {sums}), ErrorCode::size_mismatch,
          "peepholes: got 16 values, expected 3 * 4 = 12");
  refused(tp::GruCell::create({4, {.output = {}}}), ErrorCode::invalid_argument,
          "activations.output");
  const auto lstm = made(tp::LstmCell::create({4}));
  refused(lstm.run(sums, {}, c, h), ErrorCode::size_mismatch,
          "previous_c: got 0 values, expected 4");
  refused(lstm.run_first(sums, c, c), ErrorCode::overlap, "c overlaps h");
  refused(made(tp::GruCell::create({4})).run(sums, c, h), ErrorCode::size_mismatch,
          "sums: got 16 values, expected 12");
  same(c, Floats(4, 1));
  same(h, Floats(4, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
