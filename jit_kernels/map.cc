// The map kernel: a program along rows of a fixed size.
#include "jit_kernels/program.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = MapShape::Args;

class MapGenerator {
 public:
  MapGenerator(Emitter& e, const MapShape& shape) : e_(e), shape_(shape) {}

  void emit_all() {
    aim_pointers();
    // A tail's load takes one more register.
    if (shape_.size > e_.max_lanes()) e_.pin_constants([&] { vector(0, e_.max_lanes()); }, 1);
    if (!shape_.has_rows()) {
      row();
      return;
    }
    const Gp rows(e_);
    e_.mov(rows, e_.arg(offsetof(Args, rows)));
    e_.count_down(rows, [&] {
      const Index moved = row();
      for (int i = 0; i < kMaxOperands; ++i) {
        if (!pointers_[i]) continue;
        e_.add_bytes(*pointers_[i],
                     (shape_.strides[i].row - (walks_[i] ? moved : 0)) * kFloatBytes);
      }
    });
  }

 private:
  void aim_pointers() {
    const Gp list(e_);
    e_.mov(list, e_.arg(offsetof(Args, operands)));
    for (const Step& step : shape_.program.steps) {
      if (step.op > Opcode::store) continue;
      std::optional<Gp>& pointer = pointers_[step.operand];
      if (!pointer) e_.mov(pointer.emplace(e_), e_.qword[list + step.operand * sizeof(void*)]);
      if (step.op != Opcode::scalar) {
        walks_[step.operand] = true;
      } else if (Vec& scalar = scalars_[{step.operand, step.part}]; scalar.empty()) {
        scalar = e_.broadcast(address(step.operand, step.part, 0));
      }
    }
  }

  [[nodiscard]] Address address(int operand, int part, Index offset) const {
    return at(*pointers_[operand], part * shape_.strides[operand].part + offset);
  }

  void vector(Index offset, Index count) {
    const ProgramIo io = {static_cast<int>(count),
                          [&](const Step& step) {
                            return step.op == Opcode::scalar
                                       ? scalars_.at({step.operand, step.part})
                                       : e_.load(address(step.operand, step.part, offset), count);
                          },
                          [&](const Step& step, Vec value) {
                            e_.store(address(step.operand, step.part, offset), std::move(value),
                                     count);
                          }};
    emit_program(e_, shape_.program, {&io, 1});
  }

  // Returns how far the pointers have moved.
  Index row() {
    for (const auto& [place, scalar] : scalars_) {
      if (shape_.strides[place.first].row != 0)
        e_.assign(scalar, e_.broadcast(address(place.first, place.second, 0)));
    }
    const bool is_short = shape_.program.steps.size() <= Tuning::kMostLightSteps;
    return for_each_vector(
        e_, shape_.size, is_short ? Tuning::kGeneratedUnroll : 1,
        [&](Index offset, Index count) { vector(offset, count); },
        [&](Index floats) {
          for (int i = 0; i < kMaxOperands; ++i) {
            if (walks_[i]) e_.add_bytes(*pointers_[i], floats * kFloatBytes);
          }
        });
  }

  Emitter& e_;
  const MapShape& shape_;
  std::array<std::optional<Gp>, kMaxOperands> pointers_;
  std::array<bool, kMaxOperands> walks_ = {};   // along a row, as all but scalars do
  std::map<std::pair<int, int>, Vec> scalars_;  // by operand and part
};

}  // namespace

void emit(Emitter& e, const MapShape& shape) {
  if (shape.f64) throw Declined{"the JIT generates float32 only"};
  MapGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
