// Expresses the public operations in steps.
#pragma once

#include <cmath>
#include <limits>

#include "ops/formula_schedule.h"
#include "turnpike/formula.h"

namespace turnpike::detail {

// Each function takes and returns the numbers of the graph's nodes.
class Lowering {
 public:
  StepGraph graph;

  int input(int operand) { return graph.add({.op = Opcode::load, .operand = operand}); }
  int scalar(int operand, int part) {
    return graph.add({.op = Opcode::scalar, .operand = operand, .part = part});
  }
  int constant(float value) {
    return graph.add({.op = Opcode::constant, .function = {.alpha = value}});
  }
  int activate(const Function& f, int x) {
    if (f.kind == ActivationKind::identity) return x;
    return graph.add({Opcode::activate, {x, kNone, kNone, kNone}, f});
  }

  TURNPIKE_COLD int apply(FormulaOp op, int x, int y = kNone, int z = kNone) {
    switch (op) {
      case FormulaOp::neg: return step(Opcode::negate, x);
      case FormulaOp::abs: return step(Opcode::absolute, x);
      case FormulaOp::sign: return step(Opcode::sign, x);
      case FormulaOp::floor: return step(Opcode::round_down, x);
      case FormulaOp::ceil: return step(Opcode::round_up, x);
      case FormulaOp::round: return step(Opcode::round_to_even, x);
      case FormulaOp::sqrt: return step(Opcode::square_root, x);
      case FormulaOp::exp: return step(Opcode::exp, x);
      case FormulaOp::log: return step(Opcode::log, x);
      case FormulaOp::erf: return step(Opcode::erf, x);
      case FormulaOp::sin: return step(Opcode::sin, x);
      case FormulaOp::cos: return step(Opcode::cos, x);
      case FormulaOp::atan: return step(Opcode::atan, x);
      case FormulaOp::add: return step(Opcode::add, x, y);
      case FormulaOp::sub: return step(Opcode::sub, x, y);
      case FormulaOp::mul: return step(Opcode::mul, x, y);
      case FormulaOp::div: return quotient(x, y);
      case FormulaOp::min: return extreme(Opcode::minimum, Opcode::at_most, x, y);
      case FormulaOp::max: return extreme(Opcode::maximum, Opcode::at_least, x, y);
      case FormulaOp::pow: return power(x, y);
      case FormulaOp::less: return truth(Opcode::less, x, y);
      case FormulaOp::less_equal: return truth(Opcode::less_or_equal, x, y);
      case FormulaOp::greater: return truth(Opcode::less, y, x);
      case FormulaOp::greater_equal: return truth(Opcode::less_or_equal, y, x);
      case FormulaOp::equal: return truth(Opcode::equal, x, y);
      case FormulaOp::not_equal: return truth(Opcode::equal, x, y, false);
      case FormulaOp::select: break;
    }
    return select(x, y, z);
  }

 private:
  static constexpr int kNone = StepGraph::kNone;
  // Repeated squaring loses up to this many roundings, which is well within pow's bound.
  static constexpr float kHighestMultipliedPower = 32;

  TURNPIKE_COLD TURNPIKE_NOINLINE int step(Opcode op, int x, int y = kNone) {
    return graph.add({op, {x, y, kNone, kNone}});
  }
  TURNPIKE_COLD TURNPIKE_NOINLINE int choose(Opcode comparison, int x, int y, int yes, int no) {
    return graph.add({.op = Opcode::select, .from = {x, y, yes, no}, .comparison = comparison});
  }
  TURNPIKE_COLD TURNPIKE_NOINLINE int truth(Opcode comparison, int x, int y, bool holds = true) {
    const int yes = constant(holds ? 1 : 0);
    return choose(comparison, x, y, yes, constant(holds ? 0 : 1));
  }
  // NaN for what is not a constant.
  [[nodiscard]] float value_of(int x) const {
    return graph[x].op == Opcode::constant ? graph[x].function.alpha
                                           : std::numeric_limits<float>::quiet_NaN();
  }

  int select(int condition, int yes, int no) {
    const StepGraph::Node node = graph[condition];
    if (node.op == Opcode::select) {
      const auto [x, y, if_holds, if_not] = node.from;
      if (!std::isnan(value_of(if_holds)) && !std::isnan(value_of(if_not))) {
        return choose(node.comparison, x, y, value_of(if_holds) != 0 ? yes : no,
                      value_of(if_not) != 0 ? yes : no);
      }
    }
    return choose(Opcode::equal, condition, constant(0), no, yes);
  }

  // Against a bound that is no NaN, one instruction does it.
  int extreme(Opcode general, Opcode bounded, int x, int y) {
    if (!std::isnan(value_of(x))) std::swap(x, y);
    return step(std::isnan(value_of(y)) ? general : bounded, x, y);
  }

  // Only a power of two has an exact reciprocal.
  int quotient(int x, int y) {
    const float divisor = value_of(y);
    int exponent = 0;
    const bool is_exact = std::isnormal(divisor) &&
                          std::abs(std::frexp(divisor, &exponent)) == 0.5f &&
                          std::abs(exponent) < 126;
    return is_exact ? step(Opcode::mul, x, constant(1 / divisor)) : step(Opcode::divide, x, y);
  }

  int power(int x, int y) {
    const float exponent = value_of(y);
    if (exponent == 0) return constant(1);
    if (std::abs(exponent) == 0.5f) {
      // Unlike the square root, pow takes -0 to 0, and -infinity to infinity.
      constexpr float kInfinity = std::numeric_limits<float>::infinity();
      const int lowest = constant(-kInfinity);
      const int base = choose(Opcode::equal, x, lowest, constant(kInfinity), x);
      const int root = step(Opcode::absolute, step(Opcode::square_root, base));
      return exponent > 0 ? root : step(Opcode::divide, constant(1), root);
    }
    if (!(std::abs(exponent) <= kHighestMultipliedPower) || exponent != std::floor(exponent))
      return step(Opcode::pow, x, y);
    // Taking the reciprocal first keeps the products in range whenever the result is.
    if (exponent < 0) x = step(Opcode::divide, constant(1), x);
    int product = kNone;
    for (auto bits = static_cast<unsigned>(std::abs(exponent)); bits != 0; bits >>= 1U) {
      if ((bits & 1U) != 0) product = product == kNone ? x : step(Opcode::mul, product, x);
      x = step(Opcode::mul, x, x);
    }
    return product;
  }
};

}  // namespace turnpike::detail
