// The recipes that become programs, each for one vector of its operands. Included like math-inl.h.
//
// A recipe is a function object that takes an Io, which offers
//   load(operand, part), scalar(operand, part), store(operand, v, part)
// Its operands() says how many operands it has. If scalars() is above 0, the last of them is a list
// of that many scalars.

// Operands: out, x, and y or the scalar a.
struct ElementwiseRecipe {
  ElementwiseOp op;
  bool operator==(const ElementwiseRecipe&) const = default;

  [[nodiscard]] constexpr int operands() const { return op < ElementwiseOp::relu ? 3 : 2; }
  [[nodiscard]] constexpr int scalars() const {
    return op >= ElementwiseOp::scale && op <= ElementwiseOp::scale_add ? 1 : 0;
  }
  [[nodiscard]] constexpr bool has_f64() const { return op < ElementwiseOp::exp; }

  template <typename Io>
  TURNPIKE_INLINE void operator()(Io& io) const {
    if constexpr (!Io::kIsF64) {
      if (op == ElementwiseOp::exp) return io.store(0, exp(io.load(1)));
      if (op == ElementwiseOp::sigmoid) return io.store(0, sigmoid(io.load(1)));
      if (op == ElementwiseOp::tanh) return io.store(0, tanh(io.load(1)));
    }
    const auto x = io.load(1);
    switch (op) {
      case ElementwiseOp::add: return io.store(0, x + io.load(2));
      case ElementwiseOp::sub: return io.store(0, x - io.load(2));
      case ElementwiseOp::mul: return io.store(0, x * io.load(2));
      case ElementwiseOp::add_relu: return io.store(0, relu(x + io.load(2)));
      case ElementwiseOp::mul_add: return io.store(0, mul_add(x, io.load(2), io.load(0)));
      case ElementwiseOp::scale: return io.store(0, x * io.scalar(2));
      case ElementwiseOp::add_scalar: return io.store(0, x + io.scalar(2));
      case ElementwiseOp::scale_add: return io.store(0, mul_add(x, io.scalar(2), io.load(0)));
      case ElementwiseOp::relu: return io.store(0, relu(x));
      case ElementwiseOp::square: return io.store(0, x * x);
      default: return io.store(0, x);
    }
  }
};

// The gates of one stage of a recurrent layer, as the epilogue of its product.
struct StageRecipe {
  // y is operand kResult, and the parts of kSums and kInputSums are the gates. The parts of the two
  // states are the Slots.
  enum { kInputSums = 2, kPrevious, kNext, kPeepholes, kOperands };

  Stage stage;
  CellOptions cell = {};
  bool scalar_peepholes = false;  // the lanes are streams, and so share a unit's peepholes
  bool operator==(const StageRecipe&) const = default;

  static constexpr int operands() { return kOperands; }
  static constexpr int scalars() { return 0; }

  template <typename Io>
  struct CellIo {
    Io& io;
    bool scalar_peepholes;

    TURNPIKE_INLINE auto sum(int gate) { return io.load(kSums, gate); }
    TURNPIKE_INLINE auto product(int gate) { return io.load(kSums, gate); }
    TURNPIKE_INLINE auto input(int gate) { return io.load(kInputSums, gate); }
    TURNPIKE_INLINE auto peephole(int j) {
      return scalar_peepholes ? io.scalar(kPeepholes, j) : io.load(kPeepholes, j);
    }
    TURNPIKE_INLINE auto load(Slot slot) { return io.load(kPrevious, static_cast<int>(slot)); }
    template <typename V>
    TURNPIKE_INLINE void store(Slot slot, const V& v) {
      slot == Slot::output ? io.store(kResult, v) : io.store(kNext, v, static_cast<int>(slot));
    }
  };

  template <typename Io>
  TURNPIKE_INLINE void operator()(Io& io) const {
    CellIo<Io> cell_io{io, scalar_peepholes};
    run_stage(stage, cell, cell_io);
  }
};

// An LSTM cell on its own. The sums of each gate are an operand, so their order does not matter.
struct LstmCellRecipe {
  enum { kH, kFirstGate, kPreviousC = kFirstGate + 4, kC, kPeepholes, kOperands };

  CellOptions cell = {};
  bool operator==(const LstmCellRecipe&) const = default;

  static constexpr int operands() { return kOperands; }
  static constexpr int scalars() { return 0; }

  template <typename Io>
  struct CellIo {
    Io& io;

    TURNPIKE_INLINE auto sum(int gate) { return io.load(kFirstGate + gate); }
    TURNPIKE_INLINE auto peephole(int j) { return io.load(kPeepholes, j); }
    TURNPIKE_INLINE auto load(Slot /*cell*/) { return io.load(kPreviousC); }
    template <typename V>
    TURNPIKE_INLINE void store(Slot /*cell*/, const V& c) {
      io.store(kC, c);
    }
  };

