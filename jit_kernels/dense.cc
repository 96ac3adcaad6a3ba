// The dense layer.
#include "jit_kernels/matrix.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

void emit(Emitter& e, const DenseShape& shape) {
  using Args = DenseShape::Args;
  const Index lanes = shape.matrix.lanes;
  const Index last_count = shape.outputs - (shape.matrix.vectors - 1) * lanes;
  emit_product(e, shape.matrix, {}, last_count != lanes, [&](const TileRow& tile) {
    const Gp y(e);
    e.imul(y, tile.column, kFloatBytes);
    e.add(y, e.arg(offsetof(Args, y)));
    e.add_floats(y, tile.row, offsetof(Args, y_stride));
    for (int v = 0; v < tile.vectors; ++v) {
      const Index count = tile.has_last_vector && v + 1 == tile.vectors ? last_count : lanes;
      Vec value = activate(shape.activation, e.load(at(tile.sums, v * lanes), lanes));
      if (shape.accumulate) value = std::move(value) + e.load(at(y, v * lanes), count);
      e.store(at(y, v * lanes), std::move(value), count);
    }
  });
}

}  // namespace turnpike::detail::jit_kernels
