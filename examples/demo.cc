// Streams a generated signal through a seeded LSTM on each instruction set and backend, and shows
// that they agree and how fast each is.
#include <turnpike/turnpike.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace tp = turnpike;

namespace {

constexpr std::size_t kHidden = 32;
constexpr std::size_t kBlock = 64;
constexpr std::size_t kSamples = 48000;  // one second
constexpr float kTolerance = 1e-5f;

// Returns the best of a few passes, in seconds.
double stream(const tp::Recurrent& lstm, tp::RecurrentState& state, std::span<const float> signal,
              std::span<float> output) {
  double best = INFINITY;
  for (int pass = 0; pass < 3; ++pass) {
    state.reset();
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < kSamples; i += kBlock)
      lstm.run(signal.subspan(i, kBlock), output.subspan(i * kHidden, kBlock * kHidden), state);
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main() {
  std::mt19937 generator(1);
  const auto seeded = [&](std::size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution(-0.3f, 0.3f)(generator);
    return values;
  };
  const std::vector<float> input = seeded(4 * kHidden);
  const std::vector<float> recurrent = seeded(4 * kHidden * kHidden);
  const std::vector<float> bias = seeded(4 * kHidden);
  std::vector<float> signal(kSamples);  // a rising tone
  for (std::size_t i = 0; i < kSamples; ++i)
    signal[i] = static_cast<float>(std::sin(2e-6 * std::pow(i, 2)));

  std::printf("One second at 48 kHz through an LSTM of %zu units, in blocks of %zu samples\n\n",
              kHidden, kBlock);
  std::printf("%-30s %14s %12s %12s\n", "plan", "ns per sample", "x real time", "difference");
  std::vector<float> first;
  bool agree = true;
  for (const tp::Isa isa :
       {tp::Isa::scalar, tp::Isa::sse4, tp::Isa::avx2, tp::Isa::avx512, tp::Isa::neon}) {
    for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::jit}) {
      if (!tp::is_available(isa) || (backend == tp::Backend::jit && isa == tp::Isa::scalar))
        continue;
      const auto lstm =
          tp::Recurrent::create({.cell = tp::Cell::lstm, .input_size = 1, .hidden_size = kHidden},
                                {.input = input, .recurrent = recurrent, .input_bias = bias},
                                {.backend = backend, .max_isa = isa});
      auto state = lstm ? lstm->make_state() : lstm.error();
      if (!state) {
        std::printf("%s, %s: %s\n", tp::name(backend), tp::name(isa), state.error().message());
        agree = agree && state.error().code() == tp::ErrorCode::unsupported;
        continue;
      }
      std::vector<float> output(kSamples * kHidden, NAN);
      const double seconds = stream(*lstm, *state, signal, output);
      if (first.empty()) first = output;
      float worst = 0;
      for (std::size_t i = 0; i < output.size(); ++i) {
        agree = agree && std::abs(output[i] - first[i]) <= kTolerance;
        worst = std::max(worst, std::abs(output[i] - first[i]));
      }
      std::printf("%-30s %14.1f %12.0f %12.1e\n", lstm->describe().data(), seconds / kSamples * 1e9,
                  1 / seconds, worst);
    }
  }
  std::printf(agree ? "\nAll agree within %.0e.\n" : "\nThey do NOT agree within %.0e.\n",
              kTolerance);
  return agree ? 0 : 1;
}
