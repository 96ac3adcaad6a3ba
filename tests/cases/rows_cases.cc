#include <numeric>

#include "cases/case.h"

namespace test {

bool run_rows_case(Case& c) {
  const bool is_softmax = c.op() == "onnx.Softmax";
  if (!is_softmax && c.op() != "onnx.LayerNormalization") return false;
  const safetensors::Tensor& x = c.input("X", 1);
  const Index rank = std::ssize(x.shape);
  const auto given = c.attribute<Index>("axis", -1);
  if (given < -rank || given >= rank)
    throw std::runtime_error("axis " + std::to_string(given) + " is out of range");
  const Index axis = given < 0 ? given + rank : given;
  const Index inner =
      std::accumulate(x.shape.begin() + axis + 1, x.shape.end(), Index{1}, std::multiplies());
  Floats y(x.floats.size(), NAN);
  if (is_softmax) {
    c.attempt([&] {
      Case::ok(c.plan(tp::Softmax::create({x.shape[axis], inner}, c.options())).run(x.floats, y));
      c.expect("Y", y);
    });
    return true;
  }
  const tp::LayerNormDesc desc = {x.shape[axis] * inner, c.attribute("epsilon", 1e-5f)};
  const tp::LayerNormWeights weights = {c.input("Scale").floats, c.optional_input("B").floats};
  Floats mean(std::ssize(y) / std::max<Index>(desc.size, 1), NAN);
  Floats inverse_deviation = mean;
  c.attempt([&] {
    Case::ok(c.plan(tp::LayerNorm::create(desc, weights, c.options()))
                 .run(x.floats, y, mean, inverse_deviation));
    c.expect("Y", y);
    c.expect("Mean", mean);
    c.expect("InvStdDev", inverse_deviation);
  });
  return true;
}

}  // namespace test
