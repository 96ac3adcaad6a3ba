// Times the contestants of some cases together, and writes the results.
#pragma once

#include <benchmark/benchmark.h>

#include <list>

#include "bench/contestants.h"

namespace bench {

class Contest {
 public:
  explicit Contest(int threads) : threads_(threads), timer_(threads) {}

  void add_case(const std::string& spec, const Players& players);
  // Runs that many repetitions, and a bounded number more while a control is out.
  void run(int repetitions);
  // Prints Google Benchmark's JSON.
  void print() const;

 private:
  // A case's contestants are measured against its `automatic`, and that against the first case's.
  struct Entry {
    std::string name;
    Contestant contestant;
    std::size_t anchor;
    // For each repetition: the paired ratio to the anchor, the median burst, and the rounds.
    std::vector<double> ratios = {};
    std::vector<double> seconds = {};
    std::vector<Index> rounds = {};
  };

  void repeat();
  [[nodiscard]] bool controls_hold() const;
  [[nodiscard]] double seconds(std::size_t entry) const;
  [[nodiscard]] std::vector<benchmark::BenchmarkReporter::Run> runs(std::size_t entry) const;

  int threads_;
  Timer timer_;
  std::list<Problem> problems_;
  std::vector<Entry> entries_;
};

}  // namespace bench
