#include "ops/crf_layer.h"

#include "runtime/validation.h"

namespace turnpike::detail {

CrfLayer::CrfLayer(Planner& planner, const CrfDecoderDesc& desc, const CrfDecoderWeights& weights) {
  const Index n = desc.tags;
  check_dimension("tags", n, 1);
  check_tensor("transitions", weights.transitions, {n, n});
  check_tensor("start", weights.start, {n}, Presence::optional);
  check_tensor("end", weights.end, {n}, Presence::optional);
  kernel_ = planner.kernel(ViterbiShape{n});
  const Index pitch = kernel_.shape.pitch();
  weights_ = AlignedBuffer(checked_count("transitions", {2 + 2 * n, pitch}));
  const auto row = [&](Index i) { return weights_.data() + i * pitch; };
  std::ranges::copy(weights.start, row(0));
  std::ranges::copy(weights.end, row(1));
  for (Index from = 0; from < n; ++from) {
    for (Index to = 0; to < n; ++to)
      row(2 + from)[to] = row(2 + n + to)[from] = weights.transitions[from * n + to];
  }
}

}  // namespace turnpike::detail
