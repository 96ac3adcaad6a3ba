// Hands each framework's tensors to the library as they were saved.
#include <algorithm>

#include "cases/attributes.h"
#include "cases/case.h"

namespace test {
namespace {

struct Layer {
  tp::RecurrentDesc desc;
  std::vector<tp::RecurrentWeights> weights = {};
  tp::StateLayout state_layout = tp::StateLayout::layer_major;
  std::vector<std::int32_t> lengths = {};
  // Turns our output into the framework's, where the two differ.
  std::function<void(Floats&)> convert_output = [](Floats&) {};
};

// The names of a framework's tensors.
struct Names {
  const char* x;
  const char* initial_h;
  const char* initial_c;
  const char* y;
  const char* final_h;
  const char* final_c;
};

std::vector<std::int32_t> read_lengths(Case& c, const std::string& name) {
  const std::vector<Index>& wide = c.integer_input(name).integers;
  return {wide.begin(), wide.end()};
}

void run_layer(Case& c, Layer layer, const Names& names) {
  const safetensors::Tensor& x = c.input(names.x, 3);
  const bool batch_major = layer.desc.layout == tp::SequenceLayout::batch_major;
  const Index steps = x.shape[batch_major ? 1 : 0];
  const Index batch = x.shape[batch_major ? 0 : 1];
  const Floats& h = c.optional_input(names.initial_h).floats;
  const Floats& cell = c.optional_input(names.initial_c).floats;
  if (layer.desc.input_size == 0) layer.desc.input_size = x.shape[2];
  layer.desc.storage = read_storage(c);

  c.attempt([&] {
    const auto plan = c.plan(tp::Recurrent::create(layer.desc, layer.weights, c.options()));
    auto state = c.plan(plan.make_state({batch, std::max<Index>(steps, 1), layer.state_layout}));
    for (const auto& [given, values] : {std::pair{&h, state.h()}, {&cell, state.c()}}) {
      if (!given->empty() && given->size() != values.size())
        throw std::runtime_error("an initial state has the wrong size");
      std::ranges::copy(*given, values.begin());
    }
    Floats y(steps * std::ssize(state.h()) / layer.desc.layers, NAN);
    Case::ok(plan.run(x.floats, y, state, layer.lengths));
    layer.convert_output(y);
    c.expect(names.y, y);
    c.expect(names.final_h, state.h());
    c.expect(names.final_c, state.c());
  });
}

void run_onnx(Case& c, tp::Cell cell) {
  Layer layer = {{cell}};
  tp::RecurrentDesc& desc = layer.desc;
  desc.hidden_size = c.attribute("hidden_size", c.input("R", 3).shape[2]);
  desc.direction = c.choice<tp::Direction>("direction",
                                           {{"forward", tp::Direction::forward},
                                            {"reverse", tp::Direction::reverse},
                                            {"bidirectional", tp::Direction::bidirectional}},
                                           "forward");
  desc.layout = tp::SequenceLayout::time_major_split;
  if (c.flag("layout", false)) {
    desc.layout = tp::SequenceLayout::batch_major;
    layer.state_layout = tp::StateLayout::batch_major;
  }
  desc.clip = c.attribute<float>("clip", INFINITY);
  if (cell == tp::Cell::gru && c.flag("linear_before_reset", false))
    desc.gru_reset = tp::GruReset::after;
  if (cell == tp::Cell::lstm) {
    desc.coupled_gates = c.flag("input_forget", false);
    desc.zoneout_cell = c.attribute("zoneout_cell", 0.0f);
    desc.zoneout_hidden = c.attribute("zoneout_hidden", 0.0f);
  }
  OnnxActivations activations(c);
  desc.activations = activations.next_cell(cell);
  if (desc.direction == tp::Direction::bidirectional)
    desc.reverse_activations = activations.next_cell(cell);
  layer.lengths = read_lengths(c, "sequence_lens");
  layer.weights = {{.format = tp::WeightFormat::onnx,
                    .input = c.input("W").floats,
                    .recurrent = c.input("R").floats,
                    .bias = c.optional_input("B").floats,
                    .peepholes = c.optional_input("P").floats}};
  run_layer(c, layer, {"X", "initial_h", "initial_c", "Y", "Y_h", "Y_c"});
}

void run_torch(Case& c, tp::Cell cell) {
  Layer layer = {{cell, c.attribute<Index>("input_size", 0), c.attribute<Index>("hidden_size", 0),
                  c.attribute<Index>("num_layers", 1)}};
  tp::RecurrentDesc& desc = layer.desc;
  const bool bidirectional = c.flag("bidirectional", false);
  const bool bias = c.flag("bias", true);
  if (bidirectional) desc.direction = tp::Direction::bidirectional;
  if (c.flag("batch_first", false)) desc.layout = tp::SequenceLayout::batch_major;
  if (cell == tp::Cell::lstm) desc.projection_size = c.attribute<Index>("proj_size", 0);
  if (cell == tp::Cell::rnn)
    desc.activations.candidate = torch_activation(c, "nonlinearity", "tanh");
  for (Index i = 0; i < desc.layers; ++i) {
    for (int d = 0; d < (bidirectional ? 2 : 1); ++d) {
      const std::string suffix = "_l" + std::to_string(i) + (d == 1 ? "_reverse" : "");
      tp::RecurrentWeights& w = layer.weights.emplace_back();
      w.input = c.input("weight_ih" + suffix).floats;
      w.recurrent = c.input("weight_hh" + suffix).floats;
      w.projection = c.optional_input("weight_hr" + suffix).floats;
      if (bias) w.input_bias = c.input("bias_ih" + suffix).floats;
      if (bias) w.recurrent_bias = c.input("bias_hh" + suffix).floats;
    }
  }
  layer.lengths = read_lengths(c, "lengths");
  run_layer(c, layer, {"input", "h_0", "c_0", "output", "h_n", "c_n"});
}

std::vector<std::int32_t> lengths_of_mask(const safetensors::Tensor& mask, Index steps) {
  std::vector<std::int32_t> lengths;
  for (auto row = mask.integers.begin(); steps > 0 && mask.integers.end() - row >= steps;
       row += steps) {
    const auto end = std::find(row, row + steps, 0);
    if (std::count(end, row + steps, 0) != row + steps - end)
      throw std::runtime_error("the mask has a valid step after a masked one");
    lengths.push_back(static_cast<std::int32_t>(end - row));
  }
  return lengths;
}

// Follows "Where frameworks differ" in docs/recurrent.md, and so tests that advice.
void run_keras(Case& c, tp::Cell cell) {
  const auto units = c.attribute<Index>("units", 0);
  Layer layer = {{.cell = cell, .hidden_size = units, .layout = tp::SequenceLayout::batch_major}};
  tp::CellActivations& f = layer.desc.activations;
  if (cell != tp::Cell::rnn) f.gate = keras_activation(c, "recurrent_activation", "sigmoid");
  f.candidate = keras_activation(c, "activation", "tanh");
  if (cell == tp::Cell::lstm) f.output = f.candidate;
  if (cell == tp::Cell::gru && !c.flag("reset_after", true))
    layer.desc.gru_reset = tp::GruReset::before;

  const bool bidirectional = c.flag("bidirectional", false);  // inside the Bidirectional wrapper
  const bool backwards = !bidirectional && c.flag("go_backwards", false);
  if (bidirectional) layer.desc.direction = tp::Direction::bidirectional;
  if (backwards) layer.desc.direction = tp::Direction::reverse;
  for (int d = 0; d < (bidirectional ? 2 : 1); ++d) {
    const std::string prefix = d == 1 ? "backward_" : "";
    tp::RecurrentWeights& w = layer.weights.emplace_back();
    w.format = tp::WeightFormat::keras;
    w.input = c.input(prefix + "kernel").floats;
    w.recurrent = c.input(prefix + "recurrent_kernel").floats;
    if (c.flag("use_bias", true)) w.bias = c.optional_input(prefix + "bias").floats;
  }

  const Index steps = c.input("inputs", 3).shape[1];
  layer.lengths = lengths_of_mask(c.integer_input("mask"), steps);
  const bool repeats = !c.flag("zero_output_for_mask", false) && !bidirectional && !backwards;
  layer.convert_output = [=, lengths = layer.lengths](Floats& y) {
    for (Index item = 0; item * steps * units < std::ssize(y); ++item) {
      const auto step = [&](Index t) { return y.begin() + (item * steps + t) * units; };
      for (Index t = 0; backwards && t < steps / 2; ++t)
        std::swap_ranges(step(t), step(t + 1), step(steps - 1 - t));
      if (!repeats || lengths.empty()) continue;
      for (Index t = std::max(lengths[item], 1); t < steps; ++t)
        std::copy(step(t - 1), step(t), step(t));
    }
  };
  run_layer(c, layer, {"inputs", "initial_h", "initial_c", "outputs", "final_h", "final_c"});
}

}  // namespace

bool run_recurrent_case(Case& c) {
  for (const auto& [name, cell] : {std::pair{std::string("LSTM"), tp::Cell::lstm},
                                   {"GRU", tp::Cell::gru},
                                   {"RNN", tp::Cell::rnn}}) {
    if (c.op() == "onnx." + name) {
      run_onnx(c, cell);
    } else if (c.op() == "torch." + name) {
      run_torch(c, cell);
    } else if (c.op() == (cell == tp::Cell::rnn ? "keras.Simple" : "keras.") + name) {
      run_keras(c, cell);
    } else {
      continue;
    }
    return true;
  }
  return false;
}

}  // namespace test
