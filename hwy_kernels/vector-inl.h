// The vector type, partial loads and stores, and the loop that owns tails. It uses only what every
// Highway release from 1.0.3 has.
#if defined(TURNPIKE_HWY_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_VECTOR_INL_H_
#undef TURNPIKE_HWY_VECTOR_INL_H_
#else
#define TURNPIKE_HWY_VECTOR_INL_H_
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::ScalableTag<float>;
using Vec = hn::Vec<D>;
inline constexpr D kD;
inline constexpr Index kLanes = hn::MaxLanes(kD);
inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3            ? Isa::avx512
                            : HWY_TARGET == HWY_AVX2          ? Isa::avx2
                            : HWY_TARGET == HWY_SSE4          ? Isa::sse4
                            : HWY_TARGET == TURNPIKE_HWY_NEON ? Isa::neon
                                                              : Isa::scalar;
static_assert(kIsa == Isa::scalar || kLanes == facts_of(kIsa).lanes);
inline constexpr int kRegisters = facts_of(kIsa).registers;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The first n lanes, for n in 1..lanes; the others are 0. No byte past them is touched.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_first(Tag d, const hn::TFromD<Tag>* from, [[maybe_unused]] Index n) {
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(d, static_cast<size_t>(n)), d, from);
#elif HWY_TARGET == HWY_SCALAR
  return hn::LoadU(d, from);
#else
  constexpr Index kHalf = hn::MaxLanes(Tag()) / 2;
  if constexpr (kHalf > 0) {
    if (n < 2 * kHalf) {
      const hn::Half<Tag> half;
      const auto part =
          load_first(half, n > kHalf ? from + kHalf : from, n > kHalf ? n - kHalf : n);
      return n > kHalf ? hn::Combine(d, part, hn::LoadU(half, from))
                       : hn::Combine(d, hn::Zero(half), part);
    }
  }
  return hn::LoadU(d, from);
#endif
}

template <typename Tag>
HWY_INLINE void store_first(hn::Vec<Tag> v, Tag d, hn::TFromD<Tag>* to, [[maybe_unused]] Index n) {
  constexpr Index kHalf = hn::MaxLanes(Tag()) / 2;
  if constexpr (kHalf > 0) {
    if (n < 2 * kHalf) {
#if HWY_TARGET == HWY_AVX3
      return hn::BlendedStore(v, hn::FirstN(d, static_cast<size_t>(n)), d, to);
#elif HWY_TARGET != HWY_SCALAR
      const hn::Half<Tag> half;
      auto part = hn::LowerHalf(half, v);
      if (n > kHalf) {
        hn::StoreU(part, half, to);
        part = hn::UpperHalf(half, v);
        to += kHalf;
        n -= kHalf;
      }
      return store_first(part, half, to, n);
#endif
    }
  }
  hn::StoreU(v, d, to);
}

// For a vector that was just loaded, and has so many uses. Left alone, GCC may load it again as
// part of each, which costs most where it crosses a cache line.
template <int kUses = 2>
HWY_INLINE Vec loaded_once(Vec v) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  if constexpr (kUses > 1) TURNPIKE_OPAQUE_VECTOR(v.raw);
#endif
  return v;
}

// One vector's worth of a loop over elements of type T: a whole vector, or the tail.
template <typename T, bool kWhole>
struct Chunk {
  using Tag = hn::ScalableTag<T>;
  Index offset;
  Index count;

  HWY_INLINE hn::Vec<Tag> load(const T* base) const {
    if constexpr (kWhole) return hn::LoadU(Tag(), base + offset);
    return load_first(Tag(), base + offset, count);
  }
  HWY_INLINE void store(hn::Vec<Tag> v, T* base) const {
    if constexpr (kWhole) return hn::StoreU(v, Tag(), base + offset);
    store_first(v, Tag(), base + offset, count);
  }
  // v, with `filler` in the lanes past the end.
  [[nodiscard]] HWY_INLINE hn::Vec<Tag> fill(hn::Vec<Tag> v, T filler) const {
    if constexpr (kWhole) return v;
    return hn::IfThenElse(hn::FirstN(Tag(), static_cast<size_t>(count)), v, hn::Set(Tag(), filler));
  }
};

// Marks a lambda that is part of a kernel's inner loop.
#ifndef TURNPIKE_LAMBDA
#define TURNPIKE_LAMBDA HWY_ATTR TURNPIKE_INLINE_LAMBDA
#endif

// Calls body(i) for i below kCount, unrolled, so that arrays indexed by i stay in registers.
template <typename Body, int... kIndices>
HWY_INLINE void unrolled(const Body& body, std::integer_sequence<int, kIndices...> /*indices*/) {
  (body(kIndices), ...);
}
template <int kCount, typename Body>
HWY_INLINE void unrolled(const Body& body) {
  unrolled(body, std::make_integer_sequence<int, kCount>());
}

// Calls body(chunk, chain) over the elements from `begin` up to n. chain, below kUnroll, tells
// apart the vectors of one round, for reductions that keep several chains in flight.
template <typename T, int kUnroll = 1, typename Body>
HWY_INLINE void for_each_chunk(Index begin, Index n, const Body& body) {
  constexpr Index kStep = hn::MaxLanes(hn::ScalableTag<T>());
  Index i = begin;
  if constexpr (kUnroll > 1) {
    for (; i + kUnroll * kStep <= n; i += kUnroll * kStep) {
      unrolled<kUnroll>([&](int u) TURNPIKE_LAMBDA {
        body(Chunk<T, true>{i + u * kStep, kStep}, u);
      });
    }
  }
  for (; i + kStep <= n; i += kStep) body(Chunk<T, true>{i, kStep}, 0);
  if (kStep > 1 && i < n) body(Chunk<T, false>{i, n - i}, 0);
}
template <typename T, int kUnroll = 1, typename Body>
HWY_INLINE void for_each_chunk(Index n, const Body& body) {
  for_each_chunk<T, kUnroll>(0, n, body);
}

// Combines each group of kGroup neighbouring lanes of kCount vectors, both powers of two. The
// results follow each other from the first lane of v[0] on. A group is combined in the same order
// whatever the count.
template <int kGroup, int kCount, typename Combine>
HWY_INLINE void combine_neighbours([[maybe_unused]] Vec* v,
                                   [[maybe_unused]] const Combine& combine) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kGroup > 1) {
    unrolled<ceil_div(kCount, 2)>([&](int i) TURNPIKE_LAMBDA {
      const Vec low = v[2 * i];
      const Vec high = v[kCount > 1 ? 2 * i + 1 : 0];
      v[i] = combine(hn::ConcatEven(kD, high, low), hn::ConcatOdd(kD, high, low));
    });
    combine_neighbours<kGroup / 2, ceil_div(kCount, 2)>(v, combine);
  }
#endif
}

inline constexpr int kFoldChains = Tuning::kFoldChains;

// Combines term(chunk) over the floats from `begin` to `end`, lane by lane.
template <typename Term, typename Combine>
HWY_INLINE Vec fold(Index begin, Index end, float identity, const Term& term,
                    const Combine& combine) {
  Vec chains[kFoldChains];
  unrolled<kFoldChains>([&](int u) TURNPIKE_LAMBDA { chains[u] = hn::Set(kD, identity); });
  for_each_chunk<float, kFoldChains>(begin, end, [&](auto chunk, int u) TURNPIKE_LAMBDA {
    chains[u] = combine(chains[u], chunk.fill(term(chunk), identity));
  });
  return combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
