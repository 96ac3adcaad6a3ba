#include "turnpike/crf.h"

#include "ops/crf_layer.h"

namespace turnpike {

using namespace detail;

Result<CrfDecoder> CrfDecoder::create(const CrfDecoderDesc& desc, const CrfDecoderWeights& weights,
                                      const Options& options) noexcept {
  return plan_of_layer<CrfDecoder, CrfLayer>(options, desc, weights);
}

Status CrfDecoder::run(std::span<const float> emissions, std::span<std::int64_t> path,
                       std::span<float> score, std::span<float> scratch) const noexcept {
  const auto& layer = layer_of<CrfLayer>(*data_);
  const Index steps = items_in(emissions, layer.tags());
  return check_and_run(
      layer, steps, buffer("emissions", emissions, steps, layer.tags()),
      buffer("path", path, 1, steps), buffer("score", score, 1, 1),
      buffer("scratch", scratch, 1, std::max(std::ssize(scratch), std::ssize(emissions))));
}

}  // namespace turnpike
