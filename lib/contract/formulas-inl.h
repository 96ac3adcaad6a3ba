// The formulas of the map kernel, for one vector of each buffer. Included like math-inl.h.
// An Io offers load(buffer, part), store(buffer, v) and scalar(i); part counts whole rows.
// contract/map.h lists each formula's buffers.

// Presents the buffers of Formula::lstm_cell to the cell recipe.
template <typename Io>
struct LstmCellIo {
  Io& io;
  const std::array<int, 4>& position;

  TURNPIKE_INLINE auto sum(int gate) { return io.load(1, position[gate]); }
  TURNPIKE_INLINE auto peephole(int j) { return io.load(4, j); }
  TURNPIKE_INLINE auto load(Slot /*cell*/) { return io.load(2); }
  template <typename V>
  TURNPIKE_INLINE void store(Slot /*cell*/, const V& c) {
    io.store(3, c);
  }
};

template <typename Io>
TURNPIKE_INLINE void cell_formula(Formula formula, const CellOptions& cell,
                                  const std::array<int, 4>& gate_position, Io& io) {
  if (formula == Formula::lstm_cell) {
    LstmCellIo<Io> lstm_io{io, gate_position};
    return io.store(0, lstm(cell, lstm_io));
  }
  const auto gate = apply(cell.gate, io.load(1, formula == Formula::gru_reset ? 1 : 0));
  if (formula == Formula::gru_reset) return io.store(0, gate * io.load(2));
  const auto candidate = apply(cell.candidate, io.load(1, 2));
  if (formula == Formula::gru_first) return io.store(0, gate * candidate);
  io.store(0, blend(gate, candidate, io.load(2)));
}

// The bias corrections are folded into epsilon and the step size, which leaves one root and one
// division per element.
template <typename Io>
TURNPIKE_INLINE void adam(bool amsgrad, Io& io) {
  auto gradient = mul_add(io.load(0), io.scalar(kDecay), io.load(1));
  auto m = io.load(2);
  m = mul_add(gradient - m, io.scalar(kOneMinusBeta1), m);
  io.store(2, m);
  gradient = gradient * io.scalar(kOneMinusBeta2) * gradient;
  auto v = mul_add(io.load(3), io.scalar(kBeta2), gradient);
  io.store(3, v);
  if (amsgrad) {
    v = maximum(v, io.load(4));
    io.store(4, v);
  }
  m = divide(m, square_root(v) + io.scalar(kEpsilon));
  io.store(0, mul_add(m, io.scalar(kMinusStepSize), io.load(0) * io.scalar(kKeep)));
}

// The formulas that exist for float64 too.
template <typename Io>
TURNPIKE_INLINE auto arithmetic_formula(Formula formula, Io& io) {
  const auto x = io.load(1);
  switch (formula) {
    case Formula::add: return x + io.load(2);
    case Formula::sub: return x - io.load(2);
    case Formula::mul:
    case Formula::scale_columns: return x * io.load(2);
    case Formula::add_relu: return relu(x + io.load(2));
    case Formula::mul_add: return mul_add(x, io.load(2), io.load(0));
    case Formula::scale:
    case Formula::scale_rows: return x * io.scalar(0);
    case Formula::add_scalar: return x + io.scalar(0);
    case Formula::scale_add: return mul_add(x, io.scalar(0), io.load(0));
    case Formula::relu: return relu(x);
    case Formula::square: return x * x;
    default: return x;
  }
}

template <typename Io>
TURNPIKE_INLINE void float_formula(Formula formula, const CellOptions& cell,
                                   const std::array<int, 4>& gate_position, Io& io) {
  if (is_cell(formula)) return cell_formula(formula, cell, gate_position, io);
  switch (formula) {
    case Formula::exp: return io.store(0, exp(io.load(1)));
    case Formula::sigmoid: return io.store(0, sigmoid(io.load(1)));
    case Formula::tanh: return io.store(0, tanh(io.load(1)));
    case Formula::adam:
    case Formula::amsgrad: return adam(formula == Formula::amsgrad, io);
    default: return io.store(0, arithmetic_formula(formula, io));
  }
}
