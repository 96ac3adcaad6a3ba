#include "jit_kernels/epilogue.h"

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
    const Index floats = shape.panel_blocks * shape.layouts[i].block;
    e.imul(spare, *panel, static_cast<int>(displacement(floats * kFloatBytes)));
    e.add(pointer, spare);
  }
}

void Epilogue::load_stride(const Gp& stride, int operand) const {
  e_.mov(stride, e_.arg(kOperands));
  e_.mov(stride, field(e_, stride, operand, offsetof(Operand, stride)));
}

ProgramIo Epilogue::io_of(int row, int block, int lanes,
                          const std::function<Vec(int, int)>& sum) const {
  // An address scales a register by 4 or 8, which reaches the second and the third row.
  const auto address = [this, row, block](const Step& step, const Gp& stride) {
    const OperandLayout& layout = shape_.layouts[step.operand];
    const Address first =
        at(*pointers_[step.operand], block * layout.block + step.part * layout.part);
    if (row == 0) return first;
    load_stride(stride, step.operand);
    return first + stride * static_cast<int>(row * kFloatBytes);
  };
  return {lanes,
          [=, this, &sum](const Step& step) {
            if (step.operand == kSums) return sum(row, block * shape_.gates + step.part);
            const Address from = address(step, Gp(e_));
            return step.op == Opcode::scalar ? e_.broadcast(from) : e_.load(from, lanes);
          },
          [=, this](const Step& step, Vec value) {
            e_.store(address(step, Gp(e_)), std::move(value), lanes);
          }};
}

void Epilogue::emit(int rows, int blocks, int last_lanes,
                    const std::function<Vec(int, int)>& sum) const {
  std::vector<ProgramIo> vectors;
  for (int row = 0; row < rows; ++row) {
    for (int block = 0; block < blocks; ++block)
      vectors.push_back(io_of(row, block, block + 1 == blocks ? last_lanes : e_.max_lanes(), sum));
  }
  const Index groups = ceil_div(std::ssize(vectors), most_interleaved(e_, shape_.epilogue));
  for (Index group = 0; group < groups; ++group) {
    const auto start = [&](Index g) { return vectors.begin() + g * std::ssize(vectors) / groups; };
    emit_program(e_, shape_.epilogue, {start(group), start(group + 1)});
  }
}

void Epilogue::move_down(int rows) const {
  const Gp stride(e_);
  for (int i = 0; i < kMaxOperands; ++i) {
    if (!pointers_[i]) continue;
    load_stride(stride, i);
    for (int row = 0; row < rows; ++row)
      e_.lea(*pointers_[i], e_.ptr[*pointers_[i] + stride * kFloatBytes]);
  }
}

}  // namespace turnpike::detail::jit_kernels
