// The Google Benchmark program behind bench/compare.
//   turnpike-bench [--threads=N] [--benchmark_...] SPEC...   times each case
//   turnpike-bench --check SPEC...                           only reads them
//   turnpike-bench --machine                                 measures the machine's limits
#include <benchmark/benchmark.h>
#include <turnpike/openmp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <list>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "bench/problem.h"
#include "support/compare.h"

namespace bench {
namespace {

struct Contestant {
  std::string name;
  Call call;
  std::string label = {};
  benchmark::UserCounters counters = {};
};

double median_seconds(const Call& call, int calls) {
  std::vector<double> seconds;
  for (int i = 0; i < calls; ++i) {
    const auto start = std::chrono::steady_clock::now();
    call();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

double heap_bytes() {
#ifdef __GLIBC__
  return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
#else
  return 0;
#endif
}

std::vector<Contestant> our_contestants(Problem& problem, int threads) {
  std::vector<Contestant> all;
  // Without the cache, each plan pays for its code.
  tp::set_jit_limits({.cached_kernels = 0});
  for (const tp::Backend backend :
       {tp::Backend::automatic, tp::Backend::highway, tp::Backend::jit}) {
    const tp::Options options = {
        .backend = backend,
        .executor = threads > 1 ? tp::openmp_executor(threads) : tp::Executor{}};
    Contestant c = {tp::name(backend), {}};
    const double before = heap_bytes();
    const std::optional<Call> call = turnpike_call(problem, options, c.label);
    if (!call) continue;
    c.call = *call;
    c.counters["heap_bytes"] = heap_bytes() - before;
    // A backward max would be timed with the forward pass that makes its indices.
    if (problem.pool.indices == tp::PoolIndices::none)
      c.counters["create_us"] =
          1e6 * median_seconds([&] { turnpike_call(problem, options, c.label); }, 3);
    c.counters.insert(
        {{"flops", problem.flops}, {"bytes", problem.bytes}, {"passes", problem.passes}});
    all.push_back(std::move(c));
  }
  return all;
}

void register_case(const std::string& spec, Problem& problem, int threads) {
  std::vector<float> first;
  const auto check_output = [&](const std::string& name, const Call& call) {
    problem.reset();
    const std::vector<float> before(problem.out.begin(), problem.out.end());
    call();
    if (std::ranges::equal(before, problem.out)) throw std::runtime_error(name + " wrote nothing");
    if (first.empty()) first.assign(problem.out.begin(), problem.out.end());
    const double sum_noise = problem.op == "sum" ? 1e-5 * std::sqrt(problem.n) : 0;
    const std::string difference =
        test::worst_element(problem.out, first, {1e-4 + sum_noise, 1e-3});
    if (!difference.empty())
      throw std::runtime_error(name + " disagrees with the first contestant at " + difference);
  };

  std::vector<Contestant> all = our_contestants(problem, threads);
  for (const Contestant& c : all) check_output(c.name, c.call);
  for (const Peer& peer : peers()) {
    if (problem.storage != tp::WeightStorage::f32 || problem.silence) break;
    problem.reset();
    const std::vector<Call> calls = peer.calls(problem, threads);
    for (const Call& call : calls) check_output(peer.name, call);
    if (calls.empty()) continue;
    std::vector<double> seconds(calls.size(), INFINITY);
    for (std::size_t i = 0; calls.size() > 1 && i < 3 * calls.size(); ++i) {
      seconds[i % calls.size()] =
          std::min(seconds[i % calls.size()], median_seconds(calls[i % calls.size()], 15));
    }
    all.push_back(
        {peer.name, calls[std::ranges::min_element(seconds) - seconds.begin()], peer.version});
  }

  for (const Contestant& c : all) {
    const auto timed = [c](benchmark::State& state) {
      c.call();  // the contestant before has had the caches
      while (state.KeepRunning()) c.call();
      state.SetLabel(c.label);
      state.counters = c.counters;
    };
    benchmark::RegisterBenchmark((spec + "/" + c.name).c_str(), timed)
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::list<bench::Problem> problems;
  int threads = 1;
  bool check_only = false;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    try {
      if (word == "--machine") {
        bench::print_machine_limits();
      } else if (word == "--check") {
        check_only = true;
      } else if (word.starts_with("--threads=")) {
        threads = std::stoi(word.substr(word.find('=') + 1));
      } else if (check_only) {
        const bench::Problem unused(word);
      } else {
        bench::register_case(word, problems.emplace_back(word), threads);
      }
    } catch (const std::exception& problem) {
      std::fprintf(stderr, "%s: %s\n", word.c_str(), problem.what());
      return 1;
    }
  }
  if (!problems.empty()) benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  return 0;
}
