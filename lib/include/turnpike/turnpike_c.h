/* Turnpike's C99 API. It mirrors the C++ API, whose headers describe each op and field.
 *
 * - Start each descriptor, weights or options struct with its size, and leave the rest at zero for
 *   the defaults:  turnpike_dense_desc desc = {sizeof desc};
 *   Later releases only append fields, so a program built against this header keeps working.
 * - Each buffer is followed by its number of values. It may be null if that number is 0.
 * - Each call that can fail returns a code, and writes the code and a message to `error`,
 *   unless that is null. `options` may be null too. Any other null pointer is an error.
 * - Run calls allocate nothing, take no lock and make no system call.
 */
#ifndef TURNPIKE_TURNPIKE_C_H_
#define TURNPIKE_TURNPIKE_C_H_

#include <stddef.h>
#include <stdint.h>

#include "turnpike/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fields that hold one of the enumerations below are int32_t, and flags are 0 or 1. */

typedef int32_t turnpike_code;
enum {
  TURNPIKE_OK,
  TURNPIKE_INVALID_ARGUMENT,
  TURNPIKE_SIZE_MISMATCH,
  TURNPIKE_OVERLAP,
  TURNPIKE_OUT_OF_RANGE,
  TURNPIKE_LIMIT_EXCEEDED,
  TURNPIKE_OUT_OF_MEMORY,
  TURNPIKE_UNSUPPORTED,
  TURNPIKE_UNREADABLE,
  TURNPIKE_NOT_FINITE
};

typedef struct turnpike_error {
  turnpike_code code;
  char message[252];
} turnpike_error;

/* ---- Plans ---- */

/* A plan of any op. Passing it to another op's call is an error. */
typedef struct turnpike_plan turnpike_plan;

enum { TURNPIKE_BACKEND_AUTOMATIC, TURNPIKE_BACKEND_HIGHWAY, TURNPIKE_BACKEND_JIT };
enum {
  TURNPIKE_ISA_ANY,
  TURNPIKE_ISA_SCALAR,
  TURNPIKE_ISA_SSE4,
  TURNPIKE_ISA_AVX2,
  TURNPIKE_ISA_AVX512,
  TURNPIKE_ISA_NEON
};

typedef struct turnpike_options {
  size_t struct_size;
  int32_t backend;
  int32_t max_isa;
  void (*parallel_for)(void* context, size_t count, void (*task)(void* data, size_t index),
                       void* data);
  void* context;
  size_t threads;
} turnpike_options;

TURNPIKE_API const char* turnpike_version(void);
TURNPIKE_API int32_t turnpike_isa_is_available(int32_t isa);
TURNPIKE_API int32_t turnpike_backend_is_available(int32_t backend);

/* For a null plan these do nothing, or give "" or 0. */
TURNPIKE_API void turnpike_plan_destroy(turnpike_plan* plan);
TURNPIKE_API const char* turnpike_plan_describe(const turnpike_plan* plan);
TURNPIKE_API int32_t turnpike_plan_backend(const turnpike_plan* plan);
TURNPIKE_API int32_t turnpike_plan_isa(const turnpike_plan* plan);

typedef struct turnpike_jit_counters {
  size_t struct_size;
  uint64_t hits;
  uint64_t misses;
  uint64_t evictions;
  size_t cached_kernels;
  size_t live_kernels;
  size_t live_code_bytes;
  size_t cached_kernels_limit;
  size_t live_kernels_limit;
} turnpike_jit_counters;

TURNPIKE_API turnpike_code turnpike_get_jit_counters(turnpike_jit_counters* counters,
                                                     turnpike_error* error);
TURNPIKE_API void turnpike_set_jit_limits(size_t cached_kernels, size_t live_kernels);

/* ---- Choices that several ops share ---- */

typedef struct turnpike_tensor {
  const float* data;
  size_t count;
} turnpike_tensor;

enum {
  TURNPIKE_ACTIVATION_DEFAULT, /* the op's own */
  TURNPIKE_ACTIVATION_IDENTITY,
  TURNPIKE_ACTIVATION_RELU,
  TURNPIKE_ACTIVATION_SIGMOID,
  TURNPIKE_ACTIVATION_TANH,
  TURNPIKE_ACTIVATION_HARD_SIGMOID,
  TURNPIKE_ACTIVATION_SOFTSIGN,
  TURNPIKE_ACTIVATION_SOFTPLUS,
  TURNPIKE_ACTIVATION_LEAKY_RELU,
  TURNPIKE_ACTIVATION_THRESHOLDED_RELU,
  TURNPIKE_ACTIVATION_ELU,
  TURNPIKE_ACTIVATION_AFFINE,
  TURNPIKE_ACTIVATION_SCALED_TANH,
  TURNPIKE_ACTIVATION_GELU,
  TURNPIKE_ACTIVATION_GELU_TANH,
  TURNPIKE_ACTIVATION_SILU,
  TURNPIKE_ACTIVATION_HARD_SWISH,
  TURNPIKE_ACTIVATION_CLAMP,
  TURNPIKE_ACTIVATION_SELU
};

typedef struct turnpike_activation {
  int32_t kind;
  int32_t parameters; /* how many are given: 0, 1 for alpha, or 2 for both */
  float alpha;
  float beta;
} turnpike_activation;

typedef struct turnpike_cell_activations {
  turnpike_activation gate;
  turnpike_activation candidate;
  turnpike_activation output;
} turnpike_cell_activations;

