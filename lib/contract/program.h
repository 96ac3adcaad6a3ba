// A program is elementwise work as data: a short list of steps over an abstract vector. It is made
// by tracing a recipe (ops/trace.h). out = relu(x + y) becomes
//
//   slot 0 = load operand 1
//   slot 1 = load operand 2
//   slot 0 = add slot 0, slot 1
//   slot 0 = activate slot 0, relu
//   store slot 0 to operand 0
//
// The map kernel runs a program along rows, and a product runs one on its sums.
#pragma once

#include <array>
#include <vector>

#include "contract/cell.h"
#include "contract/tuning.h"

namespace turnpike::detail {

// program-inl.h says what each computes.
enum class Opcode : std::uint8_t {
  load,    // a vector of an operand
  scalar,  // one value of an operand, which serves the whole row
  store,
  constant,

  negate,
  absolute,
  sign,
  round_down,
  round_up,
  round_to_even,
  square_root,
  exp,
  log,
  erf,
  sin,
  cos,
  atan,
  activate,
  gate,  // an activation, with the cheaper sigmoid and tanh of recurrent cells

  add,
  sub,
  mul,
  divide,
  at_least,
  at_most,
  maximum,
  minimum,
  pow,
  tanh_times_sigmoid,
  less,  // these three give a mask, which only select can read
  less_or_equal,
  equal,

  mul_add,
  mul_sub,
  neg_mul_add,
  select,
};
inline constexpr int kOpcodes = static_cast<int>(Opcode::select) + 1;

// How many slots a step reads.
constexpr int arity(Opcode op) {
  if (op <= Opcode::constant) return op == Opcode::store ? 1 : 0;
  return op < Opcode::add ? 1 : op < Opcode::mul_add ? 2 : 3;
}

constexpr bool gives_mask(Opcode op) { return op >= Opcode::less && op <= Opcode::equal; }

struct Step {
  Opcode op = Opcode::load;
  std::uint8_t to = 0;  // these are slots
  std::array<std::uint8_t, 3> from = {};
  std::uint8_t last_reads = 0;  // bit i is set if nothing reads from[i] after this
  // For a load or a store. A row of an operand can have several parts, such as a cell's gates.
  std::uint8_t operand = 0;
  std::uint8_t part = 0;
  // The result is read after some store, which may have changed the memory that it came from.
  bool outlives_store = false;
  Function function = {};  // for an activation; a constant is its alpha
  auto operator<=>(const Step&) const = default;

  // Whether it approximates a function, which takes ten instructions or more.
  [[nodiscard]] constexpr bool is_heavy() const {
    using enum ActivationKind;
    for (const ActivationKind kind :
         {sigmoid, tanh, softplus, elu, scaled_tanh, gelu, gelu_tanh, silu, selu}) {
      if (function.kind == kind) return true;
    }
    return (op >= Opcode::exp && op <= Opcode::atan) || op == Opcode::pow ||
           op == Opcode::tanh_times_sigmoid;
  }
};

inline constexpr int kMaxOperands = 16;
inline constexpr int kMaxSlots = 32;

// By convention a program's result is operand 0, and its first input is operand 1. That lets one
// program, such as relu, serve both the map kernel and a product, whose sums are operand 1.
inline constexpr int kResult = 0;
inline constexpr int kSums = 1;

inline constexpr int kActivationKinds = static_cast<int>(ActivationKind::selu) + 1;

struct Program {
  static constexpr int kInterpreted = -1;

  std::vector<Step> steps = {};
  int slots = 0;
  // Highway has a compiled loop for some recipes: this is the place of the program's in their list.
  int compiled = kInterpreted;
  auto operator<=>(const Program&) const = default;

  [[nodiscard]] bool uses(int operand) const {
    for (const Step& step : steps) {
      if (step.op <= Opcode::store && step.operand == operand) return true;
    }
    return false;
  }

  // Whether it comes to so few instructions that a loop's own would rival them.
  [[nodiscard]] bool is_light() const {
    for (const Step& step : steps) {
      const ActivationKind kind = step.function.kind;
      if (step.is_heavy() || (kind > ActivationKind::relu && kind != ActivationKind::clamp))
        return false;
    }
    return steps.size() <= Tuning::kMostLightSteps;
  }
};

}  // namespace turnpike::detail
