// All that the library asks of a compiler beyond standard C++, in GNU's form and in MSVC's. Only
// turnpike/export.h, which is installed, has any besides.
#pragma once

#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__) || defined(_M_IX86) || \
    (defined(_M_X64) && !defined(_M_ARM64EC))
#define TURNPIKE_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define TURNPIKE_ARM64
#endif

// Clang takes GNU's forms even where it stands in for MSVC.
#if defined(__GNUC__) || defined(__clang__)
#define TURNPIKE_GNU
#ifdef TURNPIKE_X86
#include <cpuid.h>
#endif
#else
#include <intrin.h>
#endif

// COLD marks a function that is seldom called, and so is compiled for size. FLATTEN inlines all
// that a function calls. INLINE_LAMBDA follows a lambda's parameters. OPAQUE hides from the
// optimiser where a variable's value came from, and OPAQUE_VECTOR does so for an x86 vector.
#ifdef TURNPIKE_GNU
#define TURNPIKE_COLD [[gnu::cold]]
#define TURNPIKE_FLATTEN [[gnu::flatten]]
#define TURNPIKE_NOINLINE [[gnu::noinline]]
#define TURNPIKE_OPAQUE(variable) __asm__("" : "+r"(variable))
#define TURNPIKE_OPAQUE_VECTOR(variable) __asm__("" : "+v"(variable))
#else
#define TURNPIKE_COLD
#define TURNPIKE_FLATTEN [[msvc::flatten]]
#define TURNPIKE_NOINLINE __declspec(noinline)
#define TURNPIKE_OPAQUE(variable) static_cast<void>(variable)
#define TURNPIKE_OPAQUE_VECTOR(variable) static_cast<void>(variable)
#endif

#if defined(TURNPIKE_NO_FORCED_INLINE)
#define TURNPIKE_INLINE inline
#define TURNPIKE_INLINE_LAMBDA
#elif defined(TURNPIKE_GNU)
#define TURNPIKE_INLINE inline __attribute__((always_inline))
#define TURNPIKE_INLINE_LAMBDA __attribute__((always_inline))
#else
#define TURNPIKE_INLINE __forceinline
#define TURNPIKE_INLINE_LAMBDA [[msvc::forceinline]]
#endif

namespace turnpike::detail {

// Highway's own Prefetch goes to L1 only. The values are the builtin's degrees of locality.
enum class CacheLevel { l2 = 2, l1 = 3 };

template <CacheLevel kLevel>
TURNPIKE_INLINE void prefetch_to(const void* address) {
#if defined(TURNPIKE_GNU)
  __builtin_prefetch(address, 0, static_cast<int>(kLevel));
#elif defined(TURNPIKE_X86)
  _mm_prefetch(static_cast<const char*>(address),
               kLevel == CacheLevel::l1 ? _MM_HINT_T0 : _MM_HINT_T1);
#else
  __prefetch(address);
#endif
}

#ifdef TURNPIKE_X86
struct CpuidLeaf {
  unsigned eax, ebx, ecx, edx;
};

// The x86 instruction that describes the CPU.
inline CpuidLeaf cpuid(unsigned leaf, unsigned subleaf = 0) {
#ifdef TURNPIKE_GNU
  CpuidLeaf words;
  __cpuid_count(leaf, subleaf, words.eax, words.ebx, words.ecx, words.edx);
  return words;
#else
  int words[4];
  __cpuidex(words, static_cast<int>(leaf), static_cast<int>(subleaf));
  return {static_cast<unsigned>(words[0]), static_cast<unsigned>(words[1]),
          static_cast<unsigned>(words[2]), static_cast<unsigned>(words[3])};
#endif
}

// XCR0, which has a bit for each group of registers that the system saves for this thread.
inline uint64_t state_saved_by_os() {
#ifdef TURNPIKE_GNU
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#else
  return _xgetbv(0);
#endif
}
#endif

// The registers with a thread's floating-point mode and status: MXCSR for both on x86, FPCR and
// FPSR on aarch64, and FPSCR for the mode on ARMv7.
#if defined(TURNPIKE_GNU) && (defined(__x86_64__) || defined(__SSE2_MATH__))
#define TURNPIKE_HAS_MXCSR
inline uintptr_t read_float_mode() {
  uint32_t mode;
  __asm__ volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}
inline void write_float_mode(uintptr_t mode) {
  const auto word = static_cast<uint32_t>(mode);
  __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}
#elif !defined(TURNPIKE_GNU) && defined(TURNPIKE_X86)
#define TURNPIKE_HAS_MXCSR
inline uintptr_t read_float_mode() { return _mm_getcsr(); }
inline void write_float_mode(uintptr_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(TURNPIKE_GNU) && defined(TURNPIKE_ARM64)
inline uintptr_t read_float_mode() {
  uintptr_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline uintptr_t read_float_status() {
  uintptr_t status;
  __asm__ volatile("mrs %0, fpsr" : "=r"(status));
  return status;
}
inline void write_float_mode(uintptr_t mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
inline void write_float_status(uintptr_t status) {
  __asm__ volatile("msr fpsr, %0" : : "r"(status) : "memory");
}
#elif defined(TURNPIKE_ARM64)
// MSVC names a system register by its encoding.
inline constexpr int kFpcr = 0x5A20;
inline constexpr int kFpsr = 0x5A21;
inline uintptr_t read_float_mode() { return static_cast<uintptr_t>(_ReadStatusReg(kFpcr)); }
inline uintptr_t read_float_status() { return static_cast<uintptr_t>(_ReadStatusReg(kFpsr)); }
inline void write_float_mode(uintptr_t mode) { _WriteStatusReg(kFpcr, static_cast<int64_t>(mode)); }
inline void write_float_status(uintptr_t status) {
  _WriteStatusReg(kFpsr, static_cast<int64_t>(status));
}
#elif defined(TURNPIKE_GNU) && defined(__arm__) && defined(__ARM_FP)
#define TURNPIKE_HAS_FPSCR
inline uintptr_t read_float_mode() {
  uintptr_t mode;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
inline void write_float_mode(uintptr_t mode) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
}
#endif

}  // namespace turnpike::detail
