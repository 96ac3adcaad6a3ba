// Drives the processor of docs/plugins.md as a host would. Usage: play MODEL
#include <juce_audio_processors/juce_audio_processors.h>
#include <turnpike/audio_model.h>

#include <cstdio>

namespace {

constexpr int kFrames = 100;

// Each channel must be the model's output at its gain, or else the input where that cannot play.
bool plays_at(double rate, juce::AudioProcessor& processor, const char* path, bool is_heard) {
  processor.setRateAndBufferSizeDetails(rate, kFrames);
  processor.prepareToPlay(rate, kFrames);
  juce::AudioBuffer<float> block(2, kFrames);
  juce::Random random(1);
  for (int i = 0; i < 2 * kFrames; ++i) block.setSample(i % 2, i / 2, random.nextFloat() - 0.5f);
  juce::AudioBuffer<float> wanted;
  wanted.makeCopyOf(block);
  juce::MidiBuffer midi;
  processor.processBlock(block, midi);

  for (int channel = 0; channel < 2; ++channel) {
    const std::span<float> samples(wanted.getWritePointer(channel), kFrames);
    double gain = 1;
    if (is_heard) {
      const auto model = turnpike::AudioModel::load(path, {.sample_rate = rate});
      auto state = model ? model->make_state() : model.error();
      if (!state || !model->run(samples, samples, *state)) return false;
      gain = std::pow(10, (-18 - model->info().loudness.value_or(-18)) / 20);
    }
    for (int i = 0; i < kFrames; ++i) {
      if (!(std::abs(block.getSample(channel, i) - samples[i] * gain) <= 1e-6)) return false;
    }
  }
  std::printf("right at %g Hz\n", rate);
  return true;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::unique_ptr<juce::AudioProcessor> processor(createPluginFilter());
  const std::string_view path = argv[1];
  processor->setStateInformation(path.data(), static_cast<int>(path.size()));
  juce::MemoryBlock saved;
  processor->getStateInformation(saved);
  return saved.matches(path.data(), path.size()) && plays_at(48000, *processor, argv[1], true) &&
                 plays_at(96000, *processor, argv[1], true) &&
                 plays_at(44100, *processor, argv[1], false)
             ? 0
             : 1;
}
