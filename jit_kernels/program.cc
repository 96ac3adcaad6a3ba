#include "jit_kernels/program.h"

#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

void emit_program(Emitter& e, const Program& program, const std::function<Vec(const Step&)>& read,
                  const std::function<void(const Step&, Vec)>& write) {
  std::array<Vec, kMaxSlots> slots;
  for (const Step& step : program.steps) {
    // The last read takes a value out of its slot, so that the step can reuse its register.
    std::array<Vec, 3> from;
    for (int i = 0; i < arity(step.op); ++i) {
      Vec& slot = slots[step.from[i]];
      from[i] = (step.last_reads >> i & 1U) != 0 ? std::exchange(slot, {}) : slot;
    }
    auto& [a, b, c] = from;
    if (step.op == Opcode::store) {
      write(step, std::move(a));
    } else if (step.op == Opcode::constant) {
      slots[step.to] = e.constant(step.function.alpha);
    } else if (arity(step.op) == 0) {
      slots[step.to] = read(step);
    } else {
      slots[step.to] = compute(step.op, step.function, std::move(a), std::move(b), std::move(c));
    }
  }
}

}  // namespace turnpike::detail::jit_kernels
