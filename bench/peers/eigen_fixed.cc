// Small recurrent layers with compile-time sizes, as audio plugins build them.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

template <int kGates, int kInputs, int kHidden>
struct FixedLayer {
  using Hidden = Eigen::Vector<float, kHidden>;
  using Sums = Eigen::Vector<float, kGates * kHidden>;
  struct State {
    Hidden h = Hidden::Zero();
    Hidden c = Hidden::Zero();
  };

  explicit FixedLayer(const Problem& p)
      : input(Eigen::Map<Eigen::MatrixXf>(p.in[1].data(), kInputs, kGates * kHidden).transpose()),
        recurrent(
            Eigen::Map<Eigen::MatrixXf>(p.in[2].data(), kHidden, kGates * kHidden).transpose()),
        input_bias(p.in[3].data()),
        recurrent_bias(p.in[4].data()),
        states(p.rows) {
    if (kGates == 4) input_bias += recurrent_bias;
  }

  // Eigen has two products, and which is faster depends on the size.
  template <bool kByTanh, bool kLazy>
  [[gnu::flatten]] void run(const float* x, float* y, Index steps) {
    for (Index t = 0; t < steps; ++t) {
      for (State& state : states) {
        step<kByTanh, kLazy>(x, state.h, state.c);
        Eigen::Map<Hidden>{y} = state.h;
        x += kInputs;
        y += kHidden;
      }
    }
  }

  template <bool kByTanh, bool kLazy>
  void step(const float* x, Hidden& h, Hidden& c) const {
    Sums a = input_bias + input.lazyProduct(Eigen::Map<const Eigen::Vector<float, kInputs>>(x));
    Sums b = kGates == 4 ? a : recurrent_bias;
    if constexpr (kLazy) {
      b += recurrent.lazyProduct(h);
    } else {
      b.noalias() += recurrent * h;
    }
    const auto part = [](Sums& sums, int gate) {
      return sums.template segment<kHidden>(gate * kHidden).array();
    };
    auto gates = b.template head<2 * kHidden>().array();
    if constexpr (kGates == 4) {
      gates = sigmoid<kByTanh>(gates);
      c = part(b, 1) * c.array() + part(b, 0) * part(b, 2).tanh();
      h = sigmoid<kByTanh>(part(b, 3)) * c.array().tanh();
    } else {
      gates = sigmoid<kByTanh>(gates + a.template head<2 * kHidden>().array());
      c = (part(a, 2) + part(b, 0) * part(b, 2)).tanh();
      h = c.array() + part(b, 1) * (h - c).array();
    }
  }

  Eigen::Matrix<float, kGates * kHidden, kInputs> input;
  Eigen::Matrix<float, kGates * kHidden, kHidden> recurrent;
  Sums input_bias;
  Sums recurrent_bias;
  std::vector<State> states;
};

template <int kGates, int kInputs, int kHidden>
void add_fixed_layer(Problem& p, Ways& ways) {
  using Layer = FixedLayer<kGates, kInputs, kHidden>;
  if (p.op != (kGates == 4 ? "lstm" : "gru") || p.k != kInputs || p.n != kHidden) return;
  for (const auto run : {&Layer::template run<false, false>, &Layer::template run<false, true>,
                         &Layer::template run<true, false>, &Layer::template run<true, true>}) {
    // bench/report.py looks for this name.
    ways.push_back({"compile-time sizes", [&p, run]() -> Call {
                      return [layer = std::make_shared<Layer>(p), run, x = p.in[0].data(),
                              y = p.out.data(), steps = p.steps] { (*layer.*run)(x, y, steps); };
                    }});
  }
}

}  // namespace

Ways fixed_layer_ways(Problem& p) {
  Ways ways;
  if (p.layer.direction != tp::Direction::forward) return ways;
  [&]<int... kHidden>(std::integer_sequence<int, kHidden...>) {
    (add_fixed_layer<4, 1, kHidden>(p, ways), ...);
    (add_fixed_layer<3, 1, kHidden>(p, ways), ...);
  }
  (std::integer_sequence<int, 8, 16, 20, 24, 32, 40>());
  [&]<int... kHidden>(std::integer_sequence<int, kHidden...>) {
    (add_fixed_layer<4, 2, kHidden>(p, ways), ...);
  }
  (std::integer_sequence<int, 8, 16, 24, 32, 48>());
  add_fixed_layer<3, 8, 8>(p, ways);
  add_fixed_layer<3, 8, 16>(p, ways);
  return ways;
}

}  // namespace bench
