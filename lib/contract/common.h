// Small things that every layer needs.
#pragma once

#include <compare>
#include <cstdint>

#include "contract/portability.h"

namespace turnpike::detail {

// Sizes, strides and positions. Signed, so that a stride can walk backwards.
using Index = std::int64_t;

inline constexpr Index kFloatBytes = 4;
inline constexpr Index kCacheLine = 64;
inline constexpr Index kMaxLanes = 16;

// What tile sizes follow from.
struct VectorUnit {
  int lanes = 1;  // floats
  int registers = 16;
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// A kernel of the op whose shape type is Shape. Highway reads the shape; generated code has it
// baked in. Shapes are ordered so that they can be cache keys.
template <typename Shape>
using KernelFn = void (*)(const Shape& shape, const typename Shape::Args& args);

// Any KernelFn, on its way from a backend to a plan.
using AnyKernelFn = void (*)();

}  // namespace turnpike::detail
