/* A program built against the header of release 0.1.0. Junk follows each of its structs, and the
 * library must neither take it for a field nor overwrite it. */
#include <stdio.h>
#include <string.h>

#include "turnpike_c_0_1_0.h"

/* After the header, whose error type it uses. */
#include "check.h"

#define JUNK INT64_C(0x5555555555555555)
#define BEFORE_JUNK(type, name, ...) \
  struct {                           \
    type value;                      \
    int64_t junk[2];                 \
  } name = {{.struct_size = sizeof(type), __VA_ARGS__}, {JUNK, JUNK}}
#define INTACT(name)                                                             \
  ((name).value.struct_size == sizeof((name).value) && (name).junk[0] == JUNK && \
   (name).junk[1] == JUNK)

static const float x[4] = {1, 2, 3, 4};

/* Two layers, so the library has to step through the array by this program's struct size. */
static void arrays_of_structs_are_read(void) {
  BEFORE_JUNK(turnpike_recurrent_desc, desc, .cell = TURNPIKE_CELL_RNN, .input_size = 1,
              .hidden_size = 1, .layers = 2,
              .activations.candidate.kind = TURNPIKE_ACTIVATION_RELU);
  BEFORE_JUNK(turnpike_recurrent_state_desc, state_desc, .max_steps = 2);
  BEFORE_JUNK(turnpike_options, options, .max_isa = TURNPIKE_ISA_SCALAR);
  const turnpike_recurrent_weights weights[2] = {
      {.struct_size = sizeof weights[0], .input = {x + 1, 1}, .recurrent = {x, 1}},
      {.struct_size = sizeof weights[0], .input = {x + 2, 1}, .recurrent = {x + 3, 1}}};
  turnpike_plan* plan = NULL;
  turnpike_recurrent_state* state = NULL;
  float y[2] = {0};
  CHECK(turnpike_recurrent_create(&desc.value, weights, 2, &options.value, &plan, &e) ==
        TURNPIKE_OK);
  CHECK(turnpike_plan_isa(plan) == TURNPIKE_ISA_SCALAR);
  CHECK(turnpike_recurrent_make_state(plan, &state_desc.value, &state, &e) == TURNPIKE_OK);
  CHECK(turnpike_recurrent_run(plan, x, 2, y, 2, state, NULL, 0, &e) == TURNPIKE_OK);
  /* The first layer gives 2 and 6. */
  CHECK(y[0] == 3 * 2 && y[1] == 3 * 6 + 4 * y[0]);
  turnpike_recurrent_state_destroy(state);
  turnpike_plan_destroy(plan);
}

static void structs_are_written_up_to_their_end(void) {
  BEFORE_JUNK(turnpike_pool_desc, desc, .channels = 1, .axes = {{.size = 4, .kernel = 2}},
              .indices = TURNPIKE_INDICES_PLANE);
  BEFORE_JUNK(turnpike_pool_shape, shape, .rank = 0);
  BEFORE_JUNK(turnpike_jit_counters, counters, .hits = 0);
  turnpike_plan* plan = NULL;
  CHECK(turnpike_pool_create(&desc.value, NULL, &plan, &e) == TURNPIKE_OK);
  CHECK(turnpike_pool_get_shape(plan, &shape.value, &e) == TURNPIKE_OK);
  CHECK(shape.value.output[0] == 3 && shape.value.index_bytes == 8 && INTACT(shape));
  turnpike_set_jit_limits(5, 7);
  CHECK(turnpike_get_jit_counters(&counters.value, &e) == TURNPIKE_OK);
  CHECK(counters.value.live_kernels_limit == 7 && INTACT(counters));
  turnpike_plan_destroy(plan);
}

static void a_size_that_no_release_had_is_refused(void) {
  turnpike_jit_counters counters = {.struct_size = sizeof counters - sizeof(uint64_t)};
  CHECK(turnpike_get_jit_counters(&counters, &e) == TURNPIKE_INVALID_ARGUMENT);
  CHECK(strstr(e.message, "counters.struct_size") != NULL && counters.cached_kernels_limit == 0);
}

int main(void) {
  arrays_of_structs_are_read();
  structs_are_written_up_to_their_end();
  a_size_that_no_release_had_is_refused();
  return failures != 0;
}
