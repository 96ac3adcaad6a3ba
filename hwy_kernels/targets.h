// Chooses the Highway targets to compile, and picks one of them by name. Each kernel file includes
// this before any Highway header.
#pragma once

// The kernels use Highway's headers only: no assertions, and no library to link.
#define HWY_IS_DEBUG_BUILD 0
// No kernel needs AES, and some SSE4 and NEON CPUs lack it.
#define HWY_DISABLE_PCLMUL_AES
// Keep the narrow targets even under a parent project's -march.
#define HWY_COMPILE_ALL_ATTAINABLE

#include <hwy/base.h>

// base.h has the version only in releases that also have a NEON target without AES.
#ifdef HWY_MAJOR
#define TURNPIKE_HWY_NEON HWY_NEON_WITHOUT_AES
#define TURNPIKE_CHOOSE_NEON HWY_CHOOSE_NEON_WITHOUT_AES
#else
#define TURNPIKE_HWY_NEON HWY_NEON
#define TURNPIKE_CHOOSE_NEON HWY_CHOOSE_NEON
#endif

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | TURNPIKE_HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "hwy_kernels/kernels.h"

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
