// Each pass of the graph can be left out without changing what a model plays, and with all of them
// a model takes few steps.
#include <turnpike/jit.h>

#include <fstream>
#include <sstream>

#include "formats/audio_files.h"
#include "models/model_check.h"
#include "safetensors.h"

namespace test {
namespace {

using tp::detail::graph::LeftOut;

// Calls body(model) on each backend, without each pass in turn and then without any.
template <typename Body>
void without_each_pass(const std::string& text, const tp::AudioModelDesc& desc, const Body& body) {
  for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::jit}) {
    if (!tp::is_available(backend) ||
        (backend == tp::Backend::jit && !tp::is_available(tp::Isa::sse4)))
      continue;
    for (std::size_t pass = 0; pass <= LeftOut().size(); ++pass) {
      const LeftOut left_out = pass < LeftOut().size() ? LeftOut().set(pass) : LeftOut().set();
      INFO(tp::name(backend), " without ", left_out.to_string());
      body(made(tp::detail::formats::load_audio_model(bytes_of(text), desc, {backend}, left_out)));
    }
  }
}

// One array of 11 channels and 4 layers, with weights of 0.
std::string wavenet(const std::string& options, int weights_per_layer) {
  std::string weights = "1";
  for (int i = 0; i < 11 + 4 * weights_per_layer + 12; ++i) weights += ",0";
  return R"({"version": "0.7.0", "architecture": "WaveNet", "config": {"head_scale": 1, "layers": [{
             "input_size": 1, "condition_size": 1, "channels": 11, "dilations": [1, 2, 4, 8],
             "kernel_size": 3, "activation": "Tanh", "head_size": 1, "head_bias": true)" +
         options + "}]}, \"weights\": [" + weights + "]}";
}

TEST_CASE("seeded models play the same without each pass") {
  for (const Family family : kFamilies) {
    const bool is_rich = family == Family::wavenet || family == Family::rtneural;
    for (int seed = 0; seed < (is_rich ? model_seeds() : 1); ++seed) {
      INFO("family ", static_cast<int>(family), ", seed ", seed);
      const Json file = random_model_json(family, seed);
      const Floats signal = Random(seed).values(200 * reference::model_facts(file).input_channels);
      const std::vector<double> want = reference::play(file, signal);
      without_each_pass(file.print(), {}, [&](const tp::AudioModel& model) {
        sounds_like(play(model, signal), want);
      });
    }
  }
}

TEST_CASE("so do the conformance cases") {
  const char* folder = std::getenv("TURNPIKE_TEST_CASES");
  if (folder == nullptr) {
    MESSAGE("skipped: no conformance data, or this build is emulated or sanitized");
    return;
  }
  int played = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".safetensors") continue;
    const safetensors::File c = safetensors::read(entry.path());
    if (c.metadata.at("expect") != "values") continue;
    INFO(entry.path().string());
    std::stringstream text;
    text << std::ifstream(entry.path().parent_path() / c.metadata.at("file")).rdbuf();
    const std::string& attributes = c.metadata.at("attrs");
    const std::size_t colon = attributes.find(':');  // the size is the only one
    const double size = colon == std::string::npos ? 1 : std::stod(attributes.substr(colon + 1));
    without_each_pass(text.str(), {.size = size}, [&](const tp::AudioModel& model) {
      close_to(play(model, c.tensors.at("in.audio").floats), c.tensors.at("out.audio").floats,
               {std::stod(c.metadata.at("atol"))});
    });
    ++played;
  }
  CHECK(played > 0);
}

TEST_CASE("a layer of a WaveNet takes a step for each product, whatever else it has") {
  const auto steps = [](const std::string& text) {
    return made(tp::AudioModel::load(bytes_of(text), {}, {tp::Backend::jit})).info().steps.size();
  };
  if (!tp::is_available(tp::Backend::jit) || !tp::is_available(tp::Isa::sse4)) {
    MESSAGE("skipped: no JIT");
    return;
  }
  // Without a cache, equal steps still share a kernel: two of the convolutions, and two 1x1s.
  tp::set_jit_limits({.cached_kernels = 0});
  const auto misses = tp::jit_counters().misses;
  // The last layer's 1x1 is unused, and the head takes its place.
  constexpr int kHalf = 11 * (33 + 2);
  constexpr int kOneByOne = 11 * 12;
  CHECK(steps(wavenet("", kHalf + kOneByOne)) == 4 * 2);
  CHECK(tp::jit_counters().misses - misses == 6);
  CHECK(steps(wavenet(R"(, "gated": true)", 2 * kHalf + kOneByOne)) == 4 * 3);
  CHECK(steps(wavenet(R"(, "gated": true, "conv_post_film": {}, "activation_post_film": {})",
                      2 * kHalf + kOneByOne + 4 * 33)) <= 4 * 3 + 1);
}

}  // namespace
}  // namespace test
