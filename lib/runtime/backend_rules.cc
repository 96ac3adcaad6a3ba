#include "runtime/backend_rules.h"

namespace turnpike::detail {
namespace {

// Where no rule applies, fixed sizes save generated code its tails, its tests and its loop counts.
template <typename Shape>
const char* rule(const Shape& /*shape*/) {
  return nullptr;
}

const char* rule(const PoolRowShape& shape) {
  // Generated code unrolls along the width. Positions whole KiB apart meet in a few sets of L1.
  const bool collides = shape.width.kernel == 1 && shape.source_pitch * kFloatBytes % 1024 == 0;
  return collides ? "a pass across many channels is faster unrolled along them" : nullptr;
}

const char* rule(const PoolPlanesShape& shape) {
  return shape.axes[2].targets() == 1
             ? "with one output in a row, vectors are better laid along the taps"
             : nullptr;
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
