/* Audio models through the C API, on values that can be worked out by hand. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <turnpike/turnpike_c.h>

#include "check.h"

#define OK(call) CHECK((call) == TURNPIKE_OK)
#define REFUSED(call, wanted, words) \
  CHECK((call) == (wanted) && e.code == (wanted) && strstr(e.message, words) != NULL)
#define DESC(...) \
  (&(turnpike_audio_model_desc){.struct_size = sizeof(turnpike_audio_model_desc), __VA_ARGS__})
#define LINEAR(taps, weights)                                                     \
  "{\"version\": \"0.7.0\", \"architecture\": \"Linear\", \"weights\": [" weights \
  "], "                                                                           \
  "\"config\": {\"receptive_field\": " taps ", \"bias\": true}}"

/* The small size is 3 x[t] + 1, and the full one x[t] + 2 x[t - 1] + 0.5. */
static const char file[] =
    "{\"version\": \"0.7.0\", \"architecture\": \"SlimmableContainer\", \"weights\": [], "
    "\"metadata\": {\"name\": \"Plexi\", \"modeled_by\": \"Jim\", \"loudness\": -12.5, "
    "\"output_level_dbu\": 4}, \"config\": {\"submodels\": ["
    "{\"max_value\": 0.25, \"model\": " LINEAR("1", "3, 1") "}, "
    "{\"max_value\": 1, \"model\": " LINEAR("2", "1, 2, 0.5") "}]}}";
static const float x[3] = {1, 2, 3};

static turnpike_code load(const turnpike_audio_model_desc* desc, turnpike_plan** plan) {
  return turnpike_audio_model_load_bytes(file, strlen(file), desc, NULL, plan, &e);
}

/* Destroys the plan. */
static float third_output(turnpike_plan* plan) {
  turnpike_audio_state* state;
  float y[3] = {0};
  OK(turnpike_audio_model_make_state(plan, &state, &e));
  OK(turnpike_audio_model_run(plan, x, 3, y, 3, state, &e));
  turnpike_audio_state_destroy(state);
  turnpike_plan_destroy(plan);
  return y[2];
}

static void descriptors(void) {
  turnpike_plan* plan;
  CHECK(load(NULL, &plan) == TURNPIKE_OK && third_output(plan) == 7.5f);
  CHECK(load(DESC(.size = 0), &plan) == TURNPIKE_OK && third_output(plan) == 7.5f);
  CHECK(load(DESC(.zero_is_literal = 1), &plan) == TURNPIKE_OK && third_output(plan) == 10);
  CHECK(load(DESC(.size = 0.1), &plan) == TURNPIKE_OK && third_output(plan) == 10);
  CHECK(load(DESC(.sample_rate = 88200, .assumed_rate = 44100), &plan) == TURNPIKE_OK &&
        third_output(plan) == 5.5f);
  REFUSED(load(DESC(.sample_rate = 44100), &plan), TURNPIKE_UNSUPPORTED, "48000");
  CHECK(plan == NULL);
  REFUSED(load(&(turnpike_audio_model_desc){0}, &plan), TURNPIKE_INVALID_ARGUMENT,
          "desc.struct_size: got 0");
}

static void paths(const char* prefix) {
  /* The C library of Windows does not take UTF-8, so it cannot make the other file. */
#ifdef _WIN32
  const char* name = "c-api.nam";
#else
  const char* name = "c-api \xC3\xA4\xE9\x9F\xB3.nam";
#endif
  char path[4096];
  turnpike_plan* plan;
  FILE* stream;
  CHECK(snprintf(path, sizeof path, "%s-%s", prefix, name) < (int)sizeof path);
  stream = fopen(path, "wb");
  CHECK(stream != NULL && fputs(file, stream) >= 0 && fclose(stream) == 0);
  CHECK(turnpike_audio_model_load(path, NULL, NULL, &plan, &e) == TURNPIKE_OK &&
        third_output(plan) == 7.5f);
  CHECK(remove(path) == 0);
  REFUSED(turnpike_audio_model_load(name, NULL, NULL, &plan, &e), TURNPIKE_UNREADABLE, name);
}

