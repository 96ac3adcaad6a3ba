#include "turnpike/elementwise.h"

#include <array>

#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

constexpr std::array kOpNames = {"add",      "sub",        "mul",       "add_relu", "mul_add",
                                 "scale",    "add_scalar", "scale_add", "relu",     "square",
                                 "identity", "exp",        "sigmoid",   "tanh"};
static_assert(static_cast<int>(Formula::tanh) == static_cast<int>(ElementwiseOp::tanh));

// Which overload of run fits a formula.
enum Form { kUnary, kBinary, kScalar, kForms };
constexpr std::array kFormNames = {"run(x, out)", "run(x, y, out)", "run(a, x, out)"};

template <typename T>
constexpr bool kIsF64 = std::is_same_v<T, double>;
constexpr int signature(int form, bool f64) { return form + (f64 ? kForms : 0); }

// These round to nearest. The simple ops are single instructions, and follow the caller's mode.
constexpr bool is_activation(Formula f) { return f >= Formula::exp && f <= Formula::tanh; }
constexpr Index kAdditionsPerActivation = 16;

struct MapData : PlanData {
  Kernel<MapShape> kernel;
  int signature = 0;
  std::optional<Arithmetic> subnormals;  // for an activation
};

[[gnu::cold]] Status wrong_call(const MapData& plan, int called) {
  const auto type = [](int s) { return s >= kForms ? " on f64" : " on f32"; };
  return error(ErrorCode::invalid_argument,
               {"got ", kFormNames[called % kForms], type(called), ", expected ",
                kFormNames[plan.signature % kForms], type(plan.signature)});
}

// The verdict on a call that has no work to do: it is wrong, empty, or an identity in place.
template <typename T>
[[gnu::cold, gnu::noinline]] Status check_only(Index size, std::span<const T> x,
                                               std::span<const T> y, std::span<T> out) {
  return explain(
      {buffer("x", x, 1, size, 1), buffer("y", y, 1, size, 1), buffer("out", out, 1, size, 1)});
}

// A short op takes a few nanoseconds, so this is run_checked cut down to buffers of one size.
template <typename T>
TURNPIKE_INLINE Status apply(KernelFn<MapShape> kernel, const MapShape& shape,
                             std::optional<Arithmetic> subnormals, std::size_t size, const T* a,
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
  MapShape::Args args;
  args.size = static_cast<Index>(size);
  args.buffers[0] = out.data();
  args.buffers[1] = x.data();
  args.buffers[2] = y.data();
  args.scalars = a;
  if (subnormals) {
    const FloatMode mode(*subnormals);
    kernel(shape, args);
  } else {
    kernel(shape, args);
  }
  return {};
}

template <typename T>
TURNPIKE_INLINE Status run_plan(const PlanData& data, Form form, const T* a, std::span<const T> x,
                                std::span<const T> y, std::span<T> out) {
  const auto& plan = static_cast<const MapData&>(data);
  if (plan.signature != signature(form, kIsF64<T>)) [[unlikely]]
    return wrong_call(plan, signature(form, kIsF64<T>));
  return apply(plan.kernel.function, plan.kernel.shape,
               form == kUnary ? plan.subnormals : std::nullopt,
               static_cast<std::size_t>(plan.kernel.shape.size), a, x, y, out);
}

template <typename T>
TURNPIKE_INLINE Status run_unary_plan(const PlanData& data, std::span<const T> x,
                                      std::span<T> out) {
  const MapShape& shape = static_cast<const MapData&>(data).kernel.shape;
  if (x.data() == out.data() && shape.formula == Formula::identity && shape.f64 == kIsF64<T>)
    return check_only(shape.size, x, x, out);
  return run_plan<T>(data, kUnary, nullptr, x, x, out);
}

template <typename T>
Status broadcast(KernelFn<MapShape> kernel, const MapShape& shape, Index width,
                 std::span<const T> row, std::span<T> out) {
  const Index rows = items_in(out, width);
  return run_checked(
      [&] {
        if (rows > 0) kernel(shape, {width, {out.data(), row.data()}, nullptr, rows});
      },
      buffer("row", row, 1, width, 1), buffer("out", out, rows, width, 1));
}

template <typename T>
Status run_broadcast_plan(const PlanData& data, std::span<const T> row, std::span<T> out) {
  const auto& plan = static_cast<const MapData&>(data);
  if (plan.signature != signature(kUnary, kIsF64<T>))
    return wrong_call(plan, signature(kUnary, kIsF64<T>));
  return broadcast(plan.kernel.function, plan.kernel.shape, plan.kernel.shape.size, row, out);
}

// Without a plan the kernel reads its size from the Args, and nothing from this.
constexpr MapShape kNoShape;

