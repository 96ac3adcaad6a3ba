// The C API of recurrent layers and their states.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

struct turnpike_recurrent_state {
  RecurrentState value;
};

namespace {

RecurrentDesc layer_from_c(const turnpike_recurrent_desc& d) {
  RecurrentDesc desc = {.cell = as<Cell>(d.cell),
                        .input_size = d.input_size,
                        .hidden_size = d.hidden_size,
                        .layers = or_one(d.layers),
                        .direction = as<Direction>(d.direction),
                        .layout = as<SequenceLayout>(d.layout),
                        .projection_size = d.projection_size,
                        .gru_reset = as<GruReset>(d.gru_reset),
                        .coupled_gates = d.coupled_gates != 0,
                        .activations = from_c(d.activations),
                        .clip = unless_zero(d.clip),
                        .zoneout_cell = d.zoneout_cell,
                        .zoneout_hidden = d.zoneout_hidden,
                        .storage = as<WeightStorage>(d.storage)};
  if (d.has_reverse_activations != 0) desc.reverse_activations = from_c(d.reverse_activations);
  const turnpike_cell_activations& r = d.reverse_activations;
  require(d.has_reverse_activations != 0 || (r.gate.kind | r.candidate.kind | r.output.kind) == 0,
          {"has_reverse_activations: got 0, but reverse_activations is set"});
  return desc;
}

// The entries lie as far apart as the caller's struct is long.
std::vector<RecurrentWeights> entries_from_c(const RecurrentDesc& desc,
                                             const turnpike_recurrent_weights* weights,
                                             size_t count) {
  const size_t step = read("weights", weights).struct_size;
  // Checked first, because a wrong count would read past the array.
  if (desc.layers > 0 && count / 2 > static_cast<std::uint64_t>(desc.layers))
    fail(ErrorCode::size_mismatch,
         {"weights: got ", count, " entries for ", desc.layers, " layers"});
  std::vector<RecurrentWeights> entries;
  for (size_t i = 0; i < count; ++i) {
    const auto w = read("weights", reinterpret_cast<const turnpike_recurrent_weights*>(
                                       reinterpret_cast<const char*>(weights) + i * step));
    entries.push_back({as<WeightFormat>(w.format), from_c(w.input), from_c(w.recurrent),
                       from_c(w.input_bias), from_c(w.recurrent_bias), from_c(w.bias),
                       from_c(w.peepholes), from_c(w.projection)});
  }
  return entries;
}

float* expose(std::span<float> values, size_t* count) {
  if (count != nullptr) *count = values.size();
  return values.data();
}

}  // namespace

turnpike_code turnpike_recurrent_create(const turnpike_recurrent_desc* desc,
                                        const turnpike_recurrent_weights* weights,
                                        size_t weights_count, const turnpike_options* options,
                                        turnpike_plan** plan, turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const RecurrentDesc d = layer_from_c(read("desc", desc));
    return Recurrent::create(d, entries_from_c(d, weights, weights_count), o);
  });
}

turnpike_code turnpike_recurrent_make_state(const turnpike_plan* plan,
                                            const turnpike_recurrent_state_desc* desc,
                                            turnpike_recurrent_state** state,
                                            turnpike_error* error) {
  if (state != nullptr) *state = nullptr;
  return with<Recurrent>(plan, "recurrent_make_state", error, [&](const Recurrent& op) {
    return hand_over("state", state, [&] {
      const auto d = read("desc", desc);
      return op.make_state({or_one(d.batch), d.max_steps, as<StateLayout>(d.layout)});
    });
  });
}

turnpike_code turnpike_recurrent_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                     float* y, size_t y_count, turnpike_recurrent_state* state,
                                     const int32_t* lengths, size_t lengths_count,
                                     turnpike_error* error) {
  return with<Recurrent>(plan, "recurrent_run", error, [&](const Recurrent& op) {
    return state == nullptr
               ? null_pointer("state")
               : op.run({x, x_count}, {y, y_count}, state->value, {lengths, lengths_count});
  });
}

turnpike_code turnpike_recurrent_state_reset(turnpike_recurrent_state* state,
                                             turnpike_error* error) {
  return reset_state(state, error);
}

turnpike_code turnpike_recurrent_state_reset_item(turnpike_recurrent_state* state, int64_t item,
                                                  turnpike_error* error) {
  return report(state == nullptr ? null_pointer("state") : state->value.reset(item), error);
}

turnpike_code turnpike_recurrent_state_copy_from(turnpike_recurrent_state* state,
                                                 const turnpike_recurrent_state* other,
                                                 turnpike_error* error) {
  return copy_state(state, other, error);
}

float* turnpike_recurrent_state_h(turnpike_recurrent_state* state, size_t* count) {
  return expose(state == nullptr ? std::span<float>() : state->value.h(), count);
}

float* turnpike_recurrent_state_c(turnpike_recurrent_state* state, size_t* count) {
  return expose(state == nullptr ? std::span<float>() : state->value.c(), count);
}

void turnpike_recurrent_state_destroy(turnpike_recurrent_state* state) { delete state; }
