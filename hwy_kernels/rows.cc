// Reductions with the reduced axis in the lanes, and the strided ops.
#include <bit>

#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Row s - 1 marks every s-th place. A vector that is loaded from fresh scalar stores would stall.
inline constexpr auto kStrideMarks = [] {
  std::array<std::array<std::int32_t, 2 * kLanes>, kLanes> marks = {};
  for (std::size_t row = 0; row < marks.size(); ++row) {
    for (std::size_t i = 0; i < marks[row].size(); i += row + 1) marks[row][i] = -1;
  }
  return marks;
}();

// Marks every stride-th lane of successive vectors, for a stride of at most the lane count.
class StridePattern {
 public:
  HWY_INLINE explicit StridePattern(Index stride)
      : marks_(kStrideMarks[static_cast<std::size_t>(stride - 1)].data()),
        stride_(stride),
        step_(kLanes % stride) {}
  HWY_INLINE void restart() { phase_ = 0; }
  HWY_INLINE Mask next() {
    const Vec marks = hn::BitCast(kD, hn::LoadU(kDInt, marks_ + phase_));
    phase_ += phase_ + step_ >= stride_ ? step_ - stride_ : step_;
    return hn::MaskFromVec(marks);
  }

 private:
  const std::int32_t* marks_;
  Index stride_;
  Index step_;
  Index phase_ = 0;
};

HWY_INLINE float* results(const RowShape::Args& args) { return static_cast<float*>(args.out); }

// Combines each even lane of two vectors with the odd one after it.
template <Reducer kReducer>
HWY_INLINE Running combine_pairs(const Running& low, [[maybe_unused]] const Running& high) {
#if HWY_TARGET == HWY_SCALAR
  return low;
#else
  Running r = {hn::ConcatEven(kD, high.value, low.value), hn::ConcatEven(kD, high.code, low.code)};
  take(kReducer, 1, r.value, r.code,
       {hn::ConcatOdd(kD, high.value, low.value), hn::ConcatOdd(kD, high.code, low.code),
        hn::Zero(kD), hn::Zero(kD)});
  return r;
#endif
}

// Reduces any items. Each group of `together` items first becomes one vector, which is sorted by
// column. Then pairs of such vectors become one, by combining neighbouring lanes, until each lane
// is a whole column. So the lanes of a short row are combined at the cost of one vector operation.
template <Reducer kReducer>
class NarrowItems {
 public:
  HWY_INLINE NarrowItems(const RowShape& shape, const RowShape::Args& args)
      : terms_(shape.op),
        shape_(shape),
        args_(args),
        end_(args.x + args.items * shape.size * shape.inner) {}

  HWY_INLINE void run() {
    const Index abreast = shape_.lanes.abreast;
    const Index together = shape_.lanes.together;
    for (Index item = 0; item < args_.items; item += kGroups * together) {
      const Index items = std::min(kGroups * together, args_.items - item);
      Index count = fold_groups(args_.x + item * shape_.size * shape_.inner, items);
      for (Index left = abreast; left > 1; left /= 2) count = halve(count);
      store(item * shape_.inner, items * shape_.inner);
    }
  }

 private:
  // These take 8 KiB of stack with the widest vectors.
  static constexpr Index kGroups = 64;

  [[nodiscard]] HWY_INLINE Running get(Index i) const {
    const Vec value = hn::Load(kD, values_[i]);
    return {value, writes_codes(kReducer) ? hn::Load(kD, codes_[i]) : value};
  }
  HWY_INLINE void set(Index i, const Running& r) {
    hn::Store(r.value, kD, values_[i]);
    if (writes_codes(kReducer)) hn::Store(r.code, kD, codes_[i]);
  }

  // A whole vector where the tensor has one, whatever of it is needed.
  HWY_INLINE static Vec load(const float* x, const float* end) {
    if (end - x >= kLanes) [[likely]]
      return hn::LoadU(kD, x);
    return load_first(kD, x, end - x);
  }

