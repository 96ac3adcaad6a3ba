#include "jit_kernels/program.h"

#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

namespace {

// What functions-inl.h asks of a backend.
Vec constant_bits(const Vec& like, std::int32_t bits) { return like.emitter().constant_int(bits); }
Vec bit_and(Vec a, Vec b) { return binary(Op::bit_and, a, b); }
Vec bit_xor(Vec a, Vec b) { return binary(Op::bit_xor, a, b); }
Vec equal(Vec a, Vec b) { return compare(Compare::equal, std::move(a), std::move(b)); }
Vec round_to_even(Vec x) { return unary(UnaryOp::round, x); }
Vec sign_from_low_bit(Vec x) { return unary(UnaryOp::shift_to_sign, x); }
Vec int_to_float(Vec x) { return unary(UnaryOp::int_to_float, x); }
Vec split_exponent(Vec& x);

// Here a recipe is a generator, which runs once: small code matters more than inlining.
#pragma push_macro("TURNPIKE_INLINE")
#undef TURNPIKE_INLINE
#define TURNPIKE_INLINE inline
#include "contract/functions-inl.h"
#include "contract/program-inl.h"
#pragma pop_macro("TURNPIKE_INLINE")

Vec split_exponent(Vec& x) {
  Emitter& e = x.emitter();
  if (!e.has_exponent_ops()) return split_exponent<Vec>(x);
  Vec exponent = e.unary(UnaryOp::exponent, x);
  x = unary(UnaryOp::mantissa, x);
  return std::move(exponent) - e.unary(UnaryOp::exponent, x);
}

using Slots = std::array<Vec, kMaxSlots>;

void emit_step(Emitter& e, const Step& step, const ProgramIo& io, Slots& slots) {
  // The last read takes a value out of its slot, so that the step can reuse its register.
  std::array<Vec, 3> from;
  for (int i = 0; i < arity(step.op); ++i) {
    Vec& slot = slots[step.from[i]];
    from[i] = (step.last_reads >> i & 1U) != 0 ? std::exchange(slot, {}) : slot;
  }
  auto& [a, b, c] = from;
  e.fit_lanes(io.lanes);
  if (step.op == Opcode::store) {
    io.write(step, std::move(a));
  } else if (step.op == Opcode::constant) {
    slots[step.to] = e.constant(step.function.alpha);
  } else if (arity(step.op) == 0) {
    slots[step.to] = io.read(step);
  } else {
    slots[step.to] = compute(step.op, step.function, std::move(a), std::move(b), std::move(c));
  }
}

}  // namespace

int most_interleaved(const Emitter& e, const Program& program) {
  const int fitting = (e.registers() - Tuning::kRegistersPerStep) / program.slots;
  return program.is_light() ? 1 : std::clamp(fitting, 1, Tuning::kMostInterleaved);
}

void emit_program(Emitter& e, const Program& program, std::span<const ProgramIo> vectors) {
  std::vector<Slots> slots(vectors.size());
  for (const Step& step : program.steps) {
    for (std::size_t v = 0; v < vectors.size(); ++v) emit_step(e, step, vectors[v], slots[v]);
  }
  e.fit_lanes(e.max_lanes());
}

}  // namespace turnpike::detail::jit_kernels
