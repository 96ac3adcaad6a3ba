/* Networks through the C API, on the models of tests/onnx_files.py. */
#include <stdio.h>
#include <string.h>
#include <turnpike/turnpike_c.h>

#include "check.h"

#define OK(call) CHECK((call) == TURNPIKE_OK)
#define REFUSED(call, wanted, words) \
  CHECK((call) == (wanted) && e.code == (wanted) && strstr(e.message, words) != NULL)
#define IS_NULL(call, name) REFUSED(call, TURNPIKE_INVALID_ARGUMENT, name ": got a null pointer")
#define DESC(...) \
  (&(turnpike_network_desc){.struct_size = sizeof(turnpike_network_desc), __VA_ARGS__})
#define IN(values, count) (&(turnpike_input_buffer){TURNPIKE_ELEMENT_FLOAT32, values, count})
#define OUT(values, count) (&(turnpike_output_buffer){TURNPIKE_ELEMENT_FLOAT32, values, count})

enum { kMany = 100 };

static const char *accumulator_path, *lookup_path, *many_path;
static char bytes[4096];
static size_t bytes_count;

static const int64_t sizes[] = {1, 2};
static const double two = 2;
static const turnpike_network_shape shapes[] = {{"batch", sizes, 1}, {"sum", sizes, 2}};
static const turnpike_network_constant gain = {"gain", &two, 1};
static const turnpike_network_carry carry = {"sum_out", "sum"};
static const turnpike_network_desc stream = {sizeof stream,       shapes, 2, &gain, 1, &carry, 1,
                                             TURNPIKE_STORAGE_F16};
static const float x[2] = {1, 2};

static int same(const char* a, const char* b) { return strcmp(a, b) == 0; }

static turnpike_code load(const turnpike_network_desc* desc, turnpike_plan** plan) {
  return turnpike_network_load_bytes(bytes, bytes_count, desc, NULL, plan, &e);
}

static void inspecting(void) {
  turnpike_network_info* info;
  int from_bytes;
  for (from_bytes = 0; from_bytes < 2; ++from_bytes) {
    OK(from_bytes ? turnpike_network_inspect_bytes(bytes, bytes_count, &info, &e)
                  : turnpike_network_inspect(accumulator_path, &info, &e));
    if (info == NULL) return;
    CHECK(info->struct_size == sizeof *info && info->opset == 17 &&
          same(info->producer, "by hand"));
    CHECK(info->inputs_count == 3 && info->outputs_count == 2 && info->carried_count == 0);
    CHECK(same(info->inputs[0]->name, "x") && info->inputs[0]->has_shape &&
          info->inputs[0]->rank == 2);
    CHECK(info->inputs[0]->shape[0] == -1 && info->inputs[0]->shape[1] == 2 &&
          info->inputs[0]->count == 0);
    CHECK(same(info->inputs[0]->axis_names[0], "batch") &&
          same(info->inputs[0]->axis_names[1], ""));
    CHECK(info->inputs[2]->type == TURNPIKE_ELEMENT_INT64 &&
          same(info->outputs[1]->name, "sum_out"));
    CHECK(info->operators_count == 3 && same(info->operators[0]->name, "Add"));
    CHECK(info->operators[0]->count == 1 && info->operators[0]->is_supported);
    CHECK(info->metadata_count == 1 && same(info->metadata_keys[0], "licence") &&
          same(info->metadata_values[0], "none"));
    turnpike_network_info_destroy(info);
  }
  CHECK(turnpike_network_inspect_bytes(bytes, 20, &info, &e) != TURNPIKE_OK && info == NULL);
  REFUSED(turnpike_network_inspect("absent.onnx", &info, &e), TURNPIKE_UNREADABLE, "absent.onnx");
  IS_NULL(turnpike_network_inspect(NULL, &info, &e), "path");
  IS_NULL(turnpike_network_inspect_bytes(NULL, 1, &info, &e), "bytes");
  IS_NULL(turnpike_network_inspect(accumulator_path, NULL, &e), "info");
  turnpike_network_info_destroy(NULL);
}