enum { TURNPIKE_STORAGE_F32, TURNPIKE_STORAGE_F16, TURNPIKE_STORAGE_BF16 };
enum {
  TURNPIKE_LAYOUT_CHANNELS_FIRST,
  TURNPIKE_LAYOUT_CHANNELS_LAST,
  TURNPIKE_LAYOUT_BLOCKED8,
  TURNPIKE_LAYOUT_BLOCKED16
};

/* ---- Elementwise ---- */

enum { TURNPIKE_TYPE_F32, TURNPIKE_TYPE_F64 };
enum {
  TURNPIKE_OP_ADD,
  TURNPIKE_OP_SUB,
  TURNPIKE_OP_MUL,
  TURNPIKE_OP_ADD_RELU,
  TURNPIKE_OP_MUL_ADD,
  TURNPIKE_OP_SCALE,
  TURNPIKE_OP_ADD_SCALAR,
  TURNPIKE_OP_SCALE_ADD,
  TURNPIKE_OP_RELU,
  TURNPIKE_OP_SQUARE,
  TURNPIKE_OP_IDENTITY,
  TURNPIKE_OP_EXP,
  TURNPIKE_OP_SIGMOID,
  TURNPIKE_OP_TANH
};

typedef struct turnpike_elementwise_desc {
  size_t struct_size;
  int32_t op;
  int32_t type;
  int64_t size;
} turnpike_elementwise_desc;

