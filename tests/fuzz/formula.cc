// Formulas, built call by call.
#include "reference/formula.h"

#include "fuzz/fuzz.h"

namespace fuzz {
namespace {

// These keep values small and rounding errors from growing. tests/ops judges the other functions.
constexpr tp::FormulaOp kOps[] = {tp::FormulaOp::neg,  tp::FormulaOp::abs, tp::FormulaOp::sin,
                                  tp::FormulaOp::atan, tp::FormulaOp::erf, tp::FormulaOp::add,
                                  tp::FormulaOp::sub,  tp::FormulaOp::mul, tp::FormulaOp::min,
                                  tp::FormulaOp::max};

struct Operation {
  tp::FormulaOp op;
  turnpike_term terms[2];
};

}  // namespace

void formula(Trial& t) {
  turnpike_formula_builder* made = nullptr;
  if (!t.ok(turnpike_formula_builder_create(&made, &t.error))) return;
  const std::unique_ptr<turnpike_formula_builder, void (*)(turnpike_formula_builder*)> builder(
      made, turnpike_formula_builder_destroy);
  const Index full[] = {t.size(4), t.size(9), t.size(70)};
  std::vector<std::vector<Index>> shapes(t.up_to(3) + 1);
  std::vector<turnpike_tensor> inputs;
  for (std::vector<Index>& shape : shapes) {
    Index sizes[] = {1, 1, 1};
    for (Index axis = t.up_to(3); axis < 3; ++axis)
      shape.push_back(sizes[axis] = t.rarely() ? t.size(3) : t.flag() != 0 ? full[axis] : 1);
    turnpike_formula_input(made, shape.data(), shape.size());
    inputs.push_back(t.tensor({sizes[0], sizes[1], sizes[2]}, 0.5));
  }
  std::vector<Operation> operations(t.up_to(6));
  Index terms = std::ssize(shapes);
  const auto any_term = [&] { return static_cast<turnpike_term>(t.size(terms - 1)) + 1; };
  for (Operation& o : operations) {
    o = {kOps[t.up_to(std::ssize(kOps) - 1)], {any_term(), any_term()}};
    turnpike_formula_apply(made, static_cast<std::int32_t>(o.op), o.terms,
                           o.op < tp::FormulaOp::add ? 1 : 2);
    ++terms;
  }
  std::vector<turnpike_term> results(t.up_to(3));
  for (turnpike_term& term : results) turnpike_formula_result(made, term = any_term());
  turnpike_formula_shape shape = {sizeof shape, 0, nullptr, 0};
  if (!t.ok(turnpike_formula_create(made, &t.options, &t.plan, &t.error)) ||
      !t.ok(turnpike_formula_get_shape(t.plan, &shape, &t.error)))
    return;

  std::vector<turnpike_output_tensor> outputs(results.size());
  for (turnpike_output_tensor& output : outputs) {
    const Span values = t.buffer({static_cast<Index>(shape.values)});
    output = {values.data(), values.size()};
  }
  if (!t.ok(turnpike_formula_run(t.plan, inputs.data(), inputs.size(), outputs.data(),
                                 outputs.size(), &t.error)))
    return;
  const std::vector<Index> sizes(shape.sizes, shape.sizes + shape.rank);
  std::vector<reference::Doubles> want(results.size());
  for (Index at = 0; at < static_cast<Index>(shape.values); ++at) {
    reference::Doubles values = {0};  // terms count from 1
    for (std::size_t i = 0; i < shapes.size(); ++i)
      values.push_back(inputs[i].data[reference::broadcast_source(shapes[i], sizes, at)]);
    for (const Operation& o : operations)
      values.push_back(reference::apply(o.op, values[o.terms[0]],
                                        o.op < tp::FormulaOp::add ? 0 : values[o.terms[1]]));
    for (std::size_t i = 0; i < results.size(); ++i) want[i].push_back(values[results[i]]);
  }
  for (std::size_t i = 0; i < results.size(); ++i)
    t.expect(Span(outputs[i].data, outputs[i].count), want[i]);
}

}  // namespace fuzz
