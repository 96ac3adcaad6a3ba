// What every function of the C API does: read growable structs, check handles, report errors.
#pragma once

#include <algorithm>
#include <cstring>
#include <variant>
#include <vector>

#include "c_api/first_sizes.h"
#include "runtime/errors.h"
#include "turnpike/turnpike.h"
#include "turnpike/turnpike_c.h"

struct turnpike_plan {
  std::variant<turnpike::Elementwise, turnpike::BroadcastRows, turnpike::Dense, turnpike::LstmCell,
               turnpike::GruCell, turnpike::Recurrent, turnpike::Pool, turnpike::PoolBackward,
               turnpike::Reorder, turnpike::Reduction, turnpike::StridedScale, turnpike::Softmax,
               turnpike::LayerNorm, turnpike::ChannelScale, turnpike::SequencePool,
               turnpike::EmbeddingPool, turnpike::Sgd, turnpike::Adam, turnpike::CrfDecoder,
               turnpike::Formula, turnpike::MatMul, turnpike::Conv, turnpike::StreamingConv,
               turnpike::EmbeddingBag, turnpike::AudioModel, turnpike::Network>
      value;
};

namespace turnpike::detail {

turnpike_code report(const Status& status, turnpike_error* to) noexcept;
Status null_pointer(const char* name) noexcept;
Status wrong_plan(const turnpike_plan* plan, const char* function) noexcept;

// The caller's struct starts with its size, which is that of an earlier release, ours or a later
// one.
Status check_size(const char* name, const void* theirs, size_t first_size,
                  size_t our_size) noexcept;
// Throws a Failure if a longer struct uses a field that this release does not have.
void read_struct(const char* name, const void* theirs, void* ours, size_t first_size,
                 size_t our_size);

// Fields that the caller's struct lacks are zero. `struct_size` stays the caller's.
template <typename Struct>
Struct read(const char* name, const Struct* theirs) {
  static_assert(
      requires { first_size(theirs); }, "add the struct to c_api/first_sizes.h");
  Struct ours = {};
  read_struct(name, theirs, &ours, first_size(theirs), sizeof ours);
  return ours;
}

// Sets the fields that both structs have.
template <typename Struct>
Status write(const char* name, Struct* theirs, Struct ours) {
  const Status status = check_size(name, theirs, first_size(theirs), sizeof ours);
  if (!status) return status;
  std::memcpy(&ours.struct_size, theirs, sizeof ours.struct_size);
  std::memcpy(theirs, &ours, std::min(ours.struct_size, sizeof ours));
  return {};
}

// The C++ API checks the value.
template <typename Enum>
Enum as(std::int32_t value) {
  return static_cast<Enum>(value);
}

template <typename T>
std::optional<T> unless_zero(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}
inline Index or_one(Index value) { return value == 0 ? 1 : value; }

inline std::span<const float> from_c(const turnpike_tensor& tensor) {
  return {tensor.data, tensor.count};
}
Activation from_c(const turnpike_activation& activation, const Activation& standard);
CellActivations from_c(const turnpike_cell_activations& activations);
Options from_c(const turnpike_options* options);
TURNPIKE_COLD std::filesystem::path path_from_utf8(const char* text);

// Puts what make() returns into a new handle. On failure the handle is null.
template <typename Handle, typename Make>
TURNPIKE_COLD Status hand_over(const char* name, Handle** handle, const Make& make) noexcept {
  if (handle == nullptr) return null_pointer(name);
  *handle = nullptr;
  return guarded<bool>([&] {
           auto result = make();
           if (!result) throw Failure(result.error());
           // In place: moving a handle would need code for every op that it can hold.
           // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded() is the handler.
           *handle = new Handle{*std::move(result)};
           return true;
         })
      .error();
}

template <typename Make>
turnpike_code create(turnpike_plan** plan, const turnpike_options* options, turnpike_error* error,
                     const Make& make) noexcept {
  return report(hand_over("plan", plan, [&] { return make(from_c(options)); }), error);
}

// Calls use(op) if the handle holds an Op.
template <typename Op, typename Use>
turnpike_code with(const turnpike_plan* plan, const char* function, turnpike_error* error,
                   const Use& use) noexcept {
  static_assert(std::is_constructible_v<decltype(plan->value), Op>,
                "add the op to turnpike_plan, in c_api/binding.h");
  const Op* op = plan == nullptr ? nullptr : std::get_if<Op>(&plan->value);
  return report(op == nullptr ? wrong_plan(plan, function) : use(*op), error);
}

template <typename State>
turnpike_code reset_state(State* state, turnpike_error* error) noexcept {
  if (state != nullptr) state->value.reset();
  return report(state == nullptr ? null_pointer("state") : Status(), error);
}

template <typename State>
turnpike_code copy_state(State* state, const State* other, turnpike_error* error) noexcept {
  if (state == nullptr) return report(null_pointer("state"), error);
  return report(other == nullptr ? null_pointer("other") : state->value.copy_from(other->value),
                error);
}

}  // namespace turnpike::detail
