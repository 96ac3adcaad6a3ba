// Picks one of the compiled Highway targets by name. Each kernel file includes this before any
// Highway header.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "contract/isa.h"
#include "contract/tuning.h"
#include "hwy_kernels/configuration.h"
#include "hwy_kernels/kernels.h"
#include "turnpike/elementwise.h"

namespace turnpike::detail::hwy_kernels {

template <typename Fn>
Fn pick(Isa isa, Fn scalar, std::type_identity_t<Fn> sse4, std::type_identity_t<Fn> avx2,
        std::type_identity_t<Fn> avx512, std::type_identity_t<Fn> neon) {
  const std::array<Fn, 5> table = {scalar, sse4, avx2, avx512, neon};
  return table[static_cast<std::size_t>(isa)];
}

template <typename Shape>
AnyKernelFn erase(KernelFn<Shape> kernel) {
  return reinterpret_cast<AnyKernelFn>(kernel);
}

}  // namespace turnpike::detail::hwy_kernels

// The copy of `function` that is compiled for `isa`, or null.
#define TURNPIKE_FOR_ISA(isa, function)                                                          \
  pick(isa, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), \
       HWY_CHOOSE_AVX3(function), TURNPIKE_CHOOSE_NEON(function))
