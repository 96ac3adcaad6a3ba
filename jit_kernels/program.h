// Emits a program for one vector of its operands.
#pragma once

#include "jit_kernels/generators.h"

namespace turnpike::detail::jit_kernels {

// `read` gives the value of a load or a scalar step, and `write` emits a store step.
void emit_program(Emitter& e, const Program& program, const std::function<Vec(const Step&)>& read,
                  const std::function<void(const Step&, Vec)>& write);

}  // namespace turnpike::detail::jit_kernels
