// The public plan of a network, and its state.
#include "graph/tensors/network_plan.h"

#include <cstring>

#include "graph/stopwatch.h"

namespace turnpike {
namespace detail {
namespace {

using tensors::NetworkPlan;
using tensors::Runner;

const NetworkPlan& plan_of(const PlanData& data) { return static_cast<const NetworkPlan&>(data); }

std::size_t bytes_of(ElementType type) {
  return type == ElementType::float32 ? 4 : type == ElementType::int64 ? 8 : 1;
}

template <typename Memory>
bool fits(const TypedBuffer<Memory>& buffer, const TensorInfo& tensor) {
  return buffer.type == tensor.type && buffer.size == tensor.size &&
         (buffer.data != nullptr || buffer.size == 0);
}

// `what` and `number` say which buffer it is.
template <typename Memory>
TURNPIKE_COLD Status misfit(const TypedBuffer<Memory>& buffer, const TensorInfo& tensor,
                            const char* what, std::size_t number,
                            const NetworkPlan::Labels& labels) {
  const char* const label = labels.each[number].c_str();
  if (buffer.type != tensor.type) {
    return error(ErrorCode::invalid_argument,
                 {what, "[", number, "]: got ", tensors::name_of(buffer.type), ", expected ",
                  tensors::name_of(tensor.type), " for ", label});
  }
  if (buffer.size != tensor.size) {
    return error(ErrorCode::size_mismatch, {what, "[", number, "]: got ", buffer.size,
                                            " values, expected ", tensor.size, " for ", label});
  }
  return error(ErrorCode::invalid_argument,
               {what, "[", number, "]: got null, expected ", tensor.size, " values for ", label});
}

template <typename Memory>
bool all_fit(std::span<const TypedBuffer<Memory>> buffers, const std::vector<TensorInfo>& tensors) {
  return std::ranges::equal(buffers, tensors, fits<Memory>);
}

template <typename Memory>
TURNPIKE_COLD Status misfit(std::span<const TypedBuffer<Memory>> buffers,
                            const std::vector<TensorInfo>& tensors, const char* what,
                            const NetworkPlan::Labels& labels) {
  if (buffers.size() != tensors.size()) {
    return error(ErrorCode::size_mismatch, {what, ": got ", buffers.size(), " buffers, expected ",
                                            tensors.size(), ": ", labels.all.c_str()});
  }
  std::size_t i = 0;
  while (fits(buffers[i], tensors[i])) ++i;
  return misfit(buffers[i], tensors[i], what, i, labels);
}

template <typename Memory>
Buffer as_bytes(const TypedBuffer<Memory>& buffer) {
  return {"", buffer.data, buffer.size, bytes_of(buffer.type), 1, 0, true, 0};
}

// Copies `count` values between a caller's memory and the arena's, where a boolean is a float.
void copy_in(ElementType type, const void* from, void* to, std::size_t count) {
  if (type == ElementType::boolean) {
    std::transform(static_cast<const unsigned char*>(from),
                   static_cast<const unsigned char*>(from) + count, static_cast<float*>(to),
                   [](unsigned char value) { return value != 0 ? 1.0f : 0.0f; });
  } else if (count != 0) {
    std::memcpy(to, from, count * bytes_of(type));
  }
}

void copy_out(ElementType type, const void* from, void* to, std::size_t count) {
  if (type == ElementType::boolean) {
    std::transform(static_cast<const float*>(from), static_cast<const float*>(from) + count,
                   static_cast<unsigned char*>(to), [](float value) { return value != 0; });
  } else if (count != 0) {
    std::memcpy(to, from, count * bytes_of(type));
  }
}

// Calls copy(offset, count) for each stretch of neighbours, in row-major order.
template <typename Copy>
void for_each_stretch(std::span<const tensors::Axis> axes, Index offset, const Copy& copy) {
  if (axes.empty()) return copy(offset, 1);
  if (axes.size() == 1 && axes[0].is_adjacent()) return copy(offset, axes[0].size);
  for (Index i = 0; i < axes[0].size; ++i)
    for_each_stretch(axes.subspan(1), offset + axes[0].at(i), copy);
}

}  // namespace

struct NetworkStateData {
  std::shared_ptr<const PlanData> owner;
  Runner::Memory memory;

  [[nodiscard]] const Runner& runner() const { return *plan_of(*owner).runner; }

