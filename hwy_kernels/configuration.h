// Sets Highway up, and chooses the targets to compile. meson.build reports them from here.
#pragma once

// Highway's inline functions get a namespace of our own. The linker would otherwise merge them with
// those of a host program that has another version. Its macros name it too, so this stays defined.
#define hwy turnpike_hwy

// The kernels use Highway's headers only: no assertions, and no library to link.
#define HWY_IS_DEBUG_BUILD 0
// No kernel needs AES, and some SSE4 and NEON CPUs lack it.
#define HWY_DISABLE_PCLMUL_AES
// Keep the narrow targets even under a parent project's -march.
#define HWY_COMPILE_ALL_ATTAINABLE

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | TURNPIKE_HWY_NEON | HWY_EMU128 | HWY_SCALAR))

// This header tells which NEON targets there are, but checks the set above before that. It only
// defines macros, and the sets are worked out where they are used, so they follow later changes.
#define TURNPIKE_HWY_NEON (HWY_NEON | HWY_NEON_WITHOUT_AES)
#include <hwy/detect_targets.h>
#undef TURNPIKE_HWY_NEON

#ifdef HWY_NEON_WITHOUT_AES  // from Highway 1.0.4 on
#define TURNPIKE_HWY_NEON HWY_NEON_WITHOUT_AES
#define TURNPIKE_CHOOSE_NEON HWY_CHOOSE_NEON_WITHOUT_AES
#else
#define TURNPIKE_HWY_NEON HWY_NEON
#define TURNPIKE_CHOOSE_NEON HWY_CHOOSE_NEON
#endif

// On ARMv7, Highway offers NEON only if the whole program is compiled for it. But GCC can compile
// single functions for it, as on x86, and runtime/cpu.cc checks for NEON and VFPv4 before any runs.
#if HWY_ARCH_ARM_V7 && HWY_COMPILER_GCC_ACTUAL && HWY_HAVE_RUNTIME_DISPATCH && \
    defined(__ARM_FP) && defined(__ARM_ARCH_7A__)
#undef HWY_BROKEN_ARM7_WITHOUT_VFP4
#define HWY_BROKEN_ARM7_WITHOUT_VFP4 0
#undef HWY_ATTAINABLE_NEON
#define HWY_ATTAINABLE_NEON TURNPIKE_HWY_NEON
#endif
