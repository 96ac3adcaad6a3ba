// One seeded problem for each kernel path, for the tests of what all ops promise.
#pragma once

#include <turnpike/turnpike.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace test {

// Buffers are there from the start. create() allocates only what the library does.
struct OpUnderTest {
  std::string name;
  std::function<turnpike::Status(const turnpike::Options&)> create;
  std::function<turnpike::Status()> run;
  std::function<void()> drop;
  std::shared_ptr<std::vector<float>> output;
  std::function<turnpike::Plan()> plan;
};

// With `large`, the ops that can use threads have enough work for several. Inputs lie within
// `amplitude` of zero.
std::vector<OpUnderTest> every_op(bool large = false, double amplitude = 1);

}  // namespace test
