// Elementwise ops, with and without a plan, and broadcast_rows.
// An output may be exactly an input; any other overlap is refused.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"

namespace turnpike {

enum class DataType { f32, f64 };

enum class ElementwiseOp {
  add,         // out = x + y
  sub,         // out = x - y
  mul,         // out = x * y
  add_relu,    // out = relu(x + y)
  mul_add,     // out += x * y
  scale,       // out = a * x
  add_scalar,  // out = a + x
  scale_add,   // out += a * x
  relu,
  square,
  identity,
  exp,  // this and the next two: f32 only, within 4 ULP
  sigmoid,
  tanh,
};

struct ElementwiseDesc {
  ElementwiseOp op = ElementwiseOp::add;
  std::int64_t size = 0;
  DataType type = DataType::f32;
};

// An elementwise op of a fixed size. Call the form of `run` that has the op's operands.
class TURNPIKE_API Elementwise : public Plan {
 public:
  using Plan::Plan;
  static Result<Elementwise> create(const ElementwiseDesc& desc,
                                    const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> out) const noexcept;
  Status run(std::span<const float> x, std::span<const float> y,
             std::span<float> out) const noexcept;
  Status run(float a, std::span<const float> x, std::span<float> out) const noexcept;

  Status run(std::span<const double> x, std::span<double> out) const noexcept;
  Status run(std::span<const double> x, std::span<const double> y,
             std::span<double> out) const noexcept;
  Status run(double a, std::span<const double> x, std::span<double> out) const noexcept;
};

struct BroadcastRowsDesc {
  std::int64_t width = 0;
  DataType type = DataType::f32;
};

// Copies `row` into every row of `out`, whose size gives the height.
class TURNPIKE_API BroadcastRows : public Plan {
 public:
  using Plan::Plan;
  static Result<BroadcastRows> create(const BroadcastRowsDesc& desc,
                                      const Options& options = {}) noexcept;

  Status run(std::span<const float> row, std::span<float> out) const noexcept;
  Status run(std::span<const double> row, std::span<double> out) const noexcept;
};

// The same ops without a plan: any size, on Highway, and as safe for real time as `run`.
TURNPIKE_API Status add(std::span<const float> x, std::span<const float> y,
                        std::span<float> out) noexcept;
TURNPIKE_API Status sub(std::span<const float> x, std::span<const float> y,
                        std::span<float> out) noexcept;
TURNPIKE_API Status mul(std::span<const float> x, std::span<const float> y,
                        std::span<float> out) noexcept;
TURNPIKE_API Status add_relu(std::span<const float> x, std::span<const float> y,
                             std::span<float> out) noexcept;
TURNPIKE_API Status mul_add(std::span<const float> x, std::span<const float> y,
                            std::span<float> out) noexcept;
TURNPIKE_API Status scale(float a, std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status add_scalar(float a, std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status scale_add(float a, std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status relu(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status square(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status identity(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status exp(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status sigmoid(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status tanh(std::span<const float> x, std::span<float> out) noexcept;
TURNPIKE_API Status broadcast_rows(std::span<const float> row, std::span<float> out) noexcept;

TURNPIKE_API Status add(std::span<const double> x, std::span<const double> y,
                        std::span<double> out) noexcept;
TURNPIKE_API Status sub(std::span<const double> x, std::span<const double> y,
                        std::span<double> out) noexcept;
TURNPIKE_API Status mul(std::span<const double> x, std::span<const double> y,
                        std::span<double> out) noexcept;
TURNPIKE_API Status add_relu(std::span<const double> x, std::span<const double> y,
                             std::span<double> out) noexcept;
TURNPIKE_API Status mul_add(std::span<const double> x, std::span<const double> y,
                            std::span<double> out) noexcept;
TURNPIKE_API Status scale(double a, std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status add_scalar(double a, std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status scale_add(double a, std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status relu(std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status square(std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status identity(std::span<const double> x, std::span<double> out) noexcept;
TURNPIKE_API Status broadcast_rows(std::span<const double> row, std::span<double> out) noexcept;

}  // namespace turnpike
