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
static_assert(twins(TURNPIKE_UNREADABLE, ErrorCode::unreadable));
static_assert(twins(TURNPIKE_NOT_FINITE, ErrorCode::not_finite));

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
static_assert(twins(TURNPIKE_ACTIVATION_GELU - 1, ActivationKind::gelu));
static_assert(twins(TURNPIKE_ACTIVATION_GELU_TANH - 1, ActivationKind::gelu_tanh));
static_assert(twins(TURNPIKE_ACTIVATION_SILU - 1, ActivationKind::silu));
static_assert(twins(TURNPIKE_ACTIVATION_HARD_SWISH - 1, ActivationKind::hard_swish));
static_assert(twins(TURNPIKE_ACTIVATION_CLAMP - 1, ActivationKind::clamp));
static_assert(twins(TURNPIKE_ACTIVATION_SELU - 1, ActivationKind::selu));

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

static_assert(twins(TURNPIKE_FORMULA_NEG, FormulaOp::neg));
static_assert(twins(TURNPIKE_FORMULA_ABS, FormulaOp::abs));
static_assert(twins(TURNPIKE_FORMULA_SIGN, FormulaOp::sign));
static_assert(twins(TURNPIKE_FORMULA_FLOOR, FormulaOp::floor));
static_assert(twins(TURNPIKE_FORMULA_CEIL, FormulaOp::ceil));
static_assert(twins(TURNPIKE_FORMULA_ROUND, FormulaOp::round));
static_assert(twins(TURNPIKE_FORMULA_SQRT, FormulaOp::sqrt));
static_assert(twins(TURNPIKE_FORMULA_EXP, FormulaOp::exp));
static_assert(twins(TURNPIKE_FORMULA_LOG, FormulaOp::log));
static_assert(twins(TURNPIKE_FORMULA_ERF, FormulaOp::erf));
static_assert(twins(TURNPIKE_FORMULA_SIN, FormulaOp::sin));
static_assert(twins(TURNPIKE_FORMULA_COS, FormulaOp::cos));
static_assert(twins(TURNPIKE_FORMULA_ATAN, FormulaOp::atan));
static_assert(twins(TURNPIKE_FORMULA_ADD, FormulaOp::add));
static_assert(twins(TURNPIKE_FORMULA_SUB, FormulaOp::sub));
static_assert(twins(TURNPIKE_FORMULA_MUL, FormulaOp::mul));
static_assert(twins(TURNPIKE_FORMULA_DIV, FormulaOp::div));
static_assert(twins(TURNPIKE_FORMULA_MIN, FormulaOp::min));
static_assert(twins(TURNPIKE_FORMULA_MAX, FormulaOp::max));
static_assert(twins(TURNPIKE_FORMULA_POW, FormulaOp::pow));
static_assert(twins(TURNPIKE_FORMULA_LESS, FormulaOp::less));
static_assert(twins(TURNPIKE_FORMULA_LESS_EQUAL, FormulaOp::less_equal));
static_assert(twins(TURNPIKE_FORMULA_GREATER, FormulaOp::greater));
static_assert(twins(TURNPIKE_FORMULA_GREATER_EQUAL, FormulaOp::greater_equal));
static_assert(twins(TURNPIKE_FORMULA_EQUAL, FormulaOp::equal));
static_assert(twins(TURNPIKE_FORMULA_NOT_EQUAL, FormulaOp::not_equal));
static_assert(twins(TURNPIKE_FORMULA_SELECT, FormulaOp::select));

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
static_assert(twins(TURNPIKE_REDUCE_MEAN, ReductionOp::mean));
static_assert(twins(TURNPIKE_REDUCE_MIN, ReductionOp::min));
static_assert(twins(TURNPIKE_REDUCE_ARGMAX, ReductionOp::argmax));
static_assert(twins(TURNPIKE_REDUCE_ARGMIN, ReductionOp::argmin));

static_assert(twins(TURNPIKE_SEQUENCE_POOL_SUM, SequencePoolKind::sum));
static_assert(twins(TURNPIKE_SEQUENCE_POOL_AVERAGE, SequencePoolKind::average));
static_assert(twins(TURNPIKE_SEQUENCE_POOL_SQRT, SequencePoolKind::sqrt));

static_assert(twins(TURNPIKE_BAG_SUM, EmbeddingBagKind::sum));
static_assert(twins(TURNPIKE_BAG_MEAN, EmbeddingBagKind::mean));
static_assert(twins(TURNPIKE_BAG_MAX, EmbeddingBagKind::max));

static_assert(twins(TURNPIKE_ELEMENT_FLOAT32, ElementType::float32));
static_assert(twins(TURNPIKE_ELEMENT_INT64, ElementType::int64));
static_assert(twins(TURNPIKE_ELEMENT_BOOLEAN, ElementType::boolean));

}  // namespace
}  // namespace turnpike
