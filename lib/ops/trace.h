// Turns a recipe into a program. The recipe is evaluated once on Values, which compute nothing and
// only note what is done to them:
//
//   const Program program = trace([](Tracer& io) { io.store(0, relu(io.load(1) + io.load(2))); });
#pragma once

#include <limits>
#include <tuple>
#include <utility>

#include "contract/program.h"
#include "turnpike/elementwise.h"

// Here a recipe runs once: small code matters more than inlining.
#pragma push_macro("TURNPIKE_INLINE")
#undef TURNPIKE_INLINE
#define TURNPIKE_INLINE inline

namespace turnpike::detail::tracing {

class Tracer;

// The result of a step.
struct Value {
  Value() = default;
  Value(Tracer* owner, int index) : tracer(owner), step(index) {}

  Tracer* tracer = nullptr;
  int step = 0;
};

// The Io of a recipe that is being traced.
class Tracer {
 public:
  static constexpr bool kIsF64 = false;

  // A vector of an operand, or of one part of it; or its first value, in every lane.
  Value load(int operand, int part = 0) { return access(Opcode::load, operand, part, {}); }
  Value scalar(int operand, int part = 0) { return access(Opcode::scalar, operand, part, {}); }
  void store(int operand, Value v, int part = 0) { access(Opcode::store, operand, part, v); }
  Value add(const Step& step, const std::array<Value, 3>& from);

  // Gives each value a slot for as long as it is needed.
  [[nodiscard]] Program finish() const;

 private:
  struct Noted {
    Step step;
    std::array<int, 3> from;  // steps
  };

  Value access(Opcode op, int operand, int part, Value stored);

  std::vector<Noted> noted_;
};

// What a recipe can do with a Value. These are the functions that math-inl.h asks of a backend, and
// some that it defines.
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline Value note(Opcode op, Value a, Value b = {}, Value c = {}) {
  return a.tracer->add({op}, {a, b, c});
}
// A number has to be made a Value first, as in x * constant(x, 2).
inline Value constant(Value like, float value) {
  return like.tracer->add({.op = Opcode::constant, .function = {.alpha = value}}, {});
}
inline Value activate(const Function& f, Value x) {
  return x.tracer->add({.op = Opcode::activate, .function = f}, {x});
}
// The same, with the sigmoid and tanh of recurrent cells: quicker, and within 3e-7, absolute.
inline Value apply(const Function& f, Value x) {
  return x.tracer->add({.op = Opcode::gate, .function = f}, {x});
}

inline Value operator+(Value a, Value b) { return note(Opcode::add, a, b); }
inline Value operator-(Value a, Value b) { return note(Opcode::sub, a, b); }
inline Value operator*(Value a, Value b) { return note(Opcode::mul, a, b); }
inline Value divide(Value a, Value b) { return note(Opcode::divide, a, b); }
inline Value mul_add(Value a, Value b, Value c) { return note(Opcode::mul_add, a, b, c); }
// These two pass on a NaN in x, and their bound must not be one. maximum passes on either NaN.
inline Value at_least(Value x, Value bound) { return note(Opcode::at_least, x, bound); }
inline Value at_most(Value x, Value bound) { return note(Opcode::at_most, x, bound); }
inline Value maximum(Value a, Value b) { return note(Opcode::maximum, a, b); }
inline Value less(Value a, Value b) { return note(Opcode::less, a, b); }
inline Value select(Value mask, Value yes, Value no) { return note(Opcode::select, mask, yes, no); }
inline Value absolute(Value x) { return note(Opcode::absolute, x); }
inline Value square_root(Value x) { return note(Opcode::square_root, x); }
inline Value exp(Value x) { return note(Opcode::exp, x); }
inline Value relu(Value x) { return activate({ActivationKind::relu}, x); }
inline Value sigmoid(Value x) { return activate({ActivationKind::sigmoid}, x); }
inline Value tanh(Value x) { return activate({ActivationKind::tanh}, x); }
inline Value clamp(Value x, float low, float high) {
  return at_most(at_least(x, constant(x, low)), constant(x, high));
}

#include "contract/cell-inl.h"
#include "contract/formulas-inl.h"
#include "contract/sums-inl.h"

// The recipe's place in kCompiledRecipes, or Program::kInterpreted.
template <typename Recipe>
constexpr int place_among_compiled(const Recipe& recipe) {
  int found = Program::kInterpreted;
  int place = 0;
  const auto look_at = [&]<typename Compiled>(const Compiled& compiled) {
    if constexpr (std::is_same_v<Compiled, Recipe>) found = compiled == recipe ? place : found;
    ++place;
  };
  std::apply([&](const auto&... compiled) { (look_at(compiled), ...); }, kCompiledRecipes);
  return found;
}

template <typename Recipe>
Program trace(const Recipe& recipe) {
  Tracer tracer;
  recipe(tracer);
  Program program = tracer.finish();
  program.compiled = place_among_compiled(recipe);
  return program;
}

// The program with the values of another operand added to each of its sums.
Program with_sums_plus(const Program& program, int operand);

}  // namespace turnpike::detail::tracing

#pragma pop_macro("TURNPIKE_INLINE")
