// A thread's floating-point mode and status, for a scope.
#pragma once

#include <algorithm>
#include <cfenv>
#include <cstdint>

#include "contract/portability.h"
#include "contract/tuning.h"

namespace turnpike::detail {

// What some work asks of the floating-point mode.
enum class Arithmetic {
  as_caller,  // nothing: it only moves or compares values, or each result is one instruction
  nearest,    // rounding to nearest, which the recipes are written for
  // That, with subnormal numbers counting as 0. Below 2^-126, a multiplication is up to 100 times
  // slower on some CPUs.
  flushed,
};

// For an op that makes a single pass over some values, at that many additions each.
constexpr Arithmetic single_pass(Index values, Index additions_each) {
  constexpr Index kLeast = Tuning::kLeastAdditionsToFlush;
  return std::min(values, kLeast) * std::min(additions_each, kLeast) >= kLeast
             ? Arithmetic::flushed
             : Arithmetic::nearest;
}

class FloatMode {
 public:
  using Mode = std::uintptr_t;

  static Mode current() { return read(); }

  // The mode that the kernels are written for: rounding to nearest. Where the mode has to be set,
  // traps are masked too.
  explicit FloatMode(Arithmetic arithmetic) {
    if (arithmetic != Arithmetic::flushed && rounds_to_nearest()) return;
    saved_ = read();
    enter((saved_ & ~kClear) | kSet | (arithmetic == Arithmetic::flushed ? kFlush : 0));
  }
  explicit FloatMode(Mode mode) : saved_(read()) { enter(mode); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() {
    if (changes_) write(saved_);
  }

 private:
  friend class RangeWatch;

  // Arithmetic tells that sooner than reading the mode does.
  static bool rounds_to_nearest() {
    static const volatile float kTiny = 0x1p-40f;
    const float tiny = kTiny;
    return 1 + tiny <= 1 - tiny;
  }

  void enter(Mode mode) {
    changes_ = mode != saved_;
    if (changes_) write(mode);
  }

#if defined(TURNPIKE_HAS_MXCSR)
  static constexpr Mode kFlush = 1U << 15 | 1U << 6;  // results, and operands
  static constexpr Mode kClear = 3U << 13;            // rounding
  static constexpr Mode kSet = 0x3FU << 7;            // the masks of the traps
  static Mode read() { return read_float_mode(); }
  static void write(Mode mode) { write_float_mode(mode); }
#elif defined(TURNPIKE_ARM64) || defined(TURNPIKE_HAS_FPSCR)
  static constexpr Mode kFlush = 1U << 24;
  static constexpr Mode kClear = 3U << 22 | 0x9FU << 8;  // rounding, and the traps
  static constexpr Mode kSet = 0;
  static Mode read() { return read_float_mode(); }
  static void write(Mode mode) { write_float_mode(mode); }
#else
  static constexpr Mode kFlush = 0;
  static constexpr Mode kClear = ~Mode{0};
  static constexpr Mode kSet = FE_TONEAREST;
  static Mode read() { return static_cast<Mode>(std::fegetround()); }
  static void write(Mode mode) { std::fesetround(static_cast<int>(mode)); }
#endif

  Mode saved_ = 0;
  bool changes_ = false;
};

// Tells whether a result has left float32's range since it was made. The CPU notes that anyway, so
// the kernels pay nothing for it.
class RangeWatch {
 public:
  explicit RangeWatch(bool underflow_too = false)
      : watched_(kOverflow | (underflow_too ? kUnderflow : 0)), before_(read() & watched_) {
    if (before_ != 0) write(read() & ~watched_);
  }
  RangeWatch(const RangeWatch&) = delete;
  RangeWatch& operator=(const RangeWatch&) = delete;
  ~RangeWatch() {
    if (before_ != 0) write(read() | before_);
  }

  [[nodiscard]] bool left_range() const { return (read() & watched_) != 0; }

 private:
  using Flags = FloatMode::Mode;

#if defined(TURNPIKE_HAS_MXCSR)
  static constexpr Flags kOverflow = 1U << 3;
  static constexpr Flags kUnderflow = 1U << 4;
  static Flags read() { return FloatMode::read(); }
  static void write(Flags flags) { FloatMode::write(flags); }
#elif defined(TURNPIKE_ARM64)
  static constexpr Flags kOverflow = 1U << 2;
  static constexpr Flags kUnderflow = 1U << 3;
  static Flags read() { return read_float_status(); }
  static void write(Flags flags) { write_float_status(flags); }
#else
  // Without the flags, it might have.
  static constexpr Flags kOverflow = 1;
  static constexpr Flags kUnderflow = 1;
  static Flags read() { return 1; }
  static void write(Flags /*flags*/) {}
#endif

  Flags watched_;
  Flags before_;
};

}  // namespace turnpike::detail
