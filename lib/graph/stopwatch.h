// Times the steps of a model's profile.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace turnpike::detail {

class Stopwatch {
 public:
  Stopwatch() { reading_ = std::min({lap(), lap(), lap(), lap()}); }

  // The seconds since the last lap, less what it takes to read the clock.
  double lap() {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    return std::max(0.0, std::chrono::duration<double>(last_ - before).count() - reading_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point last_ = Clock::now();
  double reading_ = 0;
};

}  // namespace turnpike::detail
