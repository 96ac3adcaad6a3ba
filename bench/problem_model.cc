// The cases that time a model file.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <stdexcept>

#include "bench/problem.h"
#include "examples/safetensors.h"

namespace bench {
namespace {

struct ModelCase {
  std::filesystem::path file;
  double size = 1;
  std::vector<float> audio = {};  // [frames, channels]
};

ModelCase read_case(const std::filesystem::path& path) {
  safetensors::File file = safetensors::read(path);
  if (file.metadata["op"] != "model" || file.metadata["file"].empty())
    throw std::runtime_error("case: expected one whose op is model, and that names its file");
  ModelCase result = {.file = path.parent_path() / file.metadata["file"],
                      .audio = file.tensors["in.audio"].floats};
  if (result.audio.empty()) throw std::runtime_error("case: it has no float32 tensor in.audio");
  if (const std::string& attrs = file.metadata["attrs"]; !attrs.empty())
    result.size = nlohmann::json::parse(attrs).value("size", result.size);
  return result;
}

// A power chord on the low E string at 48 kHz, whose higher partials die sooner. Any further
// channels are knobs, and stand half way.
std::vector<float> plucked_chord(Index channels, test::Random& random) {
  constexpr Index kFrames = 4096;
  constexpr int kPartials = 12;
  constexpr double kPi = std::numbers::pi;
  std::vector<float> audio(kFrames * channels, 0.5f);
  for (Index frame = 0; frame < kFrames; ++frame) audio[frame * channels] = 0;
  for (const double hertz : {82.41, 123.47, 164.81}) {
    const std::vector<double> phases = random.values<double>(kPartials, kPi);
    for (int partial = 1; partial <= kPartials; ++partial) {
      for (Index frame = 0; frame < kFrames; ++frame) {
        const double seconds = static_cast<double>(frame) / 48000;
        const double level = 0.12 / partial * std::exp(-6 * partial * seconds);
        const double angle = 2 * kPi * hertz * partial * seconds + phases[partial - 1];
        audio[frame * channels] += static_cast<float>(level * std::sin(angle));
      }
    }
  }
  return audio;
}

}  // namespace

// The library does not see the file here, so that a process can still time its first load.
void Problem::read_network(Spec& spec) {
  family = Family::network;
  read_storage(spec, "storage");
  network = std::make_unique<NetworkCase>(read_network_case(spec.path("case")));
  network->desc.storage = storage;
}

void Problem::read_model(Spec& spec) {
  if (spec.has("case") == spec.has("file"))
    throw std::runtime_error("expected either the key case or the key file");
  if (spec.has("case") && is_network_case(spec.path("case"))) return read_network(spec);
  if (spec.has("file") && spec.path("file").ends_with(".onnx"))
    throw std::runtime_error("file: an ONNX model needs the key case, for its inputs and outputs");
  family = Family::model;
  ModelCase source = spec.has("case") ? read_case(spec.path("case")) : ModelCase{spec.path("file")};
  model_file = source.file;
  model.size = spec.fraction("size", source.size);
  steps = spec.number("frames", 64);

  const auto plan = tp::AudioModel::load(model_file, model, {.backend = tp::Backend::highway});
  if (!plan) throw std::runtime_error(plan.error().message());
  const tp::AudioModelInfo& info = plan->info();
  const Index channels = info.input_channels;
  if (source.audio.empty()) source.audio = plucked_chord(channels, random_);
  if (std::ssize(source.audio) % channels != 0)
    throw std::runtime_error("case: in.audio does not have the model's channels");

  // The signal starts again to fill the last call.
  calls = (std::ssize(source.audio) / channels + steps - 1) / steps;
  in = {add({calls, steps, channels})};
  for (std::size_t i = 0; i < in[0].size(); ++i) in[0][i] = source.audio[i % source.audio.size()];
  out = add({steps, info.output_channels});
  flops = 2 * static_cast<double>(info.weights) * static_cast<double>(steps);
  bytes = 4 * static_cast<double>(info.weights);
}

}  // namespace bench
