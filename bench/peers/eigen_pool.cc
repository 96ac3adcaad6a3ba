// Pooling in Eigen: as a reduction where one window covers the plane, and otherwise, when the
// channels are last, a vector of channels at a time.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "bench/peers/eigen.h"

namespace bench {
namespace {

using Block = Eigen::Map<Eigen::MatrixXf>;

// Each column of x is one plane.
Ways down_columns(const Matrix& x, Array out, bool max) {
  if (max) return {way("maxCoeff", [=]() mutable { out = x.colwise().maxCoeff(); })};
  const Eigen::VectorXf shares =
      Eigen::VectorXf::Constant(x.rows(), 1 / static_cast<float>(x.rows()));
  return {way("mean", [=]() mutable { out = x.colwise().mean(); }),
          way("product", [=]() mutable { out.matrix().noalias() = x.transpose() * shares; })};
}

// Reduces the columns of each of the input's `items` matrices of width by height to one.
Ways across_columns(Problem& p, Index items, Index width, Index height, bool max) {
  Ways ways;
  // Columns that are too short for the vectors are taken `fold` at a time, as one.
  const auto add = [&](const std::string& name, const auto& reduce) {
    for (const Index fold : std::set<Index>{1, width < 64 ? std::gcd(height, 64) : 1}) {
      ways.push_back(way(
          name + (fold > 1 ? ", folded" : ""),
          [=, in = p.in[0].data(), out = p.out.data(),
           shares = Eigen::VectorXf::Constant(height / fold, 1 / static_cast<float>(height)).eval(),
           folded = Eigen::MatrixXf(width, fold)]() mutable {
            for (Index i = 0; i < items; ++i) {
              Part y(out + i * width, width);
              reduce(Block(in + i * width * height, width * fold, height / fold), shares,
                     Part(fold > 1 ? folded.data() : y.data(), width * fold));
              if (fold > 1 && max) y = folded.rowwise().maxCoeff();
              if (fold > 1 && !max) y = folded.rowwise().sum();
            }
          }));
    }
  };
  using Shares = const Eigen::VectorXf&;
  if (max) {
    add("maxCoeff", [](const Block& x, Shares, Part y) { y = x.rowwise().maxCoeff(); });
    return ways;
  }
  add("mean", [](const Block& x, Shares shares, Part y) { y = x.rowwise().sum() * shares[0]; });
  add("product", [](const Block& x, Shares shares, Part y) { y.matrix().noalias() = x * shares; });
  return ways;
}

// For each position of the output, the positions of the input that its window covers.
std::vector<std::vector<Index>> windows(const Problem& p) {
  std::vector<std::vector<Index>> all;
  for (Index item = 0; item < p.rows; ++item) all.push_back({item});
  for (std::size_t i = 0; i < p.pool_shape.rank; ++i) {
    const tp::PoolAxis& a = p.pool.axes[i];
    for (const std::vector<Index>& outer : std::exchange(all, {})) {
      for (Index position = 0; position < p.pool_shape.output[i]; ++position) {
        const auto [first, taps] = p.adaptive
                                       ? adaptive_window(a.size, p.pool_shape.output[i], position)
                                       : Window{position * a.stride - a.pad_before, a.kernel};
        std::vector<Index>& window = all.emplace_back();
        for (const Index base : outer) {
          for (Index tap = 0; tap < taps; ++tap) {
            const Index at = first + tap * a.dilation;
            if (at >= 0 && at < a.size) window.push_back(base * a.size + at);
          }
        }
      }
    }
  }
  return all;
}

Call by_channel_vectors(Problem& p) {
  const std::vector<std::vector<Index>> all = windows(p);
  if (std::ranges::any_of(all, &std::vector<Index>::empty)) return {};
  return [all, max = p.op == "maxpool", x = matrix(p.in[0], p.n), out = p.out.data()] {
    for (Index i = 0; i < std::ssize(all); ++i) {
      const std::vector<Index>& window = all[i];
      Part y(out + i * x.rows(), x.rows());
      y = x.col(window[0]);
      for (const Index at : std::span(window).subspan(1)) {
        if (max) y = y.max(x.col(at).array());
        if (!max) y += x.col(at).array();
      }
      if (!max) y *= 1 / static_cast<float>(window.size());
    }
  };
}

// Adaptive pooling of channels-first planes, which no other peer has if the windows are uneven.
Call by_blocks(Problem& p) {
  if (p.pool_shape.rank > 2) return {};
  const auto windows_along = [&](std::size_t axis) {
    std::vector<Window> all;
    for (Index i = 0; i < p.pool_shape.output[axis]; ++i)
      all.push_back(adaptive_window(p.pool.axes[axis].size, p.pool_shape.output[axis], i));
    return all;
  };
  const std::size_t last = p.pool_shape.rank - 1;
  return
      [down = last == 1 ? windows_along(0) : std::vector<Window>{{0, 1}},
       across = windows_along(last), max = p.op == "maxpool", height = p.k / p.pool.axes[last].size,
       x = matrix(p.in[0], p.pool.axes[last].size), out = p.out.data()] {
        float* y = out;
        for (Index top = 0; top < x.cols(); top += height) {
          for (const Window& h : down) {
            for (const Window& w : across) {
              const auto block = x.block(w.first, top + h.first, w.taps, h.taps);
              *y++ = max ? block.maxCoeff() : block.mean();
            }
          }
        }
      };
}

}  // namespace

Ways pool_ways(Problem& p) {
  if (p.op == "sequence_pool") return across_columns(p, 1, p.n, p.rows, false);
  const bool max = p.op == "maxpool";
  const bool last = p.pool.layout == tp::Layout::channels_last;
  if (p.backward || p.pool.layout > tp::Layout::channels_last) return {};
  if (p.pools_whole_plane())
    return last ? across_columns(p, p.rows, p.n, p.k, max)
                : down_columns(matrix(p.in[0], p.k), array(p.out), max);
  if (!last && p.uneven) return {way("a window at a time", by_blocks(p))};
  if (!last) return {};
  return {{"a vector of channels at a time", [&p] { return by_channel_vectors(p); }}};
}

}  // namespace bench
