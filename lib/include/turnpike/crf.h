// Viterbi decoding of a linear-chain conditional random field.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"

namespace turnpike {

struct CrfDecoderDesc {
  std::int64_t tags = 0;
};

struct CrfDecoderWeights {
  std::span<const float> transitions = {};  // [from, to]
  std::span<const float> start = {};        // empty means zeros
  std::span<const float> end = {};          // empty means zeros
};

class TURNPIKE_API CrfDecoder : public Plan {
 public:
  using Plan::Plan;
  static Result<CrfDecoder> create(const CrfDecoderDesc& desc, const CrfDecoderWeights& weights,
                                   const Options& options = {}) noexcept;

  // emissions is [steps, tags], path is [steps], and score is one value. scratch holds at least as
  // many values as emissions. The lowest tag wins a tie, from the last step backwards.
  Status run(std::span<const float> emissions, std::span<std::int64_t> path, std::span<float> score,
             std::span<float> scratch) const noexcept;
};

}  // namespace turnpike
