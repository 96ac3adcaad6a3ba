// The C API of audio models and their states.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

struct turnpike_audio_state {
  AudioState value;
};

namespace {

AudioModelDesc model_from_c(const turnpike_audio_model_desc* desc) {
  if (desc == nullptr) return {};
  const auto d = read("desc", desc);
  return {d.size == 0 && d.zero_is_literal == 0 ? 1 : d.size, d.sample_rate, d.assumed_rate};
}

// From the path if there is one. Both calls share this, since the library's size is limited.
TURNPIKE_COLD TURNPIKE_NOINLINE turnpike_code load(const char* path, const void* bytes,
                                                   size_t count,
                                                   const turnpike_audio_model_desc* desc,
                                                   const turnpike_options* options,
                                                   turnpike_plan** plan, turnpike_error* error,
                                                   const char* missing) noexcept {
  return create(plan, options, error, [&](const Options& o) {
    if (missing != nullptr) throw Failure(null_pointer(missing));
    const AudioModelDesc d = model_from_c(desc);
    return path != nullptr ? AudioModel::load(path_from_utf8(path), d, o)
                           : AudioModel::load({static_cast<const std::byte*>(bytes), count}, d, o);
  });
}

}  // namespace

turnpike_code turnpike_audio_model_load(const char* path, const turnpike_audio_model_desc* desc,
                                        const turnpike_options* options, turnpike_plan** plan,
                                        turnpike_error* error) {
  return load(path, nullptr, 0, desc, options, plan, error, path == nullptr ? "path" : nullptr);
}

turnpike_code turnpike_audio_model_load_bytes(const void* bytes, size_t bytes_count,
                                              const turnpike_audio_model_desc* desc,
                                              const turnpike_options* options, turnpike_plan** plan,
                                              turnpike_error* error) {
  return load(nullptr, bytes, bytes_count, desc, options, plan, error,
              bytes == nullptr && bytes_count != 0 ? "bytes" : nullptr);
}

turnpike_code turnpike_audio_model_get_info(const turnpike_plan* plan,
                                            turnpike_audio_model_info* info,
                                            turnpike_error* error) {
  return with<AudioModel>(plan, "audio_model_get_info", error, [&](const AudioModel& model) {
    const AudioModelInfo& i = model.info();
    return write("info", info,
                 {.struct_size = 0,
                  .format = i.format.data(),
                  .architecture = i.architecture.data(),
                  .sample_rate = i.sample_rate,
                  .input_channels = i.input_channels,
                  .output_channels = i.output_channels,
                  .look_back = i.look_back,
                  .weights = i.weights,
                  .sizes = i.sizes.data(),
                  .sizes_count = i.sizes.size(),
                  .steps_count = i.steps.size(),
                  .metadata = i.metadata.data(),
                  .name = i.name.data(),
                  .author = i.author.data(),
                  .loudness = i.loudness.value_or(0),
                  .input_level_dbu = i.input_level_dbu.value_or(0),
                  .output_level_dbu = i.output_level_dbu.value_or(0),
                  .has_loudness = i.loudness.has_value(),
                  .has_input_level_dbu = i.input_level_dbu.has_value(),
                  .has_output_level_dbu = i.output_level_dbu.has_value(),
                  .has_stated_rate = i.has_stated_rate,
                  .is_recurrent = i.is_recurrent});
  });
}

const char* turnpike_audio_model_describe_step(const turnpike_plan* plan, size_t index) {
  const auto* model = plan == nullptr ? nullptr : std::get_if<AudioModel>(&plan->value);
  if (model == nullptr) return "";
  const std::vector<std::string>& steps = model->info().steps;
  return index < steps.size() ? steps[index].data() : "";
}

turnpike_code turnpike_audio_model_make_state(const turnpike_plan* plan,
                                              turnpike_audio_state** state, turnpike_error* error) {
  if (state != nullptr) *state = nullptr;
  return with<AudioModel>(plan, "audio_model_make_state", error, [&](const AudioModel& model) {
    return hand_over("state", state, [&] { return model.make_state(); });
  });
}

turnpike_code turnpike_audio_model_run(const turnpike_plan* plan, const float* input,
                                       size_t input_count, float* output, size_t output_count,
                                       turnpike_audio_state* state, turnpike_error* error) {
  return with<AudioModel>(plan, "audio_model_run", error, [&](const AudioModel& model) {
    return state == nullptr ? null_pointer("state")
                            : model.run({input, input_count}, {output, output_count}, state->value);
  });
}

turnpike_code turnpike_audio_model_profile(const turnpike_plan* plan, const float* input,
                                           size_t input_count, float* output, size_t output_count,
                                           turnpike_audio_state* state, double* seconds,
                                           size_t seconds_count, turnpike_error* error) {
  return with<AudioModel>(plan, "audio_model_profile", error, [&](const AudioModel& model) {
    return state == nullptr ? null_pointer("state")
                            : model.profile({input, input_count}, {output, output_count},
                                            state->value, {seconds, seconds_count});
  });
}

turnpike_code turnpike_audio_state_reset(turnpike_audio_state* state, turnpike_error* error) {
  return reset_state(state, error);
}

turnpike_code turnpike_audio_state_copy_from(turnpike_audio_state* state,
                                             const turnpike_audio_state* other,
                                             turnpike_error* error) {
  return copy_state(state, other, error);
}

void turnpike_audio_state_destroy(turnpike_audio_state* state) { delete state; }
