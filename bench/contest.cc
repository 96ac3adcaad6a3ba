#include "bench/contest.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace bench {
namespace {

using Run = benchmark::BenchmarkReporter::Run;

// Of one repetition, so nine have about 150 rounds. Long calls get fewer: those that start within
// this time for each case.
constexpr int kRounds = 17;
constexpr double kCaseSeconds = 0.25;

// ONNX Runtime goes through much code for a whole model, and after another contestant its second
// call can still be a sixth slower than its eighth.
constexpr int kNetworkWarmCalls = 8;

// bench/report.py accepts 3%. Stopping as soon as that was met would leave many a case at its edge.
constexpr double kControlAim = 0.025;
// The repetitions that are added for a control's sake end at this many times those asked for, or
// when they have taken this many seconds for each one asked for.
constexpr int kMostRepetitions = 8;
constexpr double kMostExtraSeconds = 3;

}  // namespace

void Contest::add_case(const std::string& spec, const Players& players) {
  const std::size_t first = entries_.size();
  for (const Contestant& c : contestants(problems_.emplace_back(spec), players, threads_, timer_))
    entries_.push_back({spec + "/" + c.name, c, entries_.size() == first ? 0 : first});
}

// Where weights and code land in memory moves a time by several percent, for as long as they stay
// there. So each repetition makes every call anew, in another order and with gaps between them.
void Contest::repeat() {
  std::vector<Call> calls(entries_.size());
  std::vector<std::vector<char>> gaps;
  for (const std::size_t i : timer_.shuffled(entries_.size())) {
    gaps.emplace_back(64 * timer_.below(1024));
    calls[i] = entries_[i].contestant.make();
    if (!calls[i]) throw std::runtime_error(entries_[i].name + " could not be made again");
  }
  const int warm_calls = problems_.front().network ? kNetworkWarmCalls : 1;
  const std::vector<Bursts> bursts = timer_.rounds(
      calls, kRounds, kCaseSeconds * static_cast<double>(problems_.size()), warm_calls);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    entry.ratios.push_back(paired_ratio(bursts[i], bursts[entry.anchor]));
    entry.seconds.push_back(median(bursts[i]));
    entry.rounds.push_back(std::ssize(bursts[i]));
  }
}

bool Contest::controls_hold() const {
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    return entry.contestant.name != "control" || std::abs(median(entry.ratios) - 1) <= kControlAim;
  });
}

void Contest::run(int repetitions) {
  for (int i = 0; i < repetitions; ++i) repeat();
  double left = kMostExtraSeconds * repetitions;
  for (int i = repetitions; i < kMostRepetitions * repetitions && left > 0 && !controls_hold(); ++i)
    left -= seconds_of([this] { repeat(); });
}

double Contest::seconds(std::size_t entry) const {
  const Entry& e = entries_[entry];
  return entry == 0 ? median(e.seconds) : median(e.ratios) * seconds(e.anchor);
}

// Every repetition is given at the machine's median speed, so that a reader who divides two
// entries' medians gets the paired ratio.
std::vector<Run> Contest::runs(std::size_t entry) const {
  const Entry& e = entries_[entry];
  Run run;
  run.run_name.function_name = e.name;
  run.family_index = static_cast<Index>(entry);
  run.per_family_instance_index = 0;
  run.repetitions = std::ssize(e.ratios);
  run.report_label = e.contestant.label;
  run.time_unit = benchmark::kMicrosecond;
  run.counters.insert(e.contestant.counters.begin(), e.contestant.counters.end());
  std::vector<Run> all;
  const auto add = [&](Index iterations, double total) -> Run& {
    run.iterations = iterations;
    run.real_accumulated_time = run.cpu_accumulated_time = total;
    return all.emplace_back(run);
  };

  std::vector<double> times;
  for (Index i = 0; i < run.repetitions; ++i) {
    run.repetition_index = i;
    times.push_back(e.ratios[i] * seconds(e.anchor));
    add(e.rounds[i], times[i] * static_cast<double>(e.rounds[i])).counters["measured_us"] =
        1e6 * e.seconds[i];
  }
  if (times.size() == 1) return all;

  const auto count = static_cast<double>(times.size());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / count;
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  const double deviation = std::sqrt(squares / (count - 1));
  run.run_type = Run::RT_Aggregate;
  add(run.repetitions, mean * count).aggregate_name = "mean";
  add(run.repetitions, median(times) * count).aggregate_name = "median";
  add(run.repetitions, deviation * count).aggregate_name = "stddev";
  run.aggregate_unit = benchmark::kPercentage;
  add(run.repetitions, deviation / mean).aggregate_name = "cv";
  return all;
}

void Contest::print() const {
  benchmark::JSONReporter reporter;
  reporter.ReportContext({});
  for (std::size_t i = 0; i < entries_.size(); ++i) reporter.ReportRuns(runs(i));
  reporter.Finalize();
}

}  // namespace bench
