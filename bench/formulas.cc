// The cases of formulas, and of activations on their own.
#include "bench/formulas.h"

#include <algorithm>
#include <cmath>

#include "bench/activations.h"

namespace bench {
namespace {

using enum Operand;
using Terms = NamedFormula::Terms;

// peers/eigen_formula.cc has the same expressions.
const std::vector<NamedFormula>& formulas() {
  static const std::vector<NamedFormula> list = {
      {"lerp",
       {each_value, each_value, all},
       [](const Terms& x) -> Terms { return {x[0] + x[2] * (x[1] - x[0])}; }},
      {"complex_mul",
       {each_value, each_value, each_value, each_value},
       [](const Terms& x) -> Terms {
         return {x[0] * x[2] - x[1] * x[3], x[0] * x[3] + x[1] * x[2]};
       }},
      {"scale_shift",
       {each_value, each_column, each_column},
       [](const Terms& x) -> Terms { return {x[0] * x[1] + x[2]}; }},
      {"standardise",
       {each_value, each_row, each_row},
       [](const Terms& x) -> Terms { return {(x[0] - x[1]) * x[2]}; }},
      {"prelu",
       {each_value, each_row},
       [](const Terms& x) -> Terms { return {select(x[0] < 0, x[1] * x[0], x[0])}; }},
      {"biased_silu",
       {each_value, each_column},
       [](const Terms& x) -> Terms { return {x[0] * sigmoid(x[0] + x[1])}; }},
      {"gate",
       {each_value, each_value},
       [](const Terms& x) -> Terms { return {tanh(x[0]) * sigmoid(x[1])}; }},
      {"gelu_erf",
       {each_value},
       [](const Terms& x) -> Terms { return {0.5f * x[0] * (1 + erf(x[0] * 0.70710678f))}; }},
      {"log_magnitude",
       {each_value, each_value},
       [](const Terms& x) -> Terms { return {log(sqrt(x[0] * x[0] + x[1] * x[1]) + 1e-6f)}; }},
      {"compress",
       {each_value, each_value, all},
       [](const Terms& x) -> Terms { return {pow(x[0] * x[0] + x[1] * x[1], x[2])}; }},
      {"polar",
       {each_value, each_value},
       [](const Terms& x) -> Terms {
         return {x[0] * cos(x[1]), x[0] * sin(x[1])};
       }},
      {"snake", {each_value, each_row}, [](const Terms& x) -> Terms {
         const tp::Term wave = sin(x[1] * x[0]);
         return {x[0] + wave * wave * (1 / x[1])};
       }}};
  return list;
}

}  // namespace

std::vector<Index> shape_of(Operand operand, Index rows, Index n) {
  return {operand == each_value || operand == each_row ? rows : 1,
          operand == each_value || operand == each_column ? n : 1};
}

bool NamedFormula::broadcasts_vectors() const {
  return std::ranges::any_of(operands, [](Operand o) { return o == each_column || o == each_row; });
}

void Problem::read_formula(Spec& spec) {
  family = Family::formula;
  std::vector<std::string> names;
  for (const NamedFormula& named : formulas()) names.push_back(named.name);
  formula = &formulas()[spec.choice("name", names)];
  if (formula->broadcasts_vectors()) rows = spec.number("rows");
  n = spec.number("n");
  for (const Operand operand : formula->operands) {
    const std::vector<Index> shape = shape_of(operand, rows, n);
    in.push_back(add({shape[0], shape[1]}, operand == each_value ? 4 : 1));
    if (operand == each_value) continue;
    // Slopes, frequencies and exponents are positive.
    for (float& value : in.back()) value = 0.1f + std::abs(value);
  }
  out = add({std::ssize(formula->results(Terms(in.size(), 0))), rows, n});
}

void Problem::read_activation_alone(Spec& spec) {
  family = Family::formula;
  activation = find_activation(op).value_or(tp::ActivationKind::identity);
  n = spec.number("n");
  in = {add({n}, 8)};
  out = add({n});
}

}  // namespace bench
