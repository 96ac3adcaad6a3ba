// The elementwise ops that need no plan.
#include "ops/elementwise_checks.h"
#include "ops/trace.h"

namespace turnpike {
namespace {

using namespace detail;
using namespace detail::elementwise;

// Without a plan the kernel is a compiled loop, which reads everything from its Args.
const MapShape kNoShape;

template <ElementwiseOp kOp, typename T>
TURNPIKE_INLINE Status run_planless(const T* a, std::span<const T> x, std::span<const T> y,
                                    std::span<T> out) {
  static_assert(place_among_compiled(tracing::ElementwiseRecipe{kOp}) == static_cast<int>(kOp));
  static constinit DefaultMapKernel kernel;
  if (kernel.get() == nullptr) [[unlikely]] {
    if (const Status status = kernel.choose(static_cast<int>(kOp), kIsF64<T>, false); !status)
      return status;
  }
  if (kOp == ElementwiseOp::identity && x.data() == out.data() && x.size() == out.size()) return {};
  static constexpr Strides kOneRow[3] = {};
  // One mode serves all sizes, so that a signal gets the same bits however it is cut.
  return apply(
      [&](const void* const* operands) {
        kernel.get()(kNoShape, {operands, 1, std::ssize(x), kOneRow});
      },
      is_activation(kOp) ? Arithmetic::flushed : Arithmetic::as_caller, x.size(), a, x, y, out);
}

template <typename T>
Status broadcast_planless(std::span<const T> row, std::span<T> out) {
  static constinit DefaultMapKernel kernel;
  if (kernel.get() == nullptr) [[unlikely]] {
    const Status status = kernel.choose(static_cast<int>(ElementwiseOp::identity), kIsF64<T>, true);
    if (!status) return status;
  }
  const Index width = std::ssize(row);
  const Strides strides[] = {per_row(width), shared()};
  return broadcast(
      [&](const void* const* operands, Index rows) {
        kernel.get()(kNoShape, {operands, rows, width, strides});
      },
      width, row, out);
}

}  // namespace

Status add(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add, float>(nullptr, x, y, out);
}
Status sub(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::sub, float>(nullptr, x, y, out);
}
Status mul(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::mul, float>(nullptr, x, y, out);
}
Status add_relu(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add_relu, float>(nullptr, x, y, out);
}
Status mul_add(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::mul_add, float>(nullptr, x, y, out);
}
Status scale(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::scale>(&a, x, x, out);
}
Status add_scalar(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add_scalar>(&a, x, x, out);
}
Status scale_add(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::scale_add>(&a, x, x, out);
}
Status relu(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::relu, float>(nullptr, x, x, out);
}
Status square(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::square, float>(nullptr, x, x, out);
}
Status identity(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::identity, float>(nullptr, x, x, out);
}
Status exp(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::exp, float>(nullptr, x, x, out);
}
Status sigmoid(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::sigmoid, float>(nullptr, x, x, out);
}
Status tanh(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::tanh, float>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const float> row, std::span<float> out) noexcept {
  return broadcast_planless(row, out);
}

Status add(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add, double>(nullptr, x, y, out);
}
Status sub(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::sub, double>(nullptr, x, y, out);
}
Status mul(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::mul, double>(nullptr, x, y, out);
}
Status add_relu(std::span<const double> x, std::span<const double> y,
                std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add_relu, double>(nullptr, x, y, out);
}
Status mul_add(std::span<const double> x, std::span<const double> y,
               std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::mul_add, double>(nullptr, x, y, out);
}
Status scale(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::scale>(&a, x, x, out);
}
Status add_scalar(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add_scalar>(&a, x, x, out);
}
Status scale_add(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::scale_add>(&a, x, x, out);
}
Status relu(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::relu, double>(nullptr, x, x, out);
}
Status square(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::square, double>(nullptr, x, x, out);
}
Status identity(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::identity, double>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const double> row, std::span<double> out) noexcept {
  return broadcast_planless(row, out);
}

}  // namespace turnpike
