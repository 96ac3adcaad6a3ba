// Emits a program for some vectors of its operands.
#pragma once

#include "jit_kernels/generators.h"

namespace turnpike::detail::jit_kernels {

// Where the values of one vector come from and go to.
struct ProgramIo {
  int lanes;                                    // how many hold results
  std::function<Vec(const Step&)> read;         // for a load or a scalar step
  std::function<void(const Step&, Vec)> write;  // for a store step
};

// How many vectors of a program the registers hold at once.
int most_interleaved(const Emitter& e, const Program& program);

// Takes all vectors through a step before the next. A step such as an activation is a long chain of
// latencies, and a CPU looks too little ahead to find another vector's work by itself.
void emit_program(Emitter& e, const Program& program, std::span<const ProgramIo> vectors);

}  // namespace turnpike::detail::jit_kernels
