// Optimiser steps. They update the caller's parameters in place.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"

namespace turnpike {

struct SgdDesc {
  std::int64_t width = 0;  // of a row; a dense tensor can be one row
};

class TURNPIKE_API Sgd : public Plan {
 public:
  using Plan::Plan;
  static Result<Sgd> create(const SgdDesc& desc, const Options& options = {}) noexcept;

  // parameters -= learning_rate * gradient
  Status run(float learning_rate, std::span<const float> gradient,
             std::span<float> parameters) const noexcept;
  // parameters[rows[i]] -= learning_rate * gradient[i]. A repeated row accumulates.
  Status run(float learning_rate, std::span<const float> gradient,
             std::span<const std::int64_t> rows, std::span<float> parameters) const noexcept;
};

// As torch.optim.Adam defines it, with the same defaults.
struct AdamDesc {
  std::int64_t size = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool decoupled_weight_decay = false;  // AdamW
  bool amsgrad = false;
};

// The caller's, and zero before the first step.
struct AdamMoments {
  std::span<float> first = {};       // exp_avg
  std::span<float> second = {};      // exp_avg_sq
  std::span<float> max_second = {};  // max_exp_avg_sq; empty without amsgrad
};

class TURNPIKE_API Adam : public Plan {
 public:
  using Plan::Plan;
  static Result<Adam> create(const AdamDesc& desc, const Options& options = {}) noexcept;

  // Steps count from 1.
  Status run(float learning_rate, std::int64_t step, std::span<const float> gradient,
             std::span<float> parameters, const AdamMoments& moments) const noexcept;
};

}  // namespace turnpike