  template <typename Io>
  TURNPIKE_INLINE void operator()(Io& io) const {
    CellIo<Io> cell_io{io};
    io.store(kH, lstm(cell, cell_io));
  }
};

// A part of a GRU cell on its own. Operands: out, the sums (u, r, n), and the previous h.
struct GruCellRecipe {
  enum Part { reset, update, first_update } part;
  CellOptions cell = {};
  bool operator==(const GruCellRecipe&) const = default;

  static constexpr int operands() { return 3; }
  static constexpr int scalars() { return 0; }

  template <typename Io>
  TURNPIKE_INLINE void operator()(Io& io) const {
    const auto gate = apply(cell.gate, io.load(1, part == reset ? 1 : 0));
    if (part == reset) return io.store(0, gate * io.load(2));
    const auto candidate = apply(cell.candidate, io.load(1, 2));
    io.store(0, part == first_update ? gate * candidate : blend(gate, candidate, io.load(2)));
  }
};

// The bias corrections are folded into epsilon and the step size, which leaves one root and one
// division per element.
struct AdamRecipe {
  enum { kParameters, kGradient, kFirst, kSecond, kMaxSecond, kScalars, kOperands };
  enum {
    kDecay,  // added to the gradient, times the parameter
    kKeep,   // what decoupled decay leaves of the parameter
    kOneMinusBeta1,
    kBeta2,
    kOneMinusBeta2,
    kEpsilon,
    kMinusStepSize,
    kScalarCount,
  };

  bool amsgrad;
  bool operator==(const AdamRecipe&) const = default;

  static constexpr int operands() { return kOperands; }
  static constexpr int scalars() { return kScalarCount; }

  template <typename Io>
  TURNPIKE_INLINE void operator()(Io& io) const {
    auto gradient = mul_add(io.load(kParameters), io.scalar(kScalars, kDecay), io.load(kGradient));
    auto m = io.load(kFirst);
    m = mul_add(gradient - m, io.scalar(kScalars, kOneMinusBeta1), m);
    io.store(kFirst, m);
    gradient = gradient * io.scalar(kScalars, kOneMinusBeta2) * gradient;
    auto v = mul_add(io.load(kSecond), io.scalar(kScalars, kBeta2), gradient);
    io.store(kSecond, v);
    if (amsgrad) {
      v = maximum(v, io.load(kMaxSecond));
      io.store(kMaxSecond, v);
    }
    m = divide(m, square_root(v) + io.scalar(kScalars, kEpsilon));
    const auto kept = io.load(kParameters) * io.scalar(kScalars, kKeep);
    io.store(kParameters, mul_add(m, io.scalar(kScalars, kMinusStepSize), kept));
  }
};

// The recipes that Highway has a compiled loop for. It interprets any other program, with the same
// bits. The elementwise ops come first, in their own order, for the calls that have no plan.
inline constexpr std::tuple kCompiledRecipes = {
    ElementwiseRecipe{ElementwiseOp::add},
    ElementwiseRecipe{ElementwiseOp::sub},
    ElementwiseRecipe{ElementwiseOp::mul},
    ElementwiseRecipe{ElementwiseOp::add_relu},
    ElementwiseRecipe{ElementwiseOp::mul_add},
    ElementwiseRecipe{ElementwiseOp::scale},
    ElementwiseRecipe{ElementwiseOp::add_scalar},
    ElementwiseRecipe{ElementwiseOp::scale_add},
    ElementwiseRecipe{ElementwiseOp::relu},
    ElementwiseRecipe{ElementwiseOp::square},
    ElementwiseRecipe{ElementwiseOp::identity},
    ElementwiseRecipe{ElementwiseOp::exp},
    ElementwiseRecipe{ElementwiseOp::sigmoid},
    ElementwiseRecipe{ElementwiseOp::tanh},
    StageRecipe{Stage::lstm},
    StageRecipe{Stage::lstm, {.peepholes = true}},
    StageRecipe{Stage::lstm_projected},
    StageRecipe{Stage::projection},
    StageRecipe{Stage::gru},
    StageRecipe{Stage::gru_gates},
    StageRecipe{Stage::gru_candidate},
    StageRecipe{Stage::rnn},
    LstmCellRecipe{},
    LstmCellRecipe{{.peepholes = true}},
    GruCellRecipe{GruCellRecipe::reset},
    GruCellRecipe{GruCellRecipe::update},
    AdamRecipe{false},
    AdamRecipe{true},
};
