#include "runtime/backend_rules.h"

namespace turnpike::detail {
namespace {

// Where no rule applies, fixed sizes save generated code its tails, its tests and its loop counts.
template <typename Shape>
const char* rule(const Shape& /*shape*/) {
  return nullptr;
}

const char* rule(const PoolBlockShape& shape) {
  const bool collides =
      shape.most_taps[1] > Tuning::Pooling::kCollidingTaps && shape.most_taps[2] == 0 &&
      shape.column_step.source * kFloatBytes % Tuning::Pooling::kCollidingBytes == 0;
  return collides ? "a pass across rows that share cache sets is faster in smaller tiles" : nullptr;
}

const char* rule(const MapShape& shape) {
  const bool is_plain = shape.program.compiled != Program::kInterpreted &&
                        shape.program.steps.size() <= Tuning::kMostLightSteps;
  return is_plain && shape.size >= Tuning::kLongLoop ? "a long loop gains nothing from a fixed size"
                                                     : nullptr;
}

}  // namespace

const char* reason_for_highway(const AnyShape& shape) {
  return std::visit([](const auto& s) { return rule(s); }, shape);
}

}  // namespace turnpike::detail
