/* An LSTM and a pooling from C. */
#include <stdio.h>
#include <turnpike/turnpike_c.h>

int main(void) {
  const float ones[4] = {1, 1, 1, 1};
  const float x[4] = {1, 3, 2, -1};
  const turnpike_recurrent_desc layer = {
      .struct_size = sizeof layer, .cell = TURNPIKE_CELL_LSTM, .input_size = 1, .hidden_size = 1};
  const turnpike_recurrent_weights weights = {
      .struct_size = sizeof weights, .input = {ones, 4}, .recurrent = {ones, 4}};
  const turnpike_recurrent_state_desc streams = {.struct_size = sizeof streams, .batch = 1};
  const turnpike_pool_desc pairs = {
      .struct_size = sizeof pairs, .channels = 1, .axes = {{.size = 4, .kernel = 2, .stride = 2}}};
  turnpike_plan* lstm = NULL;
  turnpike_plan* pool = NULL;
  turnpike_recurrent_state* state = NULL;
  turnpike_error error;
  float h[4];
  float y[2];

  /* Each call returns 0, TURNPIKE_OK, on success. */
  if (turnpike_recurrent_create(&layer, &weights, 1, NULL, &lstm, &error) ||
      turnpike_recurrent_make_state(lstm, &streams, &state, &error) ||
      turnpike_pool_create(&pairs, NULL, &pool, &error) ||
      turnpike_recurrent_run(lstm, x, 4, h, 4, state, NULL, 0, &error) ||
      turnpike_pool_run(pool, h, 4, y, 2, NULL, 0, &error)) {
    fprintf(stderr, "%s\n", error.message);
  } else {
    printf("%s\n%s\n%f %f\n", turnpike_plan_describe(lstm), turnpike_plan_describe(pool), y[0],
           y[1]);
  }
  turnpike_recurrent_state_destroy(state);
  turnpike_plan_destroy(lstm);
  turnpike_plan_destroy(pool);
  return error.code;
}
