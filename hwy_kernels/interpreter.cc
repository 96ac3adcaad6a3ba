// Runs any program. It takes a piece of the rows that fits L1 through one step at a time, so the
// cost of choosing a step's loop is shared by all vectors of the piece.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/interpreter.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

#include "contract/program-inl.h"

// Some vectors of the rows, in order, and the slots that hold their values.
struct Piece {
  const MapShape::Args& args;
  float* slots;
  Index slot_size;  // in floats
  Index row;        // where the piece starts
  Index offset;
  Index floats;  // a whole vector counts for the tail of a row

  [[nodiscard]] float* slot(int index) const { return slots + index * slot_size; }

  // Calls body(start of the step's operand in a row, chunk, place in a slot) for each vector.
  template <typename Body>
  HWY_INLINE void for_each_vector(const Step& step, float* slot, const Body& body) const {
    const Strides strides = args.strides[step.operand];
    const Index size = args.size;
    const float* const end = slot + floats;
    auto* start = static_cast<float*>(const_cast<void*>(args.operands[step.operand])) +
                  row * strides.row + step.part * strides.part;
    for (Index begin = offset;; begin = 0, start += strides.row) {
      for_each_chunk<float>(begin, std::min<Index>(size, begin + (end - slot)),
                            [&](auto chunk, int) TURNPIKE_LAMBDA {
                              body(start, chunk, slot);
                              slot += kLanes;
                            });
      if (slot == end) return;
    }
  }
};

template <Opcode kOp>
void run_step(const Step& step, const Piece& piece) {
  float* const to = piece.slot(step.to);
  if constexpr (kOp <= Opcode::store) {
    piece.for_each_vector(step, kOp == Opcode::store ? piece.slot(step.from[0]) : to,
                          [](float* row, auto chunk, float* slot) TURNPIKE_LAMBDA {
                            if (kOp == Opcode::store) return chunk.store(hn::Load(kD, slot), row);
                            hn::Store(kOp == Opcode::load ? chunk.load(row) : hn::Set(kD, *row), kD,
                                      slot);
                          });
  } else {
    const Function f = step.function;
    const Index floats = piece.floats;
    const float* const from[] = {piece.slot(step.from[0]), piece.slot(step.from[1]),
                                 piece.slot(step.from[2])};
    for (Index i = 0; i < floats; i += kLanes) {
      const auto read = [&](int n) TURNPIKE_LAMBDA {
        return n < arity(kOp) ? hn::Load(kD, from[n] + i) : hn::Zero(kD);
      };
      const Vec result = kOp == Opcode::constant ? hn::Set(kD, f.alpha)
                                                 : compute(kOp, f, read(0), read(1), read(2));
      hn::Store(result, kD, to + i);
    }
  }
}

using StepFn = void (*)(const Step& step, const Piece& piece);

template <int... kOps>
constexpr std::array<StepFn, kOpcodes> step_table(std::integer_sequence<int, kOps...> /*ops*/) {
  return {run_step<static_cast<Opcode>(kOps)>...};
}

void interpret(const Program& program, const MapShape::Args& args) {
  static constexpr auto kSteps = step_table(std::make_integer_sequence<int, kOpcodes>());
  constexpr Index kFloats = Tuning::kSlotBytes / kFloatBytes;
  static_assert(kFloats >= kMaxSlots * kLanes);
  HWY_ALIGN float slots[kFloats];
  const Index row_floats = round_up(args.size, kLanes);
  Piece piece = {args, slots, kFloats / kLanes / program.slots * kLanes, 0, 0, 0};
  for (Index left = args.rows * row_floats; left > 0; left -= piece.floats) {
    piece.floats = std::min(left, piece.slot_size);
    for (const Step& step : program.steps) kSteps[static_cast<std::size_t>(step.op)](step, piece);
    for (piece.offset += piece.floats; piece.offset >= row_floats; piece.offset -= row_floats)
      ++piece.row;
  }
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
