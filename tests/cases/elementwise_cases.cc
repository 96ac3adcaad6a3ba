#include "cases/case.h"

namespace test {

bool run_elementwise_case(Case& c) {
  using Op = tp::ElementwiseOp;
  const std::map<std::string, Op> ops = {{"onnx.Relu", Op::relu},
                                         {"onnx.Sigmoid", Op::sigmoid},
                                         {"onnx.Tanh", Op::tanh},
                                         {"onnx.Exp", Op::exp}};
  if (!ops.contains(c.op())) return false;
  const Floats& x = c.input("X").floats;
  Floats y(x.size(), NAN);
  c.attempt([&] {
    Case::ok(
        c.plan(tp::Elementwise::create({ops.at(c.op()), std::ssize(x)}, c.options())).run(x, y));
    c.expect("Y", y);
  });
  return true;
}

}  // namespace test
