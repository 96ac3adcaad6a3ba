// Each pass of a network can be left out without changing what it computes.
#include "networks/passes.h"

#include "cases/network_cases.h"
#include "graph/tensors/network_plan.h"
#include "networks/random/network.h"
#include "support/check.h"

namespace test {
namespace {

namespace fs = std::filesystem;

struct OpenNetwork : tp::Network {
  // How many different addresses its steps are given.
  [[nodiscard]] std::size_t places() const {
    const auto& plan = static_cast<const tp::detail::tensors::NetworkPlan&>(*data_);
    const auto memory = plan.runner->make_memory();
    return std::set(memory.operands.begin(), memory.operands.end()).size();
  }
};

TEST_SUITE_BEGIN("network_passes");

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
        const std::string problem =
            problem_with_network(entry.path(), file, target,
                                 [&](const auto& model, const auto& desc, const auto& options) {
                                   return load_network(model, desc, options, left_out);
                                 });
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

TEST_CASE("so do the exported models of the oracle") {
  const char* folder = std::getenv("TURNPIKE_TEST_ORACLE");
  REQUIRE_MESSAGE(folder != nullptr, "Meson sets it to tests/oracle/solved/cases/networks");
  CHECK(check_without_passes(folder) > 0);
}

TEST_CASE("each pass changes the steps or the memory of some network") {
  LeftOut matters;
  for (int seed = 0; seed < 200 && !matters.all(); ++seed) {
    const RandomNetwork file = random_network(seed);
    const auto outline = [&](LeftOut left_out) {
      const OpenNetwork network = {made(load_network(file.model, file.desc, {}, left_out))};
      return std::pair(network.info().steps, network.places());
    };
    const auto usual = outline({});
    for (std::size_t pass = 0; pass < kPasses; ++pass)
      matters[pass] = matters[pass] || outline(LeftOut().set(pass)) != usual;
  }
  CHECK_MESSAGE(matters.all(), "all are the same ", without(~matters));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
