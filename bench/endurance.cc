// Streams an hour of audio through the model of a case. Each minute is the same: the case's input,
// again and again, and then 20 seconds of silence. So once the model has forgotten its start, each
// minute has to give the output of the one before, in the same time and memory.
// Usage: endurance CASE.safetensors [CALLS_PER_SECOND]   (which only an ONNX model needs)
#include <turnpike/audio_model.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <utility>

#include "bench/memory.h"
#include "bench/network_case.h"
#include "examples/safetensors.h"

namespace {

namespace tp = turnpike;

constexpr std::size_t kBlock = 64;

struct Stream {
  // Makes call n of the signal, or one on silence, and returns its first output.
  std::function<std::span<const float>(std::size_t n, bool is_silent)> call;
  double calls_per_second;
};

void check(const tp::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

template <typename T>
std::shared_ptr<T> kept(tp::Result<T> result) {
  check(result.error());
  return std::make_shared<T>(*std::move(result));
}

Stream amp_stream(const std::filesystem::path& path) {
  const safetensors::File file = safetensors::read(path);
  const auto model = kept(tp::AudioModel::load(path.parent_path() / file.metadata.at("file")));
  const std::size_t values = kBlock * model->info().input_channels;
  const std::vector<float>& signal = file.tensors.at("in.audio").floats;
  if (signal.size() < values) throw std::runtime_error("the signal is shorter than a block");
  return {[=, state = kept(model->make_state()), silence = std::vector<float>(values),
           output = std::vector<float>(kBlock * model->info().output_channels)](
              std::size_t n, bool is_silent) mutable {
            const float* input = &signal[n % (signal.size() / values) * values];
            check(model->run({is_silent ? silence.data() : input, values}, output, *state));
            return std::span<const float>(output);
          },
          model->info().sample_rate / kBlock};
}

Stream network_stream(const std::filesystem::path& path, double calls_per_second) {
  const auto c = std::make_shared<bench::NetworkCase>(bench::read_network_case(path));
  const auto network = kept(tp::Network::load(c->file, c->desc));
  std::vector<bench::CaseTensor> silence;
  std::vector<tp::OutputBuffer> outputs;
  for (const tp::TensorInfo& input : network->info().inputs) silence.emplace_back(input, 1);
  for (const tp::TensorInfo& output : network->info().outputs)
    outputs.push_back(c->output(output.name).buffer<tp::OutputBuffer>());
  if (outputs.at(0).type != tp::ElementType::float32)
    throw std::runtime_error("the first output is not float32");
  return {[=, state = kept(network->make_state()),
           inputs = std::vector<tp::InputBuffer>(silence.size())](std::size_t n,
                                                                  bool is_silent) mutable {
            for (std::size_t i = 0; i < inputs.size(); ++i) {
              inputs[i] =
                  is_silent
                      ? silence[i].buffer<tp::InputBuffer>()
                      : c->input(silence[i].info().name).buffer<tp::InputBuffer>(n % c->calls);
            }
            check(network->run(inputs, outputs, *state));
            return std::span(static_cast<const float*>(outputs[0].data), outputs[0].size);
          },
          calls_per_second};
}

void play_an_hour(const Stream& stream) {
  std::vector<float> last_minute;
  std::puts("minute  us per call: signal  silence  largest change of output  heap KiB");
  for (int minute = 1; minute <= 60; ++minute) {
    double microseconds[2];
    float difference = 0;
    std::size_t at = 0;
    for (const bool is_silent : {false, true}) {
      const double calls = (is_silent ? 20 : 40) * stream.calls_per_second;
      const auto start = std::chrono::steady_clock::now();
      for (std::size_t n = 0; static_cast<double>(n) < calls; ++n) {
        for (const float value : stream.call(n, is_silent)) {
          if (minute == 1) last_minute.emplace_back();
          const float change = std::abs(value - std::exchange(last_minute[at++], value));
          if (!(change <= difference)) difference = change;
        }
      }
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      microseconds[is_silent ? 1 : 0] = time.count() / calls;
    }
    std::printf("%6d %20.2f %8.2f %25.3g %9.0f\n", minute, microseconds[0], microseconds[1],
                static_cast<double>(difference), bench::heap_bytes() / 1024);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const bool is_network = argc > 1 && bench::is_network_case(argv[1]);
  if (argc != (is_network ? 3 : 2))
    throw std::runtime_error("usage: endurance CASE.safetensors [CALLS_PER_SECOND, for ONNX]");
  play_an_hour(is_network ? network_stream(argv[1], std::stod(argv[2])) : amp_stream(argv[1]));
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
