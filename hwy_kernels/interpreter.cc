// Runs any program. It takes a piece of the rows that fits L1 through one step at a time, so the
// cost of choosing a step's loop is shared by all vectors of the piece.
//
// A piece of a long row is worked on in place: a load only notes where its values lie, and the step
// before a store writes straight to the operand. Short rows, and the ends of long ones, are copied
// into the slots, several to a piece.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/interpreter.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/map-inl.h"
#include "hwy_kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {
namespace {

// The same columns of some rows. In a slot, each row is padded to whole vectors.
struct Piece {
  Index row;
  Index rows;
  Index column;
  Index columns;
};

class Interpreter {
 public:
  HWY_INLINE Interpreter(const Program& program, const MapShape::Args& args, float* memory,
                         std::uint32_t floats)
      : program_(program),
        args_(args),
        memory_(memory),
        slot_size_(floats / std::uint32_t{kRound} / static_cast<std::uint32_t>(program.slots) *
                   kRound) {}

  HWY_INLINE void run() {
    const Index size = args_.size;
    const bool is_long =
        args_.rows == 1 || size >= Tuning::kLeastVectorsInPlace * kLanes || 2 * size > slot_size_;
    // A single short row is not worth two passes over the program.
    const bool is_split = is_long && (size % kRound == 0 || size > slot_size_ ||
                                      size >= Tuning::kLeastVectorsInPlace * kLanes);
    const Index bulk = is_split ? size / kRound * kRound : 0;
    const Index rest = round_up(size - bulk, kLanes);
    const Index together = args_.rows == 1 || rest == 0 ? args_.rows
                                                        : static_cast<std::uint32_t>(slot_size_) /
                                                              static_cast<std::uint32_t>(rest);
    for (Index first = 0; first < args_.rows; first += together) {
      const Index rows = std::min(together, args_.rows - first);
      for (Index row = first; bulk > 0 && row < first + rows; ++row) {
        for (Index column = 0; column < bulk; column += slot_size_) {
          const Index columns = std::min(slot_size_, bulk - column);
          run_piece<true>({row, 1, column, columns}, columns);
        }
      }
      if (rest > 0)
        run_piece<false>({first, rows, bulk, size - bulk}, round_up(rows * rest, kRound));
    }
  }

 private:
  [[nodiscard]] HWY_INLINE float* row_of(const Step& step, Index row) const {
    const Strides& strides = args_.strides[step.operand];
    return static_cast<float*>(const_cast<void*>(args_.operands[step.operand])) +
           row * strides.row + step.part * strides.part;
  }

  // Calls body(start of the step's operand in a row, chunk) for each vector of the piece.
  template <typename Body>
  HWY_INLINE void for_each_vector(const Step& step, const Piece& piece, const Body& body) const {
    const Index stride = args_.strides[step.operand].row;
    const Index begin = piece.column;
    const Index end = begin + piece.columns;
    float* const first = row_of(step, piece.row);
    for (Index row = 0, rows = piece.rows; row < rows; ++row) {
      for_each_chunk<float>(
          begin, end, [&](auto chunk, int) TURNPIKE_LAMBDA { body(first + row * stride, chunk); });
    }
  }

  // A uniform value lies in the last round of its slot, so a step that writes to the same slot
  // overwrites it only after its last use.
  HWY_INLINE void set_uniform(const Step& step, float* last_round, float value) {
    unrolled<kRoundVectors>(
        [&](int v) TURNPIKE_LAMBDA { hn::Store(hn::Set(kD, value), kD, last_round + v * kLanes); });
    sources_[step.to] = {last_round, 0};
  }

  HWY_INLINE void copy_in(const Step& step, const Piece& piece, float* slot, Index floats) {
    sources_[step.to] = {slot, kRound};
    hn::Store(hn::Zero(kD), kD, slot + floats - kLanes);  // the rows may leave this vector over
    const auto put = [&](Vec v)
                         TURNPIKE_LAMBDA { hn::Store(v, kD, std::exchange(slot, slot + kLanes)); };
    if (step.op == Opcode::scalar) {
      for_each_vector(step, piece,
                      [&](const float* row, auto) TURNPIKE_LAMBDA { put(hn::Set(kD, *row)); });
    } else {
      for_each_vector(step, piece,
                      [&](const float* row, auto chunk) TURNPIKE_LAMBDA { put(chunk.load(row)); });
    }
  }

