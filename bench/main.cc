// The program behind bench/compare.
//   turnpike-bench [FLAG...] SPEC...           times the cases together, as JSON
//   turnpike-bench --check [FLAG...] SPEC...   only reads them
//   turnpike-bench --load=NAME SPEC            times one load of an ONNX case, as JSON
//   turnpike-bench --machine                   measures the machine's limits
// The flags are --threads=N, --repetitions=N and --player=FILE.
#include <cstdio>

#include "bench/contest.h"
#include "bench/loading.h"
#include "bench/machine.h"

int main(int argc, char** argv) {
  benchmark::BenchmarkReporter::Context::executable_name = argv[0];
  std::vector<std::string> specs;
  bench::Players players;
  int threads = 1;
  int repetitions = 9;
  bool check_only = false;
  std::string loader;
  std::string doing;
  try {
    for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
      doing = word;
      const auto number = [&] { return std::max(1, std::stoi(word.substr(word.find('=') + 1))); };
      if (word == "--machine") {
        bench::print_machine_limits();
      } else if (word == "--check") {
        check_only = true;
      } else if (word.starts_with("--threads=")) {
        threads = number();
      } else if (word.starts_with("--repetitions=")) {
        repetitions = number();
      } else if (word.starts_with("--player=")) {
        bench::add_player(players, word.substr(word.find('=') + 1));
      } else if (word.starts_with("--load=")) {
        loader = word.substr(word.find('=') + 1);
      } else if (!loader.empty()) {
        bench::print_load(bench::Problem(word), loader);
      } else if (check_only) {
        const bench::Problem unused(word);
      } else {
        specs.push_back(word);
      }
    }
    if (specs.empty()) return 0;
    bench::Contest contest(threads);
    for (const std::string& spec : specs) contest.add_case(doing = spec, players);
    contest.run(repetitions);
    contest.print();
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "%s: %s\n", doing.c_str(), problem.what());
    return 1;
  }
  return 0;
}
