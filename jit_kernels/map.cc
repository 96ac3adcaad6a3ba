// The map kernel: one formula along rows of a fixed size.
#include <deque>

#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = MapShape::Args;

struct MapIo {
  Emitter& e;
  const std::deque<Gp>& buffers;
  const std::vector<Vec>& scalars;
  Index size;
  Index offset;
  Index count;

  Vec load(int buffer, int part = 0) {
    return e.load(at(buffers[buffer], part * size + offset), count);
  }
  Vec scalar(int i) { return scalars[i]; }
  void store(int buffer, Vec v) { e.store(at(buffers[buffer], offset), std::move(v), count); }
};

}  // namespace

void emit(Emitter& e, const MapShape& shape) {
  if (shape.f64) throw Declined{"the JIT generates float32 only"};
  const Operands operands = operands_of(shape.formula);
  std::deque<Gp> buffers;
  for (int i = 0; i < operands.buffers; ++i) {
    e.mov(buffers.emplace_back(e), e.arg(offsetof(Args, buffers) + i * sizeof(void*)));
  }
  const Gp scalar_source(e);
  std::vector<Vec> scalars;
  if (operands.scalars > 0) e.mov(scalar_source, e.arg(offsetof(Args, scalars)));
  for (int i = 0; i < operands.scalars; ++i) scalars.push_back(e.broadcast(at(scalar_source, i)));

  const auto body = [&](Index offset, Index count) {
    MapIo io{e, buffers, scalars, shape.size, offset, count};
    float_formula(shape.formula, shape.cell, shape.gate_position, io);
  };
  const auto row = [&] {
    // Long formulas gain nothing from unrolling.
    const Index unroll = is_cell(shape.formula) || shape.formula >= Formula::adam ? 1 : 8;
    return for_each_vector(e, shape.size, unroll, body, [&](Index floats) {
      for (const Gp& buffer : buffers) e.add_bytes(buffer, floats * kFloatBytes);
    });
  };
  // A tail's load takes one more register.
  if (shape.size > e.max_lanes()) e.pin_constants([&] { body(0, e.max_lanes()); }, 1);
  if (!operands.has_rows) return static_cast<void>(row());

  const Gp rows(e);
  e.mov(rows, e.arg(offsetof(Args, rows)));
  e.count_down(rows, [&] {
    if (operands.scalars_per_row) {
      e.assign(scalars[0], e.broadcast(scalar_source));
      e.add_bytes(scalar_source, kFloatBytes);
    }
    const Index moved = row();
    for (int i = 0; i < operands.buffers; ++i) {
      e.add_bytes(buffers[i], (operands.row_step[i] * shape.size - moved) * kFloatBytes);
    }
  });
}

}  // namespace turnpike::detail::jit_kernels
