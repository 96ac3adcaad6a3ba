// Eigen's products with run-time sizes. They are slow to compile, so all are in this file.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

template <typename Weights>
Product product(const Eigen::MatrixXf& given, bool by_vectors) {
  return [weights = Weights(given.transpose()), by_vectors](const float* x, float* y, Index count) {
    const Eigen::Map<const Eigen::MatrixXf> in(x, weights.cols(), count);
    Eigen::Map<Eigen::MatrixXf> out(y, weights.rows(), count);
    if (by_vectors || count == 1) {
      for (Index i = 0; i < count; ++i) out.col(i).noalias() += weights * in.col(i);
    } else {
      out.noalias() += weights * in;
    }
  };
}

}  // namespace

std::string ProductForm::name() const {
  return std::string(row_major ? "row-major" : "column-major") + (by_vectors ? ", by vectors" : "");
}

std::vector<ProductForm> product_forms(Index vectors) {
  if (vectors == 1) return {{false, false}, {true, false}};
  return {{false, false}, {true, false}, {false, true}, {true, true}};
}

Product make_product(const Eigen::MatrixXf& weights, ProductForm form) {
  using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return form.row_major ? product<RowMajor>(weights, form.by_vectors)
                        : product<Eigen::MatrixXf>(weights, form.by_vectors);
}

Ways dense_ways(Problem& p) {
  Ways ways;
  for (const ProductForm form : product_forms(p.rows)) {
    ways.push_back({form.name(), [&p, form]() -> Call {
                      return [add = make_product(matrix(p.in[1], p.k), form), x = p.in[0].data(),
                              bias = array(p.in[2]), y = matrix(p.out, p.n)]() mutable {
                        y.colwise() = bias.matrix();
                        add(x, y.data(), y.cols());
                      };
                    }});
  }
  return ways;
}

}  // namespace bench
