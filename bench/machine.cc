// One core's limits. This file is built for the machine that it runs on.
#include "bench/machine.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace bench {
namespace {

#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif
using Vector = float __attribute__((vector_size(kVectorBytes)));
constexpr int kChains = 12;

#ifdef __clang__
constexpr const char* kCompiler = __VERSION__;
#else
constexpr const char* kCompiler = "GCC " __VERSION__;
#endif

// The best of several tries, in `amount` per second.
template <typename Work>
double best_rate(double amount, const Work& work) {
  double best = 0;
  for (int i = 0; i < 9; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::max(
        best,
        amount / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// Runs step(chain, round) on independent chains, and keeps the compiler from dropping any.
template <typename Step>
[[gnu::noinline]] void run_chains(std::size_t rounds, const Step& step) {
  Vector chains[kChains];
  for (int c = 0; c < kChains; ++c) chains[c] = Vector{} + static_cast<float>(c);
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (int c = 0; c < kChains; ++c) chains[c] = step(chains[c], round * kChains + c);
  }
  for (const Vector& chain : chains) [[maybe_unused]] const volatile Vector sink = chain;
}

double fma_peak() {
  constexpr std::size_t kRounds = 2'000'000;
  return best_rate(2.0 * kRounds * kChains * kVectorBytes / sizeof(float), [] {
    run_chains(kRounds, [](Vector v, std::size_t) { return v * 0.5f + 0.25f; });
  });
}

double read_bandwidth(std::size_t bytes) {
  const std::size_t rounds = bytes / kVectorBytes / kChains;
  const std::vector<Vector> data(rounds * kChains, Vector{} + 1);
  const std::size_t passes = std::max<std::size_t>(1, (std::size_t{256} << 20) / bytes);
  return best_rate(static_cast<double>(passes * data.size() * kVectorBytes), [&] {
    for (std::size_t pass = 0; pass < passes; ++pass)
      run_chains(rounds, [&](Vector v, std::size_t i) { return v + data[i]; });
  });
}

std::size_t cache_size(int name, std::size_t usual) {
  return sysconf(name) > 0 ? static_cast<std::size_t>(sysconf(name)) : usual;
}

}  // namespace

void print_machine_limits() {
  const std::size_t l1 = cache_size(_SC_LEVEL1_DCACHE_SIZE, std::size_t{32} << 10);
  const std::size_t l2 = cache_size(_SC_LEVEL2_CACHE_SIZE, std::size_t{1} << 20);
  const std::size_t l3 = cache_size(_SC_LEVEL3_CACHE_SIZE, 8 * l2);
  std::printf(R"({"compiler": "%s", "flops": %g, "levels": [)", kCompiler, fma_peak());
  std::printf(R"({"name": "L1", "size": %zu, "bandwidth": %g}, )", l1, read_bandwidth(l1 * 3 / 4));
  std::printf(R"({"name": "L2", "size": %zu, "bandwidth": %g}, )", l2, read_bandwidth(l2 / 4));
  // Other cores share L3, so only a small part of it is sure to be ours.
  std::printf(R"({"name": "L3", "size": %zu, "bandwidth": %g}, )", l3, read_bandwidth(4 * l2));
  std::printf(R"({"name": "memory", "size": 0, "bandwidth": %g}]})",
              read_bandwidth(std::size_t{512} << 20));
}

}  // namespace bench
