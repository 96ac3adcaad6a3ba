// The product of two matrices that both come at run time. For fixed weights, Dense is faster.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "turnpike/plan.h"

namespace turnpike {

// y[m, n] = a[m, k] b[k, n]
struct MatMulDesc {
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  bool transpose_a = false;  // a is given as [k, m]
  bool transpose_b = false;  // b is given as [n, k]
};

class TURNPIKE_API MatMul : public Plan {
 public:
  using Plan::Plan;
  static Result<MatMul> create(const MatMulDesc& desc, const Options& options = {}) noexcept;

  [[nodiscard]] std::size_t scratch_values() const noexcept;

  // The size of y gives the batch. a and b each hold a matrix for every item, or one for all.
  // scratch holds at least scratch_values() values.
  Status run(std::span<const float> a, std::span<const float> b, std::span<float> y,
             std::span<float> scratch) const noexcept;
};

}  // namespace turnpike
