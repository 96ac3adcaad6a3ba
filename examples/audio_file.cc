#include "audio_file.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <sstream>
#include <stdexcept>

AudioFile::AudioFile(std::string path, int sample_rate)
    : path_(std::move(path)), file_(sf_open(path_.c_str(), SFM_READ, &info_), sf_close) {
  if (!file_) refuse(std::string("cannot read it as audio: ") + sf_strerror(nullptr));
  if (info_.samplerate != sample_rate) {
    refuse("the sample rate is " + std::to_string(info_.samplerate) + " Hz, expected " +
           std::to_string(sample_rate) + " Hz");
  }
  check_data_chunk();
}

void AudioFile::refuse(const std::string& cause) const {
  throw std::runtime_error(path_ + ": " + cause);
}

// libsndfile reads a cut WAV or AIFF file as a shorter one, and says so only in its log.
void AudioFile::check_data_chunk() const {
  // Recorders that write to a pipe put a length about this large, or larger, for "unknown".
  constexpr long long kUnknownLength = 0x7F000000;
  std::string log(8192, '\0');
  sf_command(file_.get(), SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size()));
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    char chunk[5];
    long long stated = 0;
    long long present = 0;
    if (std::sscanf(line.c_str(), " %4s : %lld (should be %lld)", chunk, &stated, &present) != 3)
      continue;
    const std::string name = chunk;
    if ((name == "data" || name == "SSND") && stated > present && stated < kUnknownLength) {
      refuse("truncated: the header states " + std::to_string(stated) +
             " bytes of samples, but there are " + std::to_string(present));
    }
  }
}

std::size_t AudioFile::read(std::span<float> frame) {
  interleaved_.resize(frame.size() * info_.channels);
  const sf_count_t count = sf_readf_float(file_.get(), interleaved_.data(), std::ssize(frame));
  if (sf_error(file_.get()) != SF_ERR_NO_ERROR)
    refuse(std::string("truncated or damaged: ") + sf_strerror(file_.get()));
  position_ += count;
  if (count < std::ssize(frame) && position_ < info_.frames && info_.frames != SF_COUNT_MAX &&
      info_.seekable != 0) {
    refuse("truncated: the header states " + std::to_string(info_.frames) +
           " samples, but there are " + std::to_string(position_));
  }
  if (position_ == 0) refuse("it holds no samples");
  std::ranges::fill(frame, 0.0f);
  for (sf_count_t i = 0; i < count; ++i) {
    const float* channels = &interleaved_[i * info_.channels];
    frame[i] = std::accumulate(channels, channels + info_.channels, 0.0f) /
               static_cast<float>(info_.channels);
    if (!std::isfinite(frame[i]))
      refuse("sample " + std::to_string(position_ - count + i) + " is not a finite number");
  }
  return static_cast<std::size_t>(count);
}
