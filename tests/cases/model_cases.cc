// Audio models, loaded from the file that the case names.
#include <cstring>

#include "cases/case.h"
#include "support/blocks.h"

namespace test {
namespace {

safetensors::Shape signal_shape(Index frames, Index channels) {
  return channels == 1 ? safetensors::Shape{frames} : safetensors::Shape{frames, channels};
}

void play(Case& c, const tp::AudioModel& model, const safetensors::Tensor& input) {
  const tp::AudioModelInfo& info = model.info();
  const Index frames = std::ssize(input.floats) / info.input_channels;
  if (input.shape != signal_shape(frames, info.input_channels)) {
    throw std::runtime_error("the input audio has shape " + safetensors::to_string(input.shape) +
                             ", but the model takes " + std::to_string(info.input_channels) +
                             " channels");
  }
  c.expect_shape("audio", signal_shape(frames, info.output_channels));
  Floats first;
  for (const Index block : {Index{64}, Index{1}, kRandomBlocks}) {
    const std::string where = " in blocks of " + (block == kRandomBlocks ? std::string("any size")
                                                                         : std::to_string(block));
    tp::AudioState state = c.plan(model.make_state());
    Floats output(frames * info.output_channels, NAN);
    Case::ok(run_in_blocks(model, input.floats, output, state, block));
    if (first.empty()) {
      c.expect("audio", output, where);
      first = output;
    } else if (std::memcmp(output.data(), first.data(), first.size() * sizeof(float)) != 0) {
      throw std::runtime_error("audio" + where + " has other bits than in blocks of 64, " +
                               worst_element(output, first));
    }
  }
}

}  // namespace

std::string reason_to_skip(const safetensors::File& file) {
  return file.metadata.contains("file") && !has_models() ? "this build has no models" : "";
}

// Models are causal, so the start of the output depends only on the start of the input.
bool shorten_signals(safetensors::File& file) {
  const char* given = std::getenv("TURNPIKE_TEST_MODEL_FRAMES");
  if (given == nullptr || !file.metadata.contains("file") || is_network_case(file)) return false;
  const Index frames = std::max(1, std::atoi(given));
  bool any = false;
  for (auto& [name, signal] : file.tensors) {
    if (!name.ends_with(".audio") || signal.shape.empty() || signal.shape[0] <= frames) continue;
    signal.floats.resize(std::ssize(signal.floats) / signal.shape[0] * frames);
    signal.shape[0] = frames;
    any = true;
  }
  return any;
}

bool run_model_case(Case& c) {
  if (c.op() != "model" || is_network_case(c.file())) return false;
  const tp::AudioModelDesc desc = {.size = c.attribute("size", 1.0)};
  const safetensors::Tensor& input = c.optional_input("audio");
  c.attempt([&] {
    const auto model = c.plan(tp::AudioModel::load(c.model_path(), desc, c.options()));
    const tp::Backend forced = c.options().backend;
    if (forced != tp::Backend::automatic && model.backend() != forced)
      throw std::runtime_error("the plan is " + std::string(model.describe()));
    if (!input.dtype.empty()) play(c, model, input);
  });
  return true;
}

}  // namespace test
