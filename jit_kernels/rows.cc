// The sum and the maximum of a row, and sums across rows.
#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

void emit(Emitter& e, const RowShape& shape) {
  using Args = RowShape::Args;
  if (shape.op != RowOp::sum && shape.op != RowOp::max)
    throw Declined{"the strided ops have no generator"};
  const bool is_sum = shape.op == RowOp::sum;
  const auto combine = [&](Vec a, Vec b) {
    return is_sum ? std::move(a) + std::move(b) : maximum(std::move(a), std::move(b));
  };
  const Gp x(e);
  const Gp out(e);
  const Gp rows(e);
  e.mov(x, e.arg(offsetof(Args, x)));
  e.mov(out, e.arg(offsetof(Args, out)));
  e.mov(rows, e.arg(offsetof(Args, rows)));
  e.count_down(rows, [&] {
    // The widest vector that the row can fill, so that a maximum's tail can overlap the one before.
    e.fit_lanes(shape.size / 2 + 1);
    const Index lanes = e.lanes();
    const Index vectors = shape.size / lanes;
    const Index tail = shape.size % lanes;
    // A chain for every 2 vectors, up to the 8 that hide the latency.
    std::vector<Vec> chains(std::clamp<Index>(vectors / 2, 1, 8));
    const Index count = std::min(vectors, std::ssize(chains));
    for (Index i = 0; i < std::ssize(chains); ++i)
      chains[i] =
          i < count ? e.load(at(x, i * lanes), lanes) : e.own(e.constant(is_sum ? 0 : -kInfinity));
    const auto take = [&](Vec& chain, const Vec& value) {
      e.update(chain, [&](Vec v) { return combine(std::move(v), value); });
    };
    const Index unmoved = count + e.repeat(
                                      vectors - count, std::ssize(chains),
                                      [&](Index i) {
                                        take(chains[i % std::ssize(chains)],
                                             e.load(at(x, (count + i) * lanes), lanes));
                                      },
                                      [&](Index n) { e.add_bytes(x, n * lanes * kFloatBytes); });

    if (tail != 0 && is_sum) take(chains.back(), e.load(at(x, unmoved * lanes), tail));
    if (tail != 0 && !is_sum && vectors > 0)
      take(chains.back(), e.load(at(x, (unmoved - 1) * lanes + tail), lanes));
    for (Index i = 0; !is_sum && vectors == 0 && i < tail; ++i)
      take(chains[0], e.broadcast(at(x, i)));
    for (std::size_t i = 0; i + 1 < chains.size(); i += 2) {
      Vec merged = combine(std::move(chains[i]), std::move(chains[i + 1]));
      chains.push_back(std::move(merged));
    }
    Vec total = std::move(chains.back());
    for (int half = e.lanes() / 2; half >= 1; half /= 2) {
      Vec upper = e.upper_lanes(total, half);
      e.fit_lanes(half);
      total = combine(std::move(total), std::move(upper));
    }
    e.store(out, std::move(total), 1);
    e.add_bytes(x, (unmoved * lanes + tail) * kFloatBytes);
    e.add_bytes(out, kFloatBytes);
  });
}

void emit(Emitter& e, const ColumnSumShape& shape) {
  using Args = ColumnSumShape::Args;
  const Index lanes = e.max_lanes();
  if (shape.width == 0) return;
  const Index row_bytes = shape.width * kFloatBytes;
  const Gp x(e);
  const Gp out(e);
  e.mov(x, e.arg(offsetof(Args, x)));
  e.mov(out, e.arg(offsetof(Args, out)));
  const Vec factor = e.broadcast(e.arg_address(offsetof(Args, factor)));

  // The sums of some columns stay in registers while the rows pass by.
  const auto sum_columns = [&](Index first, Index columns) {
    const auto count_of = [&](Index v) { return std::min(lanes, columns - v * lanes); };
    std::vector<Vec> sums(ceil_div(columns, lanes));
    for (Vec& sum : sums) sum = e.zero();
    const Gp rows(e);
    const Gp row(e);
    const Gp index(e);
    e.mov(rows, e.arg(offsetof(Args, rows)));
    shape.index_stride != 0 ? e.mov(index, e.arg(offsetof(Args, indices))) : e.mov(row, x);
    e.count_down(rows, [&] {
      if (shape.index_stride != 0) {
        e.imul(row, e.qword[index], static_cast<int>(displacement(row_bytes)));
        e.add(row, x);
      }
      for (Index v = 0; v < std::ssize(sums); ++v) {
        const Vec value = e.load(at(row, first + v * lanes), count_of(v));
        e.update(sums[v], [&](Vec sum) { return std::move(sum) + value; });
      }
      shape.index_stride != 0 ? e.add_bytes(index, shape.index_stride * 8)
                              : e.add_bytes(row, row_bytes);
    });
    for (Index v = 0; v < std::ssize(sums); ++v)
      e.store(at(out, first + v * lanes), std::move(sums[v]) * factor, count_of(v));
  };

  // Groups of equal size, as few as the registers allow.
  const Index vectors = ceil_div(shape.width, lanes);
  const Index group = ceil_div(vectors, ceil_div(vectors, e.registers() - 4)) * lanes;
  const Index unmoved = e.repeat(
      shape.width / group, 1, [&](Index i) { sum_columns(i * group, group); },
      [&](Index n) {
        e.add_bytes(x, n * group * kFloatBytes);
        e.add_bytes(out, n * group * kFloatBytes);
      });
  if (shape.width % group != 0) sum_columns(unmoved * group, shape.width % group);
}

}  // namespace turnpike::detail::jit_kernels
