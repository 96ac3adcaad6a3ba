#include "audio_writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "text.h"

namespace {

constexpr int kWav = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
constexpr int kLongWav = SF_FORMAT_RF64 | SF_FORMAT_FLOAT;
constexpr int kAiff = SF_FORMAT_AIFF | SF_FORMAT_FLOAT;
// WAV and AIFF count their bytes in 32 bits. This leaves room for the header.
constexpr std::uint64_t kMostSamples = 0xFFFF0000 / sizeof(float);

// Each has the finest encoding that it offers.
constexpr std::pair<std::string_view, int> kFormats[] = {
    {".wav", kWav},
    {".aif", kAiff},
    {".aiff", kAiff},
    {".caf", SF_FORMAT_CAF | SF_FORMAT_FLOAT},
    {".flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_24},
    {".ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS},
    {".opus", SF_FORMAT_OGG | SF_FORMAT_OPUS},
    {".mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III},
};

int format_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::string known;
  for (const auto& [name, format] : kFormats) {
    if (name == extension) return format;
    known.append(" ").append(name);
  }
  throw std::runtime_error(path + ": the extension is \"" + extension + "\", expected one of" +
                           known);
}

}  // namespace

// libsndfile overlooks failed writes of headers and of an encoder's last block, so they are all
// made here.
SF_VIRTUAL_IO AudioWriter::callbacks() {
  static constexpr auto descriptor = [](void* self) {
    return static_cast<AudioWriter*>(self)->pending_.descriptor();
  };
  return {
      .get_filelen = [](void* self) -> sf_count_t {
        struct stat status = {};
        return fstat(descriptor(self), &status) == 0 ? status.st_size : -1;
      },
      .seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
        return lseek(descriptor(self), offset, whence);
      },
      .read = nullptr,
      .write = [](const void* bytes, sf_count_t count, void* self) -> sf_count_t {
        for (sf_count_t done = 0; done < count;) {
          const ssize_t written = ::write(descriptor(self), static_cast<const char*>(bytes) + done,
                                          static_cast<std::size_t>(count - done));
          if (written < 0) {
            static_cast<AudioWriter*>(self)->write_error_ = errno;
            break;
          }
          done += written;
        }
        // `check_writes` tells of a failure, so the encoders need not cope with one.
        return count;
      },
      .tell = [](void* self) -> sf_count_t { return lseek(descriptor(self), 0, SEEK_CUR); },
  };
}

AudioWriter::AudioWriter(const std::string& path, int sample_rate, std::size_t channels,
                         std::optional<std::int64_t> most_frames)
    : path_(path), format_(format_of(path)), pending_(path), file_(nullptr, sf_close) {
  const bool is_short = most_frames && std::cmp_less_equal(*most_frames, kMostSamples / channels);
  if (format_ == kWav && !is_short) format_ = kLongWav;
  info_.samplerate = sample_rate;
  info_.channels = static_cast<int>(channels);
  info_.format = format_;
  SF_VIRTUAL_IO io = callbacks();
  file_.reset(sf_open_virtual(&io, SFM_WRITE, &info_, this));
  if (!file_) fail(sf_strerror(nullptr));
  if (format_ == kLongWav) sf_command(file_.get(), SFC_RF64_AUTO_DOWNGRADE, nullptr, SF_TRUE);
}

void AudioWriter::write(std::span<const float> samples) {
  samples_ += samples.size();
  if ((format_ == kWav || format_ == kAiff) && samples_ > kMostSamples)
    fail("it holds no more than 4 GB, but .caf has no limit");
  if ((format_ & SF_FORMAT_SUBMASK) != SF_FORMAT_FLOAT) {
    clamped_.assign(samples.begin(), samples.end());
    for (float& sample : clamped_) {
      if (std::abs(sample) <= 1) continue;
      ++clipped_;
      clipped_peak_ = std::max(clipped_peak_, std::abs(sample));
      sample = std::copysign(1.0f, sample);
    }
    samples = clamped_;
  }
  const sf_count_t written = sf_write_float(file_.get(), samples.data(), std::ssize(samples));
  check_writes();
  if (written != std::ssize(samples)) fail(sf_strerror(file_.get()));
}

void AudioWriter::finish() {
  const int error = sf_close(file_.release());
  check_writes();
  if (error != SF_ERR_NO_ERROR) fail(sf_error_number(error));
  pending_.commit();
}

void AudioWriter::fail(const std::string& cause) const {
  throw std::runtime_error(path_ + ": cannot write " +
                           counted(static_cast<std::size_t>(info_.channels), "channel") + " at " +
                           std::to_string(info_.samplerate) + " Hz in this format: " + cause);
}

void AudioWriter::check_writes() const {
  if (write_error_ != 0) pending_.fail(write_error_);
}
