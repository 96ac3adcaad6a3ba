// The expressions of bench/formulas.cc, and the activations, compiled by Eigen.
#include <unsupported/Eigen/SpecialFunctions>

#include "bench/formulas.h"
#include "bench/peers/eigen.h"

namespace bench {
namespace {

// An expression gets its operands from one of the next two. Here they are those of one row.
struct OneRow {
  std::array<float*, 4> inputs;
  float* outputs;
  Index rows;
  Index n;
  Index row = 0;

  [[nodiscard]] Part values(int i) const { return {inputs[i] + row * n, n}; }
  [[nodiscard]] Part by_column(int i) const { return {inputs[i], n}; }
  [[nodiscard]] float by_row(int i) const { return inputs[i][row]; }
  [[nodiscard]] float scalar(int i) const { return *inputs[i]; }
  [[nodiscard]] Part out(int i = 0) const { return {outputs + (i * rows + row) * n, n}; }
};

// With Eigen's own broadcasting.
struct AllRows {
  using Block = Eigen::Map<Eigen::ArrayXXf, Eigen::Aligned64>;
  OneRow v;

  [[nodiscard]] Block values(int i) const { return {v.inputs[i], v.n, v.rows}; }
  [[nodiscard]] auto by_column(int i) const { return v.by_column(i).rowwise().replicate(v.rows); }
  [[nodiscard]] auto by_row(int i) const {
    return Part(v.inputs[i], v.rows).transpose().colwise().replicate(v.n);
  }
  [[nodiscard]] Block out() const { return {v.outputs, v.n, v.rows}; }
};

class Compiler {
 public:
  explicit Compiler(Problem& p) : operands_{{}, p.out.data(), p.rows, p.n} {
    for (std::size_t i = 0; i < p.in.size(); ++i) operands_.inputs.at(i) = p.in[i].data();
  }

  template <typename Expression>
  void add(const Expression& assign, const std::string& name = "formula") {
    ways.push_back(way(name, [assign, v = operands_] { assign(v); }));
  }

  template <typename Expression>
  void add_broadcasting(const Expression& assign, const std::string& name = "") {
    ways.push_back(way("row by row" + name, [assign, first = operands_] {
      for (OneRow v = first; v.row < v.rows; ++v.row) assign(v);
    }));
    ways.push_back(way("replicate" + name, [assign, v = AllRows{operands_}] { assign(v); }));
  }

  Ways ways;

 private:
  OneRow operands_;
};

void gelu_erf(const OneRow& v) {
  v.out() = 0.5f * v.values(0) * (1 + (v.values(0) * 0.70710678f).erf());
}

void add_activation(Compiler& c, tp::ActivationKind kind) {
  using Kind = tp::ActivationKind;
  using V = const OneRow&;
  if (kind == Kind::gelu) {
    c.add([](V v) { gelu_erf(v); });
  } else if (kind == Kind::gelu_tanh) {
    c.add([](V v) {
      const Part x = v.values(0);
      v.out() = 0.5f * x * (1 + (x * (0.79788456f + 0.035677408f * x.square())).tanh());
    });
  } else if (kind == Kind::silu) {
    c.add([](V v) { v.out() = v.values(0) * sigmoid<false>(v.values(0)); });
    c.add([](V v) { v.out() = v.values(0) * sigmoid<true>(v.values(0)); }, "sigmoid by tanh");
  } else if (kind == Kind::hard_swish) {
    c.add(
        [](V v) { v.out() = v.values(0) * (v.values(0) * (1 / 6.0f) + 0.5f).max(0.0f).min(1.0f); });
  } else if (kind == Kind::clamp) {
    c.add([](V v) { v.out() = v.values(0).max(0.0f).min(6.0f); });
  } else if (kind == Kind::selu) {
    c.add([](V v) {
      const Part x = v.values(0);
      v.out() = 1.050701f * x.max(0.0f) + 1.7580993f * (x.min(0.0f).exp() - 1);
    });
  }
}

void add_plain(Compiler& c, const std::string& name) {
  using V = const OneRow&;
  const auto power = [](V v) { return v.values(0).square() + v.values(1).square(); };
  if (name == "lerp") {
    c.add([](V v) { v.out() = v.values(0) + v.scalar(2) * (v.values(1) - v.values(0)); });
  } else if (name == "complex_mul") {
    c.add([](V v) {
      v.out(0) = v.values(0) * v.values(2) - v.values(1) * v.values(3);
      v.out(1) = v.values(0) * v.values(3) + v.values(1) * v.values(2);
    });
  } else if (name == "gate") {
    c.add([](V v) { v.out() = v.values(0).tanh() * sigmoid<false>(v.values(1)); });
    c.add([](V v) { v.out() = v.values(0).tanh() * sigmoid<true>(v.values(1)); },
          "sigmoid by tanh");
  } else if (name == "gelu_erf") {
    c.add([](V v) { gelu_erf(v); });
  } else if (name == "log_magnitude") {
    c.add([power](V v) { v.out() = (power(v).sqrt() + 1e-6f).log(); });
  } else if (name == "compress") {
    c.add([power](V v) { v.out() = power(v).pow(v.scalar(2)); });
  } else if (name == "polar") {
    c.add([](V v) {
      v.out(0) = v.values(0) * v.values(1).cos();
      v.out(1) = v.values(0) * v.values(1).sin();
    });
  }
}

void add_broadcasting(Compiler& c, const std::string& name) {
  if (name == "scale_shift") {
    c.add_broadcasting([](auto& v) { v.out() = v.values(0) * v.by_column(1) + v.by_column(2); });
  } else if (name == "standardise") {
    c.add_broadcasting([](auto& v) { v.out() = (v.values(0) - v.by_row(1)) * v.by_row(2); });
  } else if (name == "prelu") {
    c.add_broadcasting([](auto& v) {
      v.out() = (v.values(0) < 0.0f).select(v.by_row(1) * v.values(0), v.values(0));
    });
    c.add_broadcasting(
        [](auto& v) { v.out() = v.values(0).max(0.0f) + v.by_row(1) * v.values(0).min(0.0f); },
        ", by max and min");
  } else if (name == "biased_silu") {
    c.add_broadcasting(
        [](auto& v) { v.out() = v.values(0) * sigmoid<false>(v.values(0) + v.by_column(1)); });
    c.add_broadcasting(
        [](auto& v) { v.out() = v.values(0) * sigmoid<true>(v.values(0) + v.by_column(1)); },
        ", sigmoid by tanh");
  } else if (name == "snake") {
    c.add_broadcasting([](auto& v) {
      v.out() = v.values(0) + (v.by_row(1) * v.values(0)).sin().square() * (1.0f / v.by_row(1));
    });
  }
}

}  // namespace

Ways formula_ways(Problem& p) {
  Compiler compiler(p);
  if (p.formula == nullptr) {
    add_activation(compiler, p.activation);
  } else if (p.formula->broadcasts_vectors()) {
    add_broadcasting(compiler, p.formula->name);
  } else {
    add_plain(compiler, p.formula->name);
  }
  return compiler.ways;
}

}  // namespace bench