  HWY_INLINE void copy_out(const Step& step, const Piece& piece) const {
    const float* from = sources_[step.from[0]].values;
    const Index advance = sources_[step.from[0]].advance / kRoundVectors;
    for_each_vector(step, piece, [&](float* row, auto chunk) TURNPIKE_LAMBDA {
      chunk.store(hn::Load(kD, std::exchange(from, from + advance)), row);
    });
  }

  template <bool kInPlace>
  HWY_INLINE void run_piece(const Piece& piece, Index floats) {
    static constexpr Step kCopy = {Opcode::store};
    const Step* const end = program_.steps.data() + program_.steps.size();
    for (const Step* next = program_.steps.data(); next != end;) {
      const Step& step = *next++;
      float* const slot = memory_ + step.to * slot_size_;
      float* const last_round = slot + floats - kRound;
      if (step.op > Opcode::constant) {
        const StepLoop loop = loop_of(step);
        if (kInPlace && next != end && next->op == Opcode::store && next->from[0] == step.to &&
            next->last_reads != 0) {
          loop(step, sources_, row_of(*next++, piece.row) + piece.column, floats);
        } else if (is_uniform(step)) {
          loop(step, sources_, last_round, kRound);
          sources_[step.to] = {last_round, 0};
        } else {
          loop(step, sources_, slot, floats);
          sources_[step.to] = {slot, kRound};
        }
      } else if (step.op == Opcode::constant) {
        set_uniform(step, last_round, step.function.alpha);
      } else if (step.op == Opcode::scalar &&
                 (piece.rows == 1 || args_.strides[step.operand].row == 0)) {
        set_uniform(step, last_round, *row_of(step, piece.row));
      } else if (!kInPlace) {
        step.op == Opcode::store ? copy_out(step, piece) : copy_in(step, piece, slot, floats);
      } else if (step.op == Opcode::store) {
        loop_of(kCopy)(step, sources_, row_of(step, piece.row) + piece.column, floats);
      } else {
        Source& source = sources_[step.to];
        source = {row_of(step, piece.row) + piece.column, kRound};
        if (!step.outlives_store) continue;
        loop_of(kCopy)(kCopy, &source, slot, floats);
        source.values = slot;
      }
    }
  }

  [[nodiscard]] HWY_INLINE bool is_uniform(const Step& step) const {
    const auto is_still = [&](int i)
                              TURNPIKE_LAMBDA { return sources_[step.from[i]].advance == 0; };
    return is_still(0) &&
           (step.op < Opcode::add || (is_still(1) && (step.op < Opcode::mul_add || is_still(2))));
  }

  const Program& program_;
  const MapShape::Args& args_;
  float* memory_;
  Index slot_size_;  // in floats
  Source sources_[kMaxSlots];
};

HWY_NOINLINE void interpret_in(const Program& program, const MapShape::Args& args, float* memory,
                               std::uint32_t floats) {
  Interpreter(program, args, memory, floats).run();
}

template <Index kBytes>
HWY_INLINE void interpret_on_stack(const Program& program, const MapShape::Args& args) {
  static_assert(kBytes >= kMaxSlots * kRound * kFloatBytes);
  HWY_ALIGN float memory[kBytes / kFloatBytes];
  interpret_in(program, args, memory, kBytes / kFloatBytes);
}

}  // namespace

void interpret(const Program& program, const MapShape::Args& args) {
  interpret_on_stack<Tuning::kSlotBytes>(program, args);
}

void interpret_map(const MapShape& shape, const MapShape::Args& args) {
  interpret_on_stack<Tuning::kMapSlotBytes>(shape.program, args);
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
