// Row ops, the training steps and CRF scores.
#pragma once

#include <turnpike/crf.h>
#include <turnpike/rows.h>
#include <turnpike/training.h>

#include "reference/math.h"

namespace reference {

// One result, of the values from the first on that lie inner_size apart.
inline double reduce(const tp::ReductionDesc& desc, std::span<const float> x) {
  using enum tp::ReductionOp;
  const double sign = desc.op == min || desc.op == argmin ? -1 : 1;
  double total = 0;
  double best = -HUGE_VAL;
  Index position = 0;
  for (Index i = 0; i < desc.size; i += desc.stride) {
    const double value = sign * x[i * desc.inner_size];
    total += desc.op == abs_sum ? std::abs(value) : value;
    if (std::isnan(best) || value <= best) continue;
    best = value;
    position = i;
  }
  if (desc.op == max || desc.op == min) return sign * best;
  if (desc.op == argmax || desc.op == argmin) return static_cast<double>(position);
  return desc.op == mean ? total / static_cast<double>(desc.size) : total;
}

// All results, for that many items.
inline Doubles reduce(const tp::ReductionDesc& desc, std::span<const float> x, Index outer) {
  Doubles out;
  for (Index i = 0; i < outer * desc.inner_size; ++i) {
    const Index first = i / desc.inner_size * desc.size * desc.inner_size + i % desc.inner_size;
    out.push_back(reduce(desc, x.empty() ? x : x.subspan(first)));
  }
  return out;
}

inline Doubles softmax(const tp::SoftmaxDesc& desc, std::span<const float> x) {
  const Index inner = desc.inner_size;
  Doubles y(x.size());
  for (Index line = 0; line * desc.size < std::ssize(x); ++line) {
    const auto at = [&](Index i) { return (line / inner * desc.size + i) * inner + line % inner; };
    double largest = -HUGE_VAL;
    double sum = 0;
    for (Index i = 0; i < desc.size; ++i) largest = std::max<double>(largest, x[at(i)]);
    for (Index i = 0; i < desc.size; ++i) sum += y[at(i)] = std::exp(x[at(i)] - largest);
    for (Index i = 0; i < desc.size; ++i)
      y[at(i)] = desc.log ? x[at(i)] - largest - std::log(sum) : y[at(i)] / sum;
  }
  return y;
}

struct Normalized {
  Doubles y;
  Doubles mean;
  Doubles inverse_deviation;
};

inline Normalized layer_norm(const tp::LayerNormDesc& desc, const tp::LayerNormWeights& w,
                             std::span<const float> x) {
  Normalized r;
  const auto n = static_cast<double>(desc.size);
  for (; !x.empty(); x = x.subspan(desc.size)) {
    const double mean = desc.rms ? 0 : reduce({tp::ReductionOp::sum, desc.size}, x) / n;
    double variance = 0;
    for (Index i = 0; i < desc.size; ++i) variance += (x[i] - mean) * (x[i] - mean) / n;
    r.mean.push_back(mean);
    r.inverse_deviation.push_back(1 / std::sqrt(variance + desc.epsilon));
    for (Index i = 0; i < desc.size; ++i) {
      r.y.push_back((x[i] - mean) * r.inverse_deviation.back() *
                        (w.scale.empty() ? 1 : w.scale[i]) +
                    (w.bias.empty() ? 0 : w.bias[i]));
    }
  }
  return r;
}

inline Doubles embedding_pool(const tp::EmbeddingPoolDesc& desc, std::span<const float> table,
                              std::span<const Index> indices) {
  Doubles out(desc.index_columns * desc.width);
  for (Index i = 0; i < std::ssize(indices); ++i) {
    for (Index k = 0; k < desc.width; ++k)
      out[i % desc.index_columns * desc.width + k] += table[indices[i] * desc.width + k];
  }
  return out;
}

// There is an offset for each bag.
inline Doubles embedding_bag(const tp::EmbeddingBagDesc& desc, std::span<const float> table,
                             std::span<const Index> indices, std::span<const Index> offsets,
                             std::span<const float> weights = {}) {
  Doubles out(offsets.size() * desc.width);
  for (Index bag = 0; bag < std::ssize(offsets); ++bag) {
    const Index begin = offsets[bag];
    const Index end = bag + 1 < std::ssize(offsets) ? offsets[bag + 1] : std::ssize(indices);
    for (Index k = 0; k < desc.width && begin < end; ++k) {
      double& result = out[bag * desc.width + k];
      for (Index i = begin; i < end; ++i) {
        const double value = table[indices[i] * desc.width + k];
        if (desc.kind != tp::EmbeddingBagKind::max) {
          result += value * (weights.empty() ? 1 : weights[i]);
        } else if (i == begin || std::isnan(value) || value > result) {
          result = value;
        }
      }
      if (desc.kind == tp::EmbeddingBagKind::mean) result /= static_cast<double>(end - begin);
    }
  }
  return out;
}

struct AdamParameter {
  double value = 0;
  double first = 0;
  double second = 0;
  double max_second = 0;

  void step(const tp::AdamDesc& desc, double rate, Index step, double gradient) {
    if (desc.decoupled_weight_decay) {
      value -= rate * desc.weight_decay * value;
    } else {
      gradient += desc.weight_decay * value;
    }
    first = desc.beta1 * first + (1 - desc.beta1) * gradient;
    second = desc.beta2 * second + (1 - desc.beta2) * gradient * gradient;
    max_second = std::max(second, max_second);
    const double corrected =
        (desc.amsgrad ? max_second : second) / (1 - std::pow(desc.beta2, step));
    value -=
        rate * first / (1 - std::pow(desc.beta1, step)) / (std::sqrt(corrected) + desc.epsilon);
  }
};

// Tries every path. The last step varies slowest, so of equals the first has the lowest tags from
// the end backwards.
inline std::pair<std::vector<Index>, double> best_path(Index tags, const tp::CrfDecoderWeights& w,
                                                       std::span<const float> emissions) {
  std::vector<Index> path(std::ssize(emissions) / tags);
  std::pair<std::vector<Index>, double> best = {path, -INFINITY};
  for (std::size_t carry = 0; carry < path.size();) {
    double score = (w.start.empty() ? 0.0 : w.start[path.front()]) +
                   (w.end.empty() ? 0.0 : w.end[path.back()]);
    for (Index t = 0; t < std::ssize(path); ++t)
      score += emissions[t * tags + path[t]] +
               (t == 0 ? 0.0 : w.transitions[path[t - 1] * tags + path[t]]);
    if (score > best.second) best = {path, score};
    for (carry = 0; carry < path.size() && ++path[carry] == tags; ++carry) path[carry] = 0;
  }
  return best;
}

}  // namespace reference
