#include "ops/integer_layer.h"

#include <cmath>

#include "ops/fault.h"

namespace turnpike::detail {
namespace {

using Bits = std::uint64_t;

// The values that go through each stage together.
constexpr Index kPiece = 64;

Index times(Index a, Index b) { return static_cast<Index>(Bits(a) * Bits(b)); }
Index minus(Index a, Index b) { return static_cast<Index>(Bits(a) - Bits(b)); }

Index power(Index base, Index exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Index result = 1;
  for (Bits bits = exponent; bits != 0; bits >>= 1U, base = times(base, base))
    result = (bits & 1U) != 0 ? times(result, base) : result;
  return result;
}

// The results replace a. Returns whether no divisor was 0.
bool compute(FormulaOp op, Index count, Index* a, const Index* b, const Index* c) {
  const auto each = [&](const auto& f) {
    for (Index i = 0; i < count; ++i) a[i] = f(i);
    return true;
  };
  switch (op) {
    case FormulaOp::neg: return each([&](Index i) { return minus(0, a[i]); });
    case FormulaOp::abs: return each([&](Index i) { return a[i] < 0 ? minus(0, a[i]) : a[i]; });
    case FormulaOp::sign: return each([&](Index i) { return std::clamp<Index>(a[i], -1, 1); });
    case FormulaOp::sub: return each([&](Index i) { return minus(a[i], b[i]); });
    case FormulaOp::div:
      return std::count(b, b + count, 0) == 0 &&
             each([&](Index i) { return b[i] == -1 ? minus(0, a[i]) : a[i] / b[i]; });
    case FormulaOp::pow: return each([&](Index i) { return power(a[i], b[i]); });
    case FormulaOp::less: return each([&](Index i) { return a[i] < b[i]; });
    case FormulaOp::less_equal: return each([&](Index i) { return a[i] <= b[i]; });
    case FormulaOp::greater: return each([&](Index i) { return a[i] > b[i]; });
    case FormulaOp::greater_equal: return each([&](Index i) { return a[i] >= b[i]; });
    case FormulaOp::equal: return each([&](Index i) { return a[i] == b[i]; });
    case FormulaOp::not_equal: return each([&](Index i) { return a[i] != b[i]; });
    case FormulaOp::select: return each([&](Index i) { return a[i] != 0 ? b[i] : c[i]; });
    default: return each([&](Index i) { return combine_integers(op, a[i], b[i]); });
  }
}

}  // namespace

Index to_integer(double value) {
  if (std::abs(value) < 0x1p63) return static_cast<Index>(value);
  if (std::isnan(value)) return 0;
  return value < 0 ? std::numeric_limits<Index>::min() : std::numeric_limits<Index>::max();
}

Index combine_integers(FormulaOp op, Index a, Index b) {
  if (op == FormulaOp::add) return minus(a, minus(0, b));
  return op == FormulaOp::mul   ? times(a, b)
         : op == FormulaOp::min ? std::min(a, b)
                                : std::max(a, b);
}

void IntegerLayer::walk(const Call& call, std::size_t axis, Offsets offsets) const {
  const FormulaAxis& along = axes_[axis];
  const Index step = axis == 0 ? kPiece : 1;
  for (Index done = 0; done < along.size; done += step) {
    axis == 0 ? run_piece(call, offsets, std::min(step, along.size - done))
              : walk(call, axis - 1, offsets);
    for (std::size_t i = 0; i < operands_.size(); ++i)
      offsets[i] += step * along.strides[operands_[i].number];
  }
}

// Not inlined, so that only the innermost axis has its stack.
TURNPIKE_NOINLINE void IntegerLayer::run_piece(const Call& call, const Offsets& offsets,
                                               Index count) const {
  Index values[3][kPiece];
  for (std::size_t i = 1; i < operands_.size(); ++i) {
    const auto [number, is_integer] = operands_[i];
    const Index stride = axes_[0].strides[number];
    for (Index k = 0, at = offsets[i]; k < count; ++k, at += stride) {
      values[i - 1][k] =
          is_integer ? call.input<Index>(number)[at] : to_integer(call.input(number)[at]);
    }
  }
  if (op_ && !compute(*op_, count, values[0], values[1], values[2]))
    Fault{this, "a divisor of", 0, 1, 0}.report(call);
  const Index stride = axes_[0].strides[0];
  for (Index k = 0, at = offsets[0]; k < count; ++k, at += stride) {
    if (operands_[0].is_integer) {
      call.output<Index>(0)[at] = values[0][k];
    } else {
      call.output(0)[at] = static_cast<float>(values[0][k]);
    }
  }
}

}  // namespace turnpike::detail
