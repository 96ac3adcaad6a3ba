// The assertions that all suites use.
#pragma once

#include <doctest/doctest.h>
#include <turnpike/turnpike.h>

#include <limits>
#include <string>

#include "support/compare.h"
#include "support/guarded.h"
#include "support/random.h"
#include "support/targets.h"

namespace test {

using Index = std::int64_t;
using Floats = std::vector<float>;
using tp::ErrorCode;

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInf = std::numeric_limits<float>::infinity();

// From 0 to a few of the widest vectors, and some sizes that need loops.
inline std::vector<Index> sizes() {
  std::vector<Index> all = {63, 64, 65, 127, 260, 1000, 4099};
  for (Index n = 0; n <= 36; ++n) all.push_back(n);
  return all;
}

inline void ok(const tp::Status& status) {
  REQUIRE_MESSAGE(status.code() == ErrorCode::ok, std::string(status.message()));
}

template <typename T>
T made(tp::Result<T> result) {
  ok(result.error());
  return *std::move(result);
}

// Also asserts that the plan really runs on the target.
template <typename T>
T made_on(const Target& target, tp::Result<T> result) {
  T plan = made(std::move(result));
  if (target.backend != tp::Backend::automatic) REQUIRE(plan.backend() == target.backend);
  REQUIRE(plan.isa() == target.isa);
  return plan;
}

inline void refused(const tp::Status& status, ErrorCode code, const std::string& words) {
  const std::string message = status.message();
  INFO("message: ", message, "; wanted in it: ", words);
  CHECK(status.code() == code);
  CHECK(message.find(words) != std::string::npos);
}

template <typename T>
void refused(const tp::Result<T>& result, ErrorCode code, const std::string& words) {
  CHECK(!result);
  refused(result.error(), code, words);
}

template <typename Got, typename Want>
void close_to(const Got& got, const Want& want, Tolerance tolerance) {
  const std::string problem = worst_element(got, want, tolerance);
  REQUIRE_MESSAGE(problem.empty(), problem);
}

template <typename Got, typename Want>
void same(const Got& got, const Want& want) {
  close_to(got, want, {});
}

// Calls body(target) for each, with its name in any failure.
template <typename Body>
void on_each(const std::vector<Target>& list, const Body& body) {
  for (const Target& target : list) {
    INFO(target.name());
    body(target);
  }
}

// Calls body(target, random, edge) for each target with each seed.
template <typename Body>
void on_each_seed(const std::vector<Target>& list, int seeds, const Body& body) {
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    on_each(list, [&](const Target& target) {
      Random random(seed);
      body(target, random, edge_for(seed));
    });
  }
}

}  // namespace test
