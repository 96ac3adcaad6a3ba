// turnpike run, for audio: read, resample, play, resample back and write, a block at a time.
#include <algorithm>
#include <cmath>

#include "audio_reader.h"
#include "audio_writer.h"
#include "commands.h"
#include "player.h"
#include "progress.h"
#include "resampler.h"
#include "text.h"

namespace {

constexpr std::size_t kBlockFrames = 4096;

void stream(AudioReader& reader, double model_rate, Player& player, AudioWriter& writer) {
  const std::size_t inputs = reader.channels();
  const std::size_t outputs = player.output_channels();
  Resampler to_model(reader.sample_rate(), model_rate, inputs);
  Resampler from_model(model_rate, reader.sample_rate(), outputs);
  Progress progress(reader.sample_rate(), reader.stated_frames());

  std::size_t owed = 0;  // frames that were read, and are not yet written
  std::int64_t written = 0;
  const auto push = [&](std::span<const float> samples) {
    const std::span<const float> ready = from_model.push(player.play(to_model.push(samples)));
    const std::size_t frames = std::min(ready.size() / outputs, owed);
    writer.write(ready.first(frames * outputs));
    owed -= frames;
    written += static_cast<std::int64_t>(frames);
    progress.show(written);
  };
  for (std::span<const float> block; !(block = reader.read(kBlockFrames)).empty();) {
    owed += block.size() / inputs;
    push(block);
  }
  // Silence pushes out what the resamplers hold. Draining them would round the length twice.
  const std::vector<float> silence(kBlockFrames * inputs);
  while (owed > 0) push(silence);
}

}  // namespace

void run_audio_model(const ModelFile& file, const std::string& input_path,
                     const std::string& output_path, const std::vector<float>& knobs) {
  const turnpike::AudioModel model = load_audio_model(file);
  AudioReader reader(input_path);
  Player player(model, reader.channels(), knobs);
  if (player.channels_per_stream() > 1) {
    complain("without --knobs, the file's " + counted(reader.channels(), "channel") +
             " feed the model's inputs, as one stream");
  }
  if (const turnpike::AudioModelInfo& info = model.info();
      !info.has_stated_rate && file.audio.assumed_rate == 0 &&
      info.sample_rate != reader.sample_rate()) {
    complain("the model states no rate, so it plays at " + number(info.sample_rate) +
             " Hz; give --assumed-rate if that is wrong");
  }
  AudioWriter writer(output_path, reader.sample_rate(), player.output_channels(),
                     reader.stated_frames());
  stream(reader, model.info().sample_rate, player, writer);
  writer.finish();
  if (writer.clipped() > 0) {
    const double decibels = std::ceil(2000 * std::log10(double{writer.clipped_peak()})) / 100;
    complain(output_path + ": clipped " + counted(writer.clipped(), "sample") + ", by up to " +
             number(decibels) + " dB; a .wav file holds any level");
  }
}
