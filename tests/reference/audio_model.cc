#include "reference/audio_model.h"

#include "reference/layer_chains.h"
#include "reference/nam.h"

namespace reference {
namespace {

Index input_channels(const Json& file) {
  if (!file.get("in_shape").is_null()) return file.get("in_shape").items.back().whole();
  if (!file.get("model_data").is_null()) return file.get("model_data").get("input_size").whole();
  return file.get("config").get("in_channels").whole(1);
}

Signal play_unsettled(const Json& file, const Signal& x, Pass& pass) {
  if (!file.get("in_shape").is_null()) return rtneural::play(file, x, pass);
  if (!file.get("model_data").is_null()) return guitarml::play(file, x, pass);
  return nam::play(file, x, pass);
}

}  // namespace

ModelFacts model_facts(const Json& file, const Playback& playback) {
  Pass pass = {playback};
  pass.facts.input_channels = input_channels(file);
  pass.facts.output_channels = play_unsettled(file, {0, input_channels(file)}, pass).channels;
  return pass.facts;
}

Doubles play(const Json& file, const std::vector<float>& input, const Playback& playback) {
  constexpr Index kSettling = 24'000;
  const ModelFacts facts = model_facts(file, playback);
  const Index channels = facts.input_channels;
  // Once every recurrent state is at rest, the rest of the silence changes nothing.
  for (Index more = facts.is_recurrent ? 150 : 0;; more = std::min(4 * more, kSettling)) {
    // The convolutions after a recurrent layer need their look-back of its rest.
    const Index rest = more < kSettling && facts.is_recurrent ? facts.look_back : 0;
    const Index silence = facts.look_back + more + rest;
    Pass pass = {playback, silence - rest};
    Signal x(silence + std::ssize(input) / channels, channels);
    std::copy(input.begin(), input.end(), x.values.begin() + silence * channels);
    const Signal y = play_unsettled(file, x, pass);
    if (!pass.is_restless || more == kSettling)
      return {y.values.begin() + silence * y.channels, y.values.end()};
  }
}

}  // namespace reference
