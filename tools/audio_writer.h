// Writes an audio file in the format that its extension names, through libsndfile.
#pragma once

#include <sndfile.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pending_file.h"

// The file appears when `finish` succeeds. Throws std::runtime_error with a message that starts
// with the path.
class AudioWriter {
 public:
  // `most_frames` bounds the length, if that is known.
  AudioWriter(const std::string& path, int sample_rate, std::size_t channels,
              std::optional<std::int64_t> most_frames);

  // [frames, channels]
  void write(std::span<const float> samples);
  void finish();

  // How many samples were past full scale, in a format that cannot hold such.
  [[nodiscard]] std::size_t clipped() const { return clipped_; }
  [[nodiscard]] float clipped_peak() const { return clipped_peak_; }

 private:
  static SF_VIRTUAL_IO callbacks();
  [[noreturn]] void fail(const std::string& cause) const;
  void check_writes() const;

  std::string path_;
  int format_;
  SF_INFO info_ = {};
  PendingFile pending_;
  int write_error_ = 0;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_;
  std::vector<float> clamped_;
  std::uint64_t samples_ = 0;
  std::size_t clipped_ = 0;
  float clipped_peak_ = 0;
};
