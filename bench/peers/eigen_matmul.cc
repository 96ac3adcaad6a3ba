// The product of two run-time matrices in Eigen.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

// Eigen's matrices are column-major by default, so this gives y's transpose, from b's and a's.
template <int kOrderA, int kOrderB>
Ways products(Problem& p) {
  using A = Eigen::Map<const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, kOrderA>>;
  using B = Eigen::Map<const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, kOrderB>>;
  using Y = Eigen::Map<Eigen::MatrixXf>;
  const auto each_item = [&p](auto multiply) -> Call {
    return [multiply, d = p.matmul, items = p.rows, a = p.in[0], b = p.in[1], y = p.out] {
      for (Index i = 0; i < items; ++i) {
        multiply(A(&a[i * d.m * d.k], d.k, d.m), B(&b[i * d.k * d.n], d.n, d.k),
                 Y(&y[i * d.m * d.n], d.n, d.m));
      }
    };
  };
  // The first packs both matrices in every call, which small ones do not repay.
  return {way("product", each_item([](const A& a, const B& b, Y y) { y.noalias() = b * a; })),
          way("by vectors", each_item([](const A& a, const B& b, Y y) {
                for (Index i = 0; i < y.cols(); ++i) y.col(i).noalias() = b * a.col(i);
              })),
          way("lazy product",
              each_item([](const A& a, const B& b, Y y) { y.noalias() = b.lazyProduct(a); }))};
}

}  // namespace

Ways matmul_ways(Problem& p) {
  using Eigen::ColMajor, Eigen::RowMajor;
  if (p.matmul.transpose_a)
    return p.matmul.transpose_b ? products<RowMajor, RowMajor>(p) : products<RowMajor, ColMajor>(p);
  return p.matmul.transpose_b ? products<ColMajor, RowMajor>(p) : products<ColMajor, ColMajor>(p);
}

}  // namespace bench
