// What the steps of a program compute. Included after functions-inl.h. Since a slot can hold a
// mask, the backend also defines to_slot(mask) and to_mask(v).

// A step that is neither a load, a store nor a constant. It ignores the values beyond its arity.
template <typename V>
TURNPIKE_INLINE V compute(Opcode op, const Function& f, V a, V b, V c) {
  switch (op) {
    case Opcode::negate: return negate(std::move(a));
    case Opcode::sign: return sign(std::move(a));
    case Opcode::round_down: return round_down(std::move(a));
    case Opcode::round_up: return negate(round_down(negate(std::move(a))));
    case Opcode::round_to_even: return round_to_even(std::move(a));
    case Opcode::absolute: return absolute(std::move(a));
    case Opcode::square_root: return square_root(std::move(a));
    case Opcode::exp: return exp(std::move(a));
    case Opcode::log: return log(std::move(a));
    case Opcode::erf: return erf(std::move(a));
    case Opcode::sin: return sin(std::move(a));
    case Opcode::cos: return cos(std::move(a));
    case Opcode::atan: return atan(std::move(a));
    case Opcode::activate: return activate(f, std::move(a));
    case Opcode::gate: return apply(f, std::move(a));
    case Opcode::add: return std::move(a) + std::move(b);
    case Opcode::sub: return std::move(a) - std::move(b);
    case Opcode::mul: return std::move(a) * std::move(b);
    case Opcode::divide: return divide(std::move(a), std::move(b));
    case Opcode::at_least: return at_least(std::move(a), std::move(b));
    case Opcode::at_most: return at_most(std::move(a), std::move(b));
    case Opcode::maximum: return maximum(std::move(a), std::move(b));
    case Opcode::minimum: return minimum(std::move(a), std::move(b));
    case Opcode::pow: return pow(std::move(a), std::move(b));
    case Opcode::tanh_times_sigmoid: return tanh_times_sigmoid(std::move(a), std::move(b));
    case Opcode::less: return to_slot(less(std::move(a), std::move(b)));
    case Opcode::less_or_equal: return to_slot(less_or_equal(std::move(a), std::move(b)));
    case Opcode::equal: return to_slot(equal(std::move(a), std::move(b)));
    case Opcode::mul_add: return mul_add(std::move(a), std::move(b), std::move(c));
    case Opcode::mul_sub: return mul_sub(std::move(a), std::move(b), std::move(c));
    case Opcode::neg_mul_add: return neg_mul_add(std::move(a), std::move(b), std::move(c));
    case Opcode::select: return select(to_mask(std::move(a)), std::move(b), std::move(c));
    default: return a;
  }
}
