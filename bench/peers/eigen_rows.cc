// Reductions, log-softmax, RMS norm and embedding bags in Eigen.
#include "bench/peers/eigen.h"

namespace bench {
namespace {

using Block = Eigen::Map<Eigen::ArrayXXf>;
using Op = tp::ReductionOp;

// Calls reduce(x, first) for each item, whose columns are reduced to outputs `first` and on.
template <typename Reduce>
Way each_item(const std::string& name, Problem& p, Reduce reduce) {
  return way(name, [reduce, x = p.in[0].data(), rows = p.rows, n = p.n, k = p.k]() mutable {
    for (Index r = 0; r < rows; ++r) reduce(Block(x + r * n * k, k, n), r * k);
  });
}

// Each row is contiguous.
Ways along_rows(Problem& p) {
  const Matrix x = matrix(p.in[0], p.n);
  const auto each_row = [&](const auto& reduce) {
    return way("formula", [x, reduce] {
      for (Index r = 0; r < x.cols(); ++r) reduce(x.col(r), r);
    });
  };
  float* y = p.out.data();
  Index* at = p.positions.data();
  if (p.reduction == Op::max)
    return {each_row([y](const auto& v, Index r) { y[r] = v.maxCoeff(); })};
  if (p.reduction == Op::min)
    return {each_row([y](const auto& v, Index r) { y[r] = v.minCoeff(); })};
  if (p.reduction == Op::argmax)
    return {each_row([at](const auto& v, Index r) { v.maxCoeff(at + r); })};
  if (p.reduction == Op::argmin)
    return {each_row([at](const auto& v, Index r) { v.minCoeff(at + r); })};
  const float share = p.reduction == Op::mean ? 1 / static_cast<float>(p.n) : 1;
  return {each_row([y, share](const auto& v, Index r) { y[r] = v.sum() * share; }),
          way("product", [x, out = array(p.out),
                          shares = Eigen::VectorXf::Constant(p.n, share).eval()]() mutable {
            out.matrix().noalias() = x.transpose() * shares;
          })};
}

Ways middle_sums(Problem& p) {
  const float share = p.reduction == Op::mean ? 1 / static_cast<float>(p.n) : 1;
  float* y = p.out.data();
  return {each_item("rowwise", p,
                    [=](const Block& x, Index first) {
                      Part(y + first, x.rows()) = x.rowwise().sum() * share;
                    }),
          each_item("product", p,
                    [y, shares = Eigen::VectorXf::Constant(p.n, share).eval()](const Block& x,
                                                                               Index first) {
                      Part(y + first, x.rows()).matrix().noalias() = x.matrix() * shares;
                    })};
}

template <bool kMax>
Ways middle_extremes(Problem& p) {
  float* y = p.out.data();
  return {each_item("rowwise", p,
                    [y](const Block& x, Index first) {
                      Part out(y + first, x.rows());
                      if (kMax) out = x.rowwise().maxCoeff();
                      if (!kMax) out = x.rowwise().minCoeff();
                    }),
          each_item("a vector at a time", p, [y](const Block& x, Index first) {
            Part out(y + first, x.rows());
            out = x.col(0);
            for (Index i = 1; i < x.cols(); ++i) {
              if (kMax) out = out.max(x.col(i));
              if (!kMax) out = out.min(x.col(i));
            }
          })};
}

template <bool kMax>
Ways middle_positions(Problem& p) {
  Index* at = p.positions.data();
  Ways ways = {each_item("a value at a time", p, [at](const Block& x, Index first) {
    for (Index i = 0; i < x.rows(); ++i)
      kMax ? x.row(i).maxCoeff(at + first + i) : x.row(i).minCoeff(at + first + i);
  })};
  // This way counts in floats.
  if (p.n > 1 << 24) return ways;
  ways.push_back(
      each_item("a vector at a time", p,
                [at, best = Eigen::ArrayXf(p.k), where = Eigen::ArrayXf(p.k)](const Block& x,
                                                                              Index first) mutable {
                  best = x.col(0);
                  where.setZero();
                  for (Index i = 1; i < x.cols(); ++i) {
                    if constexpr (kMax) {
                      where = x.col(i).cwiseTypedGreater(best).select(static_cast<float>(i), where);
                      best = best.max(x.col(i));
                    } else {
                      where = x.col(i).cwiseTypedLess(best).select(static_cast<float>(i), where);
                      best = best.min(x.col(i));
                    }
                  }
                  Eigen::Map<Eigen::ArrayX<Index>>(at + first, x.rows()) = where.cast<Index>();
                }));
  return ways;
}

}  // namespace

Ways reduction_ways(Problem& p) {
  if (p.k == 1) return along_rows(p);
  switch (p.reduction) {
    case Op::max: return middle_extremes<true>(p);
    case Op::min: return middle_extremes<false>(p);
    case Op::argmax: return middle_positions<true>(p);
    case Op::argmin: return middle_positions<false>(p);
    default: return middle_sums(p);
  }
}

Ways log_softmax_ways(Problem& p) {
  if (p.k == 1) {
    return {way("formula", [x = matrix(p.in[0], p.n), y = matrix(p.out, p.n)]() mutable {
      for (Index r = 0; r < x.cols(); ++r) {
        const auto shifted = x.col(r).array() - x.col(r).maxCoeff();
        y.col(r) = shifted - std::log(shifted.exp().sum());
      }
    })};
  }
  return {each_item("formula", p,
                    [y = p.out.data(), top = Eigen::ArrayXf(p.k), sum = Eigen::ArrayXf(p.k)](
                        const Block& x, Index first) mutable {
                      top = x.rowwise().maxCoeff();
                      sum.setZero();
                      for (Index i = 0; i < x.cols(); ++i) sum += (x.col(i) - top).exp();
                      top += sum.log();
                      Block out(y + first * x.cols(), x.rows(), x.cols());
                      for (Index i = 0; i < x.cols(); ++i) out.col(i) = x.col(i) - top;
                    })};
}

Ways rms_norm_ways(Problem& p) {
  return {way("formula",
              [x = matrix(p.in[0], p.n), scale = array(p.in[1]), y = matrix(p.out, p.n)]() mutable {
                for (Index r = 0; r < x.cols(); ++r) {
                  const auto row = x.col(r).array();
                  y.col(r) = row * (1 / std::sqrt(row.square().mean() + 1e-5f)) * scale;
                }
              })};
}

Ways bag_ways(Problem& p) {
  using Kind = tp::EmbeddingBagKind;
  return {way("formula", [kind = p.bag, height = p.steps, indices = p.indices.data(),
                          table = matrix(p.in[0], p.n), y = matrix(p.out, p.n)]() mutable {
    for (Index bag = 0; bag < y.cols(); ++bag) {
      auto out = y.col(bag).array();
      out = table.col(indices[bag * height]);
      for (const Index index : std::span(indices + bag * height + 1, height - 1)) {
        if (kind == Kind::max) out = out.max(table.col(index).array());
        if (kind != Kind::max) out += table.col(index).array();
      }
      if (kind == Kind::mean) out *= 1 / static_cast<float>(height);
    }
  })};
}

}  // namespace bench
