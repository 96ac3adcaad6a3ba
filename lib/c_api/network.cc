// The C API of networks and their states.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

struct turnpike_network_state {
  NetworkState value;
  // Room for a run's buffers as C++ takes them, however many the network has.
  std::vector<InputBuffer> inputs;
  std::vector<OutputBuffer> outputs;
};

namespace {

template <typename T>
std::span<const T> array_from_c(const char* name, const T* values, size_t count) {
  if (values == nullptr && count != 0) throw Failure(null_pointer(name));
  return {values, count};
}

const char* text_from_c(const char* name, const char* text) {
  if (text == nullptr) throw Failure(null_pointer(name));
  return text;
}

std::span<const std::byte> bytes_from_c(const void* bytes, size_t count) {
  return array_from_c("bytes", static_cast<const std::byte*>(bytes), count);
}

NetworkDesc network_from_c(const turnpike_network_desc* desc) {
  if (desc == nullptr) return {};
  const auto d = read("desc", desc);
  NetworkDesc result = {.storage = as<WeightStorage>(d.storage)};
  for (const auto& shape : array_from_c("shapes", d.shapes, d.shapes_count)) {
    const auto sizes = array_from_c("shapes.sizes", shape.sizes, shape.sizes_count);
    const char* name = text_from_c("shapes.name", shape.name);
    result.shapes.emplace_back().name = name;
    result.shapes.back().sizes.assign(sizes.begin(), sizes.end());
  }
  for (const auto& constant : array_from_c("constants", d.constants, d.constants_count)) {
    const auto values = array_from_c("constants.values", constant.values, constant.values_count);
    result.constants.emplace_back(text_from_c("constants.name", constant.name),
                                  std::vector<double>(values.begin(), values.end()));
  }
  for (const auto& carry : array_from_c("carry", d.carry, d.carry_count)) {
    NetworkDesc::Carry& pair = result.carry.emplace_back();
    pair.output = text_from_c("carry.output", carry.output);
    pair.input = text_from_c("carry.input", carry.input);
  }
  return result;
}

// The C struct, and all that it points to.
class OwnedInfo : public turnpike_network_info {
 public:
  explicit OwnedInfo(NetworkInfo info) : turnpike_network_info(), info_(std::move(info)) {
    for (const auto* list : {&info_.inputs, &info_.outputs, &info_.carried}) {
      for (const TensorInfo& tensor : *list) add(tensor);
    }
    for (const std::string& step : info_.steps) steps_.push_back(step.c_str());
    for (const NetworkInfo::Operator& op : info_.operators)
      operators_.push_back({op.name.c_str(), op.count, op.is_supported});
    for (const auto& [key, value] : info_.metadata) {
      keys_.push_back(key.c_str());
      values_.push_back(value.c_str());
    }
    for (const turnpike_tensor_info& tensor : tensors_) tensor_list_.push_back(&tensor);
    for (const turnpike_network_operator& op : operators_) operator_list_.push_back(&op);
    static_cast<turnpike_network_info&>(*this) = {
        .struct_size = sizeof(turnpike_network_info),
        .inputs = tensor_list_.data(),
        .inputs_count = info_.inputs.size(),
        .outputs = tensor_list_.data() + info_.inputs.size(),
        .outputs_count = info_.outputs.size(),
        .carried = tensor_list_.data() + info_.inputs.size() + info_.outputs.size(),
        .carried_count = info_.carried.size(),
        .steps = steps_.data(),
        .steps_count = steps_.size(),
        .producer = info_.producer.c_str(),
        .opset = info_.opset,
        .weights = info_.weights,
        .operators = operator_list_.data(),
        .operators_count = operators_.size(),
        .metadata_keys = keys_.data(),
        .metadata_values = values_.data(),
        .metadata_count = keys_.size(),
    };
  }
  OwnedInfo(const OwnedInfo&) = delete;
  OwnedInfo& operator=(const OwnedInfo&) = delete;

 private:
  using Texts = std::vector<const char*>;

  void add(const TensorInfo& tensor) {
    Texts& names = axis_names_.emplace_back(tensor.shape.size(), "");
    for (size_t axis = 0; axis < std::min(names.size(), tensor.axis_names.size()); ++axis)
      names[axis] = tensor.axis_names[axis].c_str();
    tensors_.push_back({tensor.name.c_str(), static_cast<int32_t>(tensor.type), tensor.has_shape,
                        tensor.shape.size(), tensor.shape.data(), names.data(), tensor.size});
  }

  NetworkInfo info_;
  std::vector<turnpike_tensor_info> tensors_;
  std::vector<Texts> axis_names_;
  std::vector<turnpike_network_operator> operators_;
  std::vector<const turnpike_tensor_info*> tensor_list_;
  std::vector<const turnpike_network_operator*> operator_list_;
  Texts steps_;
  Texts keys_;
  Texts values_;
};

template <typename Make>
Status hand_over_info(turnpike_network_info** info, const Make& make) noexcept {
  OwnedInfo* owned = nullptr;
  const Status status = hand_over("info", info == nullptr ? nullptr : &owned, make);
  if (info != nullptr) *info = owned;
  return status;
}

template <typename Buffer, typename CBuffer>
Buffer buffer_from_c(const CBuffer& buffer) {
  return {as<ElementType>(buffer.type), buffer.data, buffer.count};
}

template <typename Buffer, typename CBuffer>
Status buffers_from_c(const char* name, const CBuffer* buffers, size_t count, size_t expected,
                      std::vector<Buffer>& room) {
  if (count != expected) {
    return error(ErrorCode::size_mismatch,
                 {name, ": got ", count, " buffers, expected ", expected});
  }
  if (buffers == nullptr && count != 0) return null_pointer(name);
  if (room.size() != count)
    return error(ErrorCode::invalid_argument,
                 {"state: expected one from this network's make_state"});
  std::transform(buffers, buffers + count, room.begin(), buffer_from_c<Buffer, CBuffer>);
  return {};
}

Status take_buffers(const Network& network, const turnpike_input_buffer* inputs,
                    size_t inputs_count, const turnpike_output_buffer* outputs,
                    size_t outputs_count, turnpike_network_state* state) {
  if (state == nullptr) return null_pointer("state");
  const NetworkInfo& info = network.info();
  if (const Status status =
          buffers_from_c("inputs", inputs, inputs_count, info.inputs.size(), state->inputs);
      !status)
    return status;
  return buffers_from_c("outputs", outputs, outputs_count, info.outputs.size(), state->outputs);
}

Status check_access(const void* state, const char* name, const void* values) {
  return state == nullptr    ? null_pointer("state")
         : name == nullptr   ? null_pointer("name")
         : values == nullptr ? null_pointer("values")
                             : Status();
}

}  // namespace

