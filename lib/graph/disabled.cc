// Stands in for lib/graph and lib/formats in a build without models. Nothing loads, so no model or
// state ever exists for the other members to be called on.
#include "runtime/errors.h"
#include "turnpike/audio_model.h"

namespace turnpike {

struct detail::AudioStateData {};

namespace {

Status no_models() {
  return detail::error(
      ErrorCode::unsupported,
      {"this build has no models: configure it with -Dmodels=enabled, which needs nlohmann JSON"});
}

constexpr AudioModelInfo kNoInfo;

}  // namespace

Result<AudioModel> AudioModel::load(const std::filesystem::path& /*path*/,
                                    const AudioModelDesc& /*desc*/,
                                    const Options& /*options*/) noexcept {
  return no_models();
}
Result<AudioModel> AudioModel::load(std::span<const std::byte> /*bytes*/,
                                    const AudioModelDesc& /*desc*/,
                                    const Options& /*options*/) noexcept {
  return no_models();
}
const AudioModelInfo& AudioModel::info() const noexcept { return kNoInfo; }
Result<AudioState> AudioModel::make_state() const noexcept { return no_models(); }
Status AudioModel::run(std::span<const float> /*input*/, std::span<float> /*output*/,
                       AudioState& /*state*/) const noexcept {
  return no_models();
}
Status AudioModel::profile(std::span<const float> /*input*/, std::span<float> /*output*/,
                           AudioState& /*state*/, std::span<double> /*seconds*/) const noexcept {
  return no_models();
}

AudioState::AudioState(AudioState&& other) noexcept = default;
AudioState& AudioState::operator=(AudioState&& other) noexcept = default;
AudioState::~AudioState() = default;
void AudioState::reset() noexcept {}
Status AudioState::copy_from(const AudioState& /*other*/) noexcept { return no_models(); }

}  // namespace turnpike
