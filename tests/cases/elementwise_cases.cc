#include "cases/case.h"

namespace test {
namespace {

using Op = tp::ElementwiseOp;

// The operands are X, the tensor `other` or the number `a`, and the
// `addend` that the output starts from.
template <typename T>
void run_op(Case& c, Op op, tp::DataType type, std::vector<T> safetensors::Tensor::*values) {
  const std::vector<T>& x = c.input("X").*values;
  const bool binary = std::set{Op::add, Op::sub, Op::mul, Op::add_relu, Op::mul_add}.contains(op);
  const bool scalar = std::set{Op::scale, Op::add_scalar, Op::scale_add}.contains(op);
  const std::vector<T> other = binary ? c.input("other").*values : std::vector<T>();
  const T a = scalar ? c.attribute<T>("a", NAN) : 0;
  std::vector<T> y(x.size(), NAN);
  if (op == Op::mul_add || op == Op::scale_add) y = c.input("addend").*values;
  c.attempt([&] {
    const auto plan = c.plan(tp::Elementwise::create({op, std::ssize(x), type}, c.options()));
    Case::ok(binary ? plan.run(x, other, y) : scalar ? plan.run(a, x, y) : plan.run(x, y));
    c.expect("Y", y);
  });
}

template <typename T>
void run_expand(Case& c, tp::DataType type, std::vector<T> safetensors::Tensor::*values) {
  const std::vector<T>& row = c.input("X").*values;
  std::vector<T> y(c.attribute<std::size_t>("height", 0) * row.size(), NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::BroadcastRows::create({std::ssize(row), type}, c.options())).run(row, y));
    c.expect("Y", y);
  });
}

}  // namespace

bool run_elementwise_case(Case& c) {
  const std::map<std::string, Op> ops = {{"onnx.Relu", Op::relu},
                                         {"onnx.Sigmoid", Op::sigmoid},
                                         {"onnx.Tanh", Op::tanh},
                                         {"onnx.Exp", Op::exp},
                                         {"torch.add", Op::add},
                                         {"torch.sub", Op::sub},
                                         {"torch.mul", Op::mul},
                                         {"torch.add_relu", Op::add_relu},
                                         {"torch.mul_add", Op::mul_add},
                                         {"torch.scale", Op::scale},
                                         {"torch.add_scalar", Op::add_scalar},
                                         {"torch.scale_add", Op::scale_add},
                                         {"torch.relu", Op::relu},
                                         {"torch.square", Op::square},
                                         {"torch.identity", Op::identity},
                                         {"torch.exp", Op::exp},
                                         {"torch.sigmoid", Op::sigmoid},
                                         {"torch.tanh", Op::tanh}};
  const bool expand = c.op() == "torch.broadcast_rows";
  if (!expand && !ops.contains(c.op())) return false;
  const auto run = [&](tp::DataType type, auto values) {
    expand ? run_expand(c, type, values) : run_op(c, ops.at(c.op()), type, values);
  };
  c.choose_doubles("X") ? run(tp::DataType::f64, &safetensors::Tensor::doubles)
                        : run(tp::DataType::f32, &safetensors::Tensor::floats);
  return true;
}

}  // namespace test
