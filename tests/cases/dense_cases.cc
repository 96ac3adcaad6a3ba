#include "cases/attributes.h"
#include "cases/case.h"

namespace test {
namespace {

using Order = tp::MatrixOrder;

void run_dense(Case& c, tp::DenseDesc desc, const tp::DenseWeights& weights, const Floats& x,
               Floats y, const std::string& output) {
  desc.storage = read_storage(c);
  c.attempt([&] {
    Case::ok(c.plan(tp::Dense::create(desc, weights, c.options())).run(x, y));
    c.expect(output, y);
  });
}

// `activations` stands for a node after the Gemm, and `addend` for an Add after that.
void run_onnx(Case& c) {
  const safetensors::Tensor& x = c.input("A", 2);
  const safetensors::Tensor& matrix = c.input("B", 2);
  const bool transposed = c.flag("transB", false);
  const Index outputs = matrix.shape[transposed ? 0 : 1];
  Floats y = c.optional_input("addend").floats;
  const bool accumulate = !y.empty();
  y.resize(x.shape[0] * outputs, NAN);
  run_dense(c,
            {.input_size = x.shape[1],
             .output_size = outputs,
             .activation = OnnxActivations(c).next({}),
             .accumulate = accumulate},
            {transposed ? Order::output_major : Order::input_major, matrix.floats,
             c.optional_input("C").floats},
            x.floats, y, "Y");
}

// `activation` stands for a function after the layer.
void run_torch(Case& c) {
  const safetensors::Tensor& x = c.input("input", 2);
  const safetensors::Tensor& matrix = c.input("weight", 2);
  run_dense(c, {matrix.shape[1], matrix.shape[0], torch_activation(c, "activation", "linear")},
            {Order::output_major, matrix.floats, c.optional_input("bias").floats}, x.floats,
            Floats(x.shape[0] * matrix.shape[0], NAN), "output");
}

// A Conv1D on one [time, channels] signal is a dense layer whose rows overlap.
void run_keras(Case& c, bool convolution) {
  const std::size_t rank = convolution ? 3 : 2;
  const safetensors::Tensor& x = c.input("inputs", rank);
  const safetensors::Tensor& kernel = c.input("kernel", rank);
  tp::DenseDesc desc = {kernel.shape[0], kernel.shape.back(),
                        keras_activation(c, "activation", "linear")};
  Index rows = x.shape[0];
  if (convolution) {
    const auto stride = c.attribute<Index>("strides", 1);
    if (stride < 1) throw std::runtime_error("strides is below 1");
    rows = (x.shape[1] - kernel.shape[0]) / stride + 1;
    desc.input_size *= x.shape[2];
    desc.input_stride = stride * x.shape[2];
  }
  run_dense(c, desc, {Order::input_major, kernel.floats, c.optional_input("bias").floats}, x.floats,
            Floats(rows * desc.output_size, NAN), "outputs");
}

}  // namespace

bool run_dense_case(Case& c) {
  if (c.op() == "onnx.Gemm") {
    run_onnx(c);
  } else if (c.op() == "torch.linear") {
    run_torch(c);
  } else if (c.op() == "keras.Dense" || c.op() == "keras.Conv1D") {
    run_keras(c, c.op() == "keras.Conv1D");
  } else {
    return false;
  }
  return true;
}

}  // namespace test
