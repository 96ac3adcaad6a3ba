// Takes the noise out of a recording of speech, with the GTCRN network.
#include <turnpike/turnpike.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "audio_reader.h"

namespace tp = turnpike;

namespace {

constexpr const char* kUsage = "usage: denoise gtcrn.onnx NOISY.wav CLEAN.wav";
constexpr int kSampleRate = 16000;
constexpr std::size_t kHop = 256;
constexpr std::size_t kWindow = 2 * kHop;
constexpr std::size_t kSpectrum = 2 * (kHop + 1);  // the real and the imaginary part of each bin

void check(const tp::Status& status, const std::string& context = "") {
  if (!status) throw std::runtime_error(context + status.message());
}

template <typename T>
T checked(tp::Result<T> result, const std::string& context = "") {
  check(result.error(), context);
  return *std::move(result);
}

// A Fourier transform and its window, as one dense layer. The window is the square root of a Hann
// window. It is applied in both directions, and Hann windows half a length apart add up to 1.
tp::Dense transform(bool inverse) {
  constexpr double kTurn = 2 * std::numbers::pi / kWindow;
  std::vector<float> matrix(kSpectrum * kWindow);
  for (std::size_t k = 0; k < kSpectrum; ++k) {
    const std::size_t bin = k / 2;
    // Going back, each bin but the first and the last also stands for its mirror image.
    const double scale = !inverse ? 1 : (bin % kHop == 0 ? 1.0 : 2.0) / kWindow;
    for (std::size_t t = 0; t < kWindow; ++t) {
      const double angle = kTurn * static_cast<double>(bin * t);
      const double wave = k % 2 == 0 ? std::cos(angle) : -std::sin(angle);
      const double window = std::sin(kTurn * static_cast<double>(t) / 2);
      matrix[inverse ? t * kSpectrum + k : k * kWindow + t] =
          static_cast<float>(scale * wave * window);
    }
  }
  const auto inputs = static_cast<std::int64_t>(inverse ? kSpectrum : kWindow);
  const auto outputs = static_cast<std::int64_t>(inverse ? kWindow : kSpectrum);
  return checked(
      tp::Dense::create({.input_size = inputs, .output_size = outputs}, {.matrix = matrix}));
}

// What all channels share.
struct Model {
  explicit Model(const std::string& path)
      : network(checked(tp::Network::load(path, {.carry = {{"conv_cache_out", "conv_cache"},
                                                           {"tra_cache_out", "tra_cache"},
                                                           {"inter_cache_out", "inter_cache"}}}),
                        path + ": ")) {}

  tp::Network network;
  tp::Dense analysis = transform(false);
  tp::Dense synthesis = transform(true);
};

class Channel {
 public:
  explicit Channel(const Model& model)
      : model_(model), state_(checked(model.network.make_state())) {}

  // Replaces the samples by those of the hop before, cleaned. It would fit in an audio callback.
  void step(std::span<float, kHop> hop) {
    std::copy(noisy_.begin() + kHop, noisy_.end(), noisy_.begin());
    std::ranges::copy(hop, noisy_.begin() + kHop);
    std::array<float, kSpectrum> spectrum;
    std::array<float, kWindow> clean;
    check(model_.analysis.run(noisy_, spectrum));
    check(model_.network.run({spectrum}, {spectrum}, state_));
    check(model_.synthesis.run(spectrum, clean));
    for (std::size_t t = 0; t < kHop; ++t)
      hop[t] = std::exchange(tail_[t], clean[kHop + t]) + clean[t];
  }

 private:
  const Model& model_;
  tp::NetworkState state_;
  std::array<float, kWindow> noisy_ = {};
  std::array<float, kHop> tail_ =
      {};  // the second half of the last window, which the next overlaps
};

// In place, on [frames, channels].
void denoise(const Model& model, std::span<float> samples, std::size_t channels) {
  const std::size_t frames = samples.size() / channels;
  for (std::size_t c = 0; c < channels; ++c) {
    Channel channel(model);
    // Each result is a hop late, so it goes a hop back, and silence pushes out the last one.
    for (std::size_t start = 0; start < frames + kHop; start += kHop) {
      std::array<float, kHop> hop = {};
      for (std::size_t t = start; t < std::min(start + kHop, frames); ++t)
        hop[t - start] = samples[t * channels + c];
      channel.step(hop);
      for (std::size_t t = std::max(start, kHop) - kHop; t < std::min(start, frames); ++t)
        samples[t * channels + c] = hop[t % kHop];
    }
  }
}

void write_wav(const std::string& path, std::span<const float> samples, std::size_t channels) {
  SF_INFO info = {};
  info.samplerate = kSampleRate;
  info.channels = static_cast<int>(channels);
  info.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  const bool is_whole =
      file != nullptr &&
      sf_write_float(file, samples.data(), std::ssize(samples)) == std::ssize(samples);
  const std::string cause = sf_strerror(file);
  if (file == nullptr || sf_close(file) != 0 || !is_whole)
    throw std::runtime_error(path + ": cannot write it: " + cause);
}

void run(const std::string& model_path, const std::string& input_path,
         const std::string& output_path) {
  const Model model(model_path);
  AudioReader audio(input_path);
  if (audio.sample_rate() != kSampleRate) {
    throw std::runtime_error(input_path + ": the sample rate is " +
                             std::to_string(audio.sample_rate()) + " Hz, expected " +
                             std::to_string(kSampleRate) + " Hz; resample it first");
  }
  std::vector<float> samples;
  for (std::span<const float> block; !(block = audio.read(kSampleRate)).empty();)
    samples.insert(samples.end(), block.begin(), block.end());

  const auto start = std::chrono::steady_clock::now();
  denoise(model, samples, audio.channels());
  const std::chrono::duration<double> busy = std::chrono::steady_clock::now() - start;
  if (!std::ranges::all_of(samples, [](float x) { return std::isfinite(x); }))
    throw std::runtime_error(input_path + ": the network gave NaN or infinity");
  write_wav(output_path, samples, audio.channels());

  const std::size_t frames = samples.size() / audio.channels();
  const double duration = static_cast<double>(frames) / kSampleRate;
  std::printf("Real-time factor: %.5f (%.2f s of audio in %.1f ms)\n", busy.count() / duration,
              duration, busy.count() * 1e3);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() == 3) {
      run(words[0], words[1], words[2]);
    } else if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) {
      std::puts(kUsage);
    } else {
      throw std::runtime_error(kUsage);
    }
    return 0;
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "denoise: %s\n", problem.what());
    return 1;
  }
}