TURNPIKE_API turnpike_code turnpike_elementwise_create(const turnpike_elementwise_desc* desc,
                                                       const turnpike_options* options,
                                                       turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_unary(const turnpike_plan* plan, const float* x,
                                                          size_t x_count, float* out,
                                                          size_t out_count, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_binary(const turnpike_plan* plan,
                                                           const float* x, size_t x_count,
                                                           const float* y, size_t y_count,
                                                           float* out, size_t out_count,
                                                           turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_scalar(const turnpike_plan* plan, float a,
                                                           const float* x, size_t x_count,
                                                           float* out, size_t out_count,
                                                           turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_unary_f64(const turnpike_plan* plan,
                                                              const double* x, size_t x_count,
                                                              double* out, size_t out_count,
                                                              turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_binary_f64(const turnpike_plan* plan,
                                                               const double* x, size_t x_count,
                                                               const double* y, size_t y_count,
                                                               double* out, size_t out_count,
                                                               turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_elementwise_run_scalar_f64(const turnpike_plan* plan, double a,
                                                               const double* x, size_t x_count,
                                                               double* out, size_t out_count,
                                                               turnpike_error* error);

typedef struct turnpike_broadcast_rows_desc {
  size_t struct_size;
  int64_t width;
  int32_t type;
} turnpike_broadcast_rows_desc;

TURNPIKE_API turnpike_code turnpike_broadcast_rows_create(const turnpike_broadcast_rows_desc* desc,
                                                          const turnpike_options* options,
                                                          turnpike_plan** plan,
                                                          turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_broadcast_rows_run(const turnpike_plan* plan, const float* row,
                                                       size_t row_count, float* out,
                                                       size_t out_count, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_broadcast_rows_run_f64(const turnpike_plan* plan,
                                                           const double* row, size_t row_count,
                                                           double* out, size_t out_count,
                                                           turnpike_error* error);

/* ---- Formulas ---- */

enum {
  /* Of one term. */
  TURNPIKE_FORMULA_NEG,
  TURNPIKE_FORMULA_ABS,
  TURNPIKE_FORMULA_SIGN,
  TURNPIKE_FORMULA_FLOOR,
  TURNPIKE_FORMULA_CEIL,
  TURNPIKE_FORMULA_ROUND,
  TURNPIKE_FORMULA_SQRT,
  TURNPIKE_FORMULA_EXP,
  TURNPIKE_FORMULA_LOG,
  TURNPIKE_FORMULA_ERF,
  TURNPIKE_FORMULA_SIN,
  TURNPIKE_FORMULA_COS,
  TURNPIKE_FORMULA_ATAN,
  /* Of two. */
  TURNPIKE_FORMULA_ADD,
  TURNPIKE_FORMULA_SUB,
  TURNPIKE_FORMULA_MUL,
  TURNPIKE_FORMULA_DIV,
  TURNPIKE_FORMULA_MIN,
  TURNPIKE_FORMULA_MAX,
  TURNPIKE_FORMULA_POW,
  TURNPIKE_FORMULA_LESS,
  TURNPIKE_FORMULA_LESS_EQUAL,
  TURNPIKE_FORMULA_GREATER,
  TURNPIKE_FORMULA_GREATER_EQUAL,
  TURNPIKE_FORMULA_EQUAL,
  TURNPIKE_FORMULA_NOT_EQUAL,
  /* Of three. */
  TURNPIKE_FORMULA_SELECT
};

/* A builder collects a formula call by call. One thread uses it at a time. */
typedef struct turnpike_formula_builder turnpike_formula_builder;
/* The number of a term within its builder. 0 is no term. */
typedef size_t turnpike_term;

TURNPIKE_API turnpike_code turnpike_formula_builder_create(turnpike_formula_builder** builder,
                                                           turnpike_error* error);
TURNPIKE_API void turnpike_formula_builder_destroy(turnpike_formula_builder* builder);

/* These five need no checks. After a mistake they give 0, and turnpike_formula_create reports the
 * first one. A run takes the inputs and the results in the order in which they were added. */
TURNPIKE_API turnpike_term turnpike_formula_input(turnpike_formula_builder* builder,
                                                  const int64_t* shape, size_t rank);
TURNPIKE_API turnpike_term turnpike_formula_constant(turnpike_formula_builder* builder,
                                                     float value);
TURNPIKE_API turnpike_term turnpike_formula_apply(turnpike_formula_builder* builder, int32_t op,
                                                  const turnpike_term* terms, size_t terms_count);
TURNPIKE_API turnpike_term turnpike_formula_activate(turnpike_formula_builder* builder,
                                                     const turnpike_activation* activation,
                                                     turnpike_term term);
TURNPIKE_API void turnpike_formula_result(turnpike_formula_builder* builder, turnpike_term term);

/* The plan does not need the builder afterwards. */
TURNPIKE_API turnpike_code turnpike_formula_create(const turnpike_formula_builder* builder,
                                                   const turnpike_options* options,
                                                   turnpike_plan** plan, turnpike_error* error);

/* Of each result. */
typedef struct turnpike_formula_shape {
  size_t struct_size;
  size_t rank;
  const int64_t* sizes; /* they live as long as the plan */
  size_t values;
} turnpike_formula_shape;

typedef struct turnpike_output_tensor {
  float* data;
  size_t count;
} turnpike_output_tensor;

TURNPIKE_API turnpike_code turnpike_formula_get_shape(const turnpike_plan* plan,
                                                      turnpike_formula_shape* shape,
                                                      turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_formula_run(const turnpike_plan* plan,
                                                const turnpike_tensor* inputs, size_t inputs_count,
                                                const turnpike_output_tensor* outputs,
                                                size_t outputs_count, turnpike_error* error);

/* ---- Dense and MatMul ---- */

enum { TURNPIKE_ORDER_OUTPUT_MAJOR, TURNPIKE_ORDER_INPUT_MAJOR };

typedef struct turnpike_dense_desc {
  size_t struct_size;
  int64_t input_size;
  int64_t output_size;
  int64_t input_stride;  /* 0 means no gaps */
  int64_t output_stride; /* 0 means no gaps */
  turnpike_activation activation;
  int32_t accumulate;
  int32_t storage;
} turnpike_dense_desc;

typedef struct turnpike_dense_weights {
  size_t struct_size;
  int32_t order;
  turnpike_tensor matrix;
  turnpike_tensor bias;
} turnpike_dense_weights;

TURNPIKE_API turnpike_code turnpike_dense_create(const turnpike_dense_desc* desc,
                                                 const turnpike_dense_weights* weights,
                                                 const turnpike_options* options,
                                                 turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_dense_run(const turnpike_plan* plan, const float* x,
                                              size_t x_count, float* y, size_t y_count,
                                              turnpike_error* error);

typedef struct turnpike_matmul_desc {
  size_t struct_size;
  int64_t m;
  int64_t k;
  int64_t n;
  int32_t transpose_a;
  int32_t transpose_b;
} turnpike_matmul_desc;

TURNPIKE_API turnpike_code turnpike_matmul_create(const turnpike_matmul_desc* desc,
                                                  const turnpike_options* options,
                                                  turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_matmul_get_scratch_values(const turnpike_plan* plan,
                                                              size_t* values,
                                                              turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_matmul_run(const turnpike_plan* plan, const float* a,
                                               size_t a_count, const float* b, size_t b_count,
                                               float* y, size_t y_count, float* scratch,
                                               size_t scratch_count, turnpike_error* error);

/* ---- Cells on their own ---- */

enum { TURNPIKE_GATES_GIFO, TURNPIKE_GATES_IFGO, TURNPIKE_GATES_IOFG };

typedef struct turnpike_lstm_cell_desc {
  size_t struct_size;
  int64_t hidden_size;
  int32_t gate_order;
  turnpike_cell_activations activations;
} turnpike_lstm_cell_desc;

typedef struct turnpike_lstm_cell_weights {
  size_t struct_size;
  turnpike_tensor peepholes;
} turnpike_lstm_cell_weights;

TURNPIKE_API turnpike_code turnpike_lstm_cell_create(const turnpike_lstm_cell_desc* desc,
                                                     const turnpike_lstm_cell_weights* weights,
                                                     const turnpike_options* options,
                                                     turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_lstm_cell_run(const turnpike_plan* plan, const float* sums,
                                                  size_t sums_count, const float* previous_c,
                                                  size_t previous_c_count, float* c, size_t c_count,
                                                  float* h, size_t h_count, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_lstm_cell_run_first(const turnpike_plan* plan,
                                                        const float* sums, size_t sums_count,
                                                        float* c, size_t c_count, float* h,
                                                        size_t h_count, turnpike_error* error);

typedef struct turnpike_gru_cell_desc {
  size_t struct_size;
  int64_t hidden_size;
  turnpike_cell_activations activations;
} turnpike_gru_cell_desc;

TURNPIKE_API turnpike_code turnpike_gru_cell_create(const turnpike_gru_cell_desc* desc,
                                                    const turnpike_options* options,
                                                    turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_gru_cell_run_reset(const turnpike_plan* plan, const float* sums,
                                                       size_t sums_count, const float* previous_h,
                                                       size_t previous_h_count, float* out,
                                                       size_t out_count, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_gru_cell_run(const turnpike_plan* plan, const float* sums,
                                                 size_t sums_count, const float* previous_h,
                                                 size_t previous_h_count, float* h, size_t h_count,
                                                 turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_gru_cell_run_first(const turnpike_plan* plan, const float* sums,
                                                       size_t sums_count, float* h, size_t h_count,
                                                       turnpike_error* error);

/* ---- Recurrent layers ---- */

enum { TURNPIKE_CELL_LSTM, TURNPIKE_CELL_GRU, TURNPIKE_CELL_RNN };
enum { TURNPIKE_DIRECTION_FORWARD, TURNPIKE_DIRECTION_REVERSE, TURNPIKE_DIRECTION_BIDIRECTIONAL };
enum {
  TURNPIKE_SEQUENCE_TIME_MAJOR,
  TURNPIKE_SEQUENCE_BATCH_MAJOR,
  TURNPIKE_SEQUENCE_TIME_MAJOR_SPLIT
};
enum { TURNPIKE_RESET_BY_FORMAT, TURNPIKE_RESET_BEFORE, TURNPIKE_RESET_AFTER };
enum { TURNPIKE_FORMAT_PYTORCH, TURNPIKE_FORMAT_ONNX, TURNPIKE_FORMAT_KERAS };
enum { TURNPIKE_STATE_LAYER_MAJOR, TURNPIKE_STATE_BATCH_MAJOR };

typedef struct turnpike_recurrent_desc {
  size_t struct_size;
  int32_t cell;
  int32_t direction;
  int64_t input_size;
  int64_t hidden_size;
  int64_t layers; /* 0 means 1 */
  int64_t projection_size;
  int32_t layout;
  int32_t gru_reset;
  int32_t coupled_gates;
  int32_t storage;
  float clip; /* 0 means none */
  float zoneout_cell;
  float zoneout_hidden;
  int32_t has_reverse_activations;
  turnpike_cell_activations activations;
  turnpike_cell_activations reverse_activations;
} turnpike_recurrent_desc;

typedef struct turnpike_recurrent_weights {
  size_t struct_size;
  int32_t format;
  turnpike_tensor input;
  turnpike_tensor recurrent;
  turnpike_tensor input_bias;
  turnpike_tensor recurrent_bias;
  turnpike_tensor bias;
  turnpike_tensor peepholes;
  turnpike_tensor projection;
} turnpike_recurrent_weights;

/* `weights` is an array: an entry per layer, or per layer and direction. */
TURNPIKE_API turnpike_code turnpike_recurrent_create(const turnpike_recurrent_desc* desc,
                                                     const turnpike_recurrent_weights* weights,
                                                     size_t weights_count,
                                                     const turnpike_options* options,
                                                     turnpike_plan** plan, turnpike_error* error);

typedef struct turnpike_recurrent_state turnpike_recurrent_state;

typedef struct turnpike_recurrent_state_desc {
  size_t struct_size;
  int64_t batch; /* 0 means 1 */
  int64_t max_steps;
  int32_t layout;
} turnpike_recurrent_state_desc;

TURNPIKE_API turnpike_code turnpike_recurrent_make_state(const turnpike_plan* plan,
                                                         const turnpike_recurrent_state_desc* desc,
                                                         turnpike_recurrent_state** state,
                                                         turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_recurrent_run(const turnpike_plan* plan, const float* x,
                                                  size_t x_count, float* y, size_t y_count,
                                                  turnpike_recurrent_state* state,
                                                  const int32_t* lengths, size_t lengths_count,
                                                  turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_recurrent_state_reset(turnpike_recurrent_state* state,
                                                          turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_recurrent_state_reset_item(turnpike_recurrent_state* state,
                                                               int64_t item, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_recurrent_state_copy_from(turnpike_recurrent_state* state,
                                                              const turnpike_recurrent_state* other,
                                                              turnpike_error* error);
/* The live values, to read or to set. Their number goes to `count` unless that is null. A null
 * state has none. */
TURNPIKE_API float* turnpike_recurrent_state_h(turnpike_recurrent_state* state, size_t* count);
TURNPIKE_API float* turnpike_recurrent_state_c(turnpike_recurrent_state* state, size_t* count);
TURNPIKE_API void turnpike_recurrent_state_destroy(turnpike_recurrent_state* state);

/* ---- Pooling ---- */

enum { TURNPIKE_POOL_MAX, TURNPIKE_POOL_AVERAGE, TURNPIKE_POOL_LP };
enum { TURNPIKE_PADDING_AS_GIVEN, TURNPIKE_PADDING_SAME_UPPER, TURNPIKE_PADDING_SAME_LOWER };
enum {
  TURNPIKE_INDICES_NONE,
  TURNPIKE_INDICES_WINDOW,
  TURNPIKE_INDICES_PLANE,
  TURNPIKE_INDICES_TENSOR,
  TURNPIKE_INDICES_TENSOR_COLUMN_MAJOR
};

typedef struct turnpike_pool_axis {
  int64_t size;
  int64_t kernel; /* in this and the next two, 0 means 1 */
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
} turnpike_pool_axis;

typedef struct turnpike_pool_desc {
  size_t struct_size;
  int32_t kind;
  int32_t layout;
  int64_t channels;
  turnpike_pool_axis axes[3];
  int32_t global;
  int32_t padding;
  int32_t ceil_mode;
  int32_t count_padding;
  int64_t p; /* 0 means 2 */
  int32_t indices;
  int64_t adaptive[3];
} turnpike_pool_desc;

typedef struct turnpike_pool_shape {
  size_t struct_size;
  size_t rank;
  int64_t output[3];
  size_t input_values;
  size_t output_values;
  size_t index_bytes;
} turnpike_pool_shape;

TURNPIKE_API turnpike_code turnpike_pool_create(const turnpike_pool_desc* desc,
                                                const turnpike_options* options,
                                                turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_pool_backward_create(const turnpike_pool_desc* desc,
                                                         const turnpike_options* options,
                                                         turnpike_plan** plan,
                                                         turnpike_error* error);
/* For a forward or a backward plan. */
TURNPIKE_API turnpike_code turnpike_pool_get_shape(const turnpike_plan* plan,
                                                   turnpike_pool_shape* shape,
                                                   turnpike_error* error);
/* In these two, each index has index_bytes bytes. Without indices, pass null and 0. */
TURNPIKE_API turnpike_code turnpike_pool_run(const turnpike_plan* plan, const float* x,
                                             size_t x_count, float* y, size_t y_count,
                                             void* indices, size_t indices_count,
                                             turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_pool_backward_run(const turnpike_plan* plan, const float* dy,
                                                      size_t dy_count, const void* indices,
                                                      size_t indices_count, float* dx,
                                                      size_t dx_count, turnpike_error* error);

typedef struct turnpike_reorder_desc {
  size_t struct_size;
  int32_t from;
  int32_t to;
  int64_t channels;
  int64_t plane_size;
} turnpike_reorder_desc;

TURNPIKE_API turnpike_code turnpike_reorder_create(const turnpike_reorder_desc* desc,
                                                   const turnpike_options* options,
                                                   turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_reorder_run(const turnpike_plan* plan, const float* x,
                                                size_t x_count, float* y, size_t y_count,
                                                turnpike_error* error);

/* ---- Convolution ---- */

typedef struct turnpike_conv_axis {
  int64_t size;
  int64_t kernel; /* in this and the next two, 0 means 1 */
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
  int64_t output_padding;
} turnpike_conv_axis;

typedef struct turnpike_conv_desc {
  size_t struct_size;
  int32_t layout;
  int32_t padding;
  int64_t input_channels;
  int64_t output_channels;
  int64_t groups; /* 0 means 1 */
  turnpike_conv_axis axes[2];
  int32_t transposed;
  int32_t storage;
  turnpike_activation activation;
} turnpike_conv_desc;

typedef struct turnpike_conv_weights {
  size_t struct_size;
  int32_t format;
  turnpike_tensor kernel;
  turnpike_tensor bias;
} turnpike_conv_weights;

typedef struct turnpike_conv_shape {
  size_t struct_size;
  size_t rank;
  int64_t output[2];
  size_t input_values;
  size_t output_values;
  size_t scratch_values;
} turnpike_conv_shape;

TURNPIKE_API turnpike_code turnpike_conv_create(const turnpike_conv_desc* desc,
                                                const turnpike_conv_weights* weights,
                                                const turnpike_options* options,
                                                turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_conv_get_shape(const turnpike_plan* plan,
                                                   turnpike_conv_shape* shape,
                                                   turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_conv_run(const turnpike_plan* plan, const float* x,
                                             size_t x_count, float* y, size_t y_count,
                                             float* scratch, size_t scratch_count,
                                             turnpike_error* error);

typedef struct turnpike_streaming_conv_desc {
  size_t struct_size;
  int32_t channels_first; /* a call's frames are [channels, frames], not [frames, channels] */
  int32_t storage;
  int64_t input_channels;
  int64_t output_channels;
  int64_t groups; /* in this and the next three, 0 means 1 */
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;      /* 0 means (kernel - 1) * dilation */
  int32_t zero_is_literal; /* set it for no padding */
  turnpike_activation activation;
} turnpike_streaming_conv_desc;

typedef struct turnpike_streaming_conv_state turnpike_streaming_conv_state;

TURNPIKE_API turnpike_code turnpike_streaming_conv_create(const turnpike_streaming_conv_desc* desc,
                                                          const turnpike_conv_weights* weights,
                                                          const turnpike_options* options,
                                                          turnpike_plan** plan,
                                                          turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_streaming_conv_make_state(const turnpike_plan* plan,
                                                              turnpike_streaming_conv_state** state,
                                                              turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_streaming_conv_run(const turnpike_plan* plan, const float* x,
                                                       size_t x_count, float* y, size_t y_count,
                                                       turnpike_streaming_conv_state* state,
                                                       turnpike_error* error);
/* For a null state these two give 0. */
TURNPIKE_API int64_t turnpike_streaming_conv_state_output_frames(
    const turnpike_streaming_conv_state* state, int64_t frames);
TURNPIKE_API int64_t
turnpike_streaming_conv_state_history_frames(const turnpike_streaming_conv_state* state);
TURNPIKE_API turnpike_code
turnpike_streaming_conv_state_get_history(const turnpike_streaming_conv_state* state, float* frames,
                                          size_t frames_count, turnpike_error* error);
TURNPIKE_API turnpike_code
turnpike_streaming_conv_state_set_history(turnpike_streaming_conv_state* state, const float* frames,
                                          size_t frames_count, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_streaming_conv_state_reset(turnpike_streaming_conv_state* state,
                                                               turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_streaming_conv_state_copy_from(
    turnpike_streaming_conv_state* state, const turnpike_streaming_conv_state* other,
    turnpike_error* error);
TURNPIKE_API void turnpike_streaming_conv_state_destroy(turnpike_streaming_conv_state* state);

/* ---- Rows and embeddings ---- */

enum {
  TURNPIKE_REDUCE_SUM,
  TURNPIKE_REDUCE_MAX,
  TURNPIKE_REDUCE_ABS_SUM,
  TURNPIKE_REDUCE_MEAN,
  TURNPIKE_REDUCE_MIN,
  TURNPIKE_REDUCE_ARGMAX,
  TURNPIKE_REDUCE_ARGMIN
};

typedef struct turnpike_reduction_desc {
  size_t struct_size;
  int32_t op;
  int64_t size;
  int64_t stride;     /* 0 means 1 */
  int64_t inner_size; /* 0 means 1 */
} turnpike_reduction_desc;

TURNPIKE_API turnpike_code turnpike_reduction_create(const turnpike_reduction_desc* desc,
                                                     const turnpike_options* options,
                                                     turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_reduction_run(const turnpike_plan* plan, const float* x,
                                                  size_t x_count, float* out, size_t out_count,
                                                  turnpike_error* error);
/* For argmax and argmin. */
TURNPIKE_API turnpike_code turnpike_reduction_run_positions(const turnpike_plan* plan,
                                                            const float* x, size_t x_count,
                                                            int64_t* out, size_t out_count,
                                                            turnpike_error* error);

typedef struct turnpike_strided_scale_desc {
  size_t struct_size;
  int64_t size;
  int64_t stride; /* 0 means 1 */
} turnpike_strided_scale_desc;

TURNPIKE_API turnpike_code turnpike_strided_scale_create(const turnpike_strided_scale_desc* desc,
                                                         const turnpike_options* options,
                                                         turnpike_plan** plan,
                                                         turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_strided_scale_run(const turnpike_plan* plan, float a,
                                                      const float* x, size_t x_count, float* out,
                                                      size_t out_count, turnpike_error* error);

typedef struct turnpike_softmax_desc {
  size_t struct_size;
  int64_t size;
  int64_t inner_size; /* 0 means 1 */
  int32_t log;
} turnpike_softmax_desc;

TURNPIKE_API turnpike_code turnpike_softmax_create(const turnpike_softmax_desc* desc,
                                                   const turnpike_options* options,
                                                   turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_softmax_run(const turnpike_plan* plan, const float* x,
                                                size_t x_count, float* y, size_t y_count,
                                                turnpike_error* error);

typedef struct turnpike_layer_norm_desc {
  size_t struct_size;
  int64_t size;
  float epsilon;           /* 0 means 1e-5 */
  int32_t zero_is_literal; /* set it for an epsilon of 0 */
  int32_t rms;
} turnpike_layer_norm_desc;

typedef struct turnpike_layer_norm_weights {
  size_t struct_size;
  turnpike_tensor scale;
  turnpike_tensor bias;
} turnpike_layer_norm_weights;

TURNPIKE_API turnpike_code turnpike_layer_norm_create(const turnpike_layer_norm_desc* desc,
                                                      const turnpike_layer_norm_weights* weights,
                                                      const turnpike_options* options,
                                                      turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_layer_norm_run(const turnpike_plan* plan, const float* x,
                                                   size_t x_count, float* y, size_t y_count,
                                                   float* mean, size_t mean_count,
                                                   float* inverse_deviation,
                                                   size_t inverse_deviation_count,
                                                   turnpike_error* error);

typedef struct turnpike_channel_scale_desc {
  size_t struct_size;
  int32_t layout;
  int64_t channels;
  int64_t plane_size;
} turnpike_channel_scale_desc;

TURNPIKE_API turnpike_code turnpike_channel_scale_create(const turnpike_channel_scale_desc* desc,
                                                         const turnpike_options* options,
                                                         turnpike_plan** plan,
                                                         turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_channel_scale_run(const turnpike_plan* plan, const float* x,
                                                      size_t x_count, const float* scales,
                                                      size_t scales_count, float* y, size_t y_count,
                                                      turnpike_error* error);

enum { TURNPIKE_SEQUENCE_POOL_SUM, TURNPIKE_SEQUENCE_POOL_AVERAGE, TURNPIKE_SEQUENCE_POOL_SQRT };

typedef struct turnpike_sequence_pool_desc {
  size_t struct_size;
  int32_t kind;
  int64_t width;
} turnpike_sequence_pool_desc;

TURNPIKE_API turnpike_code turnpike_sequence_pool_create(const turnpike_sequence_pool_desc* desc,
                                                         const turnpike_options* options,
                                                         turnpike_plan** plan,
                                                         turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_sequence_pool_run(const turnpike_plan* plan, const float* x,
                                                      size_t x_count, float* out, size_t out_count,
                                                      turnpike_error* error);

typedef struct turnpike_embedding_pool_desc {
  size_t struct_size;
  int64_t width;
  int64_t index_columns; /* 0 means 1 */
} turnpike_embedding_pool_desc;

TURNPIKE_API turnpike_code turnpike_embedding_pool_create(const turnpike_embedding_pool_desc* desc,
                                                          const turnpike_options* options,
                                                          turnpike_plan** plan,
                                                          turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_embedding_pool_run(const turnpike_plan* plan,
                                                       const float* table, size_t table_count,
                                                       const int64_t* indices, size_t indices_count,
                                                       float* out, size_t out_count,
                                                       turnpike_error* error);

enum { TURNPIKE_BAG_SUM, TURNPIKE_BAG_MEAN, TURNPIKE_BAG_MAX };

typedef struct turnpike_embedding_bag_desc {
  size_t struct_size;
  int32_t kind;
  int64_t width;
} turnpike_embedding_bag_desc;

TURNPIKE_API turnpike_code turnpike_embedding_bag_create(const turnpike_embedding_bag_desc* desc,
                                                         const turnpike_options* options,
                                                         turnpike_plan** plan,
                                                         turnpike_error* error);
/* Without weights, pass null and 0. */
TURNPIKE_API turnpike_code turnpike_embedding_bag_run(const turnpike_plan* plan, const float* table,
                                                      size_t table_count, const int64_t* indices,
                                                      size_t indices_count, const int64_t* offsets,
                                                      size_t offsets_count, const float* weights,
                                                      size_t weights_count, float* out,
                                                      size_t out_count, turnpike_error* error);

/* ---- Training steps and CRF decoding ---- */

typedef struct turnpike_sgd_desc {
  size_t struct_size;
  int64_t width;
} turnpike_sgd_desc;

TURNPIKE_API turnpike_code turnpike_sgd_create(const turnpike_sgd_desc* desc,
                                               const turnpike_options* options,
                                               turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_sgd_run(const turnpike_plan* plan, float learning_rate,
                                            const float* gradient, size_t gradient_count,
                                            float* parameters, size_t parameters_count,
                                            turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_sgd_run_rows(const turnpike_plan* plan, float learning_rate,
                                                 const float* gradient, size_t gradient_count,
                                                 const int64_t* rows, size_t rows_count,
                                                 float* parameters, size_t parameters_count,
                                                 turnpike_error* error);

typedef struct turnpike_adam_desc {
  size_t struct_size;
  int64_t size;
  double beta1; /* in these three, 0 means 0.9, 0.999 and 1e-8 */
  double beta2;
  double epsilon;
  double weight_decay;
  int32_t decoupled_weight_decay;
  int32_t amsgrad;
  int32_t zero_is_literal; /* set it to give those three exactly */
} turnpike_adam_desc;

TURNPIKE_API turnpike_code turnpike_adam_create(const turnpike_adam_desc* desc,
                                                const turnpike_options* options,
                                                turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_adam_run(const turnpike_plan* plan, float learning_rate,
                                             int64_t step, const float* gradient,
                                             size_t gradient_count, float* parameters,
                                             size_t parameters_count, float* first,
                                             size_t first_count, float* second, size_t second_count,
                                             float* max_second, size_t max_second_count,
                                             turnpike_error* error);

typedef struct turnpike_crf_decoder_desc {
  size_t struct_size;
  int64_t tags;
} turnpike_crf_decoder_desc;

typedef struct turnpike_crf_decoder_weights {
  size_t struct_size;
  turnpike_tensor transitions;
  turnpike_tensor start;
  turnpike_tensor end;
} turnpike_crf_decoder_weights;

TURNPIKE_API turnpike_code turnpike_crf_decoder_create(const turnpike_crf_decoder_desc* desc,
                                                       const turnpike_crf_decoder_weights* weights,
                                                       const turnpike_options* options,
                                                       turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_crf_decoder_run(const turnpike_plan* plan,
                                                    const float* emissions, size_t emissions_count,
                                                    int64_t* path, size_t path_count, float* score,
                                                    size_t score_count, float* scratch,
                                                    size_t scratch_count, turnpike_error* error);

/* ---- Audio models ---- */

typedef struct turnpike_audio_model_desc {
  size_t struct_size;
  double size; /* 0 means 1, the full size */
  double sample_rate;
  double assumed_rate;
  int32_t zero_is_literal; /* set it for size 0, the cheapest */
} turnpike_audio_model_desc;

/* What it points to lives as long as the plan. Text is UTF-8, and never null. */
typedef struct turnpike_audio_model_info {
  size_t struct_size;
  const char* format;
  const char* architecture;
  double sample_rate;
  int64_t input_channels;
  int64_t output_channels;
  int64_t look_back;
  int64_t weights;
  const double* sizes;
  size_t sizes_count;
  size_t steps_count;
  const char* metadata;
  const char* name;
  const char* author;
  double loudness; /* these three are 0 unless their flags below are set */
  double input_level_dbu;
  double output_level_dbu;
  int32_t has_loudness;
  int32_t has_input_level_dbu;
  int32_t has_output_level_dbu;
  int32_t has_stated_rate;
  int32_t is_recurrent;
} turnpike_audio_model_info;

typedef struct turnpike_audio_state turnpike_audio_state;

/* The path is UTF-8 on every system. In these two, `desc` may be null for the defaults. */
TURNPIKE_API turnpike_code turnpike_audio_model_load(const char* path,
                                                     const turnpike_audio_model_desc* desc,
                                                     const turnpike_options* options,
                                                     turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_model_load_bytes(const void* bytes, size_t bytes_count,
                                                           const turnpike_audio_model_desc* desc,
                                                           const turnpike_options* options,
                                                           turnpike_plan** plan,
                                                           turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_model_get_info(const turnpike_plan* plan,
                                                         turnpike_audio_model_info* info,
                                                         turnpike_error* error);
/* Describes a step. Past the last one, or for any other plan, it gives "". */
TURNPIKE_API const char* turnpike_audio_model_describe_step(const turnpike_plan* plan,
                                                            size_t index);
TURNPIKE_API turnpike_code turnpike_audio_model_make_state(const turnpike_plan* plan,
                                                           turnpike_audio_state** state,
                                                           turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_model_run(const turnpike_plan* plan, const float* input,
                                                    size_t input_count, float* output,
                                                    size_t output_count,
                                                    turnpike_audio_state* state,
                                                    turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_model_profile(const turnpike_plan* plan,
                                                        const float* input, size_t input_count,
                                                        float* output, size_t output_count,
                                                        turnpike_audio_state* state,
                                                        double* seconds, size_t seconds_count,
                                                        turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_state_reset(turnpike_audio_state* state,
                                                      turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_audio_state_copy_from(turnpike_audio_state* state,
                                                          const turnpike_audio_state* other,
                                                          turnpike_error* error);
TURNPIKE_API void turnpike_audio_state_destroy(turnpike_audio_state* state);

/* ---- Networks ---- */

/* A boolean is one byte, and any but 0 is true. */
enum { TURNPIKE_ELEMENT_FLOAT32, TURNPIKE_ELEMENT_INT64, TURNPIKE_ELEMENT_BOOLEAN };

typedef struct turnpike_input_buffer {
  int32_t type;
  const void* data;
  size_t count; /* in values */
} turnpike_input_buffer;

typedef struct turnpike_output_buffer {
  int32_t type;
  void* data;
  size_t count;
} turnpike_output_buffer;

typedef struct turnpike_network_shape {
  const char* name; /* of an input, or of an axis */
  const int64_t* sizes;
  size_t sizes_count;
} turnpike_network_shape;

typedef struct turnpike_network_constant {
  const char* name;
  const double* values; /* one for all elements, or one for each */
  size_t values_count;
} turnpike_network_constant;

typedef struct turnpike_network_carry {
  const char* output;
  const char* input;
} turnpike_network_carry;

typedef struct turnpike_network_desc {
  size_t struct_size;
  const turnpike_network_shape* shapes;
  size_t shapes_count;
  const turnpike_network_constant* constants;
  size_t constants_count;
  const turnpike_network_carry* carry;
  size_t carry_count;
  int32_t storage;
} turnpike_network_desc;

typedef struct turnpike_tensor_info {
  const char* name;
  int32_t type;
  int32_t has_shape; /* only inspecting gives 0, if the file does not even state the rank */
  size_t rank;
  const int64_t* shape;          /* only inspecting gives -1, for an open axis */
  const char* const* axis_names; /* "" for an axis that has none */
  size_t count;                  /* of values, or 0 while that is not known */
} turnpike_tensor_info;

typedef struct turnpike_network_operator {
  const char* name;
  int64_t count; /* of the file's nodes */
  int32_t is_supported;
} turnpike_network_operator;

/* The library makes it, and it owns all that it points to. Text is never null. Its lists hold
 * pointers, so that their items can gain fields. */
typedef struct turnpike_network_info {
  size_t struct_size; /* the library's, which tells what fields it has */
  const turnpike_tensor_info* const* inputs;
  size_t inputs_count;
  const turnpike_tensor_info* const* outputs;
  size_t outputs_count;
  const turnpike_tensor_info* const* carried;
  size_t carried_count;
  const char* const* steps;
  size_t steps_count;
  const char* producer;
  int64_t opset;
  int64_t weights;
  const turnpike_network_operator* const* operators;
  size_t operators_count;
  const char* const* metadata_keys;
  const char* const* metadata_values;
  size_t metadata_count;
} turnpike_network_info;

typedef struct turnpike_network_state turnpike_network_state;

/* Paths are UTF-8 on every system. In these two, `desc` may be null for the defaults. */
TURNPIKE_API turnpike_code turnpike_network_load(const char* path,
                                                 const turnpike_network_desc* desc,
                                                 const turnpike_options* options,
                                                 turnpike_plan** plan, turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_load_bytes(const void* bytes, size_t bytes_count,
                                                       const turnpike_network_desc* desc,
                                                       const turnpike_options* options,
                                                       turnpike_plan** plan, turnpike_error* error);
/* These three each make an info, which the caller destroys. */
TURNPIKE_API turnpike_code turnpike_network_inspect(const char* path, turnpike_network_info** info,
                                                    turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_inspect_bytes(const void* bytes, size_t bytes_count,
                                                          turnpike_network_info** info,
                                                          turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_make_info(const turnpike_plan* plan,
                                                      turnpike_network_info** info,
                                                      turnpike_error* error);
TURNPIKE_API void turnpike_network_info_destroy(turnpike_network_info* info);
TURNPIKE_API turnpike_code turnpike_network_make_state(const turnpike_plan* plan,
                                                       turnpike_network_state** state,
                                                       turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_run(const turnpike_plan* plan,
                                                const turnpike_input_buffer* inputs,
                                                size_t inputs_count,
                                                const turnpike_output_buffer* outputs,
                                                size_t outputs_count, turnpike_network_state* state,
                                                turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_profile(
    const turnpike_plan* plan, const turnpike_input_buffer* inputs, size_t inputs_count,
    const turnpike_output_buffer* outputs, size_t outputs_count, turnpike_network_state* state,
    double* seconds, size_t seconds_count, turnpike_error* error);
/* A carried value goes by the name of its input, or of its output. */
TURNPIKE_API turnpike_code turnpike_network_state_get(const turnpike_network_state* state,
                                                      const char* name,
                                                      const turnpike_output_buffer* values,
                                                      turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_state_set(turnpike_network_state* state,
                                                      const char* name,
                                                      const turnpike_input_buffer* values,
                                                      turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_state_reset(turnpike_network_state* state,
                                                        turnpike_error* error);
TURNPIKE_API turnpike_code turnpike_network_state_copy_from(turnpike_network_state* state,
                                                            const turnpike_network_state* other,
                                                            turnpike_error* error);
TURNPIKE_API void turnpike_network_state_destroy(turnpike_network_state* state);

#ifdef __cplusplus
}
#endif

#endif /* TURNPIKE_TURNPIKE_C_H_ */
