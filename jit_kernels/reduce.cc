// Reductions across rows, with the columns in the lanes.
#include "jit_kernels/reducers.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = ColumnShape::Args;

// The results of a *group* of columns stay in registers while the rows pass by.
class ColumnGenerator {
 public:
  ColumnGenerator(Emitter& e, const ColumnShape& shape)
      : e_(e), shape_(shape), terms_(e, shape.op) {}

  TURNPIKE_COLD void emit_all() {
    e_.mov(x_, e_.arg(offsetof(Args, x)));
    e_.mov(out_, e_.arg(offsetof(Args, out)));
    // Groups of equal size, as few as the registers allow.
    const Index vectors = ceil_div(shape_.width, lanes_);
    const Index room = (e_.registers() - 5) / (terms_.has_codes() ? 2 : 1);
    const Index group = ceil_div(vectors, ceil_div(vectors, room)) * lanes_;
    if (terms_.is_sum()) {
      totals_ = Totals::reserve(e_, group / lanes_);
      checksum_ = e_.zero();
    }
    const auto move_on = [&](Index columns) {
      e_.add_bytes(x_, columns * kFloatBytes);
      e_.add_bytes(out_, columns * terms_.result_bytes());
    };
    const auto reduce_item = [&] {
      const Index rest = shape_.width % group;
      const Index unmoved = e_.repeat(
          shape_.width / group, 1, [&](Index i) { reduce_group(i * group, group); },
          [&](Index n) { move_on(n * group); });
      if (rest != 0) reduce_group(unmoved * group, rest);
      if (shape_.item_stride == 0) return;
      move_on(unmoved * group + rest);
      e_.add_bytes(x_, (shape_.item_stride - shape_.width) * kFloatBytes);
    };
    if (shape_.item_stride == 0) {
      reduce_item();
    } else {
      const Gp items(e_);
      e_.mov(items, e_.arg(offsetof(Args, items)));
      e_.count_down(items, reduce_item);
    }
    if (!terms_.is_sum()) return;
    e_.mov(out_, e_.arg(offsetof(Args, checksum)));
    e_.store(out_, terms_.merge_rows({std::move(checksum_)}, lanes_, 1).value, 1);
  }

 private:
  [[nodiscard]] Totals totals() const { return {e_, totals_}; }

  TURNPIKE_COLD void reduce_group(Index first, Index columns) {
    const auto count_of = [&](Index v) { return std::min(lanes_, columns - v * lanes_); };
    std::vector<Running> group(ceil_div(columns, lanes_));
    for (Running& r : group) r = terms_.start();
    take_rows(group, [&](const Gp& row, Index v) {
      return e_.load(at(row, first + v * lanes_), count_of(v));
    });

    const auto store = [&](const std::function<Vec(Vec)>& scale) {
      for (Index v = 0; v < std::ssize(group); ++v) {
        const Address to = out_ + displacement((first + v * lanes_) * terms_.result_bytes());
        terms_.store(to, {scale(group[v].value), group[v].code}, count_of(v));
      }
    };
    for (Index v = 0; terms_.is_sum() && v < std::ssize(group); ++v)
      e_.update(checksum_, [&](Vec total) { return std::move(total) + group[v].value; });
    if (shape_.op != RowOp::mean) return store([](Vec value) { return value; });
    {
      const Vec least = e_.broadcast(e_.arg_address(offsetof(Args, least)));
      for (Running& r : group) r.value = zero_below(least, std::move(r.value));
    }
    const Vec factor = e_.broadcast(e_.arg_address(offsetof(Args, factor)));
    if_at_most(
        e_, e_.arg(offsetof(Args, divides)), 0,
        [&] { store([&](Vec sum) { return std::move(sum) * factor; }); },
        [&] { store([&](Vec sum) { return divide(std::move(sum), factor); }); });
  }

  TURNPIKE_COLD void take_rows(std::vector<Running>& group,
                               const std::function<Vec(const Gp&, Index)>& load) {
    const Index vectors = std::ssize(group);
    const Index row_bytes = shape_.row_stride * kFloatBytes;
    const bool is_indexed = shape_.index_stride != 0;
    const Gp rows(e_);
    const Gp row(e_);
    const Gp index(e_);
    std::optional<Gp> weights;
    if (shape_.weighted) e_.mov(weights.emplace(e_), e_.arg(offsetof(Args, weights)));
    is_indexed ? e_.mov(index, e_.arg(offsetof(Args, indices))) : e_.mov(row, x_);
    Vec number = terms_.has_codes() ? e_.zero() : Vec();
    const auto take_row = [&] {
      if (is_indexed) {
        e_.imul(row, e_.qword[index], static_cast<int>(displacement(row_bytes)));
        e_.add(row, x_);
      }
      const Vec weight = weights ? e_.broadcast(*weights) : Vec();
      for (Index v = 0; v < vectors; ++v) {
        PoolTap<Vec> tap = {terms_.of(load(row, v)), number, {}, weight};
        take_in_place(weights ? Reducer::spread : reducer_of(shape_.op), group[v].value,
                      group[v].code, std::move(tap));
      }
      terms_.count_on(number, 1);
      if (weights) e_.add_bytes(*weights, kFloatBytes);
      is_indexed ? e_.add_bytes(index, shape_.index_stride * 8) : e_.add_bytes(row, row_bytes);
    };
    const auto take_chain = [&] { e_.count_down(rows, take_row); };
    const auto take_chains = [&] {
      for (Index v = 0; v < vectors; ++v) totals().set(v, group[v].value);
      const Gp chain(e_);
      Xbyak::Label next;
      // The first chain is the short one.
      e_.L(next);
      e_.lea(chain, e_.ptr[rows - 1]);
      e_.and_(chain, kLongestChain - 1);
      e_.inc(chain);
      e_.sub(rows, chain);
      e_.count_down(chain, take_row);
      for (Index v = 0; v < vectors; ++v) totals().take(v, group[v].value);
      e_.test(rows, rows);
      e_.jnz(next);
      for (Index v = 0; v < vectors; ++v) e_.assign(group[v].value, totals().get(v));
    };
    e_.mov(rows, e_.arg(offsetof(Args, rows)));
    terms_.is_sum() ? if_at_most(e_, rows, kLongestChain, take_chain, take_chains) : take_chain();
  }

  Emitter& e_;
  const ColumnShape& shape_;
  const Terms terms_;
  const Index lanes_ = e_.max_lanes();
  const Gp x_{e_};
  const Gp out_{e_};
  Address totals_;  // these two serve sums
  Vec checksum_;
};

}  // namespace

void emit(Emitter& e, const ColumnShape& shape) {
  if (shape.width > 0) ColumnGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
