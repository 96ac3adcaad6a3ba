#include "turnpike/formula.h"

#include <map>
#include <string>

#include "ops/formula_builder.h"
#include "ops/formula_layer.h"
#include "ops/formula_lowering.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;
using Shape = std::vector<Index>;

static_assert(Formula::max_operands == kMaxOperands);
constexpr std::size_t kMostAxes = 32;
constexpr std::size_t kMostTerms = 100000;

// The layer's operands are the results, and then the inputs.
struct FormulaData : LayerPlan<FormulaLayer> {
  Shape shape;
  std::size_t results = 0;
  std::size_t inputs = 0;
  std::array<std::size_t, kMaxOperands> sizes = {};
  std::vector<std::string> names;
};

TURNPIKE_COLD std::string indexed(const char* name, std::size_t index) {
  return std::string(name) + "[" + std::to_string(index) + "]";
}

TURNPIKE_COLD std::string text_of(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text.append(text.empty() ? "" : ", ").append(std::to_string(size));
  return "[" + text + "]";
}

TURNPIKE_COLD std::size_t count_values(const std::string& field, const Shape& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  Index count = 1;
  for (const Index size : shape) count = checked_count(field, {count, size});
  return static_cast<std::size_t>(count);
}

TURNPIKE_COLD Shape broadcast(const std::vector<Shape>& shapes) {
  Shape all;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    const std::string field = indexed("shapes", i);
    if (shape.size() > kMostAxes) {
      fail(ErrorCode::limit_exceeded,
           {field.c_str(), ": got ", shape.size(), " axes, expected at most ", kMostAxes});
    }
    Shape next(std::max(all.size(), shape.size()), 1);
    std::ranges::copy_backward(all, next.end());
    for (std::size_t a = 0; a < shape.size(); ++a) {
      check_dimension(indexed(field.c_str(), a), shape[a]);
      Index& size = next[next.size() - shape.size() + a];
      if (size == 1) size = shape[a];
      if (shape[a] == size || shape[a] == 1) continue;
      fail(ErrorCode::invalid_argument,
           {field.c_str(), ": got ", text_of(shape).c_str(), ", which does not broadcast with ",
            text_of(all).c_str(), ": from the last axis back, sizes must be equal or 1, but ",
            shape[a], " meets ", size});
    }
    all = std::move(next);
  }
  return all;
}

TURNPIKE_COLD void set_strides(std::vector<FormulaAxis>& axes, std::size_t operand,
                               const Shape& shape) {
  Index stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const Index size = shape[shape.size() - back];
    axes[axes.size() - back].strides[operand] = size == 1 ? 0 : stride;
    stride *= size;
  }
}

TURNPIKE_COLD Program program_of(const FormulaParts& parts) {
  Lowering lowering;
  std::map<const TermNode*, int> numbers = {{nullptr, StepGraph::kNone}};
  for (std::size_t i = 0; i < parts.inputs.size(); ++i) {
    if (const Status status = parts.inputs[i].status(); !status) throw Failure(status);
    numbers[TermNode::of(parts.inputs[i]).get()] =
        lowering.input(static_cast<int>(parts.results.size() + i));
  }
  std::vector<int> results;
  for (const Term& result : parts.results) {
    const std::string field = indexed("results", results.size());
    if (const Status status = result.status(); !status)
      fail(status.code(), {field.c_str(), ": ", status.message()});
    for (std::vector<const TermNode*> path = {TermNode::of(result).get()}; !path.empty();) {
      const TermNode& node = *path.back();
      const auto is_new = [&](const TermNode::Pointer& from) {
        return !numbers.contains(from.get());
      };
      if (const auto next = std::ranges::find_if(node.from, is_new); next != node.from.end()) {
        path.push_back(next->get());
        continue;
      }
      path.pop_back();
      if (numbers.contains(&node)) continue;
      require(node.kind != TermNode::Kind::input,
              {field.c_str(), ": uses an input of another formula, expected only its own"});
      if (numbers.size() > kMostTerms)
        fail(ErrorCode::limit_exceeded,
             {field.c_str(), ": a formula has at most ", kMostTerms, " terms"});
      const auto from = [&](int i) { return numbers[node.from[i].get()]; };
      numbers[&node] = node.kind == TermNode::Kind::constant
                           ? lowering.constant(node.function.alpha)
                       : node.kind == TermNode::Kind::activation
                           ? lowering.activate(node.function, from(0))
                           : lowering.apply(node.op, from(0), from(1), from(2));
    }
    results.push_back(numbers[TermNode::of(result).get()]);
  }
  return lowering.graph.program(results);
}