  // Takes `rounds` times kFoldChains steps of `abreast` rows. A whole step must follow them.
  [[nodiscard]] HWY_INLINE Running fold_rounds(const float* x, Index rounds) const {
    const Index abreast = shape_.lanes.abreast;
    const Index step = abreast * shape_.inner;
    Running chains[kFoldChains] = {};
    Vec total = hn::Zero(kD);
    Vec row = hn::Zero(kD);
    chains[0] = terms_.start();
    while (rounds > 0) {
      unrolled<kFoldChains - 1>([&](int u) TURNPIKE_LAMBDA { chains[u + 1] = terms_.start(); });
      const Index some = is_sum(kReducer) ? std::min(rounds, kLongestChain) : rounds;
      for (Index i = 0; i < some; ++i, x += kFoldChains * step) {
        unrolled<kFoldChains>([&](int u) TURNPIKE_LAMBDA {
          terms_.add(chains[u], terms_.of(hn::LoadU(kD, x + u * step)), row);
        });
        row = add_int(row, int_constant(kFoldChains * abreast));
      }
      unrolled<kFoldChains - 1>([&](int u) TURNPIKE_LAMBDA {
        terms_.merge(chains[0], chains[u + 1], (u + 1) * abreast);
      });
      rounds -= some;
      if (is_sum(kReducer) && rounds > 0) chains[0].value = carry(total, chains[0].value);
    }
    if (is_sum(kReducer)) chains[0].value += total;
    return chains[0];
  }

  // Returns the number of groups.
  HWY_INLINE Index fold_groups(const float* x, Index items) {
    const Index abreast = shape_.lanes.abreast;
    const Index together = shape_.lanes.together;
    const Index inner = shape_.inner;
    const Index group = together * shape_.size * inner;
    // The last step may be short. A shift divides by the power of two.
    const Index steps = (shape_.size - 1) >> std::countr_zero(static_cast<std::uint64_t>(abreast));
    const Index rounds = (steps - 1) / kFoldChains;
    const Index last = steps * abreast;
    const Mask in_last = hn::FirstN(kD, static_cast<size_t>(group - last * inner));
    const Ints by_column = hn::LoadU(kDInt, shape_.lanes.by_column.data());
    const Vec lane_rows = hn::BitCast(kD, hn::And(lane_numbers(), ints(abreast - 1)));
    const Terms<kReducer> terms = terms_;
    const float* const end = end_;
    const auto last_step = [&]() TURNPIKE_LAMBDA {
      return select(in_last, terms.of(load(x + last * inner, end)), terms.start().value);
    };
    Index count = 0;
    for (; steps == 0 && items > 0; items -= together, x += group) {
      // A sum starts from +0, here as in a longer item.
      const Vec value = is_sum(kReducer) ? last_step() + hn::Zero(kD) : last_step();
      set(count++, {permute(value, by_column), lane_rows});
    }
    for (; items > 0; --items, x += group) {
      Running r = rounds > 0 ? fold_rounds(x, rounds) : terms.start();
      for (Index row = rounds * kFoldChains * abreast; row < last; row += abreast)
        terms.add(r, terms.of(load(x + row * inner, end)), int_constant(row));
      terms.add(r, last_step(), int_constant(last));
      set(count++, {permute(r.value, by_column), add_int(permute(r.code, by_column), lane_rows)});
    }
    return count;
  }

  HWY_INLINE Index halve(Index count) {
    // If a group is one step, then of two neighbouring lanes the first is of an earlier row.
    const bool is_in_order = writes_codes(kReducer) && shape_.size <= shape_.lanes.abreast;
    for (Index i = 0; i < count; i += 2) {
      const Running low = get(i);
      const Running high = get(std::min(i + 1, count - 1));
      set(i >> 1, is_in_order ? combine_pairs<kReducer>(low, high)
                              : combine_pairs<merger_of(kReducer)>(low, high));
    }
    return (count + 1) >> 1;
  }

  // The lanes past a vector's results are written again by the next one.
  HWY_INLINE void store(Index at, Index count) const {
    const Index each = shape_.lanes.abreast * shape_.lanes.together * shape_.inner;
    const Ints order = hn::LoadU(kDInt, shape_.lanes.results.data());
    const Vec size = hn::Set(kD, static_cast<float>(shape_.size));
    const bool is_mean = shape_.op == RowOp::mean;
    void* const out = args_.out;
    for (Index i = 0; count > 0; ++i, at += each, count -= each) {
      const Index some = std::min(count, kLanes);
      Vec result = permute(writes_codes(kReducer) ? get(i).code : get(i).value, order);
      if (writes_codes(kReducer)) {
        store_codes(as_ints(result), out, 8, at, some);
      } else {
        result = !is_sum(kReducer) ? terms_.of(result) : is_mean ? divide(result, size) : result;
        store_first(result, kD, static_cast<float*>(out) + at, some);
      }
    }
  }

  const Terms<kReducer> terms_;
  HWY_ALIGN float values_[kGroups][kLanes];
  HWY_ALIGN float codes_[writes_codes(kReducer) ? kGroups : 1][kLanes];
  const RowShape& shape_;
  const RowShape::Args& args_;
  const float* const end_;
};

template <Reducer kReducer>
HWY_NOINLINE void reduce_items(const RowShape& shape, const RowShape::Args& args) {
  NarrowItems<kReducer>(shape, args).run();
}

