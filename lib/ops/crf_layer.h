#pragma once

#include "runtime/aligned_buffer.h"
#include "runtime/layer.h"
#include "runtime/planner.h"
#include "turnpike/crf.h"

namespace turnpike::detail {

// Operands: the emissions, the int64 path, the score, and room for as many values as the emissions
// have. The count is that of the steps.
class CrfLayer final : public Layer {
 public:
  CrfLayer(Planner& planner, const CrfDecoderDesc& desc, const CrfDecoderWeights& weights);

  [[nodiscard]] Index tags() const { return kernel_.shape.tags; }
  [[nodiscard]] std::string name() const override {
    return "crf decoder " + std::to_string(tags());
  }
  void run(const Call& call) const noexcept override {
    kernel_({weights_.data(), call.input(0), call.output(3), call.output<std::int64_t>(1),
             call.output(2), call.count});
  }

 private:
  Kernel<ViterbiShape> kernel_;
  AlignedBuffer weights_;
};

}  // namespace turnpike::detail
