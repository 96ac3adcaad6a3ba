#include "turnpike/elementwise.h"

#include <array>

#include "ops/map_layer.h"
#include "ops/trace.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

constexpr std::array kOpNames = {"add",      "sub",        "mul",       "add_relu", "mul_add",
                                 "scale",    "add_scalar", "scale_add", "relu",     "square",
                                 "identity", "exp",        "sigmoid",   "tanh"};

// Which overload of run fits an op.
enum Form { kUnary, kBinary, kScalar, kForms };
constexpr std::array kFormNames = {"run(x, out)", "run(x, y, out)", "run(a, x, out)"};

template <typename T>
constexpr bool kIsF64 = std::is_same_v<T, double>;
constexpr int signature(int form, bool f64) { return form + (f64 ? kForms : 0); }

// These round to nearest. The simple ops are single instructions, and follow the caller's mode.
constexpr bool is_activation(ElementwiseOp op) { return op >= ElementwiseOp::exp; }

struct MapData : LayerPlan<MapLayer> {
  int signature = 0;
};

TURNPIKE_COLD Status wrong_call(const MapData& plan, int called) {
  const auto type = [](int s) { return s >= kForms ? " on f64" : " on f32"; };
  return error(ErrorCode::invalid_argument,
               {"got ", kFormNames[called % kForms], type(called), ", expected ",
                kFormNames[plan.signature % kForms], type(plan.signature)});
}

// The verdict on a call that has no work to do: it is wrong, empty, or an identity in place.
template <typename T>
TURNPIKE_COLD TURNPIKE_NOINLINE Status check_only(Index size, std::span<const T> x,
                                                  std::span<const T> y, std::span<T> out) {
  return explain(
      {buffer("x", x, 1, size, 1), buffer("y", y, 1, size, 1), buffer("out", out, 1, size, 1)});
}

// A short op takes a few nanoseconds, so this is run_checked cut down to buffers of one size. It
// calls run(operands). A null `a` is no scalar.
template <typename T, typename Run>
TURNPIKE_INLINE Status apply(const Run& run, Arithmetic arithmetic, std::size_t size, const T* a,
                             std::span<const T> x, std::span<const T> y, std::span<T> out) {
  const std::size_t bytes = size * sizeof(T);
  const auto is_wrong = [&](std::span<const T> in) {
    const auto gap =
        reinterpret_cast<std::uintptr_t>(out.data()) - reinterpret_cast<std::uintptr_t>(in.data());
    if (gap + bytes < 2 * bytes) [[unlikely]] {
      if (gap != 0 && gap + bytes != 0) return true;
    }
    return in.size() != size || in.data() == nullptr;
  };
  if (out.size() != size || out.data() == nullptr || is_wrong(x) || is_wrong(y)) [[unlikely]]
    return check_only(static_cast<Index>(size), x, y, out);
  const void* const operands[] = {out.data(), x.data(), a != nullptr ? a : y.data()};
  in_mode(arithmetic, [&] { run(operands); });
  return {};
}

template <typename T>
TURNPIKE_INLINE Status run_plan(const PlanData& data, Form form, const T* a, std::span<const T> x,
                                std::span<const T> y, std::span<T> out) {
  const auto& plan = static_cast<const MapData&>(data);
  if (plan.signature != signature(form, kIsF64<T>)) [[unlikely]]
    return wrong_call(plan, signature(form, kIsF64<T>));
  const MapLayer& layer = *plan.layer;
  return apply(
      [&](const void* const* operands) {
        layer.run({operands, 1});
      },
      form == kUnary ? layer.arithmetic(1) : Arithmetic::as_caller,
      static_cast<std::size_t>(layer.shape().size), a, x, y, out);
}

template <typename T>
TURNPIKE_INLINE Status run_unary_plan(const PlanData& data, std::span<const T> x,
                                      std::span<T> out) {
  const MapShape& shape = layer_of<MapLayer>(data).shape();
  if (x.data() == out.data() && shape.f64 == kIsF64<T> &&
      shape.program.compiled == static_cast<int>(ElementwiseOp::identity))
    return check_only(shape.size, x, x, out);
  return run_plan<T>(data, kUnary, nullptr, x, x, out);
}

