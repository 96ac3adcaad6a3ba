// The gate arithmetic of each recurrent stage, for one vector of hidden units. Included like
// math-inl.h. The backend also defines apply(function, x), which is activate() in or out of line.
//
// An Io gives the recipe its operands:
//   sum(gate)                    input part + recurrent part
//   input(gate), product(gate)   the two parts on their own, unless starts_from_input_sum()
//   peephole(j)                  j = 0, 1, 2 for i, f, o
//   load(slot), store(slot, v)   state before and after the step

template <typename V>
TURNPIKE_INLINE V clipped(const CellOptions& cell, const Function& f, V sum) {
  if (cell.clip != 0) sum = clamp(sum, -cell.clip, cell.clip);
  return apply(f, sum);
}

template <typename Io, typename V>
TURNPIKE_INLINE void store_with_zoneout(Io& io, Slot slot, float rate, V value) {
  if (rate != 0)
    value = mul_add(io.load(slot), constant(value, rate), value * constant(value, 1 - rate));
  io.store(slot, value);
}

template <typename Io, typename V>
TURNPIKE_INLINE void finish_step(const CellOptions& cell, Io& io, const V& h) {
  store_with_zoneout(io, Slot::hidden, cell.zoneout_hidden, h);
  io.store(Slot::output, h);
}

// The input gate (0) or the forget gate (1), whose peepholes see the previous c.
template <typename Io>
TURNPIKE_INLINE auto lstm_gate(const CellOptions& cell, Io& io, int gate) {
  auto sum = io.sum(gate);
  if (cell.peepholes && !cell.first_step)
    sum = mul_add(io.peephole(gate), io.load(Slot::cell), sum);
  return clipped(cell, cell.gate, sum);
}

template <typename Io>
TURNPIKE_INLINE auto lstm_memory(const CellOptions& cell, Io& io) {
  const auto i = lstm_gate(cell, io, 0);
  const auto fresh = i * clipped(cell, cell.candidate, io.sum(2));
  if (cell.first_step) return fresh;
  const auto f = cell.coupled ? constant(i, 1) - i : lstm_gate(cell, io, 1);
  return mul_add(f, io.load(Slot::cell), fresh);
}

// Stores c and returns h.
template <typename Io>
TURNPIKE_INLINE auto lstm(const CellOptions& cell, Io& io) {
  const auto c = lstm_memory(cell, io);

  auto o = io.sum(3);
  if (cell.peepholes) o = mul_add(io.peephole(2), c, o);
  o = clipped(cell, cell.gate, o);
  store_with_zoneout(io, Slot::cell, cell.zoneout_cell, c);
  return o * apply(cell.output, c);
}

// weight * a + (1 - weight) * b. In a GRU, b arrives last, and so waits for one instruction only.
template <typename V>
TURNPIKE_INLINE V blend(const V& weight, const V& a, const V& b) {
  return mul_add(constant(a, 1) - weight, b, weight * a);
}

template <typename Io>
TURNPIKE_INLINE void run_stage(Stage stage, const CellOptions& cell, Io& io) {
  switch (stage) {
    case Stage::lstm: return finish_step(cell, io, lstm(cell, io));
    case Stage::lstm_projected: return io.store(Slot::carry, lstm(cell, io));
    case Stage::projection: return finish_step(cell, io, io.product(0));
    case Stage::gru: {
      auto n = clipped(cell, cell.gate, io.sum(0));
      const auto z = clipped(cell, cell.gate, io.sum(1));
      n = clipped(cell, cell.candidate, mul_add(n, io.product(2), io.input(2)));
      return finish_step(cell, io, blend(z, io.load(Slot::hidden), n));
    }
    case Stage::gru_gates: {
      const auto r = clipped(cell, cell.gate, io.sum(0));
      io.store(Slot::carry, r * io.load(Slot::hidden));
      return io.store(Slot::cell, clipped(cell, cell.gate, io.sum(1)));
    }
    case Stage::gru_candidate: {
      const auto n = clipped(cell, cell.candidate, io.sum(0));
      return finish_step(cell, io, blend(io.load(Slot::cell), io.load(Slot::hidden), n));
    }
    case Stage::rnn: return finish_step(cell, io, clipped(cell, cell.candidate, io.sum(0)));
  }
}
