// Copies a box of values between any two layouts.
#pragma once

#include <initializer_list>

#include "runtime/planner.h"

namespace turnpike::detail {

// One axis of a box: its size, and the floats from one value to the next on either side.
struct Extent {
  Index count;
  Index from;
  Index to;
};

// At most 5 axes, outermost first where there is such an order.
using Extents = std::initializer_list<Extent>;

class Copier {
 public:
  Copier() = default;
  explicit Copier(Planner& planner);

  void operator()(const float* from, float* to, Extents box) const;

  // In the unit of product_cost.
  static double cost(const Tuning& tuning, Extents box);

 private:
  Kernel<CopyShape> rows_;
  Kernel<CopyShape> transpose_;
  Kernel<CopyShape> with_steps_;
};

}  // namespace turnpike::detail
