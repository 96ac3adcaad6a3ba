// The product of a folded matrix, whose lanes hold several values of the depth for each output.
#include "jit_kernels/epilogue.h"
#include "jit_kernels/recipes.h"
#include "jit_kernels/tile.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = ProductShape::Args;

// Adds up each group of `fold` neighbouring lanes. The results follow each other from the first
// lane of the first vector on. A group is added in the same order whatever the number of vectors.
std::vector<Vec> add_neighbours(Emitter& e, std::vector<Vec> vectors, int fold) {
  for (; fold > 1; fold /= 2) {
    std::vector<Vec> halved;
    for (std::size_t i = 0; i < vectors.size(); i += 2) {
      const Vec low = std::move(vectors[i]);
      const Vec high = vectors.size() > 1 ? std::exchange(vectors[i + 1], {}) : low;
      Vec even = e.every_other_lane(low, high, 0);
      halved.push_back(std::move(even) + e.every_other_lane(low, high, 1));
    }
    vectors = std::move(halved);
  }
  return vectors;
}

void park(Emitter& e, std::vector<Vec>& vectors, const Address& parking) {
  for (Index i = 0; i < std::ssize(vectors); ++i)
    e.store(at(parking, i * e.lanes()), std::exchange(vectors[i], {}), e.lanes());
}

void finish(Emitter& e, const ProductShape& shape, std::vector<Vec> results, const Gp& row,
            int rows, const Address& parking) {
  const int lanes = e.max_lanes();
  const int width = lanes / shape.matrix.fold;
  const auto vectors = static_cast<int>(results.size());
  const Epilogue epilogue(e, shape, row, nullptr);
  if (shape.is_flat) {
    // An activation needs the registers that the vectors still to come would hold.
    if (!shape.epilogue.is_light()) park(e, results, parking);
    return epilogue.emit(1, vectors, rows * width - (vectors - 1) * lanes, [&](int, Index v) {
      return results[v].empty() ? e.load(at(parking, v * lanes), e.lanes()) : results[v];
    });
  }
  park(e, results, parking);
  const Gp sums(e);
  e.lea(sums, e.ptr[parking]);
  e.repeat(
      rows, 1,
      [&](Index) {
        epilogue.emit(1, 1, shape.last_lanes, [&](int, int) { return e.load(sums, width); });
      },
      [&](Index) {
        e.add_bytes(sums, width * kFloatBytes);
        epilogue.move_down(1);
      });
}

}  // namespace

// The rows go in tiles of the full height, and the rest in one of half the height, and so on.
void emit_folded_product(Emitter& e, const ProductShape& shape) {
  const Address parking = e.reserve(kFloatBytes * Tuning::kFoldedRows * e.max_lanes());
  const TapWalk walk(e, shape, parking);
  const Gp row(e);
  const Gp left(e);
  e.mov(row, e.arg(offsetof(Args, first_row)));
  e.mov(left, e.arg(offsetof(Args, end_row)));
  e.sub(left, row);
  for (int rows = Tuning::kFoldedRows; rows >= 1; rows /= 2) {
    const Index usual = shape.usual_rows;
    if (usual != 0 && rows > 1 &&
        (rows == Tuning::kFoldedRows ? usual < rows : (usual & rows) == 0))
      continue;
    Xbyak::Label top;
    Xbyak::Label too_few;
    e.L(top);
    e.cmp(left, rows);
    e.jb(too_few);
    std::vector<Vec> sums = multiply(e, shape, walk, {rows, 1, 1, row, nullptr});
    finish(e, shape, add_neighbours(e, std::move(sums), shape.matrix.fold), row, rows, parking);
    e.add(row, rows);
    e.sub(left, rows);
    if (rows == Tuning::kFoldedRows || (rows == 1 && usual != 0)) e.jmp(top);
    e.L(too_few);
  }
}

}  // namespace turnpike::detail::jit_kernels
