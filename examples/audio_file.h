// Streams an audio file as mono samples, through libsndfile.
#pragma once

#include <sndfile.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

// Throws std::runtime_error with a one-line message that starts with the path.
class AudioFile {
 public:
  AudioFile(std::string path, int sample_rate);

  // Fills the frame, with zeros past the end. Returns how many samples were real.
  std::size_t read(std::span<float> frame);

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  void check_data_chunk() const;

  std::string path_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_;
  std::vector<float> interleaved_;
  sf_count_t position_ = 0;
};
