// Finds speech in a recording with the Silero network. MODEL is silero_vad.onnx, or else
// silero_vad_16k.safetensors, whose weights go into layers that are put together by hand.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <stdexcept>

#include "audio_reader.h"
#include "silero.h"
#include "silero_onnx.h"

namespace {

constexpr const char* kUsage = "usage: vad [--probabilities] [--storage=f32|f16|bf16] MODEL AUDIO";
constexpr double kFrameSeconds = static_cast<double>(Silero::kFrame) / Silero::kSampleRate;

struct Arguments {
  std::vector<std::string> paths;
  turnpike::WeightStorage storage = turnpike::WeightStorage::f32;
  bool probabilities = false;
  bool help = false;
};

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (const std::string& word : words) {
    if (word == "--probabilities") {
      arguments.probabilities = true;
    } else if (word == "--help" || word == "-h") {
      arguments.help = true;
    } else if (word == "--storage=f16") {
      arguments.storage = turnpike::WeightStorage::f16;
    } else if (word == "--storage=bf16") {
      arguments.storage = turnpike::WeightStorage::bf16;
    } else if (!word.starts_with("--")) {
      arguments.paths.push_back(word);
    } else if (word != "--storage=f32") {
      throw std::runtime_error("unknown option " + word + "; " + kUsage);
    }
  }
  if (!arguments.help && arguments.paths.size() != 2) throw std::runtime_error(kUsage);
  return arguments;
}

// Speech starts at a probability of 0.5, and ends after 0.1 s below 0.35. Less than 0.25 s of it
// does not count.
void print_segments(const std::vector<float>& probabilities, double duration) {
  std::puts("Speech segments:");
  int segments = 0;
  for (std::size_t start = 0; start < probabilities.size(); ++start) {
    if (probabilities[start] < 0.5f) continue;
    std::size_t end = start + 1;
    for (std::size_t i = end;
         i < probabilities.size() && static_cast<double>(i - end) * kFrameSeconds < 0.1; ++i) {
      if (probabilities[i] >= 0.35f) end = i + 1;
    }
    const double from = static_cast<double>(start) * kFrameSeconds;
    const double to = std::min(static_cast<double>(end) * kFrameSeconds, duration);
    if (to - from >= 0.25) std::printf("%4d  %8.2f s to %8.2f s\n", ++segments, from, to);
    start = end - 1;
  }
  if (segments == 0) std::puts("  none");
}

void print_timeline(const std::vector<float>& probabilities) {
  constexpr std::size_t kFramesPerMark = 5;
  constexpr std::size_t kFramesPerLine = 75 * kFramesPerMark;
  std::printf("\nTimeline (# speech, . none; %.2f s each):", kFramesPerMark * kFrameSeconds);
  for (std::size_t i = 0; i < probabilities.size(); i += kFramesPerMark) {
    if (i % kFramesPerLine == 0) std::printf("\n%6.0f s  ", static_cast<double>(i) * kFrameSeconds);
    const auto mark =
        std::span(probabilities).subspan(i, std::min(kFramesPerMark, probabilities.size() - i));
    std::putchar(2 * std::ranges::count_if(mark, [](float p) { return p >= 0.5f; }) >
                         std::ssize(mark)
                     ? '#'
                     : '.');
  }
  std::puts("\n");
}

safetensors::File read_weights(const std::string& path) {
  try {
    return safetensors::read(path);
  } catch (const std::runtime_error& problem) {
    throw std::runtime_error(path + ": " + problem.what());
  }
}

// Mixes the channels down into the frame, with zeros past the end. Returns how many samples were
// real.
std::size_t read_mono(AudioReader& audio, std::span<float> frame) {
  const std::span<const float> samples = audio.read(frame.size());
  const std::size_t count = samples.size() / audio.channels();
  std::ranges::fill(frame, 0.0f);
  for (std::size_t i = 0; i < count; ++i) {
    const auto channels = samples.subspan(i * audio.channels(), audio.channels());
    frame[i] = std::accumulate(channels.begin(), channels.end(), 0.0f) /
               static_cast<float>(channels.size());
  }
  return count;
}

template <typename Network>
void listen(Network network, const Arguments& arguments) {
  AudioReader audio(arguments.paths[1]);
  if (audio.sample_rate() != Silero::kSampleRate) {
    throw std::runtime_error(arguments.paths[1] + ": the sample rate is " +
                             std::to_string(audio.sample_rate()) + " Hz, expected " +
                             std::to_string(Silero::kSampleRate) + " Hz");
  }

  // Nothing is printed until the whole file has been read without fault.
  std::vector<float> probabilities;
  std::array<float, Silero::kFrame> frame;
  std::chrono::duration<double> busy{};
  double duration = 0;
  while (const std::size_t count = read_mono(audio, frame)) {
    const auto start = std::chrono::steady_clock::now();
    const float probability = network.step(frame);
    busy += std::chrono::steady_clock::now() - start;
    probabilities.push_back(probability);
    duration += static_cast<double>(count) / Silero::kSampleRate;
  }

  if (arguments.probabilities) {
    for (const float probability : probabilities) std::printf("%.7f\n", probability);
  } else {
    print_segments(probabilities, duration);
    print_timeline(probabilities);
  }
  std::FILE* report = arguments.probabilities ? stderr : stdout;
  std::fputs("Backends:\n", report);
  for (const turnpike::Plan& plan : network.plans())
    std::fprintf(report, "  %s\n", plan.describe().data());
  std::fprintf(report, "Real-time factor: %.5f (%.2f s of audio in %.1f ms)\n",
               busy.count() / duration, duration, busy.count() * 1e3);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
}

void run(const Arguments& arguments) {
  const std::string& model = arguments.paths[0];
  // By its name too, so that the ONNX reader gets to explain a damaged file.
  if (turnpike::Network::inspect(model) || model.ends_with(".onnx")) {
    listen(SileroOnnx(model, arguments.storage), arguments);
  } else {
    listen(Silero(read_weights(model), arguments.storage), arguments);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Arguments arguments = parse({argv + 1, argv + argc});
    if (arguments.help) {
      std::puts(kUsage);
    } else {
      run(arguments);
    }
    return 0;
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "vad: %s\n", problem.what());
    return 1;
  }
}