static void information(const turnpike_plan* plan) {
  turnpike_audio_model_info info = {.struct_size = sizeof info};
  const turnpike_code code = turnpike_audio_model_get_info(plan, &info, &e);
  OK(code);
  if (code != TURNPIKE_OK) return;
  CHECK(strcmp(info.format, "NAM") == 0 && strcmp(info.architecture, "Linear") == 0);
  CHECK(info.sample_rate == 48000 && !info.has_stated_rate && !info.is_recurrent);
  CHECK(info.input_channels == 1 && info.output_channels == 1);
  CHECK(info.look_back == 1 && info.weights == 3);
  CHECK(info.sizes_count == 2 && info.sizes[0] == 0 && info.sizes[1] == 0.25);
  CHECK(strcmp(info.name, "Plexi") == 0 && strcmp(info.author, "Jim") == 0);
  CHECK(strstr(info.metadata, "\"modeled_by\"") != NULL);
  CHECK(info.has_loudness && info.loudness == -12.5);
  CHECK(!info.has_input_level_dbu && info.has_output_level_dbu && info.output_level_dbu == 4);
  CHECK(info.steps_count > 0 &&
        *turnpike_audio_model_describe_step(plan, info.steps_count - 1) != '\0');
  CHECK(*turnpike_audio_model_describe_step(plan, info.steps_count) == '\0');
  REFUSED(turnpike_audio_model_get_info(plan, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "info: got a null");
}

static void states(const turnpike_plan* plan) {
  const float broken = NAN;
  double seconds[64] = {0};
  size_t steps = 0;
  float y[3];
  turnpike_audio_state* state;
  turnpike_audio_state* other;
  OK(turnpike_audio_model_make_state(plan, &state, &e));
  OK(turnpike_audio_model_make_state(plan, &other, &e));
  CHECK(turnpike_audio_model_run(plan, x, 2, y, 2, state, &e) == TURNPIKE_OK && y[1] == 4.5f);
  OK(turnpike_audio_state_copy_from(other, state, &e));
  OK(turnpike_audio_state_reset(state, &e));
  CHECK(turnpike_audio_model_run(plan, x, 1, y, 1, state, &e) == TURNPIKE_OK && y[0] == 1.5f);
  while (steps < 64 && *turnpike_audio_model_describe_step(plan, steps) != '\0') ++steps;
  OK(turnpike_audio_model_profile(plan, x, 1, y, 1, other, seconds, steps, &e));
  CHECK(y[0] == 5.5f);
  REFUSED(turnpike_audio_model_profile(plan, x, 1, y, 1, other, seconds, 0, &e),
          TURNPIKE_SIZE_MISMATCH, "seconds");
  CHECK(turnpike_audio_model_run(plan, &broken, 1, y, 1, state, &e) == TURNPIKE_NOT_FINITE &&
        y[0] == 0);
  REFUSED(turnpike_audio_model_run(plan, x, 3, y, 2, state, &e), TURNPIKE_SIZE_MISMATCH, "output");
  REFUSED(turnpike_audio_model_run(plan, NULL, 3, y, 3, state, &e), TURNPIKE_INVALID_ARGUMENT,
          "input: got a null");
  REFUSED(turnpike_audio_model_run(plan, x, 3, y, 3, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "state: got a null");
  REFUSED(turnpike_audio_model_profile(plan, x, 3, y, 3, NULL, seconds, steps, &e),
          TURNPIKE_INVALID_ARGUMENT, "state: got a null");
  REFUSED(turnpike_audio_state_copy_from(state, NULL, &e), TURNPIKE_INVALID_ARGUMENT,
          "other: got a null");
  turnpike_audio_state_destroy(state);
  turnpike_audio_state_destroy(other);
}

static void handles(void) {
  const turnpike_softmax_desc desc = {.struct_size = sizeof desc, .size = 4};
  turnpike_audio_state* state;
  turnpike_plan* plan;
  REFUSED(turnpike_audio_model_load(NULL, NULL, NULL, &plan, &e), TURNPIKE_INVALID_ARGUMENT,
          "path: got a null");
  REFUSED(turnpike_audio_model_load_bytes(NULL, 1, NULL, NULL, &plan, &e),
          TURNPIKE_INVALID_ARGUMENT, "bytes: got a null");
  REFUSED(load(NULL, NULL), TURNPIKE_INVALID_ARGUMENT, "plan: got a null");
  REFUSED(turnpike_audio_state_reset(NULL, &e), TURNPIKE_INVALID_ARGUMENT, "state: got a null");
  OK(turnpike_softmax_create(&desc, NULL, &plan, &e));
  REFUSED(turnpike_audio_model_make_state(plan, &state, &e), TURNPIKE_INVALID_ARGUMENT,
          "turnpike_audio_model_make_state does not take");
  CHECK(state == NULL);
  CHECK(*turnpike_audio_model_describe_step(plan, 0) == '\0' &&
        *turnpike_audio_model_describe_step(NULL, 0) == '\0');
  turnpike_plan_destroy(plan);
}

/* Usage: PROGRAM PREFIX | --without-models, where PREFIX starts the path of a file to make. */
int main(int argc, char** argv) {
  turnpike_plan* plan;
  if (argc != 2) return 2;
  handles();
  if (strcmp(argv[1], "--without-models") == 0) {
    REFUSED(load(NULL, &plan), TURNPIKE_UNSUPPORTED, "models");
    REFUSED(turnpike_audio_model_load("amp.nam", NULL, NULL, &plan, &e), TURNPIKE_UNSUPPORTED,
            "models");
    puts("skipped all but the refusals: this build has no models");
    return failures != 0 ? 1 : 77;
  }
  descriptors();
  paths(argv[1]);
  OK(load(NULL, &plan));
  information(plan);
  states(plan);
  turnpike_plan_destroy(plan);
  return failures != 0;
}
