// What one load of a model may spend. A few bytes of a file can ask for any amount of memory or
// arithmetic, so code that is about to take much first charges it to the budget of its thread:
//
//   Budget::spend("tables", count, sizeof(Index));
//   Indices table(count);
//
// Freeing gives nothing back, so the budget bounds time as well as memory. Only packed weights that
// turn out to be duplicates are refunded, by a negative count. Outside the load of a model there is
// no budget, and spending does nothing.
#pragma once

#include "contract/common.h"

namespace turnpike::detail {

class Budget {
 public:
  // A core gets through this in well under a second.
  static constexpr Index kBytes = Index{1} << 28;
  // A weight is decoded, perhaps converted, transposed and scaled, and then packed with padding.
  static constexpr Index kCopiesOfWeights = 32;

  // Inside another budget, that one still holds.
  explicit Budget(Index bytes = kBytes) noexcept;
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  // Adds what this many weights of the file may take.
  static void allow_weights(Index count) noexcept;
  // Fails past the budget. Arithmetic counts as the bytes that could be written in its time.
  static void spend(const char* what, Index count, double bytes_each);

 private:
  double allowed_;
  double spent_ = 0;
};

}  // namespace turnpike::detail