// Calls run(operands, rows).
template <typename T, typename Run>
Status broadcast(const Run& run, Index width, std::span<const T> row, std::span<T> out) {
  const Index rows = items_in(out, width);
  const auto work = [&] {
    const void* const operands[] = {out.data(), row.data()};
    if (rows > 0) run(operands, rows);
  };
  return run_checked(work, buffer("row", row, 1, width, 1), buffer("out", out, rows, width, 1));
}

template <typename T>
Status run_broadcast_plan(const PlanData& data, std::span<const T> row, std::span<T> out) {
  const auto& plan = static_cast<const MapData&>(data);
  if (plan.signature != signature(kUnary, kIsF64<T>))
    return wrong_call(plan, signature(kUnary, kIsF64<T>));
  return broadcast(
      [&](const void* const* operands, Index rows) {
        plan.layer->run({operands, rows});
      },
      plan.layer->shape().size, row, out);
}

// Without a plan the kernel is a compiled loop, which reads everything from its Args.
const MapShape kNoShape;

template <ElementwiseOp kOp, typename T>
TURNPIKE_INLINE Status run_planless(const T* a, std::span<const T> x, std::span<const T> y,
                                    std::span<T> out) {
  static_assert(place_among_compiled(tracing::ElementwiseRecipe{kOp}) == static_cast<int>(kOp));
  static constinit DefaultMapKernel kernel;
  if (kernel.get() == nullptr) [[unlikely]] {
    if (const Status status = kernel.choose(static_cast<int>(kOp), kIsF64<T>, false); !status)
      return status;
  }
  if (kOp == ElementwiseOp::identity && x.data() == out.data() && x.size() == out.size()) return {};
  static constexpr Strides kOneRow[3] = {};
  // One mode serves all sizes, so that a signal gets the same bits however it is cut.
  return apply(
      [&](const void* const* operands) {
        kernel.get()(kNoShape, {operands, 1, std::ssize(x), kOneRow});
      },
      is_activation(kOp) ? Arithmetic::flushed : Arithmetic::as_caller, x.size(), a, x, y, out);
}

template <typename T>
Status broadcast_planless(std::span<const T> row, std::span<T> out) {
  static constinit DefaultMapKernel kernel;
  if (kernel.get() == nullptr) [[unlikely]] {
    const Status status = kernel.choose(static_cast<int>(ElementwiseOp::identity), kIsF64<T>, true);
    if (!status) return status;
  }
  const Index width = std::ssize(row);
  const Strides strides[] = {per_row(width), shared()};
  return broadcast(
      [&](const void* const* operands, Index rows) {
        kernel.get()(kNoShape, {operands, rows, width, strides});
      },
      width, row, out);
}

// `out_stride` is 0 for a single row.
std::string plan_map(Planner& planner, MapData& plan, ElementwiseOp op, const char* name,
                     Index size, Index out_stride, DataType type) {
  check_enum("type", type, DataType::f64);
  const bool f64 = type == DataType::f64;
  const tracing::ElementwiseRecipe recipe = {op};
  require(!f64 || recipe.has_f64(), {"type: got f64, expected f32 for ", name});
  checked_count("size", {size}, f64 ? 8 : 4);
  plan.signature = signature(recipe.scalars() > 0     ? kScalar
                             : recipe.operands() == 3 ? kBinary
                                                      : kUnary,
                             f64);
  return plan.layer
      .emplace(planner, std::string(name) + " " + std::to_string(size) + (f64 ? " f64" : ""),
               MapShape{trace(recipe), size, {{{out_stride, 0}}}, f64},
               is_activation(op) ? single_pass(size, Tuning::kAdditionsPerActivation)
                                 : Arithmetic::as_caller)
      .name();
}

}  // namespace

