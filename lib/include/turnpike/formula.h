// An elementwise expression, written once, that runs as one kernel:
//
//   const auto gate = tp::Formula::create(
//       {.shapes = {{64, 32}, {32}}},
//       [](tp::Term x, tp::Term bias) { return x * sigmoid(x + bias); });
//   gate->run({x, bias}, {out});
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

enum class FormulaOp {
  // Of one term.
  neg,
  abs,
  sign,
  floor,
  ceil,
  round,  // ties go to the even number
  sqrt,
  exp,
  log,
  erf,
  sin,
  cos,
  atan,
  // Of two.
  add,
  sub,
  mul,
  div,
  min,  // this and max give NaN if either term is
  max,
  pow,
  less,  // a comparison gives 1 or 0; with a NaN, only not_equal holds
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  // Of three: the second where the first is not 0, and the third elsewhere.
  select,
};

class Term;

namespace detail {
struct TermNode;
struct FormulaParts;
}  // namespace detail

// Makes a formula one call at a time, for an expression that is known only at run time. No call
// fails: a mistake travels with the term, and `Formula::create` reports it.
class TURNPIKE_API FormulaBuilder {
 public:
  FormulaBuilder() noexcept;
  FormulaBuilder(const FormulaBuilder&) = delete;
  FormulaBuilder& operator=(const FormulaBuilder&) = delete;
  ~FormulaBuilder();

  // Adds an input. An empty shape is a scalar. `run` takes inputs and results in the order added.
  Term input(std::span<const std::int64_t> shape) noexcept;
  void result(const Term& term) noexcept;

  static Term constant(float value) noexcept;
  static Term apply(FormulaOp op, std::span<const Term> terms) noexcept;
  static Term activate(const Activation& activation, const Term& term) noexcept;

 private:
  friend class Formula;

  std::unique_ptr<detail::FormulaParts> parts_;  // null once memory has run out
};

// An input, a constant, or an operation on other terms. It holds no values, and is cheap to copy.
// Call its functions without a namespace: `exp(x)`, not `tp::exp(x)` or `std::exp(x)`.
class TURNPIKE_API Term {
 public:
  // An empty term, to assign to. A formula that uses it is refused.
  Term() noexcept = default;
  // A constant, rounded to float32.
  template <typename Number>
  requires std::is_arithmetic_v<Number> Term(Number value)
  noexcept : Term(FormulaBuilder::constant(static_cast<float>(value))) {}

  // The first mistake that went into this term, if any.
  [[nodiscard]] Status status() const noexcept;

  friend Term operator+(const Term& x) noexcept { return x; }
  friend Term operator-(const Term& x) noexcept { return of(Op::neg, x); }
  friend Term operator+(const Term& x, const Term& y) noexcept { return of(Op::add, x, y); }
  friend Term operator-(const Term& x, const Term& y) noexcept { return of(Op::sub, x, y); }
  friend Term operator*(const Term& x, const Term& y) noexcept { return of(Op::mul, x, y); }
  friend Term operator/(const Term& x, const Term& y) noexcept { return of(Op::div, x, y); }
  Term& operator+=(const Term& y) noexcept { return *this = *this + y; }
  Term& operator-=(const Term& y) noexcept { return *this = *this - y; }
  Term& operator*=(const Term& y) noexcept { return *this = *this * y; }
  Term& operator/=(const Term& y) noexcept { return *this = *this / y; }

  friend Term operator<(const Term& x, const Term& y) noexcept { return of(Op::less, x, y); }
  friend Term operator<=(const Term& x, const Term& y) noexcept { return of(Op::less_equal, x, y); }
  friend Term operator>(const Term& x, const Term& y) noexcept { return of(Op::greater, x, y); }
  friend Term operator>=(const Term& x, const Term& y) noexcept {
    return of(Op::greater_equal, x, y);
  }
  friend Term operator==(const Term& x, const Term& y) noexcept { return of(Op::equal, x, y); }
  friend Term operator!=(const Term& x, const Term& y) noexcept { return of(Op::not_equal, x, y); }
  friend Term select(const Term& condition, const Term& yes, const Term& no) noexcept {
    return of(Op::select, condition, yes, no);
  }

  // The parentheses keep the macros of <windows.h> away.
  friend Term(min)(const Term& x, const Term& y) noexcept { return of(Op::min, x, y); }
  friend Term(max)(const Term& x, const Term& y) noexcept { return of(Op::max, x, y); }
  friend Term clamp(const Term& x, const Term& low, const Term& high) noexcept {
    return of(Op::min, of(Op::max, x, low), high);
  }
  friend Term abs(const Term& x) noexcept { return of(Op::abs, x); }
  friend Term sign(const Term& x) noexcept { return of(Op::sign, x); }
  friend Term floor(const Term& x) noexcept { return of(Op::floor, x); }
  friend Term ceil(const Term& x) noexcept { return of(Op::ceil, x); }
  friend Term round(const Term& x) noexcept { return of(Op::round, x); }
  friend Term sqrt(const Term& x) noexcept { return of(Op::sqrt, x); }
  friend Term exp(const Term& x) noexcept { return of(Op::exp, x); }
  friend Term log(const Term& x) noexcept { return of(Op::log, x); }
  friend Term pow(const Term& x, const Term& y) noexcept { return of(Op::pow, x, y); }
  friend Term erf(const Term& x) noexcept { return of(Op::erf, x); }
  friend Term sin(const Term& x) noexcept { return of(Op::sin, x); }
  friend Term cos(const Term& x) noexcept { return of(Op::cos, x); }
  friend Term atan(const Term& x) noexcept { return of(Op::atan, x); }

