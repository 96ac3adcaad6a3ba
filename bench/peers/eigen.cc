// Each op's formula in Eigen, with run-time sizes, built for the machine that it runs on.
#include "bench/peers/eigen.h"

#include <Eigen/Core>

namespace bench {
namespace {

using Array = Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64>;
// Column-major, so that our rows are its columns.
using Matrix = Eigen::Map<Eigen::MatrixXf, Eigen::Aligned64>;
using Strided = Eigen::Map<Eigen::ArrayXf, 0, Eigen::InnerStride<>>;

Array array(std::span<float> values) { return {values.data(), std::ssize(values)}; }
Matrix matrix(std::span<float> values, Index width) {
  return {values.data(), width, std::ssize(values) / width};
}

std::vector<Call> dense(Problem& p) {
  const auto product = [&](auto weights) -> Call {
    return [weights, x = matrix(p.in[0], p.k), bias = array(p.in[2]),
            y = matrix(p.out, p.n)]() mutable {
      y.colwise() = bias.matrix();
      y.noalias() += weights * x;
    };
  };
  const Matrix given = matrix(p.in[1], p.k);
  return {product(Eigen::MatrixXf(given.transpose())),
          product(Eigen::Matrix<float, -1, -1, Eigen::RowMajor>(given.transpose()))};
}

Call on_vectors(Problem& p) {
  const std::string& op = p.op;
  Array x = array(p.in[0]);
  const Array y = array(p.in.back());
  Array out = array(p.out);
  if (op == "add") return [=]() mutable { out = x + y; };
  if (op == "sub") return [=]() mutable { out = x - y; };
  if (op == "mul") return [=]() mutable { out = x * y; };
  if (op == "add_relu") return [=]() mutable { out = (x + y).max(0.0f); };
  if (op == "mul_add") return [=]() mutable { out += x * y; };
  if (op == "scale") return [=]() mutable { out = 0.5f * x; };
  if (op == "add_scalar") return [=]() mutable { out = 0.5f + x; };
  if (op == "scale_add") return [=]() mutable { out += 0.5f * x; };
  if (op == "relu") return [=]() mutable { out = x.max(0.0f); };
  if (op == "square") return [=]() mutable { out = x.square(); };
  if (op == "identity") return [=]() mutable { out = x; };
  if (op == "exp") return [=]() mutable { out = x.exp(); };
  if (op == "sigmoid") return [=]() mutable { out = x.logistic(); };
  if (op == "tanh") return [=]() mutable { out = x.tanh(); };
  if (op == "sum") return [=]() mutable { out[0] = x.sum(); };
  if (op == "max") return [=]() mutable { out[0] = x.maxCoeff(); };
  if (op == "sgd") return [=]() mutable { out -= 0.01f * x; };
  const Index count = (p.n + p.k - 1) / p.k;
  if (op == "abs_sum")
    return [=, some = Strided(x.data(), count, Eigen::InnerStride<>(p.k))]() mutable {
      out[0] = some.abs().sum();
    };
  if (op == "strided_scale") {
    return [=, some = Strided(out.data(), count, Eigen::InnerStride<>(p.k))]() mutable {
      out = x;
      some *= 0.5f;
    };
  }
  if (op != "adam") return {};
  return [=, m = array(p.in[1]), v = array(p.in[2]),
          step = static_cast<float>(10 * p.steps)]() mutable {
    m += 0.1f * (x - m);
    v = 0.999f * v + 0.001f * x.square();
    out -= 0.01f / (1 - std::pow(0.9f, step)) * m /
           (v.sqrt() * (1 / std::sqrt(1 - std::pow(0.999f, step))) + 1e-8f);
  };
}

Call viterbi(Problem& p) {
  // Column `to` holds the scores of reaching that tag.
  return [&p, emissions = matrix(p.in[0], p.n),
          into = Eigen::MatrixXf(matrix(p.in[1], p.n).transpose()),
          best = matrix(p.in[2], p.n)]() mutable {
    best.col(0) = emissions.col(0);
    for (Index t = 1; t < p.steps; ++t)
      best.col(t) =
          (into.colwise() + best.col(t - 1)).colwise().maxCoeff().transpose() + emissions.col(t);
    p.out[0] = best.col(p.steps - 1).maxCoeff(&p.indices.back());
    for (Index t = p.steps - 2; t >= 0; --t)
      (best.col(t) + into.col(p.indices[t + 1])).maxCoeff(&p.indices[t]);
  };
}

std::vector<Call> on_matrices(Problem& p) {
  const Matrix x = matrix(p.in[0], p.n);
  Matrix out = matrix(p.out, p.n);
  if (p.op == "broadcast_rows") return {[=]() mutable { out.colwise() = x.col(0); }};
  if (p.op == "sequence_pool") {
    const Eigen::VectorXf shares =
        Eigen::VectorXf::Constant(p.rows, 1 / static_cast<float>(p.rows));
    return {[=]() mutable { out.col(0) = x.rowwise().mean(); },
            [=]() mutable { out.col(0).noalias() = x * shares; }};
  }
  if (p.op == "embedding_pool") {
    return {[=, indices = p.indices]() mutable {
      out.setZero();
      for (const Index index : indices) out.col(0) += x.col(index);
    }};
  }
  if (p.op != "channel_scale" || p.pool.layout > tp::Layout::channels_last) return {};
  const bool last = p.pool.layout == tp::Layout::channels_last;
  const Index width = last ? p.n : p.k;
  return {[last, plane = p.k, x = matrix(p.in[0], width), scales = matrix(p.in[1], p.n),
           y = matrix(p.out, width)]() mutable {
    if (!last) y.noalias() = x * scales.reshaped().asDiagonal();
    for (Index i = 0; last && i < scales.cols(); ++i)
      y.middleCols(i * plane, plane).noalias() =
          scales.col(i).asDiagonal() * x.middleCols(i * plane, plane);
  }};
}

std::vector<Call> calls(Problem& p, int /*threads*/) {
  if (p.family == Family::recurrent) return fixed_layers(p);
  if (p.family == Family::dense) return dense(p);
  if (p.family == Family::pool) return {};
  if (p.op == "crf") return {viterbi(p)};
  if (const Call call = on_vectors(p)) return {call};
  return on_matrices(p);
}

}  // namespace

Peer eigen_peer() { return {"eigen", EIGEN_VERSION_STRING, calls}; }

}  // namespace bench
