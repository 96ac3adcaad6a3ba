// Stands in for network.cc in a build without models, which must stay small. Nothing loads, so no
// network, state or info ever exists, and every call gives the reason.
#include "c_api/binding.h"

using namespace turnpike;

namespace {

TURNPIKE_COLD TURNPIKE_NOINLINE turnpike_code refuse(turnpike_error* error) noexcept {
  return detail::report(AudioModel::load(std::span<const std::byte>()).error(), error);
}

template <typename Handle>
TURNPIKE_COLD TURNPIKE_NOINLINE turnpike_code refuse(Handle** handle,
                                                     turnpike_error* error) noexcept {
  if (handle != nullptr) *handle = nullptr;
  return refuse(error);
}

}  // namespace

turnpike_code turnpike_network_load(const char* /*path*/, const turnpike_network_desc* /*desc*/,
                                    const turnpike_options* /*options*/, turnpike_plan** plan,
                                    turnpike_error* error) {
  return refuse(plan, error);
}
turnpike_code turnpike_network_load_bytes(const void* /*bytes*/, size_t /*bytes_count*/,
                                          const turnpike_network_desc* /*desc*/,
                                          const turnpike_options* /*options*/, turnpike_plan** plan,
                                          turnpike_error* error) {
  return refuse(plan, error);
}
turnpike_code turnpike_network_inspect(const char* /*path*/, turnpike_network_info** info,
                                       turnpike_error* error) {
  return refuse(info, error);
}
turnpike_code turnpike_network_inspect_bytes(const void* /*bytes*/, size_t /*bytes_count*/,
                                             turnpike_network_info** info, turnpike_error* error) {
  return refuse(info, error);
}
turnpike_code turnpike_network_make_info(const turnpike_plan* /*plan*/,
                                         turnpike_network_info** info, turnpike_error* error) {
  return refuse(info, error);
}
void turnpike_network_info_destroy(turnpike_network_info* /*info*/) {}
turnpike_code turnpike_network_make_state(const turnpike_plan* /*plan*/,
                                          turnpike_network_state** state, turnpike_error* error) {
  return refuse(state, error);
}
turnpike_code turnpike_network_run(const turnpike_plan* /*plan*/,
                                   const turnpike_input_buffer* /*inputs*/, size_t /*inputs_count*/,
                                   const turnpike_output_buffer* /*outputs*/,
                                   size_t /*outputs_count*/, turnpike_network_state* /*state*/,
                                   turnpike_error* error) {
  return refuse(error);
}
turnpike_code turnpike_network_profile(const turnpike_plan* /*plan*/,
                                       const turnpike_input_buffer* /*inputs*/,
                                       size_t /*inputs_count*/,
                                       const turnpike_output_buffer* /*outputs*/,
                                       size_t /*outputs_count*/, turnpike_network_state* /*state*/,
                                       double* /*seconds*/, size_t /*seconds_count*/,
                                       turnpike_error* error) {
  return refuse(error);
}
turnpike_code turnpike_network_state_get(const turnpike_network_state* /*state*/,
                                         const char* /*name*/,
                                         const turnpike_output_buffer* /*values*/,
                                         turnpike_error* error) {
  return refuse(error);
}
turnpike_code turnpike_network_state_set(turnpike_network_state* /*state*/, const char* /*name*/,
                                         const turnpike_input_buffer* /*values*/,
                                         turnpike_error* error) {
  return refuse(error);
}
turnpike_code turnpike_network_state_reset(turnpike_network_state* /*state*/,
                                           turnpike_error* error) {
  return refuse(error);
}
turnpike_code turnpike_network_state_copy_from(turnpike_network_state* /*state*/,
                                               const turnpike_network_state* /*other*/,
                                               turnpike_error* error) {
  return refuse(error);
}
void turnpike_network_state_destroy(turnpike_network_state* /*state*/) {}
