// Three-operand arithmetic on all three encodings.
#include <utility>

#include "jit_kernels/emitter.h"

namespace turnpike::detail::jit_kernels {
namespace {

// Operand order decides only which NaN comes out, except in min and max.
bool commutes(Op op) {
  return op != Op::sub && op != Op::div && op != Op::min && op != Op::max && op != Op::and_not &&
         op != Op::times_power_of_two;
}

std::uint8_t predicate(Compare how) {
  switch (how) {
    case Compare::equal: return 0;
    case Compare::less: return 1;
    case Compare::less_or_equal: return 2;
    case Compare::unordered: return 3;
    case Compare::not_less_or_equal: return 6;
    default: return 7;  // ordered
  }
}

}  // namespace

Vec Emitter::zero() {
  Vec result = allocate();
  clear(result);
  return result;
}

void Emitter::clear(const Vec& variable) {
  const Xbyak::Xmm r = reg(variable, 16);
  isa_ == Isa::sse4 ? xorps(r, r) : vxorps(r, r, r);
}

void Emitter::assign(const Vec& variable, const Vec& value) {
  if (variable.index_ == value.index_) return;
  with_operand(value, [&](const Xbyak::Operand& from) {
    isa_ == Isa::sse4 ? movaps(reg(variable), from) : vmovaps(reg(variable), from);
  });
}

void Emitter::update(Vec& variable, const std::function<Vec(Vec)>& change) {
  const int home = variable.index_;
  const Vec result = change(std::move(variable));
  variable = Vec(this, home);
  assign(variable, result);
}

Vec Emitter::own(Vec value) {
  if (is_sole(value)) return value;
  Vec copy = allocate();
  assign(copy, value);
  return copy;
}

Vec Emitter::in_register(Vec value) {
  if (value.index_ == Vec::kInMemory) return own(std::move(value));
  return value;
}

Vec Emitter::mask_logic(Op op, const Vec& a, const Vec& b) {
  Vec result = allocate_mask();
  if (op == Op::bit_and) kandw(mask_reg(result), mask_reg(a), mask_reg(b));
  if (op == Op::and_not) kandnw(mask_reg(result), mask_reg(a), mask_reg(b));
  if (op == Op::bit_or) korw(mask_reg(result), mask_reg(a), mask_reg(b));
  return result;
}

Vec Emitter::binary(Op op, Vec a, Vec b) {
  if (a.index_ >= kFirstMask) return mask_logic(op, a, b);
  const bool sse = isa_ == Isa::sse4;
  if (commutes(op) && (a.index_ == Vec::kInMemory || (!is_sole(a) && is_sole(b)))) std::swap(a, b);
  a = sse ? own(std::move(a)) : in_register(std::move(a));
  Vec result = destination(a, b);
  with_operand(b, [&, d = reg(result), x = reg(a)](const Xbyak::Operand& y) {
    switch (op) {
      case Op::add: return sse ? addps(d, y) : vaddps(d, x, y);
      case Op::sub: return sse ? subps(d, y) : vsubps(d, x, y);
      case Op::mul: return sse ? mulps(d, y) : vmulps(d, x, y);
      case Op::div: return sse ? divps(d, y) : vdivps(d, x, y);
      case Op::min: return sse ? minps(d, y) : vminps(d, x, y);
      case Op::max: return sse ? maxps(d, y) : vmaxps(d, x, y);
      case Op::bit_and: return sse ? andps(d, y) : vandps(d, x, y);
      case Op::and_not: return sse ? andnps(d, y) : vandnps(d, x, y);
      case Op::bit_or: return sse ? orps(d, y) : vorps(d, x, y);
      case Op::bit_xor: return sse ? xorps(d, y) : vxorps(d, x, y);
      case Op::add_int: return sse ? paddd(d, y) : vpaddd(d, x, y);
      case Op::times_power_of_two: return vscalefps(d, x, y);
    }
  });
  a = b = {};
  run_filler();
  return result;
}

Vec Emitter::unary(UnaryOp op, Vec a) {
  constexpr std::uint8_t kNearestAndQuiet = 8;
  constexpr std::uint8_t kDownAndQuiet = 9;
  constexpr std::uint8_t kMantissaBits = 23;
  constexpr std::uint8_t kAroundOneOrNan = 15;
  const bool sse = isa_ == Isa::sse4;
  a = sse ? own(std::move(a)) : in_register(std::move(a));
  Vec result = destination(a);
  const Xbyak::Xmm d = reg(result);
  const Xbyak::Xmm x = reg(a);
  const std::uint8_t rounding = op == UnaryOp::floor ? kDownAndQuiet : kNearestAndQuiet;
  if (op == UnaryOp::sqrt) {
    sse ? sqrtps(d, x) : vsqrtps(d, x);
  } else if (op >= UnaryOp::shift_to_exponent && op <= UnaryOp::shift_to_sign) {
    const std::uint8_t bits = op == UnaryOp::shift_to_exponent ? kMantissaBits
                              : op == UnaryOp::shift_to_sign   ? 31
                                                               : 16;
    sse ? pslld(d, bits) : vpslld(d, x, bits);
  } else if (op == UnaryOp::int_to_float) {
    sse ? cvtdq2ps(d, x) : vcvtdq2ps(d, x);
  } else if (op == UnaryOp::exponent) {
    vgetexpps(d, x);
  } else if (op == UnaryOp::mantissa) {
    vgetmantps(d, x, kAroundOneOrNan);
  } else if (op == UnaryOp::fraction) {
    vreduceps(d, x, rounding);
  } else if (isa_ == Isa::avx512) {
    vrndscaleps(d, x, rounding);
  } else {
    sse ? roundps(d, x, rounding) : vroundps(d, x, rounding);
  }
  return result;
}

Vec Emitter::mul_add(Vec a, Vec b, Vec c, Op then) {
  return fused(then == Op::add ? Fusion::add : Fusion::sub, std::move(a), std::move(b),
               std::move(c));
}

Vec Emitter::mul_add_scalar(const Vec& x, const Address& factor, Vec sum) {
  if (isa_ != Isa::avx512) return mul_add(broadcast(factor), x, std::move(sum));
  sum = own(std::move(sum));
  vfmadd231ps(reg(sum), reg(in_register(x)), ptr_b[factor]);
  return sum;
}

Vec Emitter::neg_mul_add(Vec a, Vec b, Vec c) {
  return fused(Fusion::negated, std::move(a), std::move(b), std::move(c));
}

Vec Emitter::fused(Fusion how, Vec a, Vec b, Vec c) {
  const bool adds = how == Fusion::add;
  const bool subtracts = how == Fusion::sub;
  if (!has_fma()) {
    Vec product = binary(Op::mul, std::move(a), std::move(b));
    return subtracts ? binary(Op::sub, std::move(product), std::move(c))
                     : binary(adds ? Op::add : Op::sub, std::move(c), std::move(product));
  }
  if (a.index_ == Vec::kInMemory || (!is_sole(a) && is_sole(b))) std::swap(a, b);
  a = in_register(std::move(a));
  Vec result;
  if (is_sole(c) || !is_sole(a) || (b.index_ == Vec::kInMemory && c.index_ == Vec::kInMemory)) {
    result = own(std::move(c));
    with_operand(b, [&, d = reg(result), x = reg(a)](const Xbyak::Operand& y) {
      adds ? vfmadd231ps(d, x, y) : subtracts ? vfmsub231ps(d, x, y) : vfnmadd231ps(d, x, y);
    });
  } else if (b.index_ == Vec::kInMemory) {
    result = std::move(a);
    with_operand(b, [&, d = reg(result), z = reg(c)](const Xbyak::Operand& y) {
      adds ? vfmadd132ps(d, z, y) : subtracts ? vfmsub132ps(d, z, y) : vfnmadd132ps(d, z, y);
    });
  } else {
    result = std::move(a);
    with_operand(c, [&, d = reg(result), y = reg(b)](const Xbyak::Operand& z) {
      adds ? vfmadd213ps(d, y, z) : subtracts ? vfmsub213ps(d, y, z) : vfnmadd213ps(d, y, z);
    });
  }
  a = b = c = {};
  run_filler();
  return result;
}

// max gives its second operand if either is NaN, so only a NaN in the first needs care.
Vec Emitter::maximum(Vec a, Vec b) {
  a = in_register(std::move(a));
  if (isa_ != Isa::avx512) {
    Vec nan_bits = compare(Compare::unordered, a, a);
    return binary(Op::bit_or, binary(Op::max, std::move(a), std::move(b)), std::move(nan_bits));
  }
  const Vec is_number = compare(Compare::ordered, a, a);
  a = own(std::move(a));
  with_operand(b,
               [&](const Xbyak::Operand& y) { vmaxps(reg(a) | mask_reg(is_number), reg(a), y); });
  return a;
}

Vec Emitter::compare(Compare how, Vec a, Vec b) {
  const bool sse = isa_ == Isa::sse4;
  a = sse ? own(std::move(a)) : in_register(std::move(a));
  Vec result = isa_ == Isa::avx512 ? allocate_mask() : destination(a, b);
  with_operand(b, [&, x = reg(a)](const Xbyak::Operand& y) {
    const auto emit_avx = [&](const auto& d) {
      if (how == Compare::equal_int) return vpcmpeqd(d, x, y);
      how == Compare::greater_int ? vpcmpgtd(d, x, y) : vcmpps(d, x, y, predicate(how));
    };
    if (isa_ == Isa::avx512) return emit_avx(mask_reg(result));
    if (!sse) return emit_avx(reg(result));
    if (how == Compare::equal_int) return pcmpeqd(x, y);
    how == Compare::greater_int ? pcmpgtd(x, y) : cmpps(x, y, predicate(how));
  });
  return result;
}

Vec Emitter::select(Vec mask, Vec yes, Vec no) {
  no = in_register(std::move(no));
  if (isa_ == Isa::sse4) {
    // blendvps would need the mask in xmm0.
    Vec change = binary(Op::bit_and, binary(Op::bit_xor, std::move(yes), no), std::move(mask));
    return binary(Op::bit_xor, std::move(no), std::move(change));
  }
  Vec result = destination(no, yes);
  with_operand(yes, [&](const Xbyak::Operand& y) {
    isa_ == Isa::avx512 ? vblendmps(reg(result) | mask_reg(mask), reg(no), y)
                        : vblendvps(reg(result), reg(no), y, reg(mask));
  });
  return result;
}

}  // namespace turnpike::detail::jit_kernels
