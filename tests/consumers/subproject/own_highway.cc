// A parent that uses Highway itself, and restricts its targets, must not disturb Turnpike.
#include <hwy/highway.h>
#include <turnpike/turnpike.h>

int main() {
  namespace hn = hwy::HWY_NAMESPACE;
  const auto before = turnpike::Elementwise::create({.size = 4});
  hwy::DisableTargets(~HWY_STATIC_TARGET);
  const auto targets = hwy::SupportedTargets();
  const auto after = turnpike::Elementwise::create({.size = 4});
  const float own = hn::GetLane(hn::Set(hn::ScalableTag<float>(), 2));
  return before && after && before->isa() == after->isa() && hwy::SupportedTargets() == targets &&
                 own == 2
             ? 0
             : 1;
}
