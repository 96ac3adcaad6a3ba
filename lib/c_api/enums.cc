// The C API converts enumerations by a cast, so each enumerator must have its C++ twin's value.
// Where C has a 0 for "not set", the others are one higher.
#include "turnpike/turnpike.h"
#include "turnpike/turnpike_c.h"

namespace turnpike {
namespace {

template <typename Enum>
constexpr bool twins(int in_c, Enum in_cpp) {
  return in_c == static_cast<int>(in_cpp);
}

static_assert(twins(TURNPIKE_OK, ErrorCode::ok));
static_assert(twins(TURNPIKE_INVALID_ARGUMENT, ErrorCode::invalid_argument));
static_assert(twins(TURNPIKE_SIZE_MISMATCH, ErrorCode::size_mismatch));
static_assert(twins(TURNPIKE_OVERLAP, ErrorCode::overlap));
static_assert(twins(TURNPIKE_OUT_OF_RANGE, ErrorCode::out_of_range));
static_assert(twins(TURNPIKE_LIMIT_EXCEEDED, ErrorCode::limit_exceeded));
static_assert(twins(TURNPIKE_OUT_OF_MEMORY, ErrorCode::out_of_memory));
static_assert(twins(TURNPIKE_UNSUPPORTED, ErrorCode::unsupported));

static_assert(twins(TURNPIKE_BACKEND_AUTOMATIC, Backend::automatic));
static_assert(twins(TURNPIKE_BACKEND_HIGHWAY, Backend::highway));
static_assert(twins(TURNPIKE_BACKEND_JIT, Backend::jit));

static_assert(TURNPIKE_ISA_ANY == 0);
static_assert(twins(TURNPIKE_ISA_SCALAR - 1, Isa::scalar));
static_assert(twins(TURNPIKE_ISA_SSE4 - 1, Isa::sse4));
static_assert(twins(TURNPIKE_ISA_AVX2 - 1, Isa::avx2));
static_assert(twins(TURNPIKE_ISA_AVX512 - 1, Isa::avx512));
static_assert(twins(TURNPIKE_ISA_NEON - 1, Isa::neon));

static_assert(TURNPIKE_ACTIVATION_DEFAULT == 0);
static_assert(twins(TURNPIKE_ACTIVATION_IDENTITY - 1, ActivationKind::identity));
static_assert(twins(TURNPIKE_ACTIVATION_RELU - 1, ActivationKind::relu));
static_assert(twins(TURNPIKE_ACTIVATION_SIGMOID - 1, ActivationKind::sigmoid));
static_assert(twins(TURNPIKE_ACTIVATION_TANH - 1, ActivationKind::tanh));
static_assert(twins(TURNPIKE_ACTIVATION_HARD_SIGMOID - 1, ActivationKind::hard_sigmoid));
static_assert(twins(TURNPIKE_ACTIVATION_SOFTSIGN - 1, ActivationKind::softsign));
static_assert(twins(TURNPIKE_ACTIVATION_SOFTPLUS - 1, ActivationKind::softplus));
static_assert(twins(TURNPIKE_ACTIVATION_LEAKY_RELU - 1, ActivationKind::leaky_relu));
static_assert(twins(TURNPIKE_ACTIVATION_THRESHOLDED_RELU - 1, ActivationKind::thresholded_relu));
static_assert(twins(TURNPIKE_ACTIVATION_ELU - 1, ActivationKind::elu));
static_assert(twins(TURNPIKE_ACTIVATION_AFFINE - 1, ActivationKind::affine));
static_assert(twins(TURNPIKE_ACTIVATION_SCALED_TANH - 1, ActivationKind::scaled_tanh));

static_assert(twins(TURNPIKE_STORAGE_F32, WeightStorage::f32));
static_assert(twins(TURNPIKE_STORAGE_F16, WeightStorage::f16));
static_assert(twins(TURNPIKE_STORAGE_BF16, WeightStorage::bf16));

static_assert(twins(TURNPIKE_LAYOUT_CHANNELS_FIRST, Layout::channels_first));
static_assert(twins(TURNPIKE_LAYOUT_CHANNELS_LAST, Layout::channels_last));
static_assert(twins(TURNPIKE_LAYOUT_BLOCKED8, Layout::blocked8));
static_assert(twins(TURNPIKE_LAYOUT_BLOCKED16, Layout::blocked16));

static_assert(twins(TURNPIKE_TYPE_F32, DataType::f32));
static_assert(twins(TURNPIKE_TYPE_F64, DataType::f64));

static_assert(twins(TURNPIKE_OP_ADD, ElementwiseOp::add));
static_assert(twins(TURNPIKE_OP_SUB, ElementwiseOp::sub));
static_assert(twins(TURNPIKE_OP_MUL, ElementwiseOp::mul));
static_assert(twins(TURNPIKE_OP_ADD_RELU, ElementwiseOp::add_relu));
static_assert(twins(TURNPIKE_OP_MUL_ADD, ElementwiseOp::mul_add));
static_assert(twins(TURNPIKE_OP_SCALE, ElementwiseOp::scale));
static_assert(twins(TURNPIKE_OP_ADD_SCALAR, ElementwiseOp::add_scalar));
static_assert(twins(TURNPIKE_OP_SCALE_ADD, ElementwiseOp::scale_add));
static_assert(twins(TURNPIKE_OP_RELU, ElementwiseOp::relu));
static_assert(twins(TURNPIKE_OP_SQUARE, ElementwiseOp::square));
static_assert(twins(TURNPIKE_OP_IDENTITY, ElementwiseOp::identity));
static_assert(twins(TURNPIKE_OP_EXP, ElementwiseOp::exp));
static_assert(twins(TURNPIKE_OP_SIGMOID, ElementwiseOp::sigmoid));
static_assert(twins(TURNPIKE_OP_TANH, ElementwiseOp::tanh));

static_assert(twins(TURNPIKE_ORDER_OUTPUT_MAJOR, MatrixOrder::output_major));
static_assert(twins(TURNPIKE_ORDER_INPUT_MAJOR, MatrixOrder::input_major));

static_assert(twins(TURNPIKE_GATES_GIFO, GateOrder::gifo));
static_assert(twins(TURNPIKE_GATES_IFGO, GateOrder::ifgo));
static_assert(twins(TURNPIKE_GATES_IOFG, GateOrder::iofg));

static_assert(twins(TURNPIKE_CELL_LSTM, Cell::lstm));
static_assert(twins(TURNPIKE_CELL_GRU, Cell::gru));
static_assert(twins(TURNPIKE_CELL_RNN, Cell::rnn));

static_assert(twins(TURNPIKE_DIRECTION_FORWARD, Direction::forward));
static_assert(twins(TURNPIKE_DIRECTION_REVERSE, Direction::reverse));
static_assert(twins(TURNPIKE_DIRECTION_BIDIRECTIONAL, Direction::bidirectional));

static_assert(twins(TURNPIKE_SEQUENCE_TIME_MAJOR, SequenceLayout::time_major));
static_assert(twins(TURNPIKE_SEQUENCE_BATCH_MAJOR, SequenceLayout::batch_major));
static_assert(twins(TURNPIKE_SEQUENCE_TIME_MAJOR_SPLIT, SequenceLayout::time_major_split));

static_assert(twins(TURNPIKE_RESET_BY_FORMAT, GruReset::by_format));
static_assert(twins(TURNPIKE_RESET_BEFORE, GruReset::before));
static_assert(twins(TURNPIKE_RESET_AFTER, GruReset::after));

static_assert(twins(TURNPIKE_FORMAT_PYTORCH, WeightFormat::pytorch));
static_assert(twins(TURNPIKE_FORMAT_ONNX, WeightFormat::onnx));
static_assert(twins(TURNPIKE_FORMAT_KERAS, WeightFormat::keras));

static_assert(twins(TURNPIKE_STATE_LAYER_MAJOR, StateLayout::layer_major));
static_assert(twins(TURNPIKE_STATE_BATCH_MAJOR, StateLayout::batch_major));

static_assert(twins(TURNPIKE_POOL_MAX, PoolKind::max));
static_assert(twins(TURNPIKE_POOL_AVERAGE, PoolKind::average));
static_assert(twins(TURNPIKE_POOL_LP, PoolKind::lp));

static_assert(twins(TURNPIKE_PADDING_AS_GIVEN, Padding::as_given));
static_assert(twins(TURNPIKE_PADDING_SAME_UPPER, Padding::same_upper));
static_assert(twins(TURNPIKE_PADDING_SAME_LOWER, Padding::same_lower));

static_assert(twins(TURNPIKE_INDICES_NONE, PoolIndices::none));
static_assert(twins(TURNPIKE_INDICES_WINDOW, PoolIndices::window));
static_assert(twins(TURNPIKE_INDICES_PLANE, PoolIndices::plane));
static_assert(twins(TURNPIKE_INDICES_TENSOR, PoolIndices::tensor));
static_assert(twins(TURNPIKE_INDICES_TENSOR_COLUMN_MAJOR, PoolIndices::tensor_column_major));

static_assert(twins(TURNPIKE_REDUCE_SUM, ReductionOp::sum));
static_assert(twins(TURNPIKE_REDUCE_MAX, ReductionOp::max));
static_assert(twins(TURNPIKE_REDUCE_ABS_SUM, ReductionOp::abs_sum));

static_assert(twins(TURNPIKE_SEQUENCE_POOL_SUM, SequencePoolKind::sum));
static_assert(twins(TURNPIKE_SEQUENCE_POOL_AVERAGE, SequencePoolKind::average));
static_assert(twins(TURNPIKE_SEQUENCE_POOL_SQRT, SequencePoolKind::sqrt));

}  // namespace
}  // namespace turnpike