template <Formula kFormula, typename T>
TURNPIKE_INLINE Status run_planless(const T* a, std::span<const T> x, std::span<const T> y,
                                    std::span<T> out) {
  static constinit DefaultMapKernel kernel;
  if (kernel.get() == nullptr) [[unlikely]] {
    if (const Status status = kernel.choose(kFormula, kIsF64<T>); !status) return status;
  }
  if constexpr (kFormula == Formula::broadcast_rows)
    return broadcast(kernel.get(), kNoShape, std::ssize(x), x, out);
  if (kFormula == Formula::identity && x.data() == out.data() && x.size() == out.size()) return {};
  // One mode serves all sizes, so that a signal gets the same bits however it is cut.
  return apply(kernel.get(), kNoShape,
               is_activation(kFormula) ? std::optional(Arithmetic::flushed) : std::nullopt,
               x.size(), a, x, y, out);
}

std::string plan_map(Planner& planner, MapData& plan, Formula formula, const char* name, Index size,
                     DataType type) {
  check_enum("type", type, DataType::f64);
  const bool f64 = type == DataType::f64;
  require(!f64 || has_f64(formula), {"type: got f64, expected f32 for ", name});
  checked_count("size", {size}, f64 ? 8 : 4);
  const Operands operands = operands_of(formula);
  plan.signature = signature(operands.scalars > 0    ? kScalar
                             : operands.buffers == 3 ? kBinary
                                                     : kUnary,
                             f64);
  if (is_activation(formula)) plan.subnormals = single_pass(size, kAdditionsPerActivation);
  plan.kernel = planner.kernel(MapShape{formula, size, f64});
  return std::string(name) + " " + std::to_string(size) + (f64 ? " f64" : "");
}

}  // namespace

Result<Elementwise> Elementwise::create(const ElementwiseDesc& desc,
                                        const Options& options) noexcept {
  return make_plan<Elementwise, MapData>(options, [&](Planner& planner, MapData& plan) {
    check_enum("op", desc.op, ElementwiseOp::tanh);
    // A flat size is no dimension, and may pass 2^31.
    require(desc.size >= 0, {"size: got ", desc.size, ", expected at least 0"});
    return plan_map(planner, plan, static_cast<Formula>(desc.op),
                    kOpNames[static_cast<int>(desc.op)], desc.size, desc.type);
  });
}

Result<BroadcastRows> BroadcastRows::create(const BroadcastRowsDesc& desc,
                                            const Options& options) noexcept {
  return make_plan<BroadcastRows, MapData>(options, [&](Planner& planner, MapData& plan) {
    check_dimension("width", desc.width);
    return plan_map(planner, plan, Formula::broadcast_rows, "broadcast_rows", desc.width,
                    desc.type);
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
  return run_planless<Formula::add, float>(nullptr, x, y, out);
}
Status sub(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<Formula::sub, float>(nullptr, x, y, out);
}
Status mul(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<Formula::mul, float>(nullptr, x, y, out);
}
Status add_relu(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<Formula::add_relu, float>(nullptr, x, y, out);
}
Status mul_add(std::span<const float> x, std::span<const float> y, std::span<float> out) noexcept {
  return run_planless<Formula::mul_add, float>(nullptr, x, y, out);
}
Status scale(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::scale>(&a, x, x, out);
}
Status add_scalar(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::add_scalar>(&a, x, x, out);
}
Status scale_add(float a, std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::scale_add>(&a, x, x, out);
}
Status relu(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::relu, float>(nullptr, x, x, out);
}
Status square(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::square, float>(nullptr, x, x, out);
}
Status identity(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::identity, float>(nullptr, x, x, out);
}
Status exp(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::exp, float>(nullptr, x, x, out);
}
Status sigmoid(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::sigmoid, float>(nullptr, x, x, out);
}
Status tanh(std::span<const float> x, std::span<float> out) noexcept {
  return run_planless<Formula::tanh, float>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const float> row, std::span<float> out) noexcept {
  return run_planless<Formula::broadcast_rows, float>(nullptr, row, row, out);
}

Status add(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<Formula::add, double>(nullptr, x, y, out);
}
Status sub(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<Formula::sub, double>(nullptr, x, y, out);
}
Status mul(std::span<const double> x, std::span<const double> y, std::span<double> out) noexcept {
  return run_planless<Formula::mul, double>(nullptr, x, y, out);
}
Status add_relu(std::span<const double> x, std::span<const double> y,
                std::span<double> out) noexcept {
  return run_planless<Formula::add_relu, double>(nullptr, x, y, out);
}
Status mul_add(std::span<const double> x, std::span<const double> y,
               std::span<double> out) noexcept {
  return run_planless<Formula::mul_add, double>(nullptr, x, y, out);
}
Status scale(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::scale>(&a, x, x, out);
}
Status add_scalar(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::add_scalar>(&a, x, x, out);
}
Status scale_add(double a, std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::scale_add>(&a, x, x, out);
}
Status relu(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::relu, double>(nullptr, x, x, out);
}
Status square(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::square, double>(nullptr, x, x, out);
}
Status identity(std::span<const double> x, std::span<double> out) noexcept {
  return run_planless<Formula::identity, double>(nullptr, x, x, out);
}
Status broadcast_rows(std::span<const double> row, std::span<double> out) noexcept {
  return run_planless<Formula::broadcast_rows, double>(nullptr, row, row, out);
}

}  // namespace turnpike
