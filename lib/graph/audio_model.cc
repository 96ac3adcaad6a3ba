// The public plan of an audio model, and its state.
#include "graph/audio_model.h"

#include <bit>
#include <cmath>

#include "graph/player.h"
#include "runtime/budget.h"

namespace turnpike {
namespace detail {
namespace {

struct AudioPlan : PlanData {
  std::optional<graph::Player> player;
  AudioModelInfo info;
};

const AudioPlan& plan_of(const PlanData& data) { return static_cast<const AudioPlan&>(data); }

void check_desc(const AudioModelDesc& desc) {
  require(desc.size >= 0 && desc.size <= 1, {"size: got ", desc.size, ", expected 0 to 1"});
  for (const auto& [field, rate] :
       {std::pair{"sample_rate", desc.sample_rate}, {"assumed_rate", desc.assumed_rate}}) {
    require(rate >= 0 && std::isfinite(rate),
            {field, ": got ", rate, ", expected a rate in Hz, or 0"});
  }
}

// At n times the rate, every nth frame is a signal at the model's own, so delays are n times as
// long.
void stretch(graph::Graph& graph, double own, double wanted, bool is_recurrent, bool is_stated) {
  const double times = std::round(wanted / own);
  if (std::abs(times * own - wanted) > 1e-9 * wanted || (is_recurrent && times != 1)) {
    fail(ErrorCode::unsupported,
         {"sample_rate: got ", wanted, ", expected the model's ", own,
          is_recurrent ? " Hz, as it has recurrent layers" : " Hz, or a whole multiple of that",
          is_stated ? "" : "; the file states no rate, so set assumed_rate if that one is wrong"});
  }
  if (graph.look_back == 0) return;
  if (times * static_cast<double>(graph.look_back) > graph::kLongestLookBack) {
    fail(ErrorCode::limit_exceeded,
         {"sample_rate: at ", wanted, " Hz the model looks back more than ",
          graph::kLongestLookBack, " frames"});
  }
  graph.look_back *= static_cast<Index>(times);
  for (graph::Node& node : graph.nodes) {
    if (node.kind == graph::Kind::delay) node.offset *= static_cast<Index>(times);
  }
}

void build(AudioPlan& plan, graph::AudioSource source, const AudioModelDesc& desc,
           const Options& options, graph::LeftOut left_out) {
  Planner planner(options, plan);
  graph::Graph& graph = source.graph;
  const graph::AudioFacts& facts = source.facts;
  const bool is_recurrent =
      std::ranges::count(graph.nodes, graph::Kind::recurrent, &graph::Node::kind) != 0;
  const double own_rate =
      facts.stated_rate.value_or(desc.assumed_rate != 0 ? desc.assumed_rate : facts.usual_rate);
  const double rate = desc.sample_rate != 0 ? desc.sample_rate : own_rate;
  stretch(graph, own_rate, rate, is_recurrent, facts.stated_rate.has_value());
  AudioModelInfo& info = plan.info = facts;
  info.sample_rate = rate;
  info.has_stated_rate = facts.stated_rate.has_value();
  info.input_channels = graph.nodes[0].channels;
  info.output_channels = graph.nodes[graph.output].channels;
  info.look_back = graph.look_back;
  info.is_recurrent = is_recurrent;

  const graph::Player& player = plan.player.emplace(planner, std::move(graph), left_out);
  planner.finish(info.format + " " + info.architecture);
  for (Index step = 0; step < player.steps(); ++step)
    plan.description += "\n  " + info.steps.emplace_back(player.name(step));
}

// Adding 1 to the exponent carries into the sign only for NaN and infinity. Whole rounds let the
// compiler use vectors.
bool is_finite(std::span<const float> values) {
  constexpr std::size_t kRound = 16;
  std::uint32_t carries = 0;
  const auto check = [&](auto some) {
    for (const float value : some)
      carries |= (std::bit_cast<std::uint32_t>(value) & 0x7FFFFFFFU) + 0x00800000U;
  };
  for (; values.size() >= kRound; values = values.subspan(kRound)) check(values.first<kRound>());
  check(values);
  return carries >> 31U == 0;
}

}  // namespace

struct AudioStateData {
  std::shared_ptr<const PlanData> owner;
  graph::Stream stream;

  [[nodiscard]] const graph::Player& player() const { return *plan_of(*owner).player; }

