// The map kernel: a program along rows of a fixed size.
#include "jit_kernels/hoisting.h"
#include "jit_kernels/program.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = MapShape::Args;

// The other general registers count rows and rounds, and reach the pointers that are on the stack.
constexpr int kPointersInRegisters = 8;

class MapGenerator {
 public:
  MapGenerator(Emitter& e, const MapShape& shape) : e_(e), shape_(shape), hoisted_(hoist(shape)) {}

  void emit_all() {
    aim_pointers();
    share_out_registers();
    if (!shape_.has_rows()) {
      row();
      return;
    }
    const Gp rows(e_);
    e_.mov(rows, e_.arg(offsetof(Args, rows)));
    e_.count_down(rows, [&] {
      const Index moved = row();
      for (int i = 0; i < kMaxOperands; ++i)
        advance(i, shape_.strides[i].row - (pointers_[i].walks ? moved : 0));
    });
  }

 private:
  // A pointer that moves has a register or a place on the stack. Others stay in the Args' list.
  struct Pointer {
    std::optional<Gp> reg;
    std::optional<Address> place;
    bool walks = false;  // along a row, as all but scalars do
  };
  // A held value is in a register, or else on the stack.
  struct Held {
    Vec value;
    std::optional<Address> place;
  };

  void fetch_pointer(const Gp& to, int operand) {
    if (const auto& place = pointers_[operand].place) return e_.mov(to, e_.qword[*place]);
    e_.mov(to, e_.arg(offsetof(Args, operands)));
    e_.mov(to, e_.qword[to + operand * sizeof(void*)]);
  }

  void aim_pointers() {
    int count = 0;
    for (const int level : {Hoisted::kEachVector, Hoisted::kEachRow}) {
      for (const Step& step : hoisted_.programs[level].steps) {
        if (step.op > Opcode::store || step.operand == Hoisted::kHeld) continue;
        Pointer& pointer = pointers_[step.operand];
        if (pointer.reg || pointer.place) continue;
        pointer.walks = level == Hoisted::kEachVector;
        if (count++ < kPointersInRegisters) {
          fetch_pointer(pointer.reg.emplace(e_), step.operand);
        } else {
          const Gp value(e_);
          fetch_pointer(value, step.operand);
          e_.mov(e_.qword[pointer.place.emplace(e_.reserve(sizeof(void*)))], value);
        }
      }
    }
  }

  void advance(int operand, Index floats) {
    const Pointer& pointer = pointers_[operand];
    if (pointer.reg) e_.add_bytes(*pointer.reg, floats * kFloatBytes);
    if (!pointer.place || floats == 0) return;
    const Gp bytes(e_);
    e_.mov(bytes, floats * kFloatBytes);
    e_.add(e_.qword[*pointer.place], bytes);
  }

  // `spare` may take a register, which has to be kept until the address is used.
  Address address(const Step& step, Index offset, std::optional<Gp>& spare) {
    const std::optional<Gp>& reg = pointers_[step.operand].reg;
    if (!reg) fetch_pointer(spare.emplace(e_), step.operand);
    return at(reg ? *reg : *spare, step.part * shape_.strides[step.operand].part + offset);
  }

  // The registers go first to the steps of one vector, then to a second vector, the held values,
  // the constants, and last to more vectors. Leaves the values that never change computed.
  void share_out_registers() {
    const Index lanes = e_.max_lanes();
    const Index vectors = shape_.size / lanes;
    // For the trials, any address will do.
    held_.assign(hoisted_.held, {e_.aligned(e_.arg_address(0)), e_.arg_address(0)});
    const auto usage = [&](int level) { return e_.usage_of([&] { run(level, 0, lanes); }); };
    const Emitter::Usage each = usage(Hoisted::kEachVector);
    const int most = std::max(
        {each.registers, usage(Hoisted::kOnce).registers, usage(Hoisted::kEachRow).registers});
    const int paired = Tuning::kLeastInterleaved * each.registers;
    const bool pairs = !is_short() && vectors > 1 && paired <= e_.free_registers();
    // A tail's load takes one more register.
    const int kept = std::max(most + 1, pairs ? paired : 0);
    for (Held& held : held_) {
      if (e_.free_registers() > kept) {
        held = {e_.zero(), {}};
      } else {
        const Address place = e_.reserve(lanes * kFloatBytes);
        held = {e_.aligned(place), place};
      }
    }
    run(Hoisted::kOnce, 0, lanes);
    if (!is_short()) {
      const int registers = std::max(each.registers, 1);
      strands_ = static_cast<int>(std::max<Index>(
          1, std::min<Index>({Tuning::kMostInterleaved, vectors, e_.free_registers() / registers,
                              std::max(Tuning::kLeastInterleaved,
                                       (e_.free_registers() - each.constants) / registers),
                              Emitter::kMasks / std::max(each.masks, 1),
                              Tuning::kMostWovenBytes / std::max<Index>(each.bytes, 1)})));
    }
    if (shape_.size <= lanes && !shape_.has_rows()) return;
    e_.pin_constants(
        [&] {
          run(Hoisted::kEachRow, 0, lanes);
          woven(0, strands_);
        },
        1);
  }

  [[nodiscard]] bool is_short() const { return hoisted_.programs[Hoisted::kEachVector].is_light(); }

  void run(int level, Index offset, Index count) {
    const auto read = [&](const Step& step) {
      if (step.operand == Hoisted::kHeld) return held_[step.part].value;
      std::optional<Gp> spare;
      const Address from = address(step, offset, spare);
      return step.op == Opcode::scalar ? e_.broadcast(from) : e_.load(from, count);
    };
    const auto write = [&](const Step& step, Vec value) {
      std::optional<Gp> spare;
      if (step.operand != Hoisted::kHeld)
        return e_.store(address(step, offset, spare), std::move(value), count);
      const Held& held = held_[step.part];
      held.place ? e_.store(*held.place, std::move(value), count) : e_.assign(held.value, value);
    };
    const ProgramIo io = {static_cast<int>(count), read, write};
    emit_program(e_, hoisted_.programs[level], {&io, 1});
  }

  // `count` whole vectors, from vector `first` on.
  void woven(Index first, Index count) {
    const Index lanes = e_.max_lanes();
    e_.weave(static_cast<int>(count),
             [&](int i) { run(Hoisted::kEachVector, (first + i) * lanes, lanes); });
  }

  // Returns how far the pointers have moved.
  Index row() {
    const Index lanes = e_.max_lanes();
    const Index vectors = shape_.size / lanes;
    const Index groups = vectors / strands_;
    run(Hoisted::kEachRow, 0, lanes);
    const Index unmoved = e_.repeat(
        groups, is_short() ? Tuning::kGeneratedUnroll : 1,
        [&](Index group) { woven(group * strands_, strands_); },
        [&](Index count) {
          for (int i = 0; i < kMaxOperands; ++i) {
            if (pointers_[i].walks) advance(i, count * strands_ * lanes);
          }
        });
    woven(unmoved * strands_, vectors % strands_);
    const Index moved = (groups - unmoved) * strands_ * lanes;
    if (shape_.size % lanes != 0)
      run(Hoisted::kEachVector, vectors * lanes - moved, shape_.size % lanes);
    return moved;
  }

  Emitter& e_;
  const MapShape& shape_;
  const Hoisted hoisted_;
  std::array<Pointer, kMaxOperands> pointers_;
  std::vector<Held> held_;
  int strands_ = 1;  // vectors whose instructions take turns
};

}  // namespace

void emit(Emitter& e, const MapShape& shape) {
  if (shape.f64) throw Declined{"the JIT generates float32 only"};
  MapGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
