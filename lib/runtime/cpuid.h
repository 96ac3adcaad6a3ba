// The x86 instruction that describes the CPU. Elsewhere this header is empty.
#pragma once

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#define TURNPIKE_HAS_CPUID

#include <array>

#ifdef __GNUC__
#include <cpuid.h>
#else
#include <intrin.h>
#endif

namespace turnpike::detail {

// eax, ebx, ecx and edx.
inline std::array<unsigned, 4> cpuid(unsigned leaf, unsigned subleaf = 0) {
  std::array<unsigned, 4> result;
#ifdef __GNUC__
  __cpuid_count(leaf, subleaf, result[0], result[1], result[2], result[3]);
#else
  __cpuidex(reinterpret_cast<int*>(result.data()), static_cast<int>(leaf),
            static_cast<int>(subleaf));
#endif
  return result;
}

}  // namespace turnpike::detail
#endif