Result<Elementwise> Elementwise::create(const ElementwiseDesc& desc,
                                        const Options& options) noexcept {
  return make_plan<Elementwise, MapData>(options, [&](Planner& planner, MapData& plan) {
    check_enum("op", desc.op, ElementwiseOp::tanh);
    // A flat size is no dimension, and may pass 2^31.
    require(desc.size >= 0, {"size: got ", desc.size, ", expected at least 0"});
    return plan_map(planner, plan, desc.op, kOpNames[static_cast<int>(desc.op)], desc.size, 0,
                    desc.type);
  });
}

Result<BroadcastRows> BroadcastRows::create(const BroadcastRowsDesc& desc,
                                            const Options& options) noexcept {
  return make_plan<BroadcastRows, MapData>(options, [&](Planner& planner, MapData& plan) {
    check_dimension("width", desc.width);
    return plan_map(planner, plan, ElementwiseOp::identity, "broadcast_rows", desc.width,
                    desc.width, desc.type);
  });
}

Status Elementwise::run(std::span<const float> x, std::span<float> out) const noexcept {
  return run_unary_plan(*data_, x, out);
}
Status Elementwise::run(std::span<const float> x, std::span<const float> y,
                        std::span<float> out) const noexcept {
  return run_plan<float>(*data_, kBinary, nullptr, x, y, out);
}
Status Elementwise::run(float a, std::span<const float> x, std::span<float> out) const noexcept {
  return run_plan(*data_, kScalar, &a, x, x, out);
}
Status BroadcastRows::run(std::span<const float> row, std::span<float> out) const noexcept {
  return run_broadcast_plan(*data_, row, out);
}

Status Elementwise::run(std::span<const double> x, std::span<double> out) const noexcept {
  return run_unary_plan(*data_, x, out);
}
Status Elementwise::run(std::span<const double> x, std::span<const double> y,
                        std::span<double> out) const noexcept {
  return run_plan<double>(*data_, kBinary, nullptr, x, y, out);
}
Status Elementwise::run(double a, std::span<const double> x, std::span<double> out) const noexcept {
  return run_plan(*data_, kScalar, &a, x, x, out);
}
Status BroadcastRows::run(std::span<const double> row, std::span<double> out) const noexcept {
  return run_broadcast_plan(*data_, row, out);
}

Status add(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add, float>(nullptr, x, y, out);
}
Status sub(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::sub, float>(nullptr, x, y, out);
}
Status mul(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::mul, float>(nullptr, x, y, out);
}
Status add_relu(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add_relu, float>(nullptr, x, y, out);
}
Status mul_add(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::mul_add, float>(nullptr, x, y, out);
}
Status scale(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::scale>(&a, x, x, out);
}
Status add_scalar(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::add_scalar>(&a, x, x, out);
}
Status scale_add(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::scale_add>(&a, x, x, out);
}
Status relu(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::relu, float>(nullptr, x, x, out);
}
Status square(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::square, float>(nullptr, x, x, out);
}
Status identity(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::identity, float>(nullptr, x, x, out);
}
Status exp(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::exp, float>(nullptr, x, x, out);
}
Status sigmoid(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::sigmoid, float>(nullptr, x, x, out);
}
Status tanh(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<ElementwiseOp::tanh, float>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const float> row, std::span<float> out) noexcept {
  return broadcast_planless(row, out);
}

Status add(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add, double>(nullptr, x, y, out);
}
Status sub(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::sub, double>(nullptr, x, y, out);
}
Status mul(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::mul, double>(nullptr, x, y, out);
}
Status add_relu(std::span<const double> x, std::span<const double> y,
                std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add_relu, double>(nullptr, x, y, out);
}
Status mul_add(std::span<const double> x, std::span<const double> y,
               std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::mul_add, double>(nullptr, x, y, out);
}
Status scale(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::scale>(&a, x, x, out);
}
Status add_scalar(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::add_scalar>(&a, x, x, out);
}
Status scale_add(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::scale_add>(&a, x, x, out);
}
Status relu(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::relu, double>(nullptr, x, x, out);
}
Status square(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::square, double>(nullptr, x, x, out);
}
Status identity(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<ElementwiseOp::identity, double>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const double> row, std::span<double> out) noexcept {
  return broadcast_planless(row, out);
}

}  // namespace turnpike
