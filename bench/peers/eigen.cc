// Each op's formula in Eigen, with run-time sizes.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

using Strided = Eigen::Map<Eigen::ArrayXf, 0, Eigen::InnerStride<>>;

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

// A step takes one maximum for each tag that it reaches, or adds each tag that it leaves to all.
Call viterbi(Problem& p, bool by_source) {
  // Column `to` of `into` holds the scores of reaching that tag.
  return [&p, by_source, emissions = matrix(p.in[0], p.n), from = matrix(p.in[1], p.n),
          into = Eigen::MatrixXf(matrix(p.in[1], p.n).transpose()),
          best = matrix(p.in[2], p.n)]() mutable {
    best.col(0) = emissions.col(0);
    for (Index t = 1; t < p.steps; ++t) {
      const auto before = best.col(t - 1).array();
      auto now = best.col(t).array();
      if (by_source) {
        now = from.col(0).array() + before[0];
        for (Index i = 1; i < p.n; ++i) now = now.max(from.col(i).array() + before[i]);
      } else {
        for (Index i = 0; i < p.n; ++i) now[i] = (into.col(i).array() + before).maxCoeff();
      }
      now += emissions.col(t).array();
    }
    p.out[0] = best.col(p.steps - 1).maxCoeff(&p.indices.back());
    for (Index t = p.steps - 2; t >= 0; --t)
      (best.col(t) + into.col(p.indices[t + 1])).maxCoeff(&p.indices[t]);
  };
}

template <bool kByTanh>
Call cell(Problem& p) {
  return [&p, lstm = p.op == "lstm_cell"] {
    for (Index r = 0; r < p.rows; ++r) {
      const auto row = [&](std::span<float> all, Index i) { return Part(&all[i * p.n], p.n); };
      const auto sums = [&](Index gate) { return row(p.in[0], r * (lstm ? 4 : 3) + gate); };
      const Part before = row(p.in[1], r);
      Part c = row(p.in[2], r);
      Part h = row(p.out, r);
      if (lstm) {
        c = sigmoid<kByTanh>(sums(2)) * before + sigmoid<kByTanh>(sums(1)) * sums(0).tanh();
        h = sigmoid<kByTanh>(sums(3)) * c.tanh();
      } else {
        h = before + sigmoid<kByTanh>(sums(0)) * (sums(2).tanh() - before);
      }
    }
  };
}

Call middle_softmax(Problem& p) {
  return [n = p.n, x = matrix(p.in[0], p.k), y = matrix(p.out, p.k), top = Eigen::ArrayXf(p.k),
          sum = Eigen::ArrayXf(p.k)]() mutable {
    for (Index first = 0; first < x.cols(); first += n) {
      top = x.col(first);
      for (Index i = first + 1; i < first + n; ++i) top = top.max(x.col(i).array());
      sum.setZero();
      for (Index i = first; i < first + n; ++i) {
        y.col(i) = (x.col(i).array() - top).exp();
        sum += y.col(i).array();
      }
      sum = sum.inverse();
      y.middleCols(first, n).array().colwise() *= sum;
    }
  };
}

Ways softmax(Problem& p) {
  if (p.k > 1) return {way("formula", middle_softmax(p))};
  const Matrix x = matrix(p.in[0], p.n);
  Matrix y = matrix(p.out, p.n);
  const Call by_rows = [=]() mutable {
    for (Index r = 0; r < x.cols(); ++r) {
      y.col(r) = (x.col(r).array() - x.col(r).maxCoeff()).exp();
      y.col(r) *= 1 / y.col(r).sum();
    }
  };
  // Eigen takes the ends of a row that fill no vector one value at a time.
  const Call at_once = [=, all = array(p.out)]() mutable {
    for (Index r = 0; r < x.cols(); ++r) y.col(r) = x.col(r).array() - x.col(r).maxCoeff();
    all = all.exp();
    for (Index r = 0; r < x.cols(); ++r) y.col(r) *= 1 / y.col(r).sum();
  };
  return {way("row by row", by_rows), way("one exp for all rows", at_once)};
}

Call layer_norm(Problem& p) {
  return [x = matrix(p.in[0], p.n), scale = array(p.in[1]), bias = array(p.in[2]),
          y = matrix(p.out, p.n)]() mutable {
    for (Index r = 0; r < x.cols(); ++r) {
      const auto centred = x.col(r).array() - x.col(r).mean();
      y.col(r) = centred * (1 / std::sqrt(centred.square().mean() + 1e-5f)) * scale + bias;
    }
  };
}

Ways broadcast(const Matrix& x, Matrix y) {
  return {way("colwise", [=]() mutable { y.colwise() = x.col(0); }),
          way("row by row", [=]() mutable {
            for (Index r = 0; r < y.cols(); ++r) y.col(r).array() = x.col(0).array();
          })};
}

Call reorder(Problem& p) {
  return [n = p.n, plane = p.k, x = matrix(p.in[0], p.k), y = matrix(p.out, p.n)]() mutable {
    for (Index i = 0; i < x.cols() / n; ++i)
      y.middleCols(i * plane, plane) = x.middleCols(i * n, n).transpose();
  };
}

Call on_matrices(Problem& p) {
  const Matrix x = matrix(p.in[0], p.n);
  Matrix out = matrix(p.out, p.n);
  if (p.op == "layer_norm") return layer_norm(p);
  if (p.op == "reorder" && p.pool.layout == tp::Layout::channels_last) return reorder(p);
  if (p.op == "embedding_pool") {
    return [=, indices = p.indices]() mutable {
      out.setZero();
      for (const Index index : indices) out.col(0) += x.col(index);
    };
  }
  if (p.op != "channel_scale" || p.pool.layout > tp::Layout::channels_last) return {};
  const bool last = p.pool.layout == tp::Layout::channels_last;
  const Index width = last ? p.n : p.k;
  return [last, plane = p.k, x = matrix(p.in[0], width), scales = matrix(p.in[1], p.n),
          y = matrix(p.out, width)]() mutable {
    if (!last) y.noalias() = x * scales.reshaped().asDiagonal();
    for (Index i = 0; last && i < scales.cols(); ++i)
      y.middleCols(i * plane, plane).noalias() =
          scales.col(i).asDiagonal() * x.middleCols(i * plane, plane);
  };
}

Ways ways(Problem& p, int /*threads*/) {
  if (p.family == Family::recurrent) {
    Ways all = layer_ways(p);
    for (const Way& fixed : fixed_layer_ways(p)) all.push_back(fixed);
    return all;
  }
  if (p.family == Family::dense) return dense_ways(p);
  if (p.family == Family::conv) return {};
  if (p.family == Family::matmul) return matmul_ways(p);
  if (p.family == Family::pool || p.op == "sequence_pool") return pool_ways(p);
  if (p.op == "softmax") return softmax(p);
  if (p.op == "broadcast_rows") return broadcast(matrix(p.in[0], p.n), matrix(p.out, p.n));
  if (p.op == "crf")
    return {way("by target", viterbi(p, false)), way("by source", viterbi(p, true))};
  if (p.op.ends_with("_cell"))
    return {way("formula", cell<false>(p)), way("sigmoid by tanh", cell<true>(p))};
  const Call call = on_vectors(p);
  Ways all = {way("formula", call ? call : on_matrices(p))};
  if (p.op == "sigmoid") {
    all.push_back(way(
        "by tanh", [x = array(p.in[0]), out = array(p.out)]() mutable { out = sigmoid<true>(x); }));
  }
  return all;
}

}  // namespace

Peer eigen_peer() { return {"eigen", EIGEN_VERSION_STRING, ways}; }

}  // namespace bench
