// How long a float32 sum may get. Each addition can lose 2^-24 of the sum, so the promised error of
// 1e-5 allows 167 of them in a row. Every kernel therefore adds up a chain of limited length at a
// time, and combines the chains in a way that loses next to nothing: in float64, or by carry().
#pragma once

#include "contract/common.h"

namespace turnpike::detail {

// This leaves room for combining the lanes of a vector, and for a division.
inline constexpr Index kLongestChain = 128;
// Pooling may take two passes, one after the other.
inline constexpr Index kLongestPoolChain = kLongestChain / 2;

// A product's kernel has no instructions to spare for carry(), so up to 16 of its chains are simply
// added. A deeper product is cut into blocks of 8 chains, and carry() combines those.
inline constexpr Index kProductChain = 144;
inline constexpr Index kMostProductChains = 16;
inline constexpr Index kChainsPerDepthBlock = 8;

// Multiplying by 1 / n is quicker than dividing, but the average of ones must be exactly 1. In
// float32, n * (1 / n) is 1 for n up to 40, and (n * m) * (1 / n) is m for n up to 6.
inline constexpr Index kMostUndoneCount = 40;
inline constexpr Index kMostUndoneFactor = 6;

// Whether sum * (1 / rows) * (1 / columns) will do, for all windows up to that size.
constexpr bool reciprocals_suffice(Index rows, Index columns) {
  return columns <= kMostUndoneCount &&
         rows <= (columns == 1 ? kMostUndoneCount : kMostUndoneFactor);
}

}  // namespace turnpike::detail
