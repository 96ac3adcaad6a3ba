// Each pass of a network can be left out without changing what it computes.
#include "networks/passes.h"

#include "cases/case.h"
#include "support/check.h"

namespace test {
namespace {

namespace fs = std::filesystem;

TEST_SUITE_BEGIN("network_passes");

// Empty if the case passes.
std::string problem_with(const fs::path& path, const safetensors::File& file, const Target& target,
                         LeftOut left_out) {
  try {
    Runs runs;
    Case c(path, file, target, runs);
    run_network_case_with(c, [&](const auto& model, const auto& desc, const auto& options) {
      return load_network(model, desc, options, left_out);
    });
    c.check_all_compared();
    return "";
  } catch (const std::exception& problem) {
    return problem.what();
  }
}

// Returns how many cases there were.
int check_without_passes(const fs::path& folder) {
  int count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".safetensors") continue;
    safetensors::File file = read_case(entry.path());
    if (!is_network_case(file)) continue;
    shorten_calls(file);
    for (const Target& target : widest_targets()) {
      for (const LeftOut left_out : ways_to_leave_out()) {
        const std::string problem = problem_with(entry.path(), file, target, left_out);
        CHECK_MESSAGE(problem.empty(), entry.path().string(), " on ", target.name(), " ",
                      without(left_out), ": ", problem);
      }
    }
    ++count;
  }
  return count;
}

TEST_CASE("the conformance cases pass without each pass") {
  const char* folder = std::getenv("TURNPIKE_TEST_CASES");
  if (folder == nullptr) {
    MESSAGE("skipped: no conformance data, or this build is emulated or sanitized");
    return;
  }
  CHECK(check_without_passes(folder) > 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
