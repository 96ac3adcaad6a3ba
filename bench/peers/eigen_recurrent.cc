// Recurrent layers in Eigen with run-time sizes, in each of the forms that one might write.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

enum class Input {
  hoisted,   // one product over all steps, before the loop
  stepwise,  // a product in each step
  joined,    // one product in each step, of the input and the state together
};

struct Form {
  ProductForm product;
  Input input;
  // A product for each gate, so that a gate's sums for the whole batch are one long array.
  bool by_gates;
  bool by_tanh;

  [[nodiscard]] std::string name() const {
    constexpr const char* kInputs[] = {"hoisted", "stepwise", "joined"};
    return product.name() + ", " + kInputs[static_cast<int>(input)] + " input" +
           (by_gates ? ", by gates" : "") + (by_tanh ? ", sigmoid by tanh" : "");
  }
};

// One direction of a layer.
class Layer {
 public:
  Layer(Problem& p, Index direction, const Form& form)
      : p_(p),
        form_(form),
        direction_(direction),
        gru_(p.layer.cell == tp::Cell::gru),
        gates_(std::ssize(p.in[3]) / p.n),
        blocks_(form.by_gates ? gates_ : 1),
        width_(gates_ * p.n / blocks_),
        ahead_(form.input == Input::hoisted ? p.steps : 1),
        input_bias_(matrix(p.in[4 * direction + 3], width_)),
        recurrent_bias_(matrix(p.in[4 * direction + 4], width_)),
        sums_(width_, blocks_ * ahead_ * p.rows),
        recurrent_sums_(width_, blocks_ * p.rows),
        joined_(p.k + p.n, p.rows),
        h_(Eigen::MatrixXf::Zero(p.n, p.rows)),
        c_(h_) {
    if (!gru_) input_bias_ += recurrent_bias_;
    for (Index b = 0; b < blocks_; ++b) {
      const auto input = matrix(p.in[4 * direction + 1], p.k).middleCols(b * width_, width_);
      const auto recurrent = matrix(p.in[4 * direction + 2], p.n).middleCols(b * width_, width_);
      if (form.input == Input::joined) {
        Eigen::MatrixXf both(p.k + p.n, width_);
        both << input, recurrent;
        input_.push_back(make_product(both, form.product));
      } else {
        const bool by_vectors = form.product.by_vectors && ahead_ == 1;
        input_.push_back(make_product(input, {form.product.row_major, by_vectors}));
        recurrent_.push_back(make_product(recurrent, form.product));
      }
    }
  }

  void run() {
    const Index rows = p_.rows;
    const Index directions = std::ssize(p_.in) / 4;
    const bool reverse = direction_ == 1 || p_.layer.direction == tp::Direction::reverse;
    const Matrix x = matrix(p_.in[0], p_.k);
    Matrix y = matrix(p_.out, directions * p_.n);
    if (ahead_ > 1) start(sums_, input_bias_, input_, x.data(), p_.steps * rows);
    for (Index i = 0; i < p_.steps; ++i) {
      const Index t = reverse ? p_.steps - 1 - i : i;
      if (form_.input == Input::joined) {
        joined_.topRows(p_.k) = x.middleCols(t * rows, rows);
        joined_.bottomRows(p_.n) = h_;
        start(sums_, input_bias_, input_, joined_.data(), rows);
      } else if (ahead_ == 1) {
        start(sums_, input_bias_, input_, x.col(t * rows).data(), rows);
      }
      step(ahead_ > 1 ? t * rows : 0);
      y.block(direction_ * p_.n, t * rows, p_.n, rows) = h_;
    }
  }

 private:
  // sums = bias + weights * x, one block after another.
  void start(Eigen::MatrixXf& sums, const Eigen::MatrixXf& bias,
             const std::vector<Product>& products, const float* x, Index vectors) const {
    for (Index b = 0; b < blocks_; ++b) {
      sums.middleCols(b * vectors, vectors).colwise() = bias.col(b);
      products[b](x, &sums(0, b * vectors), vectors);
    }
  }

  // The input's sums for this step start at column `first`.
  void step(Index first) {
    const Index rows = p_.rows;
    if (gru_) start(recurrent_sums_, recurrent_bias_, recurrent_, h_.data(), rows);
    for (Index b = 0; !gru_ && b < std::ssize(recurrent_); ++b)
      recurrent_[b](h_.data(), &sums_(0, b * ahead_ * rows + first), rows);
    for (Index r = 0; r < (form_.by_gates ? 1 : rows); ++r)
      form_.by_tanh ? apply_gates<true>(first, r) : apply_gates<false>(first, r);
  }

  template <bool kByTanh>
  [[gnu::flatten]] void apply_gates(Index first, Index row) {
    const Index count = form_.by_gates ? p_.rows * p_.n : p_.n;
    const Index stride = form_.by_gates ? ahead_ * count : count;
    const auto a = [&](Index gate) { return Part(&sums_(0, first + row) + gate * stride, count); };
    const auto b = [&](Index gate) { return Part(&recurrent_sums_(0, row) + gate * count, count); };
    Part h(&h_(0, row), count);
    Part c(&c_(0, row), count);
    if (gates_ == 4) {
      c = sigmoid<kByTanh>(a(1)) * c + sigmoid<kByTanh>(a(0)) * a(2).tanh();
      h = sigmoid<kByTanh>(a(3)) * c.tanh();
    } else if (gru_) {
      c = (a(2) + sigmoid<kByTanh>(a(0) + b(0)) * b(2)).tanh();
      h = c + sigmoid<kByTanh>(a(1) + b(1)) * (h - c);
    } else {
      h = a(0).tanh();
    }
  }

  Problem& p_;
  Form form_;
  Index direction_;
  bool gru_;
  Index gates_;
  // The gates' sums are made in this many blocks of this width, for this many steps at a time.
  Index blocks_;
  Index width_;
  Index ahead_;
  std::vector<Product> input_, recurrent_;
  Eigen::MatrixXf input_bias_, recurrent_bias_, sums_, recurrent_sums_, joined_, h_, c_;
};

Call make_layers(Problem& p, const Form& form) {
  const auto layers = std::make_shared<std::vector<Layer>>();
  for (Index d = 0; d < std::ssize(p.in) / 4; ++d) layers->emplace_back(p, d, form);
  return [layers] {
    for (Layer& layer : *layers) layer.run();
  };
}

}  // namespace

Ways layer_ways(Problem& p) {
  // In a deep product the gates are a few percent of the work, so their forms are not tried there.
  const bool gates_matter = p.op != "rnn" && p.k + p.n < 512;
  Ways ways;
  for (const ProductForm product : product_forms(p.rows)) {
    for (const Input input : {Input::hoisted, Input::stepwise, Input::joined}) {
      // A GRU's candidate needs the two products apart.
      if ((input == Input::hoisted && p.steps == 1) || (input == Input::joined && p.op == "gru"))
        continue;
      for (const bool by_gates : {false, true}) {
        for (const bool by_tanh : {false, true}) {
          if ((by_gates && p.rows == 1) || ((by_gates || by_tanh) && !gates_matter)) continue;
          const Form form = {product, input, by_gates, by_tanh};
          ways.push_back({form.name(), [&p, form] { return make_layers(p, form); }});
        }
      }
    }
  }
  return ways;
}

}  // namespace bench
