// One stage of one recurrent step, for a batch.
#include "jit_kernels/matrix.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = StageShape::Args;

// The operands of one block of units in one batch row.
struct StageIo {
  Emitter& e;
  Address products;
  Address sums;
  Address peepholes;
  Address previous;
  Address next;
  Address y;
  Index slot_size;
  Index count;

  Vec whole(const Address& base, Index offset) { return e.load(at(base, offset), e.lanes()); }
  Vec product(Index gate) { return whole(products, gate * e.lanes()); }
  Vec input(Index gate) { return e.aligned(at(sums, gate * e.lanes())); }
  Vec sum(Index gate) { return product(gate); }
  Vec peephole(Index j) { return e.aligned(at(peepholes, j * slot_size)); }
  Vec load(Slot slot) { return whole(previous, static_cast<int>(slot) * slot_size); }
  void store(Slot slot, Vec v) {
    if (slot == Slot::output) return e.store(y, std::move(v), count);
    e.store(at(next, static_cast<int>(slot) * slot_size), std::move(v), e.lanes());
  }
};

}  // namespace

void emit(Emitter& e, const StageShape& shape) {
  const Index lanes = shape.matrix.lanes;
  const int gates = gate_count(shape.stage);
  const Index last_count = shape.units - (ceil_div(shape.units, lanes) - 1) * lanes;
  const Summing summing = {
      [&](int vector) { return starts_from_input_sum(shape.stage, vector % gates); },
      offsetof(Args, sums), offsetof(Args, sums_stride),
      shape.mirrors_sequence ? sequence_chains(e, shape.stage, shape.cell, shape.units) : 1};
  emit_product(e, shape.matrix, summing, last_count != lanes, [&](const TileRow& tile) {
    const Gp sums(e);
    const Gp y(e);
    const Gp previous(e);
    const Gp next(e);
    if (shape.stage == Stage::gru) {
      e.imul(sums, tile.column, kFloatBytes);
      e.add(sums, e.arg(offsetof(Args, sums)));
      e.add_floats(sums, tile.row, offsetof(Args, sums_stride));
    }

    // From here on `unit` is the byte offset of the tile's first unit.
    const Gp& unit = tile.column;
    e.imul(unit, tile.panel,
           static_cast<int>(shape.matrix.panel_vectors / gates * lanes * kFloatBytes));
    e.mov(y, e.arg(offsetof(Args, y)));
    e.add(y, unit);
    e.add_floats(y, tile.row, offsetof(Args, y_stride));
    e.imul(previous, tile.row, static_cast<int>(displacement(shape.state_stride() * kFloatBytes)));
    e.add(previous, unit);
    e.mov(next, previous);
    e.add(previous, e.arg(offsetof(Args, previous)));
    e.add(next, e.arg(offsetof(Args, next)));
    const Gp& peepholes = unit;
    if (shape.cell.peepholes) e.add(peepholes, e.arg(offsetof(Args, peepholes)));

    for (int v = 0; v < tile.vectors; v += gates) {
      const Index offset = v / gates * lanes;
      StageIo io{e,
                 at(tile.sums, v * lanes),
                 at(sums, v * lanes),
                 at(peepholes, offset),
                 at(previous, offset),
                 at(next, offset),
                 at(y, offset),
                 shape.slot_size,
                 tile.has_last_vector && v + gates == tile.vectors ? last_count : lanes};
      run_stage(shape.stage, shape.cell, io);
    }
  });
}

}  // namespace turnpike::detail::jit_kernels
