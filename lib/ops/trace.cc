#include "ops/trace.h"

#include <bit>

#include "runtime/errors.h"

namespace turnpike::detail::tracing {

Value Tracer::add(const Step& step, const std::array<Value, 3>& from) {
  noted_.push_back({step, {from[0].step, from[1].step, from[2].step}});
  return {this, static_cast<int>(noted_.size()) - 1};
}

Value Tracer::access(Opcode op, int operand, int part, Value stored) {
  require(operand < kMaxOperands,
          {"a program: got operand ", operand, ", expected one below ", kMaxOperands});
  return add({.op = op,
              .operand = static_cast<std::uint8_t>(operand),
              .part = static_cast<std::uint8_t>(part)},
             {stored});
}

Program Tracer::finish() const {
  std::vector<int> reads_left(noted_.size());
  for (const Noted& noted : noted_) {
    for (int i = 0; i < arity(noted.step.op); ++i) ++reads_left[noted.from[i]];
  }
  Program program;
  int last_store = -1;
  program.steps.reserve(noted_.size());
  std::uint64_t taken = 0;  // a bit for each slot
  for (const Noted& noted : noted_) {
    Step step = noted.step;
    step.last_reads = 0;
    step.outlives_store = false;
    for (int i = 0; i < arity(step.op); ++i) {
      step.from[i] = program.steps[noted.from[i]].to;
      if (noted.from[i] < last_store) program.steps[noted.from[i]].outlives_store = true;
      if (--reads_left[noted.from[i]] > 0) continue;
      step.last_reads |= 1U << i;
      taken &= ~(std::uint64_t{1} << step.from[i]);
    }
    const int slot = std::countr_one(taken);
    if (slot >= kMaxSlots)
      fail(ErrorCode::limit_exceeded,
           {"a program: needs more than ", kMaxSlots, " values at once"});
    step.to = static_cast<std::uint8_t>(slot);
    if (reads_left[program.steps.size()] > 0) taken |= std::uint64_t{1} << slot;
    program.slots = std::max(program.slots, slot + 1);
    if (step.op == Opcode::store) last_store = static_cast<int>(program.steps.size());
    program.steps.push_back(step);
  }
  return program;
}

Program with_sums_plus(const Program& program, int operand) {
  Tracer tracer;
  std::array<Value, kMaxSlots> slots = {};
  for (const Step& step : program.steps) {
    Value value = tracer.add(step, {slots[step.from[0]], slots[step.from[1]], slots[step.from[2]]});
    if (step.op == Opcode::load && step.operand == kSums)
      value = value + tracer.load(operand, step.part);
    slots[step.to] = value;
  }
  return tracer.finish();
}

}  // namespace turnpike::detail::tracing
