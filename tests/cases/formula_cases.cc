// The attribute `results` lists a tree for each output, which are named 0, 1 and so on. A tree is a
// number, an input's name, or [operation, operands...], in the words of Python's ast and PyTorch.
#include "cases/attributes.h"
#include "cases/case.h"

namespace test {
namespace {

using tp::FormulaOp;

tp::Term operate(const std::string& name, const std::vector<tp::Term>& terms) {
  const auto activations = torch_activations();
  if (activations.contains(name) && terms.size() == 1)
    return activate(activations.at(name), terms[0]);
  if (name == "clamp" && terms.size() == 3) return clamp(terms[0], terms[1], terms[2]);
  const std::map<std::string, FormulaOp> ops = {
      {"USub", FormulaOp::neg},    {"Add", FormulaOp::add},
      {"Sub", FormulaOp::sub},     {"Mult", FormulaOp::mul},
      {"Div", FormulaOp::div},     {"Pow", FormulaOp::pow},
      {"Lt", FormulaOp::less},     {"LtE", FormulaOp::less_equal},
      {"Gt", FormulaOp::greater},  {"GtE", FormulaOp::greater_equal},
      {"Eq", FormulaOp::equal},    {"NotEq", FormulaOp::not_equal},
      {"abs", FormulaOp::abs},     {"sign", FormulaOp::sign},
      {"floor", FormulaOp::floor}, {"ceil", FormulaOp::ceil},
      {"round", FormulaOp::round}, {"sqrt", FormulaOp::sqrt},
      {"exp", FormulaOp::exp},     {"log", FormulaOp::log},
      {"erf", FormulaOp::erf},     {"sin", FormulaOp::sin},
      {"cos", FormulaOp::cos},     {"atan", FormulaOp::atan},
      {"minimum", FormulaOp::min}, {"maximum", FormulaOp::max},
      {"where", FormulaOp::select}};
  return tp::FormulaBuilder::apply(choose(ops, "operation", name), terms);
}

struct Reader {
  tp::Term term(const nlohmann::json& tree, int depth = 0) {
    if (tree.is_number()) return tree.get<float>();
    if (tree.is_string()) return input(tree);
    if (depth > 200) throw std::runtime_error("a formula is nested too deeply");
    std::vector<tp::Term> operands;
    for (std::size_t i = 1; i < tree.size(); ++i) operands.push_back(term(tree.at(i), depth + 1));
    return operate(tree.at(0), operands);
  }

  tp::Term input(const std::string& name) {
    if (!named.contains(name)) {
      const safetensors::Tensor& tensor = c.input(name);
      named[name] = builder.input(tensor.shape);
      inputs.emplace_back(tensor.floats);
    }
    return named[name];
  }

  Case& c;
  tp::FormulaBuilder builder = {};
  std::map<std::string, tp::Term> named = {};
  std::vector<std::span<const float>> inputs = {};
};

}  // namespace

bool run_formula_case(Case& c) {
  if (c.op() != "torch.formula") return false;
  Reader reader = {c};
  const auto trees = c.attribute<std::vector<nlohmann::json>>("results", {});
  for (const nlohmann::json& tree : trees) reader.builder.result(reader.term(tree));
  c.attempt([&] {
    const auto plan = c.plan(tp::Formula::create(reader.builder, c.options()));
    // Not NaN, which some results are meant to be.
    std::vector<Floats> results(trees.size(), Floats(plan.size(), -77));
    const std::vector<std::span<float>> outputs(results.begin(), results.end());
    Case::ok(plan.run(reader.inputs, outputs));
    for (std::size_t i = 0; i < results.size(); ++i) {
      c.expect_shape(std::to_string(i), {plan.shape().begin(), plan.shape().end()});
      c.expect(std::to_string(i), results[i]);
    }
  });
  return true;
}

}  // namespace test
