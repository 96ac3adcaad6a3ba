#include "jit_kernels/epilogue.h"

#include "jit_kernels/program.h"

namespace turnpike::detail::jit_kernels {
namespace {

constexpr std::size_t kOperands = offsetof(ProductShape::Args, operands);

Xbyak::Address field(Emitter& e, const Gp& list, int operand, std::size_t offset) {
  return e.qword[list + operand * sizeof(Operand) + offset];
}

}  // namespace

void aim_at_row(Emitter& e, int operand, const Gp& row, const Gp& pointer, const Gp& stride) {
  e.mov(stride, e.arg(kOperands));
  e.mov(pointer, field(e, stride, operand, offsetof(Operand, stride)));
  e.imul(pointer, row);
  e.shl(pointer, 2);
  e.add(pointer, field(e, stride, operand, offsetof(Operand, data)));
  e.mov(stride, field(e, stride, operand, offsetof(Operand, stride)));
}

Epilogue::Epilogue(Emitter& e, const ProductShape& shape, const Gp& row, const Gp* panel)
    : e_(e), shape_(shape) {
  const Gp spare(e);
  for (int i = 0; i < std::ssize(shape.layouts); ++i) {
    if (i == kSums || !shape.epilogue.uses(i)) continue;
    const Gp& pointer = pointers_[i].emplace(e);
    aim_at_row(e, i, row, pointer, spare);
    if (panel == nullptr) continue;
    const Index floats = shape.matrix.panel_vectors / shape.gates * shape.layouts[i].block;
    e.imul(spare, *panel, static_cast<int>(displacement(floats * kFloatBytes)));
    e.add(pointer, spare);
  }
}

void Epilogue::emit_block(Index block, Index count, const std::function<Vec(int gate)>& sum) const {
  const auto address = [&](const Step& step) {
    const OperandLayout& layout = shape_.layouts[step.operand];
    return at(*pointers_[step.operand], block * layout.block + step.part * layout.part);
  };
  e_.fit_lanes(count);
  emit_program(
      e_, shape_.epilogue,
      [&](const Step& step) {
        if (step.operand == kSums) return sum(step.part);
        return step.op == Opcode::scalar ? e_.broadcast(address(step))
                                         : e_.load(address(step), count);
      },
      [&](const Step& step, Vec value) { e_.store(address(step), std::move(value), count); });
  e_.fit_lanes(e_.max_lanes());
}

void Epilogue::next_row() const {
  const Gp stride(e_);
  for (int i = 0; i < kMaxOperands; ++i) {
    if (!pointers_[i]) continue;
    e_.mov(stride, e_.arg(kOperands));
    e_.mov(stride, field(e_, stride, i, offsetof(Operand, stride)));
    e_.lea(*pointers_[i], e_.ptr[*pointers_[i] + stride * kFloatBytes]);
  }
}

}  // namespace turnpike::detail::jit_kernels