  template <typename After>
  static Status run(NetworkStateData* state, const PlanData& data,
                    std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                    const After& after) {
    const NetworkPlan& plan = plan_of(data);
    if (state == nullptr || state->owner.get() != &data) {
      return error(ErrorCode::invalid_argument,
                   {"state: expected one from this network's make_state"});
    }
    if (!all_fit(inputs, plan.info.inputs))
      return misfit(inputs, plan.info.inputs, "inputs", plan.input_labels);
    if (!all_fit(outputs, plan.info.outputs))
      return misfit(outputs, plan.info.outputs, "outputs", plan.output_labels);
    for (std::size_t i = 1; i < outputs.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (as_bytes(outputs[i]).clashes_with(as_bytes(outputs[j])))
          return error(ErrorCode::overlap, {"outputs[", i, "] overlaps outputs[", j, "]"});
      }
    }
    const Runner& runner = *plan.runner;
    Runner::Memory& memory = state->memory;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      copy_in(inputs[i].type, inputs[i].data, Runner::input(memory, plan.inputs[i]),
              inputs[i].size);
    const FloatMode mode(Arithmetic::flushed);
    after(-1);
    Status status = runner.run(memory, after);
    for (std::size_t i = 0; i < outputs.size() && status; ++i) {
      copy_out(outputs[i].type, runner.output(memory, plan.outputs[i]), outputs[i].data,
               outputs[i].size);
    }
    if (status) runner.turn(memory);
    return status;
  }

  // Calls copy(the caller's values, the state's, count) for each stretch of a carried value.
  template <typename Memory, typename Copy>
  static Status with_carried(const NetworkStateData* state, std::string_view name,
                             const TypedBuffer<Memory>& values, const Copy& copy) {
    if (state == nullptr) return error(ErrorCode::invalid_argument, {"state: it was moved from"});
    const NetworkPlan& plan = plan_of(*state->owner);
    auto i =
        std::ranges::find(plan.info.carried, name, &TensorInfo::name) - plan.info.carried.begin();
    if (i == std::ssize(plan.carried))
      i = std::ranges::find(plan.carried, name, &NetworkPlan::Carried::output_name) -
          plan.carried.begin();
    if (i == std::ssize(plan.carried)) {
      return error(ErrorCode::invalid_argument,
                   {"name: got \"", name.substr(0, 64),
                    "\", expected that of a carried value: ", plan.carried_labels.all.c_str()});
    }
    if (!fits(values, plan.info.carried[i]))
      return misfit(values, plan.info.carried[i], "carried", i, plan.carried_labels);
    if (values.size == 0) return {};
    auto* const own = static_cast<float*>(Runner::input(state->memory, plan.carried[i].input));
    auto* given = static_cast<char*>(const_cast<void*>(values.data));
    for_each_stretch(plan.carried[i].axes, 0, [&](Index offset, Index count) {
      copy(given, own + offset * tensors::width_of(values.type), count);
      given += count * static_cast<Index>(bytes_of(values.type));
    });
    return {};
  }
};

}  // namespace detail

using namespace detail;

const NetworkInfo& Network::info() const noexcept { return plan_of(*data_).info; }

Result<NetworkState> Network::make_state() const noexcept {
  return guarded<NetworkState>([&] {
    return NetworkState(std::make_unique<NetworkStateData>(
        NetworkStateData{data_, plan_of(*data_).runner->make_memory()}));
  });
}

Status Network::run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                    NetworkState& state) const noexcept {
  return NetworkStateData::run(state.data_.get(), *data_, inputs, outputs, [](Index /*step*/) {});
}

Status Network::profile(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                        NetworkState& state, std::span<double> seconds) const noexcept {
  const Buffer times = buffer("seconds", seconds, 1, std::ssize(info().steps));
  if (!buffers_fit(times)) return explain({times});
  const auto clashes = [&](const auto& other) { return times.clashes_with(as_bytes(other)); };
  if (std::ranges::any_of(inputs, clashes) || std::ranges::any_of(outputs, clashes))
    return error(ErrorCode::overlap, {"seconds overlaps an input or an output"});
  Stopwatch watch;
  return NetworkStateData::run(state.data_.get(), *data_, inputs, outputs, [&](Index step) {
    const double time = watch.lap();
    if (step >= 0) seconds[step] += time;
  });
}

NetworkState::NetworkState(std::unique_ptr<NetworkStateData> data) noexcept
    : data_(std::move(data)) {}
NetworkState::NetworkState(NetworkState&& other) noexcept = default;
NetworkState& NetworkState::operator=(NetworkState&& other) noexcept = default;
NetworkState::~NetworkState() = default;

Status NetworkState::get(std::string_view name, OutputBuffer values) const noexcept {
  return NetworkStateData::with_carried(
      data_.get(), name, values,
      [&](void* given, const void* own, Index count) { copy_out(values.type, own, given, count); });
}

Status NetworkState::set(std::string_view name, InputBuffer values) noexcept {
  return NetworkStateData::with_carried(
      data_.get(), name, values,
      [&](const void* given, void* own, Index count) { copy_in(values.type, given, own, count); });
}

// A state that was moved from has nothing to reset.
void NetworkState::reset() noexcept {
  if (data_) data_->runner().reset(data_->memory);
}

Status NetworkState::copy_from(const NetworkState& other) noexcept {
  if (!data_ || !other.data_ || data_->owner != other.data_->owner)
    return error(ErrorCode::invalid_argument, {"state: expected one from the same network"});
  if (this != &other) data_->runner().copy(other.data_->memory, data_->memory);
  return {};
}

}  // namespace turnpike
