// What the steps of a program compute. Included like math-inl.h. Since a slot can hold a mask, the
// backend also defines to_slot(mask) and to_mask(v).

// A step that is neither a load, a store nor a constant. It ignores the values beyond its arity.
template <typename V>
TURNPIKE_INLINE V compute(Opcode op, const Function& f, V a, V b, V c) {
  switch (op) {
    case Opcode::absolute: return absolute(std::move(a));
    case Opcode::square_root: return square_root(std::move(a));
    case Opcode::exp: return exp(std::move(a));
    case Opcode::activate: return activate(f, std::move(a));
    case Opcode::gate: return apply(f, std::move(a));
    case Opcode::add: return std::move(a) + std::move(b);
    case Opcode::sub: return std::move(a) - std::move(b);
    case Opcode::mul: return std::move(a) * std::move(b);
    case Opcode::divide: return divide(std::move(a), std::move(b));
    case Opcode::at_least: return at_least(std::move(a), std::move(b));
    case Opcode::at_most: return at_most(std::move(a), std::move(b));
    case Opcode::maximum: return maximum(std::move(a), std::move(b));
    case Opcode::less: return to_slot(less(std::move(a), std::move(b)));
    case Opcode::mul_add: return mul_add(std::move(a), std::move(b), std::move(c));
    case Opcode::select: return select(to_mask(std::move(a)), std::move(b), std::move(c));
    default: return a;
  }
}
