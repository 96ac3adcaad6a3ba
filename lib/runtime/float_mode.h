// Sets a thread's floating-point mode for a scope.
#pragma once

#include <cstdint>

#if defined(_MSC_VER) && !defined(__GNUC__)
#include <cfloat>
#endif

namespace turnpike::detail {

class FloatMode {
 public:
  using Mode = std::uintptr_t;

  static Mode current() { return read(); }
  // The current mode, with subnormal numbers treated as zero.
  static Mode flushing() { return read() | kFlush; }

  explicit FloatMode(Mode mode) : saved_(read()), changes_(mode != saved_) {
    if (changes_) write(mode);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() {
    if (changes_) write(saved_);
  }

 private:
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__SSE2_MATH__))
  static constexpr Mode kFlush = 1U << 15 | 1U << 6;  // results, and operands
  static Mode read() {
    std::uint32_t mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(Mode mode) {
    const auto word = static_cast<std::uint32_t>(mode);
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
  }
#elif defined(__GNUC__) && defined(__aarch64__)
  static constexpr Mode kFlush = 1U << 24;
  static Mode read() {
    Mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
  static constexpr Mode kFlush = 1U << 24;
  static Mode read() {
    Mode mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }
#elif defined(_MSC_VER)
  static constexpr Mode kFlush = _DN_FLUSH;
  static Mode read() {
    unsigned mode;
    _controlfp_s(&mode, 0, 0);
    return mode;
  }
  static void write(Mode mode) {
    _controlfp_s(nullptr, static_cast<unsigned>(mode), _MCW_DN | _MCW_RC);
  }
#else
  static constexpr Mode kFlush = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_;
  bool changes_;
};

}  // namespace turnpike::detail