  // Calls play(frames) if all is right.
  template <typename Play>
  static Status checked(AudioStateData* state, const PlanData& plan, std::span<const float> input,
                        std::span<float> output, const Play& play) {
    if (state == nullptr || state->owner.get() != &plan)
      return error(ErrorCode::invalid_argument,
                   {"state: expected one from this model's make_state"});
    const AudioModelInfo& info = plan_of(plan).info;
    const Index frames =
        info.input_channels == 1 ? std::ssize(input) : items_in(input, info.input_channels);
    if (info.input_channels > 1 && (frames * info.input_channels != std::ssize(input) ||
                                    frames * info.output_channels != std::ssize(output))) {
      return error(ErrorCode::size_mismatch,
                   {"input: got ", input.size(), " values, and output: got ", output.size(),
                    ", expected ", info.input_channels, " (the audio, then any knobs) and ",
                    info.output_channels, " for each frame"});
    }
    const Buffer in = buffer("input", input, frames, info.input_channels);
    const Buffer out = buffer("output", output, frames, info.output_channels);
    const auto work = [&]() -> Status {
      in_mode(Arithmetic::flushed, [&] { play(frames); });
      if (is_finite(output)) return {};
      std::ranges::fill(output, 0.0f);
      state->player().reset(state->stream);
      return error(ErrorCode::not_finite,
                   {"the output was NaN or infinite, so it is silent and the state is reset"});
    };
    // A block is read before it is written, so an output that is no longer never overtakes.
    if (input.data() != output.data() || output.size() > input.size())
      return run_checked(work, in, out);
    return buffers_fit(in) ? run_checked(work, out) : explain({in});
  }
};

Result<AudioModel> graph::make_audio_model(const std::function<AudioSource()>& read,
                                           const AudioModelDesc& desc, const Options& options,
                                           LeftOut left_out) noexcept {
  return guarded<AudioModel>([&] {
    check_desc(desc);
    // The caller's rounding mode must not reach the parser, the passes or the settling.
    const FloatMode mode(Arithmetic::flushed);
    Budget budget;
    auto plan = std::make_shared<AudioPlan>();
    build(*plan, read(), desc, options, left_out);
    return AudioModel(NewPlan{std::move(plan)});
  });
}

}  // namespace detail

using namespace detail;

const AudioModelInfo& AudioModel::info() const noexcept { return plan_of(*data_).info; }

Result<AudioState> AudioModel::make_state() const noexcept {
  return guarded<AudioState>([&] {
    return AudioState(std::make_unique<AudioStateData>(
        AudioStateData{data_, plan_of(*data_).player->make_stream()}));
  });
}

Status AudioModel::run(std::span<const float> input, std::span<float> output,
                       AudioState& state) const noexcept {
  AudioStateData* const s = state.data_.get();
  return AudioStateData::checked(s, *data_, input, output, [&](Index frames) {
    s->player().run(input.data(), output.data(), frames, s->stream);
  });
}

Status AudioModel::profile(std::span<const float> input, std::span<float> output, AudioState& state,
                           std::span<double> seconds) const noexcept {
  const Buffer times = buffer("seconds", seconds, 1, std::ssize(info().steps));
  for (const Buffer& other : {buffer("input", input, 1, std::ssize(input)),
                              buffer("output", output, 1, std::ssize(output))}) {
    if (!buffers_fit(times, other)) return explain({times, other});
  }
  AudioStateData* const s = state.data_.get();
  return AudioStateData::checked(s, *data_, input, output, [&](Index frames) {
    s->player().profile(input.data(), output.data(), frames, s->stream, seconds.data());
  });
}

AudioState::AudioState(std::unique_ptr<AudioStateData> data) noexcept : data_(std::move(data)) {}
AudioState::AudioState(AudioState&& other) noexcept = default;
AudioState& AudioState::operator=(AudioState&& other) noexcept = default;
AudioState::~AudioState() = default;

// A state that was moved from has nothing to reset.
void AudioState::reset() noexcept {
  if (data_) data_->player().reset(data_->stream);
}

Status AudioState::copy_from(const AudioState& other) noexcept {
  if (!data_ || !other.data_ || data_->owner != other.data_->owner)
    return error(ErrorCode::invalid_argument, {"state: expected one from the same model"});
  if (this != &other) data_->player().copy(other.data_->stream, data_->stream);
  return {};
}

}  // namespace turnpike
