/* Every op through the C API, on values that can be worked out by hand. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <turnpike/turnpike_c.h>

static int failures;
static turnpike_error e;
static turnpike_plan* plan;
static const float x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static const float zeros[8];
static float y[8];

static void check(int holds, int line) {
  if (!holds) printf("line %d fails; the last message is \"%s\"\n", line, e.message);
  failures += !holds;
}
static int close_to(double got, double want) { return fabs(got - want) < 1e-5; }

#define CHECK(condition) check(condition, __LINE__)
#define GIVES(call, index, want) CHECK((call) == TURNPIKE_OK && close_to(y[index], want))
#define REFUSED(call, wanted, words) \
  CHECK((call) == (wanted) && e.code == (wanted) && strstr(e.message, words) != NULL)
#define STRUCT(type, ...) (&(turnpike_##type){.struct_size = sizeof(turnpike_##type), __VA_ARGS__})
#define MAKE(op, ...)           \
  (turnpike_plan_destroy(plan), \
   CHECK(turnpike_##op##_create(__VA_ARGS__, NULL, &plan, &e) == TURNPIKE_OK))

static void elementwise_and_layers(void) {
  double wide[2] = {2, 3};
  MAKE(elementwise, STRUCT(elementwise_desc, .op = TURNPIKE_OP_TANH, .size = 1));
  GIVES(turnpike_elementwise_run_unary(plan, x, 1, y, 1, &e), 0, tanh(1));
  MAKE(elementwise, STRUCT(elementwise_desc, .op = TURNPIKE_OP_SUB, .size = 2));
  GIVES(turnpike_elementwise_run_binary(plan, x, 2, x + 3, 2, y, 2, &e), 1, -3);
  MAKE(elementwise,
       STRUCT(elementwise_desc, .op = TURNPIKE_OP_SCALE, .type = TURNPIKE_TYPE_F64, .size = 2));
  CHECK(turnpike_elementwise_run_scalar_f64(plan, 2, wide, 2, wide, 2, &e) == TURNPIKE_OK &&
        wide[1] == 6);
  MAKE(broadcast_rows, STRUCT(broadcast_rows_desc, .width = 2));
  GIVES(turnpike_broadcast_rows_run(plan, x, 2, y, 8, &e), 7, 2);
  MAKE(dense,
       STRUCT(dense_desc, .input_size = 2, .output_size = 1,
              .activation = {TURNPIKE_ACTIVATION_AFFINE, 2, 2, 1}),
       STRUCT(dense_weights, .matrix = {x, 2}, .bias = {x, 1}));
  GIVES(turnpike_dense_run(plan, x, 4, y, 2, &e), 1, 25);
  MAKE(lstm_cell, STRUCT(lstm_cell_desc, .hidden_size = 1),
       STRUCT(lstm_cell_weights, .peepholes = {NULL, 0}));
  GIVES(turnpike_lstm_cell_run(plan, zeros, 4, x + 1, 1, y, 1, y + 1, 1, &e), 1, tanh(1) / 2);
  GIVES(turnpike_lstm_cell_run_first(plan, zeros, 4, y, 1, y + 1, 1, &e), 1, 0);
  MAKE(gru_cell, STRUCT(gru_cell_desc, .hidden_size = 1));
  GIVES(turnpike_gru_cell_run_reset(plan, zeros, 3, x + 3, 1, y, 1, &e), 0, 2);
  GIVES(turnpike_gru_cell_run(plan, zeros, 3, x + 5, 1, y, 1, &e), 0, 3);
  GIVES(turnpike_gru_cell_run_first(plan, zeros, 3, y, 1, &e), 0, 0);
}

static void recurrent(void) {
  turnpike_recurrent_state* state = NULL;
  size_t count = 0;
  MAKE(recurrent,
       STRUCT(recurrent_desc, .cell = TURNPIKE_CELL_RNN, .input_size = 1, .hidden_size = 1,
              .activations.candidate.kind = TURNPIKE_ACTIVATION_RELU),
       STRUCT(recurrent_weights, .input = {x, 1}, .recurrent = {x + 1, 1}), 1);
  CHECK(turnpike_recurrent_make_state(plan, STRUCT(recurrent_state_desc, .max_steps = 3), &state,
                                      &e) == TURNPIKE_OK);
  GIVES(turnpike_recurrent_run(plan, x, 3, y, 3, state, NULL, 0, &e), 2, 11);
  CHECK(*turnpike_recurrent_state_h(state, &count) == 11 && count == 1);
  CHECK(turnpike_recurrent_state_reset_item(state, 0, &e) == TURNPIKE_OK &&
        *turnpike_recurrent_state_h(state, NULL) == 0);
  REFUSED(turnpike_recurrent_run(plan, x, 3, y, 3, NULL, NULL, 0, &e), TURNPIKE_INVALID_ARGUMENT,
          "state: got a null");
  REFUSED(turnpike_recurrent_state_copy_from(state, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "other: got a null");
  turnpike_recurrent_state_destroy(state);
}

static void pooling(void) {
  const turnpike_pool_desc* desc =
      STRUCT(pool_desc, .channels = 1, .axes = {{.size = 4, .kernel = 2, .stride = 2}},
             .indices = TURNPIKE_INDICES_WINDOW);
  turnpike_pool_shape shape = {.struct_size = sizeof shape};
  uint8_t indices[2];
  MAKE(pool, desc);
  GIVES(turnpike_pool_run(plan, x, 4, y, 2, indices, 2, &e), 1, 4);
  MAKE(pool_backward, desc);
  CHECK(turnpike_pool_get_shape(plan, &shape, &e) == TURNPIKE_OK && shape.output[0] == 2 &&
        shape.index_bytes == 1);
  GIVES(turnpike_pool_backward_run(plan, x, 2, indices, 2, y, 4, &e), 3, 2);
  MAKE(reorder,
       STRUCT(reorder_desc, .to = TURNPIKE_LAYOUT_CHANNELS_LAST, .channels = 2, .plane_size = 4));
  GIVES(turnpike_reorder_run(plan, x, 8, y, 8, &e), 1, 5);
}

static void rows(void) {
  int64_t indices[2] = {1, 3};
  MAKE(reduction, STRUCT(reduction_desc, .op = TURNPIKE_REDUCE_ABS_SUM, .size = 4, .stride = 2));
  GIVES(turnpike_reduction_run(plan, x, 8, y, 2, &e), 1, 12);
  MAKE(strided_scale, STRUCT(strided_scale_desc, .size = 4, .stride = 2));
  GIVES(turnpike_strided_scale_run(plan, 3, x, 4, y, 4, &e), 2, 9);
  MAKE(softmax, STRUCT(softmax_desc, .size = 4));
  GIVES(turnpike_softmax_run(plan, zeros, 4, y, 4, &e), 3, 0.25);
  MAKE(layer_norm, STRUCT(layer_norm_desc, .size = 2, .zero_is_literal = 1),
       STRUCT(layer_norm_weights, .bias = {x, 2}));
  GIVES(turnpike_layer_norm_run(plan, x, 2, y, 2, NULL, 0, NULL, 0, &e), 1, 3);
  MAKE(channel_scale, STRUCT(channel_scale_desc, .channels = 2, .plane_size = 2));
  GIVES(turnpike_channel_scale_run(plan, x, 4, x, 2, y, 4, &e), 2, 6);
  MAKE(sequence_pool, STRUCT(sequence_pool_desc, .kind = TURNPIKE_SEQUENCE_POOL_SQRT, .width = 2));
  GIVES(turnpike_sequence_pool_run(plan, x, 8, y, 2, &e), 1, 10);
  MAKE(embedding_pool, STRUCT(embedding_pool_desc, .width = 2));
  GIVES(turnpike_embedding_pool_run(plan, x, 8, indices, 2, y, 2, &e), 1, 12);
  memset(y, 0, sizeof y);
  MAKE(adam, STRUCT(adam_desc, .size = 1));
  GIVES(turnpike_adam_run(plan, 0.5f, 1, x, 1, y, 1, y + 1, 1, y + 2, 1, NULL, 0, &e), 0, -0.5);
  MAKE(sgd, STRUCT(sgd_desc, .width = 2));
  GIVES(turnpike_sgd_run_rows(plan, 2, x, 4, indices, 2, y, 8, &e), 7, -8);
  GIVES(turnpike_sgd_run(plan, 1, x, 8, y, 8, &e), 7, -16);
  MAKE(crf_decoder, STRUCT(crf_decoder_desc, .tags = 2),
       STRUCT(crf_decoder_weights, .transitions = {x, 4}));
  GIVES(turnpike_crf_decoder_run(plan, x, 4, indices, 2, y, 1, y + 1, 4, &e), 0, 10);
}

static void handles_and_struct_sizes(void) {
  struct {
    turnpike_softmax_desc known;
    int64_t from_later_releases[2];
  } longer = {{.struct_size = sizeof longer, .size = 4}, {0}};
  const turnpike_softmax_desc shorter = {offsetof(turnpike_softmax_desc, inner_size), 4, -99};
  turnpike_jit_counters counters = {.struct_size = sizeof counters};
  turnpike_plan* none = plan;
  MAKE(softmax, &longer.known);
  REFUSED(turnpike_softmax_create(&shorter, NULL, &none, &e), TURNPIKE_INVALID_ARGUMENT,
          "desc.struct_size");
  CHECK(strstr(turnpike_plan_describe(plan), "softmax 4: highway") != NULL &&
        turnpike_isa_is_available(turnpike_plan_isa(plan)));
  CHECK(turnpike_get_jit_counters(&counters, NULL) == TURNPIKE_OK &&
        counters.cached_kernels_limit == 256);
  longer.from_later_releases[1] = 1;
  REFUSED(turnpike_softmax_create(&longer.known, NULL, &none, &e), TURNPIKE_UNSUPPORTED,
          "does not have");
  CHECK(none == NULL);
  REFUSED(turnpike_softmax_create(&(turnpike_softmax_desc){0}, NULL, &none, &e),
          TURNPIKE_INVALID_ARGUMENT, "desc.struct_size: got 0");
  REFUSED(turnpike_softmax_create(NULL, NULL, &none, &e), TURNPIKE_INVALID_ARGUMENT,
          "desc: got a null");
  REFUSED(turnpike_softmax_create(STRUCT(softmax_desc, .size = 4), NULL, NULL, &e),
          TURNPIKE_INVALID_ARGUMENT, "plan: got a null");
  REFUSED(turnpike_softmax_run(NULL, x, 4, y, 4, &e), TURNPIKE_INVALID_ARGUMENT,
          "plan: got a null");
  REFUSED(turnpike_softmax_run(plan, NULL, 4, y, 4, &e), TURNPIKE_INVALID_ARGUMENT,
          "x: got a null");
  REFUSED(turnpike_dense_run(plan, x, 4, y, 4, &e), TURNPIKE_INVALID_ARGUMENT,
          "turnpike_dense_run does not take");
  CHECK(turnpike_softmax_run(plan, x, 4, y, 3, NULL) == TURNPIKE_SIZE_MISMATCH);
}

int main(void) {
  elementwise_and_layers();
  recurrent();
  pooling();
  rows();
  handles_and_struct_sizes();
  turnpike_plan_destroy(plan);
  return failures != 0;
}