turnpike_code turnpike_network_load(const char* path, const turnpike_network_desc* desc,
                                    const turnpike_options* options, turnpike_plan** plan,
                                    turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    return Network::load(path_from_utf8(text_from_c("path", path)), network_from_c(desc), o);
  });
}

turnpike_code turnpike_network_load_bytes(const void* bytes, size_t bytes_count,
                                          const turnpike_network_desc* desc,
                                          const turnpike_options* options, turnpike_plan** plan,
                                          turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    return Network::load(bytes_from_c(bytes, bytes_count), network_from_c(desc), o);
  });
}

turnpike_code turnpike_network_inspect(const char* path, turnpike_network_info** info,
                                       turnpike_error* error) {
  const auto make = [&] { return Network::inspect(path_from_utf8(text_from_c("path", path))); };
  return report(hand_over_info(info, make), error);
}

turnpike_code turnpike_network_inspect_bytes(const void* bytes, size_t bytes_count,
                                             turnpike_network_info** info, turnpike_error* error) {
  const auto make = [&] { return Network::inspect(bytes_from_c(bytes, bytes_count)); };
  return report(hand_over_info(info, make), error);
}

turnpike_code turnpike_network_make_info(const turnpike_plan* plan, turnpike_network_info** info,
                                         turnpike_error* error) {
  if (info != nullptr) *info = nullptr;
  return with<Network>(plan, "network_make_info", error, [&](const Network& network) {
    return hand_over_info(info, [&] { return Result<NetworkInfo>(network.info()); });
  });
}

void turnpike_network_info_destroy(turnpike_network_info* info) {
  delete static_cast<OwnedInfo*>(info);
}

turnpike_code turnpike_network_make_state(const turnpike_plan* plan, turnpike_network_state** state,
                                          turnpike_error* error) {
  if (state != nullptr) *state = nullptr;
  return with<Network>(plan, "network_make_state", error, [&](const Network& network) {
    return hand_over("state", state, [&]() -> Result<turnpike_network_state> {
      std::vector<InputBuffer> inputs(network.info().inputs.size());
      std::vector<OutputBuffer> outputs(network.info().outputs.size());
      auto made = network.make_state();
      if (!made) return made.error();
      return turnpike_network_state{*std::move(made), std::move(inputs), std::move(outputs)};
    });
  });
}

turnpike_code turnpike_network_run(const turnpike_plan* plan, const turnpike_input_buffer* inputs,
                                   size_t inputs_count, const turnpike_output_buffer* outputs,
                                   size_t outputs_count, turnpike_network_state* state,
                                   turnpike_error* error) {
  return with<Network>(plan, "network_run", error, [&](const Network& network) {
    const Status taken = take_buffers(network, inputs, inputs_count, outputs, outputs_count, state);
    return taken ? network.run(state->inputs, state->outputs, state->value) : taken;
  });
}

turnpike_code turnpike_network_profile(const turnpike_plan* plan,
                                       const turnpike_input_buffer* inputs, size_t inputs_count,
                                       const turnpike_output_buffer* outputs, size_t outputs_count,
                                       turnpike_network_state* state, double* seconds,
                                       size_t seconds_count, turnpike_error* error) {
  return with<Network>(plan, "network_profile", error, [&](const Network& network) {
    const Status taken = take_buffers(network, inputs, inputs_count, outputs, outputs_count, state);
    if (!taken) return taken;
    return network.profile(state->inputs, state->outputs, state->value, {seconds, seconds_count});
  });
}

turnpike_code turnpike_network_state_get(const turnpike_network_state* state, const char* name,
                                         const turnpike_output_buffer* values,
                                         turnpike_error* error) {
  if (const Status status = check_access(state, name, values); !status)
    return report(status, error);
  return report(state->value.get(name, buffer_from_c<OutputBuffer>(*values)), error);
}

turnpike_code turnpike_network_state_set(turnpike_network_state* state, const char* name,
                                         const turnpike_input_buffer* values,
                                         turnpike_error* error) {
  if (const Status status = check_access(state, name, values); !status)
    return report(status, error);
  return report(state->value.set(name, buffer_from_c<InputBuffer>(*values)), error);
}

turnpike_code turnpike_network_state_reset(turnpike_network_state* state, turnpike_error* error) {
  return reset_state(state, error);
}

turnpike_code turnpike_network_state_copy_from(turnpike_network_state* state,
                                               const turnpike_network_state* other,
                                               turnpike_error* error) {
  return copy_state(state, other, error);
}

void turnpike_network_state_destroy(turnpike_network_state* state) { delete state; }