static void descriptors(void) {
  const turnpike_network_shape bad_shapes[] = {{NULL, sizes, 1}, {"batch", NULL, 1}};
  const turnpike_network_constant bad_constants[] = {{NULL, &two, 1}, {"gain", NULL, 1}};
  const turnpike_network_carry bad_carries[] = {{NULL, "sum"}, {"sum_out", NULL}};
  turnpike_network_desc desc = stream;
  turnpike_plan* plan;
  CHECK(load(NULL, &plan) != TURNPIKE_OK && strstr(e.message, "batch") != NULL && plan == NULL);
  IS_NULL(load(DESC(.shapes_count = 1), &plan), "shapes");
  IS_NULL(load(DESC(.constants_count = 1), &plan), "constants");
  IS_NULL(load(DESC(.carry_count = 1), &plan), "carry");
  IS_NULL(load(DESC(.shapes = bad_shapes, .shapes_count = 1), &plan), "shapes.name");
  IS_NULL(load(DESC(.shapes = bad_shapes + 1, .shapes_count = 1), &plan), "shapes.sizes");
  IS_NULL(load(DESC(.constants = bad_constants, .constants_count = 1), &plan), "constants.name");
  IS_NULL(load(DESC(.constants = bad_constants + 1, .constants_count = 1), &plan),
          "constants.values");
  IS_NULL(load(DESC(.carry = bad_carries, .carry_count = 1), &plan), "carry.output");
  IS_NULL(load(DESC(.carry = bad_carries + 1, .carry_count = 1), &plan), "carry.input");
  IS_NULL(turnpike_network_load(NULL, NULL, NULL, &plan, &e), "path");
  IS_NULL(turnpike_network_load_bytes(NULL, 1, NULL, NULL, &plan, &e), "bytes");
  IS_NULL(load(&stream, NULL), "plan");
  desc.storage = 9;
  REFUSED(load(&desc, &plan), TURNPIKE_INVALID_ARGUMENT, "storage");
  desc.struct_size = 8;
  REFUSED(load(&desc, &plan), TURNPIKE_INVALID_ARGUMENT, "struct_size");
}

static float second_output(const turnpike_plan* plan, turnpike_network_state* state) {
  float y[2] = {0};
  OK(turnpike_network_run(plan, IN(x, 2), 1, OUT(y, 2), 1, state, &e));
  return y[1];
}

static void states(const turnpike_plan* plan, turnpike_network_state* state) {
  const float start[2] = {10, 20};
  float sum[2] = {0};
  turnpike_network_state* other;
  OK(turnpike_network_make_state(plan, &other, &e));
  CHECK(second_output(plan, state) == 4);
  CHECK(second_output(plan, state) == 8);
  OK(turnpike_network_state_get(state, "sum", OUT(sum, 2), &e));
  CHECK(sum[0] == 2 && sum[1] == 4);
  OK(turnpike_network_state_copy_from(other, state, &e));
  OK(turnpike_network_state_reset(state, &e));
  CHECK(second_output(plan, state) == 4 && second_output(plan, other) == 12);
  OK(turnpike_network_state_set(state, "sum_out", IN(start, 2), &e));
  CHECK(second_output(plan, state) == 44);

  REFUSED(turnpike_network_state_get(state, "h", OUT(sum, 2), &e), TURNPIKE_INVALID_ARGUMENT,
          "\"h\"");
  REFUSED(turnpike_network_state_set(state, "sum", IN(x, 1), &e), TURNPIKE_SIZE_MISMATCH,
          "got 1 values");
  IS_NULL(turnpike_network_state_get(NULL, "sum", OUT(sum, 2), &e), "state");
  IS_NULL(turnpike_network_state_get(state, NULL, OUT(sum, 2), &e), "name");
  IS_NULL(turnpike_network_state_set(state, "sum", NULL, &e), "values");
  IS_NULL(turnpike_network_state_reset(NULL, &e), "state");
  IS_NULL(turnpike_network_state_copy_from(state, NULL, &e), "other");
  turnpike_network_state_destroy(other);
  turnpike_network_state_destroy(NULL);
}

static void bad_buffers(const turnpike_plan* plan, turnpike_network_state* state) {
  float y[2];
  turnpike_input_buffer input = {TURNPIKE_ELEMENT_INT64, x, 2};
  REFUSED(turnpike_network_run(plan, &input, 1, OUT(y, 2), 1, state, &e), TURNPIKE_INVALID_ARGUMENT,
          "int64");
  input.type = 99;
  CHECK(turnpike_network_run(plan, &input, 1, OUT(y, 2), 1, state, &e) ==
        TURNPIKE_INVALID_ARGUMENT);
  REFUSED(turnpike_network_run(plan, IN(x, 2), 2, OUT(y, 2), 1, state, &e), TURNPIKE_SIZE_MISMATCH,
          "inputs: got 2 buffers, expected 1");
  REFUSED(turnpike_network_run(plan, IN(x, 2), 1, OUT(y, 1), 1, state, &e), TURNPIKE_SIZE_MISMATCH,
          "outputs[0]");
  REFUSED(turnpike_network_run(plan, IN(NULL, 2), 1, OUT(y, 2), 1, state, &e),
          TURNPIKE_INVALID_ARGUMENT, "null");
  IS_NULL(turnpike_network_run(plan, IN(x, 2), 1, NULL, 1, state, &e), "outputs");
  IS_NULL(turnpike_network_run(plan, IN(x, 2), 1, OUT(y, 2), 1, NULL, &e), "state");
  IS_NULL(turnpike_network_run(NULL, IN(x, 2), 1, OUT(y, 2), 1, state, &e), "plan");
  REFUSED(turnpike_audio_model_run(plan, x, 2, y, 2, NULL, &e), TURNPIKE_INVALID_ARGUMENT, "plan");
}

