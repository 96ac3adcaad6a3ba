// Plays notes through a model file, and through the circuit that the model was trained on, and
// shows that they agree. Usage: amp examples/models/clipper.nam
#include <turnpike/turnpike.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace tp = turnpike;

namespace {

constexpr double kRate = 48000;
constexpr std::size_t kFrames = 24000;
constexpr std::size_t kBlock = 64;
constexpr double kTolerance = -50;  // the error's energy over the signal's, in dB

// A string's low A, whose higher partials die away sooner.
std::vector<float> pluck(float peak) {
  std::vector<float> note(kFrames);
  float largest = 0;
  for (std::size_t i = 0; i < kFrames; ++i) {
    const double t = static_cast<double>(i) / kRate;
    for (int k = 1; k <= 12; ++k) {
      note[i] += static_cast<float>(std::sin(2 * std::numbers::pi * 110 * k * t) *
                                    std::exp(-2 * k * t) / k);
    }
    largest = std::max(largest, std::abs(note[i]));
  }
  for (float& sample : note) sample *= peak / largest;
  return note;
}

// The diode clipper of models/train_clipper.py, which names the parts and the method.
std::vector<double> circuit(const std::vector<float>& input) {
  constexpr int kSubsteps = 8;
  constexpr double kDrive = 4.5, kResistance = 2.2e3, kCapacitance = 47e-9;
  constexpr double kSaturationCurrent = 2.52e-9, kThermalVoltage = 45.3e-3;
  constexpr double dt = 1 / (kRate * kSubsteps);
  constexpr double a = dt / (kResistance * kCapacitance);
  constexpr double b = 2 * kSaturationCurrent * dt / kCapacitance;
  std::vector<double> output;
  double v = 0;
  double before = 0;
  for (const double x : input) {
    for (int step = 1; step <= kSubsteps; ++step) {
      const double target = v + a * kDrive * (before + (x - before) * step / kSubsteps);
      for (int i = 0; i < 6; ++i) {
        const double u = v / kThermalVoltage;
        const double slope = 1 + a + b * std::cosh(u) / kThermalVoltage;
        v -= ((1 + a) * v + b * std::sinh(u) - target) / slope;
      }
    }
    output.push_back(v);
    before = x;
  }
  return output;
}

int report(const tp::Status& error) {
  std::printf("No model is played: %s\n", error.message());
  // A build without models is not at fault.
  return error.code() == tp::ErrorCode::unsupported ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: amp examples/models/clipper.nam\n", stderr);
    return 1;
  }
  const auto amp = tp::AudioModel::load(argv[1]);
  if (!amp) return report(amp.error());
  auto voice = amp->make_state();
  if (!voice) return report(voice.error());

  std::printf("Plucked notes through a model of a diode clipper, and through the circuit itself\n");
  std::printf("The model is a %s of %d weights: %s, %s\n\n", amp->info().architecture.data(),
              static_cast<int>(amp->info().weights), tp::name(amp->backend()),
              tp::name(amp->isa()));
  std::printf("%10s %14s %12s %12s %12s\n", "input peak", "circuit's peak", "model's peak",
              "error in dB", "x real time");
  bool agree = true;
  for (const float peak : {0.03f, 0.1f, 0.3f, 1.0f}) {
    const std::vector<float> note = pluck(peak);
    std::vector<float> played(kFrames);
    voice->reset();
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < kFrames; i += kBlock) {
      const tp::Status status = amp->run({&note[i], kBlock}, {&played[i], kBlock}, *voice);
      if (!status) return report(status);
    }
    const std::chrono::duration<double> busy = std::chrono::steady_clock::now() - start;

    const std::vector<double> want = circuit(note);
    double error = 0, energy = 0;
    for (std::size_t i = 0; i < kFrames; ++i) {
      error += std::pow(played[i] - want[i], 2);
      energy += std::pow(want[i], 2);
    }
    const double decibels = 10 * std::log10(error / energy);
    agree = agree && decibels < kTolerance;
    std::printf("%10.2f %14.3f %12.3f %12.1f %12.0f\n", peak, std::ranges::max(want),
                std::ranges::max(played), decibels, kFrames / kRate / busy.count());
  }
  std::printf(agree ? "\nThe model follows the circuit, with errors below %.0f dB.\n"
                    : "\nThe model does NOT follow the circuit with errors below %.0f dB.\n",
              kTolerance);
  return agree ? 0 : 1;
}
