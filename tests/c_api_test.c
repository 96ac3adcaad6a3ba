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

static void formulas(void) {
  const int64_t rows[2] = {2, 4};
  const turnpike_activation relu6 = {.kind = TURNPIKE_ACTIVATION_CLAMP};
  const turnpike_tensor inputs[2] = {{x, 8}, {x + 1, 1}};
  float second[8];
  const turnpike_output_tensor outputs[2] = {{y, 8}, {second, 8}};
  turnpike_formula_shape shape = {.struct_size = sizeof shape};
  turnpike_formula_builder* b = NULL;
  turnpike_plan* none = NULL;
  turnpike_term terms[2];
  CHECK(turnpike_formula_builder_create(&b, &e) == TURNPIKE_OK);
  terms[0] = turnpike_formula_input(b, rows, 2);
  terms[1] = turnpike_formula_input(b, NULL, 0);
  terms[0] = turnpike_formula_apply(b, TURNPIKE_FORMULA_MUL, terms, 2);
  terms[1] = turnpike_formula_constant(b, 0.5f);
  turnpike_formula_result(b, turnpike_formula_apply(b, TURNPIKE_FORMULA_SUB, terms, 2));
  turnpike_formula_result(b, turnpike_formula_activate(b, &relu6, terms[0]));
  MAKE(formula, b);

  /* The first mistake is the one that is reported. */
  CHECK(turnpike_formula_apply(b, TURNPIKE_FORMULA_EXP, terms, 2) == 0);
  CHECK(turnpike_formula_input(b, NULL, 1) == 0 && turnpike_formula_constant(b, 1) == 0);
  REFUSED(turnpike_formula_create(b, NULL, &none, &e), TURNPIKE_INVALID_ARGUMENT,
          "exp: got 2 terms, expected 1");
  turnpike_formula_builder_destroy(b);
  CHECK(turnpike_formula_builder_create(&b, &e) == TURNPIKE_OK);
  turnpike_formula_result(b, turnpike_formula_constant(b, 1) + 1);
  REFUSED(turnpike_formula_create(b, NULL, &none, &e), TURNPIKE_INVALID_ARGUMENT, "term: got 2");
  turnpike_formula_builder_destroy(b);
  CHECK(turnpike_formula_constant(NULL, 1) == 0);
  REFUSED(turnpike_formula_create(NULL, NULL, &none, &e), TURNPIKE_INVALID_ARGUMENT,
          "builder: got a null");

  CHECK(turnpike_formula_get_shape(plan, &shape, &e) == TURNPIKE_OK && shape.rank == 2 &&
        shape.sizes[1] == 4 && shape.values == 8);
  GIVES(turnpike_formula_run(plan, inputs, 2, outputs, 2, &e), 7, 15.5);
  CHECK(second[1] == 4 && second[7] == 6);
  REFUSED(turnpike_formula_run(plan, inputs, 1, outputs, 2, &e), TURNPIKE_INVALID_ARGUMENT,
          "inputs: got 1 buffers, expected 2");
  REFUSED(turnpike_formula_run(plan, inputs, 2, outputs, 99, &e), TURNPIKE_INVALID_ARGUMENT,
          "outputs: got 99");
  REFUSED(turnpike_formula_run(plan, NULL, 2, outputs, 2, &e), TURNPIKE_INVALID_ARGUMENT,
          "inputs: got a null");
}

