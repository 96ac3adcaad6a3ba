// The operations of a formula, and NumPy's broadcasting, in float64.
#pragma once

#include <turnpike/formula.h>

#include "reference/math.h"

namespace reference {

inline double apply(tp::FormulaOp op, double x, double y = 0, double z = 0) {
  using Op = tp::FormulaOp;
  switch (op) {
    case Op::neg: return -x;
    case Op::abs: return std::abs(x);
    case Op::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Op::floor: return std::floor(x);
    case Op::ceil: return std::ceil(x);
    case Op::round: return std::nearbyint(x);
    case Op::sqrt: return std::sqrt(x);
    case Op::exp: return std::exp(x);
    case Op::log: return std::log(x);
    case Op::erf: return std::erf(x);
    case Op::sin: return std::sin(x);
    case Op::cos: return std::cos(x);
    case Op::atan: return std::atan(x);
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::div: return x / y;
    case Op::min: return std::isnan(y) ? y : std::min(x, y);
    case Op::max: return std::isnan(y) ? y : std::max(x, y);
    case Op::pow: return std::pow(x, y);
    case Op::less: return x < y ? 1 : 0;
    case Op::less_equal: return x <= y ? 1 : 0;
    case Op::greater: return x > y ? 1 : 0;
    case Op::greater_equal: return x >= y ? 1 : 0;
    case Op::equal: return x == y ? 1 : 0;
    case Op::not_equal: return x != y ? 1 : 0;
    case Op::select: return x != 0 ? y : z;
  }
  return NAN;
}

// Which value of a tensor of `shape` is broadcast to value `index` of the shape `full`.
inline Index broadcast_source(const std::vector<Index>& shape, const std::vector<Index>& full,
                              Index index) {
  Index source = 0;
  Index stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const Index size = shape[shape.size() - back];
    source += index % full[full.size() - back] % size * stride;
    index /= full[full.size() - back];
    stride *= size;
  }
  return source;
}

}  // namespace reference
