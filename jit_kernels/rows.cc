// The sum and the maximum of a row, and sums across rows.
#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

// Combines all lanes, and stores the result.
void store_reduced(Emitter& e, const Address& out, Vec total,
                   const std::function<Vec(Vec, Vec)>& combine) {
  for (int half = e.lanes() / 2; half >= 1; half /= 2) {
    Vec upper = e.upper_lanes(total, half);
    e.fit_lanes(half);
    total = combine(std::move(total), std::move(upper));
  }
  e.store(out, std::move(total), 1);
}

}  // namespace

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
    // A chain for every 2 vectors, up to those that hide the latency.
    std::vector<Vec> chains(std::clamp<Index>(vectors / 2, 1, 2 * Tuning::kFoldChains));
    const Index count = std::min(vectors, std::ssize(chains));
    for (Index i = 0; i < std::ssize(chains); ++i)
      chains[i] =
          i < count ? e.load(at(x, i * lanes), lanes) : e.own(e.constant(is_sum ? 0 : -kInfinity));
    const auto take = [&](Vec& chain, const Vec& value) {
      e.update(chain, [&](Vec v) { return combine(std::move(v), value); });
    };
    const auto take_vectors = [&](Index n) {
      return e.repeat(
          n, count,
          [&](Index i) { take(chains[i % count], e.load(at(x, (count + i) * lanes), lanes)); },
          [&](Index moved) { e.add_bytes(x, moved * lanes * kFloatBytes); });
    };
    const Index block = std::ssize(chains) * kLongestChain;
    const Index blocks = is_sum ? (vectors - count) / block : 0;
    const Totals totals(e, Totals::reserve(e, blocks > 0 ? count : 0));
    if (blocks > 0) {
      const Gp left(e);
      for (Index i = 0; i < count; ++i) totals.set(i, e.zero());
      e.mov(left, blocks);
      e.count_down(left, [&] {
        take_vectors(block);
        for (Index i = 0; i < count; ++i) totals.take(i, chains[i]);
      });
    }
    const Index unmoved = count + (count > 0 ? take_vectors(vectors - count - blocks * block) : 0);
    for (Index i = 0; blocks > 0 && i < count; ++i) take(chains[i], totals.get(i));

    if (tail != 0 && is_sum) take(chains.back(), e.load(at(x, unmoved * lanes), tail));
    if (tail != 0 && !is_sum && vectors > 0)
      take(chains.back(), e.load(at(x, (unmoved - 1) * lanes + tail), lanes));
    for (Index i = 0; !is_sum && vectors == 0 && i < tail; ++i)
      take(chains[0], e.broadcast(at(x, i)));
    for (std::size_t i = 0; i + 1 < chains.size(); i += 2) {
      Vec merged = combine(std::move(chains[i]), std::move(chains[i + 1]));
      chains.push_back(std::move(merged));
    }
    store_reduced(e, out, std::move(chains.back()), combine);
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
  // Groups of equal size, as few as the registers allow.
  const Index vectors = ceil_div(shape.width, lanes);
  const Index group = ceil_div(vectors, ceil_div(vectors, e.registers() - 5)) * lanes;
  const Totals totals(e, Totals::reserve(e, group / lanes));

  Vec checksum = e.zero();

  // The sums of some columns stay in registers while the rows pass by.
  const auto sum_columns = [&](Index first, Index columns) {
    const auto count_of = [&](Index v) { return std::min(lanes, columns - v * lanes); };
    std::vector<Vec> sums(ceil_div(columns, lanes));
    for (Vec& sum : sums) sum = e.zero();
    const Gp rows(e);
    const Gp row(e);
    const Gp index(e);
    shape.index_stride != 0 ? e.mov(index, e.arg(offsetof(Args, indices))) : e.mov(row, x);
    const auto add_row = [&] {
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
    };
    const auto add_many_rows = [&] {
      for (Index v = 0; v < std::ssize(sums); ++v) totals.set(v, sums[v]);
      const Gp chain(e);
      Xbyak::Label next;
      // The first chain is the short one.
      e.L(next);
      e.lea(chain, e.ptr[rows - 1]);
      e.and_(chain, kLongestChain - 1);
      e.inc(chain);
      e.sub(rows, chain);
      e.count_down(chain, add_row);
      for (Index v = 0; v < std::ssize(sums); ++v) totals.take(v, sums[v]);
      e.test(rows, rows);
      e.jnz(next);
      for (Index v = 0; v < std::ssize(sums); ++v) e.assign(sums[v], totals.get(v));
    };
    e.mov(rows, e.arg(offsetof(Args, rows)));
    if_at_most(
        e, rows, kLongestChain, [&] { e.count_down(rows, add_row); }, add_many_rows);

    for (const Vec& sum : sums)
      e.update(checksum, [&](Vec total) { return std::move(total) + sum; });
    const auto store = [&](const std::function<Vec(const Vec&)>& finish) {
      for (Index v = 0; v < std::ssize(sums); ++v)
        e.store(at(out, first + v * lanes), finish(sums[v]), count_of(v));
    };
    if (!shape.scales) return store([](const Vec& sum) { return sum; });
    {
      const Vec least = e.broadcast(e.arg_address(offsetof(Args, least)));
      for (Vec& sum : sums) sum = zero_below(least, std::move(sum));
    }
    const Vec factor = e.broadcast(e.arg_address(offsetof(Args, factor)));
    if_at_most(
        e, e.arg(offsetof(Args, divides)), 0,
        [&] { store([&](const Vec& sum) { return sum * factor; }); },
        [&] { store([&](const Vec& sum) { return divide(sum, factor); }); });
  };

  const Index unmoved = e.repeat(
      shape.width / group, 1, [&](Index i) { sum_columns(i * group, group); },
      [&](Index n) {
        e.add_bytes(x, n * group * kFloatBytes);
        e.add_bytes(out, n * group * kFloatBytes);
      });
  if (shape.width % group != 0) sum_columns(unmoved * group, shape.width % group);
  e.mov(out, e.arg(offsetof(Args, checksum)));
  store_reduced(e, out, std::move(checksum), std::plus());
}

}  // namespace turnpike::detail::jit_kernels
