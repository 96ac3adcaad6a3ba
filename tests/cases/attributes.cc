#include "cases/attributes.h"

namespace test {
namespace {

using Kind = tp::ActivationKind;

void take(std::deque<float>& list, std::optional<float>& target) {
  if (list.empty()) return;
  target = list.front();
  list.pop_front();
}

// The functions that PyTorch and Keras name and define alike.
std::map<std::string, tp::Activation> common_activations() {
  return {
      {"linear", {Kind::identity}}, {"sigmoid", {Kind::sigmoid}},   {"tanh", {Kind::tanh}},
      {"relu", {Kind::relu}},       {"softsign", {Kind::softsign}}, {"softplus", {Kind::softplus}},
      {"elu", {Kind::elu}},         {"gelu", {Kind::gelu}},         {"silu", {Kind::silu}},
      {"relu6", {Kind::clamp}},     {"selu", {Kind::selu}}};
}

}  // namespace

List per_axis(Case& c, const std::string& name, std::size_t count, const List& fallback) {
  const auto given = c.attribute<nlohmann::json>(name, fallback);
  List values = given.is_number() ? List{given.get<Index>()} : given.get<List>();
  if (values.size() == 1) values.resize(count, values[0]);
  if (values.size() != count)
    throw std::runtime_error("attribute " + name + " has " + std::to_string(values.size()) +
                             " values");
  return values;
}

tp::Padding onnx_padding(Case& c) {
  using enum tp::Padding;
  return c.choice<tp::Padding>("auto_pad",
                               {{"NOTSET", as_given},
                                {"VALID", as_given},
                                {"SAME_UPPER", same_upper},
                                {"SAME_LOWER", same_lower}},
                               "NOTSET");
}

OnnxActivations::OnnxActivations(Case& c)
    : names_(c.attribute<std::deque<std::string>>("activations", {})),
      alphas_(c.attribute<std::deque<float>>("activation_alpha", {})),
      betas_(c.attribute<std::deque<float>>("activation_beta", {})),
      listed_(!names_.empty()) {}

tp::Activation OnnxActivations::next(const tp::Activation& fallback) {
  if (!listed_) return fallback;
  if (names_.empty()) throw std::runtime_error("too few activations");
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
                                   "activation", names_.front())};
  names_.pop_front();
  const bool has_beta =
      f.kind == Kind::affine || f.kind == Kind::scaled_tanh || f.kind == Kind::hard_sigmoid;
  if (has_beta || f.kind == Kind::leaky_relu || f.kind == Kind::thresholded_relu ||
      f.kind == Kind::elu)
    take(alphas_, f.alpha);
  if (has_beta) take(betas_, f.beta);
  return f;
}

tp::CellActivations OnnxActivations::next_cell(tp::Cell cell) {
  tp::CellActivations f;
  if (cell != tp::Cell::rnn) f.gate = next(f.gate);
  f.candidate = next(f.candidate);
  if (cell == tp::Cell::lstm) f.output = next(f.output);
  return f;
}

tp::Activation keras_activation(Case& c, const std::string& attribute,
                                const std::string& fallback) {
  auto functions = common_activations();
  functions["hard_sigmoid"] = {Kind::hard_sigmoid, 1.0f / 6};
  functions["leaky_relu"] = {Kind::leaky_relu, 0.2f};
  functions["hard_swish"] = {Kind::hard_swish};
  return c.choice(attribute, functions, fallback);
}

std::map<std::string, tp::Activation> torch_activations() {
  auto functions = common_activations();
  functions["hardsigmoid"] = {Kind::hard_sigmoid, 1.0f / 6};
  functions["leaky_relu"] = {Kind::leaky_relu};
  functions["gelu_tanh"] = {Kind::gelu_tanh};
  functions["hardswish"] = {Kind::hard_swish};
  functions["hardtanh"] = {Kind::clamp, -1.0f, 1.0f};
  return functions;
}

tp::Activation torch_activation(Case& c, const std::string& attribute,
                                const std::string& fallback) {
  return c.choice(attribute, torch_activations(), fallback);
}

tp::WeightStorage read_storage(Case& c) {
  using Storage = tp::WeightStorage;
  return c.choice<Storage>(
      "storage", {{"f32", Storage::f32}, {"f16", Storage::f16}, {"bf16", Storage::bf16}}, "f32");
}

}  // namespace test
