#include "audio_reader.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

AudioReader::AudioReader(std::string path)
    : path_(std::move(path)), file_(sf_open(path_.c_str(), SFM_READ, &info_), sf_close) {
  if (!file_) refuse(std::string("cannot read it as audio: ") + sf_strerror(nullptr));
}

void AudioReader::refuse(const std::string& cause) const {
  throw std::runtime_error(path_ + ": " + cause);
}

std::optional<std::int64_t> AudioReader::stated_frames() const {
  if (info_.frames == SF_COUNT_MAX || info_.seekable == 0) return std::nullopt;
  return info_.frames;
}

std::span<const float> AudioReader::read(std::size_t frames) {
  samples_.resize(frames * channels());
  // Asked for more than there is, the FLAC decoder takes a tag after the last frame for damage.
  const sf_count_t wanted = std::min(static_cast<sf_count_t>(frames), info_.frames - position_);
  const sf_count_t count = sf_readf_float(file_.get(), samples_.data(), wanted);
  if (sf_error(file_.get()) != SF_ERR_NO_ERROR)
    refuse(std::string("truncated or damaged: ") + sf_strerror(file_.get()));

  const auto samples = std::span(samples_).first(static_cast<std::size_t>(count) * channels());
  const auto bad = std::ranges::find_if(samples, [](float x) { return !std::isfinite(x); });
  if (bad != samples.end()) {
    refuse("sample " + std::to_string(position_ + (bad - samples.begin()) / info_.channels) +
           " is not a finite number");
  }
  position_ += count;
  if (position_ == 0) refuse("it holds no samples");
  return samples;
}
