// Hands each framework's tensors to the library as they were saved.
#include <algorithm>
#include <deque>

#include "cases/case.h"

namespace test {
namespace {

using Kind = tp::ActivationKind;

template <typename T>
T choose(const std::map<std::string, T>& choices, const std::string& what,
         const std::string& name) {
  if (!choices.contains(name)) throw std::runtime_error("unknown " + what + " " + name);
  return choices.at(name);
}

struct Layer {
  tp::RecurrentDesc desc;
  std::vector<tp::RecurrentWeights> weights = {};
  tp::StateLayout state_layout = tp::StateLayout::layer_major;
};

// The names of a framework's tensors.
struct Names {
  const char* x;
  const char* lengths;
  const char* initial_h;
  const char* initial_c;
  const char* y;
  const char* final_h;
  const char* final_c;
};

void run_layer(Case& c, Layer layer, const Names& names) {
  const safetensors::Tensor& x = c.input(names.x, 3);
  const bool batch_major = layer.desc.layout == tp::SequenceLayout::batch_major;
  const Index steps = x.shape[batch_major ? 1 : 0];
  const Index batch = x.shape[batch_major ? 0 : 1];
  const std::vector<Index>& wide = c.optional_input(names.lengths).integers;
  const std::vector<std::int32_t> lengths(wide.begin(), wide.end());
  const Floats& h = c.optional_input(names.initial_h).floats;
  const Floats& cell = c.optional_input(names.initial_c).floats;
  if (layer.desc.input_size == 0) layer.desc.input_size = x.shape[2];

  c.attempt([&] {
    const auto plan = c.plan(tp::Recurrent::create(layer.desc, layer.weights, c.options()));
    auto state = c.plan(plan.make_state({batch, std::max<Index>(steps, 1), layer.state_layout}));
    for (const auto& [given, values] : {std::pair{&h, state.h()}, {&cell, state.c()}}) {
      if (!given->empty() && given->size() != values.size())
        throw std::runtime_error("an initial state has the wrong size");
      std::ranges::copy(*given, values.begin());
    }
    Floats y(steps * std::ssize(state.h()) / layer.desc.layers, NAN);
    Case::ok(plan.run(x.floats, y, state, lengths));
    c.expect(names.y, y);
    c.expect(names.final_h, state.h());
    c.expect(names.final_c, state.c());
  });
}

// ONNX lists activations by direction; alpha and beta go, in order, to those that take them.
void read_onnx_activations(Case& c, tp::RecurrentDesc& desc) {
  auto names = c.attribute<std::deque<std::string>>("activations", {});
  auto alphas = c.attribute<std::deque<float>>("activation_alpha", {});
  auto betas = c.attribute<std::deque<float>>("activation_beta", {});
  if (names.empty()) return;
  const auto take = [](std::deque<float>& list, std::optional<float>& target) {
    if (list.empty()) return;
    target = list.front();
    list.pop_front();
  };
  const auto next = [&] {
    if (names.empty()) throw std::runtime_error("too few activations");
    tp::Activation f = {choose<Kind>({{"Relu", Kind::relu},
                                      {"Tanh", Kind::tanh},
                                      {"Sigmoid", Kind::sigmoid},
                                      {"Affine", Kind::affine},
                                      {"LeakyRelu", Kind::leaky_relu},
                                      {"ThresholdedRelu", Kind::thresholded_relu},
                                      {"ScaledTanh", Kind::scaled_tanh},
                                      {"HardSigmoid", Kind::hard_sigmoid},
                                      {"Elu", Kind::elu},
                                      {"Softsign", Kind::softsign},
                                      {"Softplus", Kind::softplus}},
                                     "activation", names.front())};
    names.pop_front();
    const bool has_beta =
        f.kind == Kind::affine || f.kind == Kind::scaled_tanh || f.kind == Kind::hard_sigmoid;
    if (has_beta || f.kind == Kind::leaky_relu || f.kind == Kind::thresholded_relu ||
        f.kind == Kind::elu)
      take(alphas, f.alpha);
    if (has_beta) take(betas, f.beta);
    return f;
  };
  const auto read = [&](tp::CellActivations& f) {
    if (desc.cell != tp::Cell::rnn) f.gate = next();
    f.candidate = next();
    if (desc.cell == tp::Cell::lstm) f.output = next();
  };
  read(desc.activations);
  if (desc.direction == tp::Direction::bidirectional) read(desc.reverse_activations.emplace());
}

void run_onnx(Case& c, tp::Cell cell) {
  Layer layer = {{cell}};
  tp::RecurrentDesc& desc = layer.desc;
  desc.hidden_size = c.attribute("hidden_size", c.input("R", 3).shape[2]);
  desc.direction =
      choose<tp::Direction>({{"forward", tp::Direction::forward},
                             {"reverse", tp::Direction::reverse},
                             {"bidirectional", tp::Direction::bidirectional}},
                            "direction", c.attribute<std::string>("direction", "forward"));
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
  read_onnx_activations(c, desc);
  layer.weights = {{.format = tp::WeightFormat::onnx,
                    .input = c.input("W").floats,
                    .recurrent = c.input("R").floats,
                    .bias = c.optional_input("B").floats,
                    .peepholes = c.optional_input("P").floats}};
  run_layer(c, layer, {"X", "sequence_lens", "initial_h", "initial_c", "Y", "Y_h", "Y_c"});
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
  if (cell == tp::Cell::rnn) {
    desc.activations.candidate = {choose<Kind>({{"tanh", Kind::tanh}, {"relu", Kind::relu}},
                                               "nonlinearity",
                                               c.attribute<std::string>("nonlinearity", "tanh"))};
  }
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
  run_layer(c, layer, {"input", "lengths", "h_0", "c_0", "output", "h_n", "c_n"});
}

void run_keras(Case& c, tp::Cell cell) {
  const std::map<std::string, tp::Activation> functions = {
      {"sigmoid", {Kind::sigmoid}},   {"hard_sigmoid", {Kind::hard_sigmoid, 1.0f / 6}},
      {"tanh", {Kind::tanh}},         {"relu", {Kind::relu}},
      {"linear", {Kind::identity}},   {"softsign", {Kind::softsign}},
      {"softplus", {Kind::softplus}}, {"elu", {Kind::elu}}};
  Layer layer = {{.cell = cell,
                  .hidden_size = c.attribute<Index>("units", 0),
                  .layout = tp::SequenceLayout::batch_major}};
  tp::CellActivations& f = layer.desc.activations;
  f.gate = choose(functions, "recurrent_activation",
                  c.attribute<std::string>("recurrent_activation", "sigmoid"));
  f.candidate = choose(functions, "activation", c.attribute<std::string>("activation", "tanh"));
  if (cell == tp::Cell::lstm) f.output = f.candidate;
  if (cell == tp::Cell::gru && !c.flag("reset_after", true))
    layer.desc.gru_reset = tp::GruReset::before;
  layer.weights = {{.format = tp::WeightFormat::keras,
                    .input = c.input("kernel").floats,
                    .recurrent = c.input("recurrent_kernel").floats}};
  if (c.flag("use_bias", true)) layer.weights[0].bias = c.optional_input("bias").floats;
  run_layer(c, layer, {"inputs", "", "", "", "outputs", "", ""});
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
    } else if (c.op() == "keras." + name && cell != tp::Cell::rnn) {
      run_keras(c, cell);
    } else {
      continue;
    }
    return true;
  }
  return false;
}

}  // namespace test
