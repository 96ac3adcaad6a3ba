#include "graph/tensors/expression.h"

#include <algorithm>

#include "graph/nodes.h"
#include "ops/formula_builder.h"
#include "ops/formula_lowering.h"
#include "ops/trace.h"

namespace turnpike::detail::tensors {
namespace {

template <typename T>
int find_or_add(std::vector<T>& list, const T& item) {
  const auto place = std::ranges::find(list, item) - list.begin();
  if (place == std::ssize(list)) list.push_back(item);
  return static_cast<int>(place);
}

// Of the plain ops, for which Highway has compiled loops, the only one that the operations may be.
ElementwiseOp likely_plain_op(const Operations& operations) {
  using enum ElementwiseOp;
  const auto& [op, function] = operations.back().formula;
  if (op == FormulaOp::add) return add;
  if (op == FormulaOp::sub) return sub;
  if (op == FormulaOp::exp) return exp;
  if (op) return operations.size() == 2 || op == FormulaOp::pow ? square : mul;
  if (function.kind == ActivationKind::relu) return operations.size() == 2 ? relu : add_relu;
  if (function.kind == ActivationKind::sigmoid) return sigmoid;
  return function.kind == ActivationKind::tanh ? tanh : identity;
}

}  // namespace

int Expression::add(const Operation& operation) { return find_or_add(operations, operation); }

int Expression::add(const Access& leaf) {
  return add(Operation{.from = {find_or_add(leaves, leaf), -1, -1}});
}

int Expression::add(const Expression& other, int replaced, int by) {
  std::vector<int> numbers;
  for (Operation operation : other.operations) {
    if (operation.kind == Operation::Kind::leaf) {
      numbers.push_back(operation.from[0] == replaced ? by : add(other.leaves[operation.from[0]]));
      continue;
    }
    for (int& from : operation.from) from = from < 0 ? from : numbers[from];
    numbers.push_back(add(operation));
  }
  return numbers.back();
}

Program program_of(const Operations& operations) {
  Lowering lowering;
  std::vector<int> steps;
  for (const Operation& operation : operations) {
    const auto from = [&](int i) {
      return operation.from[i] < 0 ? StepGraph::kNone : steps[operation.from[i]];
    };
    const auto& [op, function] = operation.formula;
    steps.push_back(operation.kind == Operation::Kind::leaf ? lowering.input(operation.from[0] + 1)
                    : operation.kind == Operation::Kind::number ? lowering.constant(function.alpha)
                    : op ? lowering.apply(*op, from(0), from(1), from(2))
                         : lowering.activate(function, from(0)));
  }
  Program program = lowering.graph.program({steps.back()});
  Program plain = trace(tracing::ElementwiseRecipe{likely_plain_op(operations)});
  return plain.steps == program.steps ? std::move(plain) : std::move(program);
}

double cost_of(const Operations& operations) {
  using enum FormulaOp;
  double cycles = 0;
  for (const Operation& operation : operations) {
    if (operation.kind == Operation::Kind::number) continue;
    const auto& [op, function] = operation.formula;
    const bool multiplies_out =
        op == pow && operations[operation.from[1]].formula.function.alpha == 2;
    const bool is_heavy =
        op ? (op >= sqrt && op <= atan) || op == div || (op == pow && !multiplies_out)
           : Step{.function = function}.is_heavy();
    cycles += is_heavy ? Tuning::Formulas::kHeavyStep : Tuning::Formulas::kLightStep;
  }
  return 2 * cycles;
}

std::string names_of(const Operations& operations) {
  std::string text;
  for (const Operation& operation : operations) {
    if (operation.kind != Operation::Kind::formula) continue;
    const auto& [op, function] = operation.formula;
    text.append(", ").append(formula_name(op, function.kind, "cast"));
  }
  return text;
}

}  // namespace turnpike::detail::tensors
