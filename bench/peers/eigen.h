// What the Eigen peer's files share. All are built for the machine that they run on.
#pragma once

#include <Eigen/Core>

#include "bench/peers/peers.h"

namespace bench {

using Array = Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64>;
// Column-major, so that our rows are its columns.
using Matrix = Eigen::Map<Eigen::MatrixXf, Eigen::Aligned64>;
// Of a part of a buffer, which may not be aligned.
using Part = Eigen::Map<Eigen::ArrayXf>;

inline Array array(std::span<float> values) { return {values.data(), std::ssize(values)}; }
inline Matrix matrix(std::span<float> values, Index width) {
  return {values.data(), width, std::ssize(values) / width};
}

// A call that owns nothing large, so that a copy of it is as good as a new one.
inline Way way(const std::string& name, const Call& call) {
  return {name, [call] { return call; }};
}

// Eigen has two sigmoids, and which is faster depends on the size and the machine.
template <bool kByTanh, typename Values>
auto sigmoid(const Values& x) {
  if constexpr (kByTanh) {
    return (x * 0.5f).tanh() * 0.5f + 0.5f;
  } else {
    return x.logistic();
  }
}

struct ProductForm {
  bool row_major;
  // A matrix product packs the weights in every call, which a few vectors do not repay.
  bool by_vectors;

  [[nodiscard]] std::string name() const;
};
std::vector<ProductForm> product_forms(Index vectors);

// y += weights * x, for `vectors` vectors that follow each other in x and in y.
using Product = std::function<void(const float* x, float* y, Index vectors)>;
// `weights` has a column for each output.
Product make_product(const Eigen::MatrixXf& weights, ProductForm form);

Ways dense_ways(Problem& p);
Ways matmul_ways(Problem& p);
// Pooling, and sequence_pool.
Ways pool_ways(Problem& p);
Ways layer_ways(Problem& p);
// None unless the layer's sizes are among those that are compiled in.
Ways fixed_layer_ways(Problem& p);

}  // namespace bench
