// The public plan of recurrent layers, and its state.
#include "turnpike/recurrent.h"

#include "ops/recurrent_layer.h"

namespace turnpike {

using namespace detail;

// The batch belongs to a state, so the state holds the layer, and the plan only its weights.
struct detail::StateData {
  StateData(std::shared_ptr<const PlanData> plan, const RecurrentStateDesc& desc)
      : owner(std::move(plan)),
        layer(layer_of<RecurrentStack>(*owner), desc),
        state(layer.needs().state),
        scratch(layer.needs().scratch),
        h(layer.h(state.data())),
        c(layer.c(state.data())) {}

  std::shared_ptr<const PlanData> owner;
  RecurrentLayer layer;
  AlignedBuffer state;
  AlignedBuffer scratch;
  std::span<float> h;
  std::span<float> c;
};

Result<Recurrent> Recurrent::create(const RecurrentDesc& desc, const RecurrentWeights& weights,
                                    const Options& options) noexcept {
  return create(desc, std::span(&weights, 1), options);
}

Result<Recurrent> Recurrent::create(const RecurrentDesc& desc,
                                    std::span<const RecurrentWeights> weights,
                                    const Options& options) noexcept {
  return plan_of_layer<Recurrent, RecurrentStack>(options, desc, weights);
}

Result<RecurrentState> Recurrent::make_state(const RecurrentStateDesc& desc) const noexcept {
  return guarded<RecurrentState>(
      [&] { return RecurrentState(std::make_unique<StateData>(data_, desc)); });
}

Status Recurrent::run(std::span<const float> x, std::span<float> y, RecurrentState& state,
                      std::span<const std::int32_t> lengths) const noexcept {
  if (!state.data_ || state.data_->owner != data_) {
    return error(ErrorCode::invalid_argument, {"state: expected one from this plan's make_state"});
  }
  const StateData& s = *state.data_;
  const RecurrentStack& stack = s.layer.stack();
  const RecurrentStateDesc& desc = s.layer.desc();
  const Index steps = items_in(x, desc.batch * stack.desc.input_size);
  const auto work = [&]() -> Status {
    if (desc.max_steps != 0 && steps > desc.max_steps) {
      return error(
          ErrorCode::limit_exceeded,
          {"x: got ", steps, " steps, expected at most the state's max_steps, ", desc.max_steps});
    }
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] < 0 || lengths[i] > steps) {
        return error(ErrorCode::out_of_range,
                     {"lengths[", i, "]: got ", lengths[i], ", expected 0 to ", steps});
      }
    }
    const void* const operands[] = {x.data(), y.data(), lengths.empty() ? nullptr : lengths.data()};
    run_layer(s.layer, {operands, steps, s.state.data(), s.scratch.data()});
    return {};
  };
  return run_checked(work, buffer("x", x, steps, desc.batch * stack.desc.input_size),
                     buffer("y", y, steps, desc.batch * stack.directions * stack.h_size),
                     optional_buffer("lengths", lengths, 1, desc.batch),
                     buffer("the state's h", s.h, 1, std::ssize(s.h)),
                     buffer("the state's c", s.c, 1, std::ssize(s.c)));
}

RecurrentState::RecurrentState(std::unique_ptr<StateData> data) noexcept : data_(std::move(data)) {}
RecurrentState::RecurrentState(RecurrentState&& other) noexcept = default;
RecurrentState& RecurrentState::operator=(RecurrentState&& other) noexcept = default;
RecurrentState::~RecurrentState() = default;

// A state that was moved from has no values.
std::span<float> RecurrentState::h() noexcept { return data_ ? data_->h : std::span<float>(); }
std::span<float> RecurrentState::c() noexcept { return data_ ? data_->c : std::span<float>(); }
std::span<const float> RecurrentState::h() const noexcept {
  return data_ ? data_->h : std::span<float>();
}
std::span<const float> RecurrentState::c() const noexcept {
  return data_ ? data_->c : std::span<float>();
}

void RecurrentState::reset() noexcept {
  std::ranges::fill(h(), 0.0f);
  std::ranges::fill(c(), 0.0f);
}

Status RecurrentState::reset(std::int64_t item) noexcept {
  const Index batch = data_ ? data_->layer.desc().batch : 0;
  if (item < 0 || item >= batch)
    return error(ErrorCode::out_of_range,
                 {"item: got ", item, ", expected at least 0 and less than the batch, ", batch});
  const RecurrentStack& stack = data_->layer.stack();
  for (Index pass = 0; pass < std::ssize(stack.passes); ++pass) {
    std::fill_n(data_->h.data() + data_->layer.row(pass, item) * stack.h_size, stack.h_size, 0.0f);
    std::fill_n(data_->c.data() + data_->layer.row(pass, item) * stack.c_size, stack.c_size, 0.0f);
  }
  return {};
}

Status RecurrentState::copy_from(const RecurrentState& other) noexcept {
  if (other.h().size() != h().size() || other.c().size() != c().size()) {
    return error(ErrorCode::size_mismatch,
                 {"state: got ", other.h().size(), " values of h and ", other.c().size(),
                  " of c, expected ", h().size(), " and ", c().size()});
  }
  if (this == &other || h().empty()) return {};
  if (other.data_->layer.desc().batch != data_->layer.desc().batch ||
      other.data_->layer.desc().layout != data_->layer.desc().layout ||
      other.data_->layer.stack().h_size != data_->layer.stack().h_size) {
    return error(ErrorCode::invalid_argument,
                 {"state: expected the same batch, ", data_->layer.desc().batch,
                  ", the same size of h, ", data_->layer.stack().h_size, ", and the same layout"});
  }
  std::ranges::copy(other.h(), h().begin());
  std::ranges::copy(other.c(), c().begin());
  return {};
}

}  // namespace turnpike