// Plain rows that are long or few gain nothing from that, and are done sooner one by one.
template <RowOp kOp>
void reduce_rows(const RowShape& shape, const RowShape::Args& args) {
  for (Index row = 0; row < args.items; ++row) {
    const float* x = args.x + row * shape.size;
    const auto term = [&](auto chunk) TURNPIKE_LAMBDA {
      return kOp == RowOp::abs_sum ? absolute(chunk.load(x)) : chunk.load(x);
    };
    results(args)[row] = kOp == RowOp::max ? hn::GetLane(maximum_over(shape.size, term))
                                           : sum_over(shape.size, term);
  }
}

// A short row goes through the same steps alone as among others, so it has the same bits.
template <Reducer kReducer>
void reduce_short_rows(const RowShape& shape, const RowShape::Args& args) {
  if (args.items >= Tuning::kLeastNarrowItems) return reduce_items<kReducer>(shape, args);
  const Terms<kReducer> terms(shape.op);
  for (Index row = 0; row < args.items; ++row) {
    const float* x = args.x + row * shape.size;
    Running r = terms.start();
    for_each_chunk<float>(shape.size, [&](auto chunk, int) TURNPIKE_LAMBDA {
      terms.add(r, chunk.fill(terms.of(chunk.load(x)), identity_of(kReducer)), r.code);
    });
    for (Index left = shape.lanes.abreast; left > 1; left >>= 1) r = combine_pairs<kReducer>(r, r);
    const float result = hn::GetLane(is_sum(kReducer) ? r.value : terms.of(r.value));
    results(args)[row] = shape.op == RowOp::mean ? result / static_cast<float>(shape.size) : result;
  }
}

template <RowOp kOp>
void with_short_stride(const RowShape& shape, const RowShape::Args& args) {
  const Index size = shape.size;
  const Vec factor = hn::Set(kD, args.factor);
  StridePattern pattern(shape.stride);
  for (Index row = 0; row < args.items; ++row) {
    const float* x = args.x + row * size;
    pattern.restart();
    if constexpr (kOp == RowOp::abs_sum) {
      results(args)[row] = sum_over(size, [&](auto chunk) TURNPIKE_LAMBDA {
        return hn::IfThenElseZero(pattern.next(), absolute(chunk.load(x)));
      });
    } else {
      float* out = results(args) + row * size;
      for_each_chunk<float, 4>(size, [&](auto chunk, int) TURNPIKE_LAMBDA {
        const Vec v = chunk.load(x);
        chunk.store(select(pattern.next(), v * factor, v), out);
      });
    }
  }
}

// With less than one element in a vector, only the copy is vector work.
template <RowOp kOp>
void with_long_stride(const RowShape& shape, const RowShape::Args& args) {
  for (Index row = 0; row < args.items; ++row) {
    const float* x = args.x + row * shape.size;
    if constexpr (kOp == RowOp::abs_sum) {
      double sum = 0;
      for (Index i = 0; i < shape.size; i += shape.stride) sum += std::abs(x[i]);
      results(args)[row] = static_cast<float>(sum);
    } else {
      float* out = results(args) + row * shape.size;
      if (out != x) std::copy_n(x, shape.size, out);
      for (Index i = 0; i < shape.size; i += shape.stride) out[i] *= args.factor;
    }
  }
}

KernelFn<RowShape> choose_row(const RowShape& shape) {
  const Reducer reducer = reducer_of(shape.op);
  const bool is_short = shape.stride <= kLanes;
  if (shape.op == RowOp::strided_scale)
    return is_short ? with_short_stride<RowOp::strided_scale>
                    : with_long_stride<RowOp::strided_scale>;
  if (shape.stride > 1)
    return is_short ? with_short_stride<RowOp::abs_sum> : with_long_stride<RowOp::abs_sum>;
  if (shape.inner == 1 && shape.size < kFoldChains * kLanes && reducer != Reducer::argmax)
    return reducer == Reducer::sum ? reduce_short_rows<Reducer::sum>
                                   : reduce_short_rows<Reducer::max>;
  if (shape.inner == 1 && shape.op == RowOp::sum) return reduce_rows<RowOp::sum>;
  if (shape.inner == 1 && shape.op == RowOp::max) return reduce_rows<RowOp::max>;
  if (shape.inner == 1 && shape.op == RowOp::abs_sum) return reduce_rows<RowOp::abs_sum>;
  if (reducer == Reducer::sum) return reduce_items<Reducer::sum>;
  return reducer == Reducer::max ? reduce_items<Reducer::max> : reduce_items<Reducer::argmax>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const RowShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_row)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