  // Any activation, as in activate({tp::ActivationKind::elu, 0.5f}, x). The common ones have names.
  friend Term activate(const Activation& activation, const Term& x) noexcept {
    return FormulaBuilder::activate(activation, x);
  }
  friend Term relu(const Term& x) noexcept { return activate({ActivationKind::relu}, x); }
  friend Term sigmoid(const Term& x) noexcept { return activate({ActivationKind::sigmoid}, x); }
  friend Term tanh(const Term& x) noexcept { return activate({ActivationKind::tanh}, x); }
  friend Term softplus(const Term& x) noexcept { return activate({ActivationKind::softplus}, x); }
  friend Term gelu(const Term& x) noexcept { return activate({ActivationKind::gelu}, x); }
  friend Term silu(const Term& x) noexcept { return activate({ActivationKind::silu}, x); }

 private:
  friend struct detail::TermNode;
  using Op = FormulaOp;

  template <typename... Terms>
  static Term of(Op op, const Terms&... terms) noexcept {
    const Term list[] = {terms...};
    return FormulaBuilder::apply(op, list);
  }

  std::shared_ptr<const detail::TermNode> node_;
  bool out_of_memory_ = false;
};

struct FormulaDesc {
  // One for each input, row-major. They are broadcast against each other by NumPy's rules.
  std::vector<std::vector<std::int64_t>> shapes = {};
};

// Every result has the shape that all inputs broadcast to. An output may be exactly an input of
// that shape; any other overlap with an output is refused.
class TURNPIKE_API Formula : public Plan {
 public:
  // Inputs and results together.
  static constexpr std::size_t max_operands = 16;

  using Plan::Plan;
  static Result<Formula> create(const FormulaBuilder& builder,
                                const Options& options = {}) noexcept;

  // Calls `expression` once, with a Term for each shape. It returns a Term, or several in a
  // std::array, std::pair, std::tuple or std::vector.
  template <typename Expression>
  static Result<Formula> create(const FormulaDesc& desc, Expression&& expression,
                                const Options& options = {}) noexcept {
    FormulaBuilder builder;
#if defined(__cpp_exceptions)
    try {
#endif
      if (const Status status = call(builder, desc, expression); !status) return status;
#if defined(__cpp_exceptions)
    } catch (const std::bad_alloc&) {
      return Status(ErrorCode::out_of_memory, "out of memory");
    } catch (...) {
      return Status(ErrorCode::invalid_argument, "expression: threw an exception");
    }
#endif
    return create(builder, options);
  }

  // Of each result. It lives as long as the plan.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept;
  // The number of values in each result.
  [[nodiscard]] std::size_t size() const noexcept;

  // A scalar is an input of one value, as in run({x, {&gain, 1}}, {out}).
  Status run(std::span<const std::span<const float>> inputs,
             std::span<const std::span<float>> outputs) const noexcept;
  Status run(std::initializer_list<std::span<const float>> inputs,
             std::initializer_list<std::span<float>> outputs) const noexcept {
    return run(std::span(inputs), std::span(outputs));
  }
  Status run(std::span<const std::span<const float>> inputs,
             std::initializer_list<std::span<float>> outputs) const noexcept {
    return run(inputs, std::span(outputs));
  }

 private:
  static Status wrong_count(std::size_t shapes, std::size_t parameters) noexcept;

  // Adds an input for each parameter that the expression has, and then its results.
  template <typename Expression, typename... Terms>
  static Status call(FormulaBuilder& builder, const FormulaDesc& desc, Expression& expression,
                     const Terms&... inputs) {
    constexpr std::size_t kCount = sizeof...(inputs);
    if constexpr (std::is_invocable_v<Expression&, const Terms&...>) {
      if (desc.shapes.size() != kCount) return wrong_count(desc.shapes.size(), kCount);
      add_results(builder, expression(inputs...));
      return {};
    } else if constexpr (kCount + 1 < max_operands) {
      const Term next = kCount < desc.shapes.size() ? builder.input(desc.shapes[kCount]) : Term();
      return call(builder, desc, expression, inputs..., next);
    } else {
      static_assert(kCount == 0, "The expression must take up to 15 parameters of type Term");
      return {};
    }
  }

  template <typename Results>
  static void add_results(FormulaBuilder& builder, const Results& results) {
    if constexpr (std::is_convertible_v<Results, Term>) {
      builder.result(results);
    } else if constexpr (requires { results.begin(); }) {
      for (const Term& term : results) builder.result(term);
    } else {
      std::apply([&](const auto&... terms) { (builder.result(terms), ...); }, results);
    }
  }
};

}  // namespace turnpike
