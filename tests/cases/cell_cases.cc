// No framework has a cell that takes gate sums, so these cases are one step of a layer whose input
// matrix only passes the sums on. Without a previous state, they run the first-step form.
#include "cases/attributes.h"
#include "cases/case.h"

namespace test {
namespace {

void run_lstm(Case& c) {
  using Order = tp::GateOrder;
  const safetensors::Tensor& sums = c.input("sums", 3);
  const Floats& previous = c.optional_input("previous_c").floats;
  const tp::LstmCellDesc desc = {
      sums.shape[2],
      c.choice<Order>("gate_order",
                      {{"gifo", Order::gifo}, {"ifgo", Order::ifgo}, {"iofg", Order::iofg}}, ""),
      OnnxActivations(c).next_cell(tp::Cell::lstm)};
  const tp::LstmCellWeights weights = {c.optional_input("peepholes").floats};
  Floats cell(sums.floats.size() / 4, NAN);
  Floats h = cell;
  c.attempt([&] {
    const auto plan = c.plan(tp::LstmCell::create(desc, weights, c.options()));
    Case::ok(previous.empty() ? plan.run_first(sums.floats, cell, h)
                              : plan.run(sums.floats, previous, cell, h));
    c.expect("c", cell);
    c.expect("h", h);
  });
}

// The candidate's recurrent matrix is the identity.
void run_gru(Case& c) {
  safetensors::Tensor sums = c.input("sums", 3);
  const Floats& previous = c.optional_input("previous_h").floats;
  const Index size = sums.shape[2];
  const tp::GruCellDesc desc = {size, OnnxActivations(c).next_cell(tp::Cell::gru)};
  Floats h(sums.floats.size() / 3, NAN);
  c.attempt([&] {
    const auto plan = c.plan(tp::GruCell::create(desc, c.options()));
    if (previous.empty()) {
      Case::ok(plan.run_first(sums.floats, h));
    } else {
      Floats reset = h;
      Case::ok(plan.run_reset(sums.floats, previous, reset));
      for (Index i = 0; i < std::ssize(reset); ++i)
        sums.floats[(i / size * 3 + 2) * size + i % size] += reset[i];
      Case::ok(plan.run(sums.floats, previous, h));
    }
    c.expect("h", h);
  });
}

}  // namespace

bool run_cell_case(Case& c) {
  if (c.op() == "onnx.lstm_cell" || c.op() == "torch.lstm_cell") {
    run_lstm(c);
  } else if (c.op() == "onnx.gru_cell") {
    run_gru(c);
  } else {
    return false;
  }
  return true;
}

}  // namespace test
