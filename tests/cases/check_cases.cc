// Runs conformance cases on every instruction set and backend.
#include <algorithm>
#include <cstdio>

#include "cases/case.h"

namespace test {
namespace {

namespace fs = std::filesystem;

struct Tally : Runs {
  int passed = 0;
  int failed = 0;
  int skipped_runs = 0;
  int shortened = 0;
  int with_fewer_calls = 0;
  std::map<std::string, int> skipped_cases;  // by reason
};

// `automatic` is what users get, so the cases run on it in every build.
std::vector<Target> case_targets() {
  std::vector<Target> found = targets();
  if (std::ranges::count(found, tp::Backend::automatic, &Target::backend) == 0)
    found.push_back({tp::Backend::automatic, found.back().isa});
  return found;
}

void run_once(const fs::path& path, const safetensors::File& file, const Target& target,
              Tally& tally) {
  Case c(path, file, target, tally);
  if (emulator_flushes_f16() && target.isa == tp::Isa::avx2 &&
      c.attribute<std::string>("storage", "") == "f16") {
    ++tally.skipped_runs;
    return;
  }
  const auto families = {run_cell_case,      run_conv_case,  run_dense_case,   run_elementwise_case,
                         run_formula_case,   run_model_case, run_network_case, run_pool_case,
                         run_recurrent_case, run_rows_case,  run_training_case};
  if (std::ranges::none_of(families, [&](const auto run) { return run(c); }))
    throw std::runtime_error("unknown op " + c.op());
  c.check_all_compared();
}

void run_file(const fs::path& path, Tally& tally) {
  bool passed = true;
  const auto fail = [&](const std::string& where, const std::exception& problem) {
    std::printf("FAIL %s%s: %s\n", path.string().c_str(), where.c_str(), problem.what());
    passed = false;
  };
  try {
    safetensors::File file = read_case(path);
    if (const std::string reason = reason_to_skip(file); !reason.empty()) {
      ++tally.skipped_cases[reason];
      return;
    }
    if (shorten_signals(file)) ++tally.shortened;
    if (shorten_calls(file)) ++tally.with_fewer_calls;
    for (const Target& target : case_targets()) {
      try {
        run_once(path, file, target, tally);
      } catch (const std::exception& problem) {
        fail(" on " + target.name(), problem);
      }
    }
  } catch (const std::exception& problem) {
    fail("", problem);
  }
  ++(passed ? tally.passed : tally.failed);
}

void run_path(const fs::path& path, Tally& tally) {
  std::error_code problem;
  if (!fs::is_directory(path, problem)) return run_file(path, tally);
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator it(path, problem), end; !problem && it != end;
       it.increment(problem)) {
    if (it->path().extension() == ".safetensors") files.push_back(it->path());
  }
  if (problem || files.empty()) {
    std::printf("FAIL %s: %s\n", path.string().c_str(),
                problem ? problem.message().c_str() : "no .safetensors file in this folder");
    ++tally.failed;
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) run_file(file, tally);
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  const bool help = argc == 2 && std::string_view(argv[1]) == "--help";
  if (argc < 2 || help) {
    std::fputs("usage: check-cases PATH...\nEach PATH is a case file, or a folder of them.\n",
               help ? stdout : stderr);
    return help ? 0 : 2;
  }
  test::Tally tally;
  for (int i = 1; i < argc; ++i) test::run_path(argv[i], tally);

  for (const test::Target& target : test::case_targets())
    std::printf("%s served %d runs\n", target.name().c_str(), tally.served[target.name()]);
  std::printf("not available here: %s\n", test::names(test::targets(false)).c_str());
  if (tally.skipped_runs > 0)
    std::printf("skipped %d runs with f16 weights on avx2: QEMU's F16C loses f16's subnormals\n",
                tally.skipped_runs);
  for (const auto& [reason, count] : tally.skipped_cases)
    std::printf("skipped %d cases: %s\n", count, reason.c_str());
  if (tally.shortened > 0)
    std::printf(
        "skipped all but the first frames of %d cases, as TURNPIKE_TEST_MODEL_FRAMES asks\n",
        tally.shortened);
  if (tally.with_fewer_calls > 0)
    std::printf("skipped all but the first calls of %d cases, as TURNPIKE_TEST_MODEL_CALLS asks\n",
                tally.with_fewer_calls);
  int declined = 0;
  for (const auto& [reason, count] : tally.declined) declined += count;
  std::printf("the JIT declined %d runs\n", declined);
  for (const auto& [reason, count] : tally.declined)
    std::printf("  %d: %s\n", count, reason.c_str());
  std::printf("the largest error that passed is %.2f of its tolerance\n", tally.closest_call);
  std::printf("%d passed, %d failed\n", tally.passed, tally.failed);
  constexpr int kAllSkipped = 77;  // as Meson reads it
  return tally.failed > 0 ? 1 : tally.passed > 0 ? 0 : kAllSkipped;
}
