// Control over the program's operator new, which capped_new.cc replaces.
#pragma once

#include <atomic>
#include <cstddef>

namespace test {

struct Allocations {
  std::atomic<long> live = 0;
  // The allocation that brings this to 0 fails. Negative for never.
  std::atomic<long> until_failure = -1;
  std::atomic<std::size_t> largest_allowed = std::size_t{1} << 40;
};

extern Allocations allocations;

}  // namespace test
