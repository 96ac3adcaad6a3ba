// Streams the samples of an audio file, through libsndfile. The vad example uses it too.
#pragma once

#include <sndfile.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Throws std::runtime_error with a message that starts with the path.
class AudioReader {
 public:
  explicit AudioReader(std::string path);

  [[nodiscard]] int sample_rate() const { return info_.samplerate; }
  [[nodiscard]] std::size_t channels() const { return static_cast<std::size_t>(info_.channels); }
  // The file has no more frames than this. It may have fewer: an MP3's length can be an estimate.
  [[nodiscard]] std::optional<std::int64_t> stated_frames() const;

  // The next [frames, channels] samples, all finite: fewer at the end, and then none. They last
  // until the next call.
  std::span<const float> read(std::size_t frames);

 private:
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_;
  std::vector<float> samples_;
  sf_count_t position_ = 0;
};
