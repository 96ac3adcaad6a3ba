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
      const Vec high = vectors.size() > 1 ? std::move(vectors[i + 1]) : low;
      Vec even = e.every_other_lane(low, high, 0);
      halved.push_back(std::move(even) + e.every_other_lane(low, high, 1));
    }
    vectors = std::move(halved);
  }
  return vectors;
}

void finish(Emitter& e, const ProductShape& shape, std::vector<Vec> results, const Gp& row,
            int rows, const Address& parking) {
  const Index lanes = e.max_lanes();
  const Index width = lanes / shape.matrix.fold;
  const Epilogue epilogue(e, shape, row, nullptr);
  for (Index i = 0; i < std::ssize(results); ++i) {
    const Vec result = std::move(results[i]);
    if (shape.is_flat) {
      epilogue.emit_block(i, std::min(lanes, rows * width - i * lanes),
                          [&](int) { return result; });
    } else {
      e.store(at(parking, i * lanes), result, lanes);
    }
  }
  if (shape.is_flat) return;
  const Gp sums(e);
  e.lea(sums, e.ptr[parking]);
  e.repeat(
      rows, 1,
      [&](Index) {
        epilogue.emit_block(0, shape.last_lanes, [&](int) { return e.load(sums, width); });
      },
      [&](Index) {
        e.add_bytes(sums, width * kFloatBytes);
        epilogue.next_row();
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
    Xbyak::Label top;
    Xbyak::Label too_few;
    e.L(top);
    e.cmp(left, rows);
    e.jb(too_few);
    std::vector<Vec> sums = multiply(e, shape, walk, {rows, 1, 1, row, nullptr});
    finish(e, shape, add_neighbours(e, std::move(sums), shape.matrix.fold), row, rows, parking);
    e.add(row, rows);
    e.sub(left, rows);
    if (rows == Tuning::kFoldedRows) e.jmp(top);
    e.L(too_few);
  }
}

}  // namespace turnpike::detail::jit_kernels
