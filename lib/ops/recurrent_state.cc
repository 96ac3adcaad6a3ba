// Makes, resets and copies the state of a recurrent plan.
#include "ops/recurrent_plan.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

// The rows (steps times batch) of one input product. If a pass's weights fit L2 together, a few
// tiles are enough. If not, each block reads the input weights from further out and pushes the
// recurrent ones out of L2, so blocks are long.
Index rows_per_block(const RecurrentData& plan) {
  constexpr Index kFitsL2 = Index{512} * 1024;
  Index most = 0;
  for (const Pass& pass : plan.passes) {
    const Matrix& matrix = pass.input.matrix;
    most = std::max(most, (matrix.depth + plan.h_size) * matrix.columns() * matrix.value_bytes());
  }
  return most <= kFitsL2 ? 48 : 192;
}

}  // namespace

Result<RecurrentState> Recurrent::make_state(const RecurrentStateDesc& desc) const noexcept {
  return guarded<RecurrentState>([&] {
    const auto& plan = static_cast<const RecurrentData&>(*data_);
    const bool stacked = plan.desc.layers > 1;
    const bool needs_whole_sequence = stacked && plan.directions == 2;
    check_dimension("batch", desc.batch);
    check_dimension("max_steps", desc.max_steps);
    check_enum("layout", desc.layout, StateLayout::batch_major);
    require(!needs_whole_sequence || desc.max_steps > 0,
            {"max_steps: got 0, expected the longest run: a stack of bidirectional layers keeps "
             "whole sequences"});

    auto state = std::make_unique<StateData>();
    state->owner = data_;
    state->desc = desc;
    state->block_steps = std::max<Index>(1, rows_per_block(plan) / std::max<Index>(1, desc.batch));
    if (desc.max_steps > 0) state->block_steps = std::min(state->block_steps, desc.max_steps);
    if (stacked) state->chunk_steps = needs_whole_sequence ? desc.max_steps : state->block_steps;

    const Index passes = std::ssize(plan.passes);
    const Index between =
        checked_count("scratch", {state->chunk_steps, desc.batch, plan.directions, plan.h_size});
    const Index sums = checked_count(
        "scratch", {state->block_steps, desc.batch, plan.passes[0].input.matrix.columns()});
    const Index rows = checked_count("scratch", {2, desc.batch, 3, plan.slot_size});
    for (Index i = 0; i < std::min<Index>(plan.desc.layers - 1, 2); ++i)
      state->between_layers[i] = AlignedBuffer(between);
    for (Index d = 0; d < plan.directions; ++d) {
      state->scratch[d].rows = AlignedBuffer(rows);
      state->scratch[d].sums = AlignedBuffer(sums);
    }
    state->h.resize(checked_count("h", {passes, desc.batch, plan.h_size}));
    state->c.resize(checked_count("c", {passes, desc.batch, plan.c_size}));
    return RecurrentState(std::move(state));
  });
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
  const Index batch = data_ ? data_->desc.batch : 0;
  if (item < 0 || item >= batch)
    return error(ErrorCode::out_of_range,
                 {"item: got ", item, ", expected at least 0 and less than the batch, ", batch});
  const RecurrentData& plan = data_->plan();
  for (Index pass = 0; pass < std::ssize(plan.passes); ++pass) {
    std::fill_n(data_->h.data() + data_->row(pass, item) * plan.h_size, plan.h_size, 0.0f);
    std::fill_n(data_->c.data() + data_->row(pass, item) * plan.c_size, plan.c_size, 0.0f);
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
  if (other.data_->desc.batch != data_->desc.batch ||
      other.data_->desc.layout != data_->desc.layout ||
      other.data_->plan().h_size != data_->plan().h_size) {
    return error(ErrorCode::invalid_argument,
                 {"state: expected the same batch, ", data_->desc.batch, ", the same size of h, ",
                  data_->plan().h_size, ", and the same layout"});
  }
  std::ranges::copy(other.h(), h().begin());
  std::ranges::copy(other.c(), c().begin());
  return {};
}

}  // namespace turnpike
