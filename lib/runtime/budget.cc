#include "runtime/budget.h"

#include "runtime/errors.h"

namespace turnpike::detail {
namespace {

constinit thread_local Budget* current_budget = nullptr;

}  // namespace

Budget::Budget(Index bytes) noexcept : allowed_(static_cast<double>(bytes)) {
  if (current_budget == nullptr) current_budget = this;
}

Budget::~Budget() {
  if (current_budget == this) current_budget = nullptr;
}

void Budget::allow_weights(Index count) noexcept {
  if (current_budget != nullptr)
    current_budget->allowed_ += static_cast<double>(count) * kFloatBytes * kCopiesOfWeights;
}

void Budget::spend(const char* what, Index count, double bytes_each) {
  Budget* const budget = current_budget;
  if (budget == nullptr) return;
  budget->spent_ += static_cast<double>(count) * bytes_each;
  if (budget->spent_ <= budget->allowed_) return;
  fail(ErrorCode::limit_exceeded, {"the model's ", what, " exceed its load budget of ",
                                   static_cast<Index>(budget->allowed_) >> 20, " MiB"});
}

}  // namespace turnpike::detail
