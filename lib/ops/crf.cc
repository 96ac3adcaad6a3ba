#include "turnpike/crf.h"

#include "runtime/aligned_buffer.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct CrfData : PlanData {
  Kernel<ViterbiShape> kernel;
  AlignedBuffer weights;
};

}  // namespace

Result<CrfDecoder> CrfDecoder::create(const CrfDecoderDesc& desc, const CrfDecoderWeights& weights,
                                      const Options& options) noexcept {
  return make_plan<CrfDecoder, CrfData>(options, [&](Planner& planner, CrfData& plan) {
    const Index n = desc.tags;
    check_dimension("tags", n, 1);
    check_tensor("transitions", weights.transitions, {n, n});
    check_tensor("start", weights.start, {n}, Presence::optional);
    check_tensor("end", weights.end, {n}, Presence::optional);
    plan.kernel = planner.kernel(ViterbiShape{n});
    const Index pitch = plan.kernel.shape.pitch();
    plan.weights = AlignedBuffer(checked_count("transitions", {2 + 2 * n, pitch}));
    const auto row = [&](Index i) { return plan.weights.data() + i * pitch; };
    std::ranges::copy(weights.start, row(0));
    std::ranges::copy(weights.end, row(1));
    for (Index from = 0; from < n; ++from) {
      for (Index to = 0; to < n; ++to)
        row(2 + from)[to] = row(2 + n + to)[from] = weights.transitions[from * n + to];
    }
    return "crf decoder " + std::to_string(n);
  });
}

Status CrfDecoder::run(std::span<const float> emissions, std::span<std::int64_t> path,
                       std::span<float> score, std::span<float> scratch) const noexcept {
  const auto& plan = static_cast<const CrfData&>(*data_);
  const Index tags = plan.kernel.shape.tags;
  const Index steps = items_in(emissions, tags);
  return run_checked(
      flushed([&] {
        if (steps > 0)
          plan.kernel({plan.weights.data(), emissions.data(), scratch.data(), path.data(),
                       score.data(), steps});
      }),
      buffer("emissions", emissions, steps, tags), buffer("path", path, 1, steps),
      buffer("score", score, 1, 1),
      buffer("scratch", scratch, 1, std::max(std::ssize(scratch), std::ssize(emissions))));
}

}  // namespace turnpike