/* Returns the info, to be read after the plan is gone. */
static turnpike_network_info* profiling(const turnpike_plan* plan, turnpike_network_state* state) {
  turnpike_network_info* info;
  double seconds[16] = {0};
  float y[2] = {0};
  OK(turnpike_network_make_info(plan, &info, &e));
  OK(turnpike_network_state_reset(state, &e));
  OK(turnpike_network_profile(plan, IN(x, 2), 1, OUT(y, 2), 1, state, seconds, info->steps_count,
                              &e));
  CHECK(y[1] == 4);
  REFUSED(turnpike_network_profile(plan, IN(x, 2), 1, OUT(y, 2), 1, state, seconds, 16, &e),
          TURNPIKE_SIZE_MISMATCH, "seconds");
  return info;
}

static void each_type(void) {
  int64_t index[3] = {2, 0, -2}, best = -1;
  const uint8_t keep[3] = {255, 0, 1};
  uint8_t is_large[3] = {9, 9, 9};
  float y[3] = {1, 2, 3};
  const turnpike_input_buffer inputs[] = {{TURNPIKE_ELEMENT_INT64, index, 3},
                                          {TURNPIKE_ELEMENT_BOOLEAN, keep, 3},
                                          {TURNPIKE_ELEMENT_FLOAT32, y, 3}};
  const turnpike_output_buffer outputs[] = {{TURNPIKE_ELEMENT_BOOLEAN, is_large, 3},
                                            {TURNPIKE_ELEMENT_FLOAT32, y, 3},
                                            {TURNPIKE_ELEMENT_INT64, &best, 1}};
  turnpike_plan* plan;
  turnpike_network_state* state;
  OK(turnpike_network_load(lookup_path, NULL, NULL, &plan, &e));
  OK(turnpike_network_make_state(plan, &state, &e));
  OK(turnpike_network_run(plan, inputs, 3, outputs, 3, state, &e));
  CHECK(y[0] == 30 && y[1] == 2 && y[2] == 20 && best == 0 && memcmp(is_large, "\1\0\1", 3) == 0);
  index[1] = 3;
  CHECK(turnpike_network_run(plan, inputs, 3, outputs, 3, state, &e) == TURNPIKE_OUT_OF_RANGE);
  turnpike_network_state_destroy(state);
  turnpike_plan_destroy(plan);
}

static void many_buffers(turnpike_network_state* foreign) {
  float values[kMany];
  turnpike_input_buffer inputs[kMany];
  turnpike_output_buffer outputs[kMany];
  turnpike_plan* plan;
  turnpike_network_state* state;
  int i;
  for (i = 0; i < kMany; ++i) {
    values[i] = (float)i;
    inputs[i] = *IN(&values[i], 1);
    outputs[i] = *OUT(&values[kMany - 1 - i], 1);
  }
  OK(turnpike_network_load(many_path, NULL, NULL, &plan, &e));
  OK(turnpike_network_make_state(plan, &state, &e));
  OK(turnpike_network_run(plan, inputs, kMany, outputs, kMany, state, &e));
  for (i = 0; i < kMany; ++i) CHECK(values[kMany - 1 - i] == (float)-i);
  REFUSED(turnpike_network_run(plan, inputs, kMany, outputs, kMany, foreign, &e),
          TURNPIKE_INVALID_ARGUMENT, "state");
  REFUSED(turnpike_network_state_copy_from(state, foreign, &e), TURNPIKE_INVALID_ARGUMENT,
          "network");
  turnpike_network_state_destroy(state);
  turnpike_plan_destroy(plan);
}

/* Usage: PROGRAM ACCUMULATOR LOOKUP MANY | --without-models */
int main(int argc, char** argv) {
  turnpike_plan* plan;
  turnpike_network_state* state;
  turnpike_network_info* info;
  FILE* file;
  if (argc == 2 && same(argv[1], "--without-models")) {
    REFUSED(load(NULL, &plan), TURNPIKE_UNSUPPORTED, "models");
    REFUSED(turnpike_network_inspect("a.onnx", &info, &e), TURNPIKE_UNSUPPORTED, "models");
    CHECK(plan == NULL && info == NULL);
    puts("skipped all but the refusals: this build has no models");
    return failures != 0 ? 1 : 77;
  }
  if (argc < 4) return 2;
  accumulator_path = argv[1];
  lookup_path = argv[2];
  many_path = argv[3];
  file = fopen(accumulator_path, "rb");
  if (file == NULL) return 2;
  bytes_count = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  inspecting();
  descriptors();
  each_type();
  OK(load(&stream, &plan));
  OK(turnpike_network_make_state(plan, &state, &e));
  if (state == NULL) return 1;
  states(plan, state);
  bad_buffers(plan, state);
  many_buffers(state);
  info = profiling(plan, state);
  turnpike_network_state_destroy(state);
  turnpike_plan_destroy(plan);
  CHECK(info->inputs_count == 1 && info->outputs_count == 1 && info->carried_count == 1);
  CHECK(same(info->carried[0]->name, "sum") && info->carried[0]->count == 2);
  CHECK(info->outputs[0]->shape[0] == 1 && info->steps_count > 0 && *info->steps[0] != '\0');
  turnpike_network_info_destroy(info);
  return failures != 0;
}
