// Stands in for lib/graph and lib/formats in a build without models. Nothing loads, so no model or
// state ever exists for the other members to be called on.
#include "runtime/errors.h"
#include "turnpike/audio_model.h"
#include "turnpike/network.h"

namespace turnpike {

struct detail::AudioStateData {};
struct detail::NetworkStateData {};

namespace {

TURNPIKE_COLD Status no_models() {
  return detail::error(ErrorCode::unsupported,
                       {"this build has no models: configure it with -Dmodels=enabled, which needs "
                        "nlohmann JSON and protozero"});
}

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
// No model or network exists to call this on. An empty info would bring in its long destructor.
const AudioModelInfo& AudioModel::info() const noexcept { std::terminate(); }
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

Result<Network> Network::load(const std::filesystem::path& /*path*/, const NetworkDesc& /*desc*/,
                              const Options& /*options*/) noexcept {
  return no_models();
}
Result<Network> Network::load(std::span<const std::byte> /*bytes*/, const NetworkDesc& /*desc*/,
                              const Options& /*options*/) noexcept {
  return no_models();
}
Result<NetworkInfo> Network::inspect(const std::filesystem::path& /*path*/) noexcept {
  return no_models();
}
Result<NetworkInfo> Network::inspect(std::span<const std::byte> /*bytes*/) noexcept {
  return no_models();
}
const NetworkInfo& Network::info() const noexcept { std::terminate(); }
Result<NetworkState> Network::make_state() const noexcept { return no_models(); }
Status Network::run(std::span<const InputBuffer> /*inputs*/,
                    std::span<const OutputBuffer> /*outputs*/,
                    NetworkState& /*state*/) const noexcept {
  return no_models();
}
Status Network::profile(std::span<const InputBuffer> /*inputs*/,
                        std::span<const OutputBuffer> /*outputs*/, NetworkState& /*state*/,
                        std::span<double> /*seconds*/) const noexcept {
  return no_models();
}

NetworkState::NetworkState(NetworkState&& other) noexcept = default;
NetworkState& NetworkState::operator=(NetworkState&& other) noexcept = default;
NetworkState::~NetworkState() = default;
Status NetworkState::get(std::string_view /*name*/, OutputBuffer /*values*/) const noexcept {
  return no_models();
}
Status NetworkState::set(std::string_view /*name*/, InputBuffer /*values*/) noexcept {
  return no_models();
}
void NetworkState::reset() noexcept {}
Status NetworkState::copy_from(const NetworkState& /*other*/) noexcept { return no_models(); }

}  // namespace turnpike
