// Finds the element that is furthest outside its tolerance.
#pragma once

#include <cmath>
#include <iterator>
#include <sstream>
#include <string>

namespace test {

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

// Empty if all agree. NaN and infinities must match.
template <typename Got, typename Want>
std::string worst_element(const Got& got, const Want& want, Tolerance tolerance = {}) {
  const auto count = std::end(want) - std::begin(want);
  std::ostringstream text;
  if (std::end(got) - std::begin(got) != count) {
    text << "got " << std::end(got) - std::begin(got) << " values, want " << count;
    return text.str();
  }
  double worst = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const auto a = static_cast<double>(std::begin(got)[i]);
    const auto b = static_cast<double>(std::begin(want)[i]);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double excess =
        std::isfinite(a) && std::isfinite(b)
            ? std::abs(a - b) - tolerance.absolute - tolerance.relative * std::abs(b)
            : INFINITY;
    if (excess <= worst) continue;
    worst = excess;
    text.str("");
    text.precision(9);
    text << "element " << i << " of " << count << ": got " << a << ", want " << b;
  }
  return text.str();
}

}  // namespace test