static void convolution_and_matmul(void) {
  static float scratch[4096];
  turnpike_conv_shape shape = {.struct_size = sizeof shape};
  size_t values = 0;
  MAKE(conv,
       STRUCT(conv_desc, .input_channels = 1, .output_channels = 1,
              .axes = {{.size = 4, .kernel = 2, .pad_before = 1}}),
       STRUCT(conv_weights, .kernel = {x, 2}, .bias = {x + 2, 1}));
  CHECK(turnpike_conv_get_shape(plan, &shape, &e) == TURNPIKE_OK && shape.rank == 1 &&
        shape.output[0] == 4 && shape.scratch_values <= 4096);
  GIVES(turnpike_conv_run(plan, x, 8, y, 8, scratch, shape.scratch_values, &e), 5, 20);
  MAKE(
      conv,
      STRUCT(conv_desc, .input_channels = 1, .output_channels = 1,
             .axes = {{.size = 2, .kernel = 2, .stride = 3, .output_padding = 1}}, .transposed = 1),
      STRUCT(conv_weights, .kernel = {x + 2, 2}));
  GIVES(turnpike_conv_run(plan, x, 2, y, 6, scratch, 4096, &e), 4, 8);
  MAKE(matmul, STRUCT(matmul_desc, .m = 2, .k = 2, .n = 2, .transpose_b = 1));
  CHECK(turnpike_matmul_get_scratch_values(plan, &values, &e) == TURNPIKE_OK && values <= 4096);
  GIVES(turnpike_matmul_run(plan, x, 4, x + 4, 4, y, 4, scratch, values, &e), 1, 23);
  REFUSED(turnpike_matmul_get_scratch_values(plan, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "values: got a null");
}

static void streams(void) {
  turnpike_streaming_conv_state* state = NULL;
  turnpike_streaming_conv_state* other = NULL;
  MAKE(streaming_conv,
       STRUCT(streaming_conv_desc, .input_channels = 1, .output_channels = 1, .kernel = 2,
              .dilation = 2),
       STRUCT(conv_weights, .kernel = {x, 2}));
  CHECK(turnpike_streaming_conv_make_state(plan, &state, &e) == TURNPIKE_OK);
  CHECK(turnpike_streaming_conv_make_state(plan, &other, &e) == TURNPIKE_OK);
  GIVES(turnpike_streaming_conv_run(plan, x, 3, y, 3, state, &e), 2, 7);
  CHECK(turnpike_streaming_conv_state_history_frames(state) == 2);
  GIVES(turnpike_streaming_conv_state_get_history(state, y, 2, &e), 1, 3);
  CHECK(turnpike_streaming_conv_state_copy_from(other, state, &e) == TURNPIKE_OK);
  GIVES(turnpike_streaming_conv_run(plan, x + 3, 1, y, 1, other, &e), 0, 10);
  CHECK(turnpike_streaming_conv_state_set_history(other, x + 6, 2, &e) == TURNPIKE_OK);
  GIVES(turnpike_streaming_conv_run(plan, x, 1, y, 1, other, &e), 0, 9);
  CHECK(turnpike_streaming_conv_state_reset(other, &e) == TURNPIKE_OK);
  GIVES(turnpike_streaming_conv_run(plan, x, 1, y, 1, other, &e), 0, 2);
  REFUSED(turnpike_streaming_conv_run(plan, x, 1, y, 1, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "state: got a null");
  turnpike_streaming_conv_state_destroy(state);
  turnpike_streaming_conv_state_destroy(other);

  MAKE(streaming_conv,
       STRUCT(streaming_conv_desc, .channels_first = 1, .input_channels = 2, .output_channels = 1,
              .kernel = 2, .zero_is_literal = 1),
       STRUCT(conv_weights, .kernel = {x, 4}));
  CHECK(turnpike_streaming_conv_make_state(plan, &state, &e) == TURNPIKE_OK);
  CHECK(turnpike_streaming_conv_state_output_frames(state, 2) == 1);
  GIVES(turnpike_streaming_conv_run(plan, x, 4, y, 1, state, &e), 0, 30);
  turnpike_streaming_conv_state_destroy(state);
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
  MAKE(pool, STRUCT(pool_desc, .kind = TURNPIKE_POOL_AVERAGE, .channels = 1, .axes = {{.size = 5}},
                    .adaptive = {2}));
  GIVES(turnpike_pool_run(plan, x, 5, y, 2, NULL, 0, &e), 1, 4);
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

static void middle_axes_norms_and_bags(void) {
  const int64_t indices[3] = {1, 3, 0};
  const int64_t offsets[2] = {0, 2};
  int64_t positions[2] = {0};
  MAKE(reduction, STRUCT(reduction_desc, .op = TURNPIKE_REDUCE_MEAN, .size = 4, .inner_size = 2));
  GIVES(turnpike_reduction_run(plan, x, 8, y, 2, &e), 1, 5);
  MAKE(reduction, STRUCT(reduction_desc, .op = TURNPIKE_REDUCE_ARGMAX, .size = 4));
  CHECK(turnpike_reduction_run_positions(plan, x, 8, positions, 2, &e) == TURNPIKE_OK &&
        positions[1] == 3);
  MAKE(softmax, STRUCT(softmax_desc, .size = 4, .log = 1));
  GIVES(turnpike_softmax_run(plan, zeros, 4, y, 4, &e), 3, log(0.25));
  MAKE(layer_norm, STRUCT(layer_norm_desc, .size = 2, .zero_is_literal = 1, .rms = 1),
       STRUCT(layer_norm_weights, .bias = {NULL, 0}));
  GIVES(turnpike_layer_norm_run(plan, x, 2, y, 2, NULL, 0, NULL, 0, &e), 1, 2 / sqrt(2.5));
  MAKE(embedding_bag, STRUCT(embedding_bag_desc, .kind = TURNPIKE_BAG_MEAN, .width = 2));
  GIVES(turnpike_embedding_bag_run(plan, x, 8, indices, 3, offsets, 2, NULL, 0, y, 4, &e), 1, 6);
  MAKE(embedding_bag, STRUCT(embedding_bag_desc, .width = 2));
  GIVES(turnpike_embedding_bag_run(plan, x, 8, indices, 3, offsets, 2, x, 3, y, 4, &e), 3, 6);
}

static void handles_and_struct_sizes(void) {
  struct {
    turnpike_softmax_desc known;
    int64_t from_later_releases[2];
  } longer = {{.struct_size = sizeof longer, .size = 4}, {0}};
  const turnpike_softmax_desc shorter = {offsetof(turnpike_softmax_desc, inner_size), 4, -99, 0};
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

static void choices_at_the_ends_of_their_type(void) {
  const int32_t ends[] = {INT32_MIN, INT32_MAX};
  turnpike_plan* none = NULL;
  for (int i = 0; i < 2; ++i) {
    const turnpike_elementwise_desc* sum = STRUCT(elementwise_desc, .size = 1);
    REFUSED(turnpike_elementwise_create(sum, STRUCT(options, .max_isa = ends[i]), &none, &e),
            TURNPIKE_INVALID_ARGUMENT, "max_isa: got ");
    REFUSED(turnpike_elementwise_create(sum, STRUCT(options, .backend = ends[i]), &none, &e),
            TURNPIKE_INVALID_ARGUMENT, "backend: got ");
    REFUSED(turnpike_conv_create(STRUCT(conv_desc, .activation.kind = ends[i]),
                                 STRUCT(conv_weights, .kernel = {x, 1}), NULL, &none, &e),
            TURNPIKE_INVALID_ARGUMENT, "activation.kind: got ");
    CHECK(!turnpike_isa_is_available(ends[i]));
  }
}

int main(void) {
  elementwise_and_layers();
  formulas();
  convolution_and_matmul();
  streams();
  recurrent();
  pooling();
  rows();
  middle_axes_norms_and_bags();
  handles_and_struct_sizes();
  choices_at_the_ends_of_their_type();
  turnpike_plan_destroy(plan);
  return failures != 0;
}