TURNPIKE_COLD std::string plan_formula(Planner& planner, FormulaData& plan,
                                       const FormulaParts& parts) {
  plan.results = parts.results.size();
  plan.inputs = parts.inputs.size();
  require(plan.results > 0, {"results: got none, expected at least 1"});
  if (plan.results + plan.inputs > Formula::max_operands) {
    fail(ErrorCode::limit_exceeded,
         {"got ", plan.inputs, " inputs and ", plan.results, " results, expected at most ",
          Formula::max_operands, " together"});
  }
  plan.shape = broadcast(parts.shapes);
  std::vector<FormulaAxis> axes(plan.shape.size());
  for (std::size_t a = 0; a < axes.size(); ++a) axes[a].size = plan.shape[a];
  for (std::size_t i = 0; i < plan.results + plan.inputs; ++i) {
    const bool is_result = i < plan.results;
    const Shape& shape = is_result ? plan.shape : parts.shapes[i - plan.results];
    plan.names.push_back(is_result ? indexed("outputs", i) : indexed("inputs", i - plan.results));
    plan.sizes[i] = count_values(plan.names[i], shape);
    if (plan.sizes[0] != 0) set_strides(axes, i, shape);
  }
  return plan.layer
      .emplace(planner, "formula " + text_of(plan.shape), program_of(parts), std::move(axes))
      .name();
}

// The verdict on a call that has no work to do: it is wrong, or empty.
TURNPIKE_COLD TURNPIKE_NOINLINE Status check_only(const FormulaData& plan,
                                                  std::span<const std::span<const float>> inputs,
                                                  std::span<const std::span<float>> outputs) {
  const auto wrong_count = [](const char* name, std::size_t got, std::size_t expected) {
    return error(ErrorCode::invalid_argument,
                 {name, ": got ", got, " buffers, expected ", expected});
  };
  if (inputs.size() != plan.inputs) return wrong_count("inputs", inputs.size(), plan.inputs);
  if (outputs.size() != plan.results) return wrong_count("outputs", outputs.size(), plan.results);
  Buffer buffers[kMaxOperands];
  std::size_t count = 0;
  const auto add = [&](std::size_t operand, auto values) {
    const auto size = static_cast<Index>(plan.sizes[operand]);
    buffers[count++] = buffer(plan.names[operand].c_str(), values, 1, size,
                              plan.sizes[operand] == plan.sizes[0] ? 1 : 0);
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) add(plan.results + i, inputs[i]);
  for (std::size_t i = 0; i < outputs.size(); ++i) add(i, outputs[i]);
  return explain_list({buffers, count});
}

}  // namespace

Result<Formula> Formula::create(const FormulaBuilder& builder, const Options& options) noexcept {
  return make_plan<Formula, FormulaData>(options, [&](Planner& planner, FormulaData& plan) {
    if (!builder.parts_) throw std::bad_alloc();
    return plan_formula(planner, plan, *builder.parts_);
  });
}

Status Formula::wrong_count(std::size_t shapes, std::size_t parameters) noexcept {
  return error(ErrorCode::invalid_argument, {"shapes: got ", shapes, ", expected ", parameters,
                                             ", one for each parameter of the expression"});
}

std::span<const std::int64_t> Formula::shape() const noexcept {
  return static_cast<const FormulaData&>(*data_).shape;
}

std::size_t Formula::size() const noexcept {
  return static_cast<const FormulaData&>(*data_).sizes[0];
}

// A formula over a thousand values can take 40 nanoseconds, so this is run_checked cut down to what
// a call that has work to do needs.
Status Formula::run(std::span<const std::span<const float>> inputs,
                    std::span<const std::span<float>> outputs) const noexcept {
  const auto& plan = static_cast<const FormulaData&>(*data_);
  const std::size_t size = plan.sizes[0];
  const std::size_t results = plan.results;
  if (inputs.size() != plan.inputs || outputs.size() != results || size == 0) [[unlikely]]
    return check_only(plan, inputs, outputs);
  const void* operands[kMaxOperands];
  // Whether the values overlap one of the first `count` outputs, other than by being it.
  const auto clashes = [&](std::span<const float> values, std::size_t count, bool may_be_output) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto gap = reinterpret_cast<std::uintptr_t>(values.data()) -
                       reinterpret_cast<std::uintptr_t>(operands[i]);
      if (gap + values.size_bytes() - 1 < size * sizeof(float) + values.size_bytes() - 1)
          [[unlikely]] {
        if (gap != 0 || !may_be_output) return true;
      }
    }
    return false;
  };
  for (std::size_t i = 0; i < results; ++i) {
    const std::span<float> out = outputs[i];
    if (out.size() != size || out.data() == nullptr || clashes(out, i, false)) [[unlikely]]
      return check_only(plan, inputs, outputs);
    operands[i] = out.data();
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::span<const float> in = inputs[i];
    if (in.size() != plan.sizes[results + i] || in.data() == nullptr ||
        clashes(in, results, in.size() == size)) [[unlikely]]
      return check_only(plan, inputs, outputs);
    operands[results + i] = in.data();
  }
  run_layer(*plan.layer, {operands, 1});
  return {};
}

}  // namespace turnpike
