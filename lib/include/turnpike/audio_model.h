// Guitar amp models, and others that turn a signal into a signal, straight from their files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "turnpike/plan.h"

namespace turnpike {

struct AudioModelDesc {
  // Which size of a slimmable model plays, from 0, the cheapest, to 1. Other models ignore it.
  double size = 1;
  // The rate to run at, in Hz, or 0 for the model's own. A model without recurrent layers can also
  // run at a whole multiple of its own.
  double sample_rate = 0;
  // The model's own rate if its file states none, or 0 for the convention of its format: 44,100 for
  // GuitarML and 48,000 for the others.
  double assumed_rate = 0;
};

// All text is UTF-8, and empty if the file has none.
struct AudioModelInfo {
  std::string format = {};          // "NAM", "RTNeural" or "GuitarML"
  std::string architecture = {};    // of the size that plays, as in "WaveNet" or "LSTM"
  double sample_rate = 0;           // that it runs at
  bool has_stated_rate = false;     // if not, the model's own rate is an assumption
  std::int64_t input_channels = 0;  // the audio, and then any knobs
  std::int64_t output_channels = 0;
  // How many earlier frames its convolutions reach. A recurrent layer remembers for longer.
  std::int64_t look_back = 0;
  bool is_recurrent = false;
  std::int64_t weights = 0;  // how many the size that plays has
  // For each size of the model, the least desc.size that picks it. It rises from 0.
  std::vector<double> sizes = {};
  std::vector<std::string> steps = {};  // the kernel calls of a run, for people

  // The file's metadata as a JSON object, and the members that most hosts want. The model applies
  // none of them.
  std::string metadata = {};
  std::string name = {};
  std::string author = {};
  std::optional<double> loudness = {};  // of the output, in dBFS
  // The analogue levels that a full-scale sine stands for.
  std::optional<double> input_level_dbu = {};
  std::optional<double> output_level_dbu = {};
};

namespace detail {
struct AudioStateData;
}

// What one stream remembers, and scratch. One thread uses it at a time.
class TURNPIKE_API AudioState {
 public:
  AudioState(AudioState&& other) noexcept;
  AudioState& operator=(AudioState&& other) noexcept;
  ~AudioState();

  // Returns to the settled state: the one that a long silence leaves. Like `run`, it allocates
  // nothing and takes no lock.
  void reset() noexcept;
  // Goes on from where a state of the same model is.
  Status copy_from(const AudioState& other) noexcept;

 private:
  friend class AudioModel;
  explicit AudioState(std::unique_ptr<detail::AudioStateData> data) noexcept;
  std::unique_ptr<detail::AudioStateData> data_;
};

// A model that gives one output frame for each input frame, without latency. A frame is one value
// of each channel, so buffers are [frames, channels].
class TURNPIKE_API AudioModel : public Plan {
 public:
  using Plan::Plan;
  // Reads NAM, RTNeural, AIDA-X and GuitarML files. The contents tell which, not the extension.
  static Result<AudioModel> load(const std::filesystem::path& path, const AudioModelDesc& desc = {},
                                 const Options& options = {}) noexcept;
  static Result<AudioModel> load(std::span<const std::byte> bytes, const AudioModelDesc& desc = {},
                                 const Options& options = {}) noexcept;

  // It lives as long as the model.
  [[nodiscard]] const AudioModelInfo& info() const noexcept;

  // A settled state, which serves this model and its copies.
  Result<AudioState> make_state() const noexcept;

  // The size of the input gives the number of frames, and the output has the same bits however the
  // signal is cut into calls. The output may start where the input does, unless it is longer.
  // If any of it is NaN or infinite, all of it is set to 0, the state is reset, and the code is
  // `not_finite`.
  Status run(std::span<const float> input, std::span<float> output,
             AudioState& state) const noexcept;
  // The same, and adds the time of each of info().steps to `seconds`. It reads the clock, so it is
  // slower than `run`, and not for real-time threads.
  Status profile(std::span<const float> input, std::span<float> output, AudioState& state,
                 std::span<double> seconds) const noexcept;
};

}  // namespace turnpike
