// Reductions across rows, with the columns in the lanes.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The sums of kVectors vectors of columns stay in registers while the rows pass by.
template <bool kIndexed, int kVectors, bool kWhole>
HWY_INLINE void sum_columns(const ColumnShape& shape, const ColumnShape::Args& args, const float* x,
                            float* out, Index first, Vec& checksum) {
  const auto chunk = [&](int v) TURNPIKE_LAMBDA {
    return Chunk<float, kWhole>{first + v * kLanes, shape.width - first};
  };
  Vec sums[kVectors];
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = hn::Zero(kD); });
  const auto add_rows = [&](Index begin, Index end) TURNPIKE_LAMBDA {
    for (Index r = begin; r < end; ++r) {
      const float* row =
          x + (kIndexed ? args.indices[r * shape.index_stride] : r) * shape.row_stride;
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] += chunk(v).load(row); });
    }
  };
  if (args.rows <= kLongestChain) [[likely]] {
    add_rows(0, args.rows);
  } else {
    HWY_ALIGN float totals[kVectors][kLanes] = {};
    for (Index begin = 0; begin < args.rows; begin += kLongestChain) {
      add_rows(begin, std::min(begin + kLongestChain, args.rows));
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = carry_into(totals[v], sums[v]); });
    }
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = hn::Load(kD, totals[v]); });
  }
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { checksum += sums[v]; });
  if (shape.op == RowOp::mean) {
    const Vec least = hn::Set(kD, args.least);
    const Vec factor = hn::Set(kD, args.factor);
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
      sums[v] = zero_below(least, sums[v]);
      sums[v] = args.divides != 0 ? divide(sums[v], factor) : sums[v] * factor;
    });
  }
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { chunk(v).store(sums[v], out); });
}

template <bool kIndexed, int kVectors = kRegisters / 2>
HWY_INLINE void sum_columns_from(const ColumnShape& shape, const ColumnShape::Args& args,
                                 const float* x, float* out, Index first, Vec& checksum) {
  for (; first + kVectors * kLanes <= shape.width; first += kVectors * kLanes)
    sum_columns<kIndexed, kVectors, true>(shape, args, x, out, first, checksum);
  if constexpr (kVectors > 1) {
    sum_columns_from<kIndexed, kVectors / 2>(shape, args, x, out, first, checksum);
  } else if (first < shape.width) {
    sum_columns<kIndexed, 1, false>(shape, args, x, out, first, checksum);
  }
}

template <bool kIndexed>
void column_sum(const ColumnShape& shape, const ColumnShape::Args& args) {
  Vec checksum = hn::Zero(kD);
  for (Index item = 0; item < (kIndexed ? 1 : args.items); ++item) {
    sum_columns_from<kIndexed>(shape, args, args.x + item * shape.item_stride,
                               static_cast<float*>(args.out) + item * shape.width, 0, checksum);
  }
  *args.checksum = hn::GetLane(sum_of_lanes(checksum));
}

// The other reductions take tiles of one size. Their last vectors overlap, or lie on one another,
// which costs little: a few vectors alone would wait for their own latency.
template <Reducer kReducer, bool kWhole>
void reduce_columns(const ColumnShape& shape, const ColumnShape::Args& args) {
  constexpr int kTile = kWhole ? kFoldChains : 1;
  const Terms<kReducer> terms(shape.op);
  const Index width = shape.width;
  const Index rows = args.rows;
  const Index chain = is_sum(kReducer) ? kLongestChain : rows;
  Vec checksum = hn::Zero(kD);
  for (Index item = 0; item < args.items; ++item) {
    const float* x = args.x + item * shape.item_stride;
    for (Index first = 0; first < width; first += kTile * kLanes) {
      Chunk<float, kWhole> chunks[kTile];
      Running tile[kTile] = {};
      Vec totals[kTile];
      unrolled<kTile>([&](int v) TURNPIKE_LAMBDA {
        chunks[v] = {kWhole ? std::min(first + v * kLanes, width - kLanes) : 0, width};
        tile[v] = terms.start();
        totals[v] = hn::Zero(kD);
      });
      for (Index r = 0;;) {
        for (const Index end = std::min(r + chain, rows); r < end; ++r) {
          const Index number = shape.index_stride != 0 ? args.indices[r * shape.index_stride] : r;
          const float* row = x + number * shape.row_stride;
          const Vec weight = hn::Set(kD, is_sum(kReducer) && shape.weighted ? args.weights[r] : 1);
          unrolled<kTile>([&](int v) TURNPIKE_LAMBDA {
            const Vec term = terms.of(chunks[v].load(row));
            if (is_sum(kReducer)) tile[v].value = mul_add(term, weight, tile[v].value);
            if (!is_sum(kReducer)) terms.add(tile[v], term, int_constant(r));
          });
        }
        if (!is_sum(kReducer) || r == rows) break;
        unrolled<kTile>([&](int v)
                            TURNPIKE_LAMBDA { tile[v].value = carry(totals[v], tile[v].value); });
      }
      unrolled<kTile>([&](int v) TURNPIKE_LAMBDA {
        if (writes_codes(kReducer)) {
          return store_codes(as_ints(tile[v].code), args.out, 8, item * width + chunks[v].offset,
                             kWhole ? kLanes : width);
        }
        const Vec result = is_sum(kReducer) ? totals[v] + tile[v].value : terms.of(tile[v].value);
        if (is_sum(kReducer)) checksum += result;
        chunks[v].store(result, static_cast<float*>(args.out) + item * width);
      });
    }
  }
  if (is_sum(kReducer)) *args.checksum = hn::GetLane(sum_of_lanes(checksum));
}

template <Reducer kReducer>
KernelFn<ColumnShape> by_width(Index width) {
  if constexpr (kLanes > 1) {
    if (width <= kLanes) return reduce_columns<kReducer, false>;
  }
  return reduce_columns<kReducer, true>;
}

KernelFn<ColumnShape> choose_column(const ColumnShape& shape) {
  const Reducer reducer = reducer_of(shape.op);
  if (reducer == Reducer::max) return by_width<Reducer::max>(shape.width);
  // Only a width beyond the lanes asks for positions.
  if (reducer == Reducer::argmax) return reduce_columns<Reducer::argmax, true>;
  if (shape.op == RowOp::abs_sum || shape.weighted) return by_width<Reducer::sum>(shape.width);
  return shape.index_stride != 0 ? column_sum<true> : column_sum<false>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const ColumnShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_column)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
