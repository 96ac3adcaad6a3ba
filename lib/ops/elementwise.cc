// The plans of the elementwise ops.
#include <array>

#include "ops/elementwise_checks.h"
#include "ops/trace.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;
using namespace detail::elementwise;

constexpr std::array kOpNames = {"add",      "sub",        "mul",       "add_relu", "mul_add",
                                 "scale",    "add_scalar", "scale_add", "relu",     "square",
                                 "identity", "exp",        "sigmoid",   "tanh"};

// Which overload of run fits an op.
enum Form { kUnary, kBinary, kScalar, kForms };
constexpr std::array kFormNames = {"run(x, out)", "run(x, y, out)", "run(a, x, out)"};

constexpr int signature(int form, bool f64) { return form + (f64 ? kForms : 0); }

struct MapData : LayerPlan<MapLayer> {
  int signature = 0;
};

TURNPIKE_COLD Status wrong_call(const MapData& plan, int called) {
  const auto type = [](int s) { return s >= kForms ? " on f64" : " on f32"; };
  return error(ErrorCode::invalid_argument,
               {"got ", kFormNames[called % kForms], type(called), ", expected ",
                kFormNames[plan.signature % kForms], type(plan.signature)});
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

}  // namespace turnpike
