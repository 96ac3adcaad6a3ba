// LSTM, GRU and RNN.
#include <algorithm>

#include "formats/onnx/messages.h"
#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

using Kind = ActivationKind;

struct NamedActivation {
  std::string_view name;
  Kind kind;
  int parameters = 0;  // alpha, and then beta
};

constexpr NamedActivation kActivations[] = {
    {"Affine", Kind::affine, 2},
    {"Elu", Kind::elu, 1},
    {"HardSigmoid", Kind::hard_sigmoid, 2},
    {"LeakyRelu", Kind::leaky_relu, 1},
    {"Relu", Kind::relu},
    {"ScaledTanh", Kind::scaled_tanh, 2},
    {"Sigmoid", Kind::sigmoid},
    {"Softplus", Kind::softplus},
    {"Softsign", Kind::softsign},
    {"Tanh", Kind::tanh},
    {"ThresholdedRelu", Kind::thresholded_relu, 1},
};

const NamedActivation& find_activation(std::string_view name) {
  // Exporters differ in their capitals.
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  for (const NamedActivation& known : kActivations)
    if (std::ranges::equal(known.name, name, {}, lower, lower)) return known;
  fail(ErrorCode::unsupported, {"activations: ", in_quotes(name).c_str(), " is not supported"});
}

void read_activations(const Node& n, RecurrentDesc& desc) {
  const auto names = n.texts("activations");
  if (names.empty()) return;
  const Index each = desc.cell == Cell::lstm ? 3 : desc.cell == Cell::gru ? 2 : 1;
  const bool has_two = desc.direction == Direction::bidirectional;
  // The default of an RNN has two, whatever its direction.
  if (desc.cell != Cell::rnn || names.size() != 2)
    require_count("activations", std::ssize(names), has_two ? 2 * each : each);

  // Only an activation that has a parameter uses up a value.
  auto alphas = n.reals("activation_alpha");
  auto betas = n.reals("activation_beta");
  const auto use = [](std::span<const float>& values) -> std::optional<float> {
    if (values.empty()) return {};
    return std::exchange(values, values.subspan(1)).front();
  };
  auto name = names.begin();
  const auto next = [&] {
    const NamedActivation& found = find_activation(*name++);
    return Activation{found.kind, found.parameters >= 1 ? use(alphas) : std::nullopt,
                      found.parameters == 2 ? use(betas) : std::nullopt};
  };
  const auto of_direction = [&] {
    CellActivations activations;
    if (each >= 2) activations.gate = next();
    activations.candidate = next();
    if (each == 3) activations.output = next();
    return activations;
  };
  desc.activations = of_direction();
  if (has_two) desc.reverse_activations = of_direction();
}

RecurrentDesc read_desc(const Node& n, Cell cell) {
  RecurrentDesc desc = {.cell = cell};
  desc.hidden_size = n.integer("hidden_size", n.ranked(2, 3, 3).size(2));
  const Node::Name direction = n.choice("direction", {"forward", "reverse", "bidirectional"});
  if (direction == "reverse") desc.direction = Direction::reverse;
  if (direction == "bidirectional") desc.direction = Direction::bidirectional;
  if (n.integer("linear_before_reset", 0) != 0) desc.gru_reset = GruReset::after;
  desc.coupled_gates = n.flag("input_forget");
  desc.clip = n.real("clip");
  read_activations(n, desc);
  return desc;
}

template <Cell kCell>
Results recurrent(const Node& n) {
  // Layout 1 has the batch first, in the input and in the states.
  const bool batch_first = n.flag("layout");
  const auto turned = [&](Tensor x) { return batch_first ? transpose(x, {1, 0, 2}) : x; };
  tensors::Recurrence layer = {read_desc(n, kCell), n.known(1, "W"), n.known(2, "R")};
  if (n.has(3)) layer.bias = n.known(3, "B");
  layer.lengths = n.optional(4);
  if (n.has(5)) layer.h = turned(n.ranked(5, 3, 3));
  if (n.has(6)) layer.c = turned(n.ranked(6, 3, 3));
  if (n.has(7)) layer.peepholes = n.known(7, "P");

  const tensors::Recurred out = recur(turned(n.ranked(0, 3, 3)), layer);
  Results results = {transpose(out.y, batch_first ? Indices{1, 0, 2, 3} : Indices{0, 2, 1, 3}),
                     turned(out.h)};
  if (out.c) results.values.emplace_back(turned(*out.c));
  return results;
}

// Before opset 7, the recurrent weights were not always transposed.
constexpr Operator kRecurrent[] = {
    {"GRU", 6,
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "linear_before_reset",
     recurrent<Cell::gru>, 7},
    {"LSTM", 8,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout",
     recurrent<Cell::lstm>, 7},
    {"RNN", 6, "activation_alpha activation_beta activations clip direction hidden_size layout",
     recurrent<Cell::rnn>, 7},
};

}  // namespace

Operators recurrent_operators() { return kRecurrent; }

}  // namespace turnpike::detail::formats::onnx
