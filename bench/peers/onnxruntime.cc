// ONNX Runtime on a graph of one node, with weights as initializers, which it prepacks, and with
// inputs and outputs bound once.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "bench/peers/gates.h"

namespace bench {
namespace {

using Shape = std::vector<Index>;

class OneNode {
 public:
  void attribute(const char* name, const Shape& values) {
    attributes_.emplace_back(name, values.data(), static_cast<int>(values.size()),
                             ORT_OP_ATTR_INTS);
  }
  void attribute(const char* name, Index value) {
    attributes_.emplace_back(name, &value, 1, ORT_OP_ATTR_INT);
  }
  void attribute(const char* name, std::string_view text) {
    attributes_.emplace_back(name, text.data(), static_cast<int>(text.size()), ORT_OP_ATTR_STRING);
  }

  void weights(const char* name, const Shape& shape, const std::vector<float>& values) {
    Ort::Value value = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(),
                                                       shape.data(), shape.size());
    std::ranges::copy(values, value.GetTensorMutableData<float>());
    graph_.AddInitializer(name, value, false);
  }

  // Empty data means a buffer of zeros of its own.
  void bind(bool is_input, const char* name, const Shape& shape, std::span<float> data = {}) {
    if (data.empty())
      data = bound_->buffers.emplace_back(
          std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies()));
    const Ort::TensorTypeAndShapeInfo tensor(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, shape);
    (is_input ? inputs_ : outputs_)
        .emplace_back(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
    const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    bound_->values.push_back(
        {is_input, name,
         Ort::Value::CreateTensor(cpu, data.data(), data.size(), shape.data(), shape.size())});
  }

  Call finish(const char* op, const std::vector<std::string>& inputs,
              const std::vector<std::string>& outputs, int threads, GraphOptimizationLevel level) {
    Ort::Node node(op, "", "node", inputs, outputs, attributes_);
    graph_.SetInputs(inputs_);
    graph_.SetOutputs(outputs_);
    graph_.AddNode(node);
    bound_->model.AddGraph(graph_);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetInterOpNumThreads(1).SetGraphOptimizationLevel(level);
    // Its idle threads would spin while the next contestant is timed.
    options.AddConfigEntry("session.force_spinning_stop", "1");
    bound_->session = Ort::Session(bound_->environment, bound_->model, options);
    bound_->binding = Ort::IoBinding(bound_->session);
    for (const auto& [is_input, name, value] : bound_->values)
      is_input ? bound_->binding.BindInput(name, value) : bound_->binding.BindOutput(name, value);
    return [bound = bound_] { bound->session.Run(bound->options, bound->binding); };
  }

 private:
  struct Value {
    bool is_input;
    const char* name;
    Ort::Value value;
  };
  struct Bound {
    Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
    std::list<std::vector<float>> buffers;
    std::vector<Value> values;
    Ort::Model model{{{"", 21}}};
    Ort::Session session{nullptr};
    Ort::IoBinding binding{nullptr};
    Ort::RunOptions options;
  };

  std::shared_ptr<Bound> bound_ = std::make_shared<Bound>();
  Ort::Graph graph_;
  std::vector<Ort::OpAttr> attributes_;
  std::vector<Ort::ValueInfo> inputs_;
  std::vector<Ort::ValueInfo> outputs_;
};

Call recurrent(Problem& p, int threads) {
  constexpr const char* kDirections[] = {"forward", "reverse", "bidirectional"};
  const bool lstm = p.op == "lstm";
  const bool gru = p.op == "gru";
  const Index directions = std::ssize(p.in) / 4;
  const std::vector<std::size_t> order = lstm  ? std::vector<std::size_t>{0, 3, 1, 2}
                                         : gru ? std::vector<std::size_t>{1, 0, 2}
                                               : std::vector<std::size_t>{0};
  const Index columns = std::ssize(order) * p.n;
  std::vector<float> bias;
  for (std::size_t i = 3; i < p.in.size(); i += 4) {
    append_gates(bias, p.in[i], order);
    append_gates(bias, p.in[i + 1], order);
  }
  OneNode node;
  node.attribute("hidden_size", p.n);
  node.attribute("direction", kDirections[static_cast<int>(p.layer.direction)]);
  if (gru) node.attribute("linear_before_reset", 1);
  node.weights("W", {directions, columns, p.k}, gathered_gates(p, 0, order));
  node.weights("R", {directions, columns, p.n}, gathered_gates(p, 1, order));
  node.weights("B", {directions, 2 * columns}, bias);
  node.bind(true, "X", {p.steps, p.rows, p.k}, p.in[0]);
  node.bind(false, "Y", {p.steps, directions, p.rows, p.n}, p.out);
  const Shape state = {directions, p.rows, p.n};
  node.bind(true, "h0", state);
  node.bind(false, "h", state);
  if (!lstm)
    return node.finish(gru ? "GRU" : "RNN", {"X", "W", "R", "B", "", "h0"}, {"Y", "h"}, threads,
                       ORT_ENABLE_ALL);
  node.bind(true, "c0", state);
  node.bind(false, "c", state);
  return node.finish("LSTM", {"X", "W", "R", "B", "", "h0", "c0"}, {"Y", "h", "c"}, threads,
                     ORT_ENABLE_ALL);
}

Call pool(Problem& p, int threads, GraphOptimizationLevel level) {
  Shape in = {p.rows, p.n};
  Shape out = in;
  Shape kernel, stride, dilation, pads;
  for (std::size_t i = 0; i < 2 * p.pool_shape.rank; ++i) {
    const tp::PoolAxis& a = p.pool.axes[i % p.pool_shape.rank];
    pads.push_back(a.pad_before);
    if (i >= p.pool_shape.rank) continue;
    in.push_back(a.size);
    out.push_back(p.pool_shape.output[i]);
    kernel.push_back(a.kernel);
    stride.push_back(a.stride);
    dilation.push_back(a.dilation);
  }
  OneNode node;
  node.attribute("kernel_shape", kernel);
  node.attribute("strides", stride);
  node.attribute("pads", pads);
  if (std::ranges::max(dilation) > 1) node.attribute("dilations", dilation);
  node.bind(true, "X", in, p.in[0]);
  node.bind(false, "Y", out, p.out);
  return node.finish(p.op == "maxpool" ? "MaxPool" : "AveragePool", {"X"}, {"Y"}, threads, level);
}

std::vector<Call> calls(Problem& p, int threads) {
  if (p.family == Family::recurrent) return {recurrent(p, threads)};
  if (p.family != Family::pool || p.backward || p.pool.layout != tp::Layout::channels_first)
    return {};
  try {
    // The highest level converts to a blocked layout and back, which may or may not pay.
    return {pool(p, threads, ORT_ENABLE_ALL), pool(p, threads, ORT_ENABLE_EXTENDED)};
  } catch (const Ort::Exception& refusal) {
    std::fprintf(stderr, "onnxruntime cannot run this case: %s\n", refusal.what());
    return {};
  }
}

// ONNX has directions outside the batch; the other contestants have them inside.
std::vector<Call> calls_in_our_layout(Problem& p, int threads) {
  std::vector<Call> all = calls(p, threads);
  if (p.family != Family::recurrent || p.in.size() < 9 || p.rows == 1) return all;
  // Only the first call, which is checked and not timed, is rearranged.
  return {[&p, call = all[0], first = std::make_shared<bool>(true)] {
    call();
    if (!std::exchange(*first, false)) return;
    const std::vector<float> y(p.out.begin(), p.out.end());
    for (Index row = 0; row < p.steps * 2 * p.rows; ++row) {
      std::copy_n(
          &y[row * p.n], p.n,
          &p.out[((row / (2 * p.rows) * p.rows + row % p.rows) * 2 + row / p.rows % 2) * p.n]);
    }
  }};
}

}  // namespace

Peer onnxruntime_peer() { return {"onnxruntime", Ort::GetVersionString(), calls_in_our_layout}; }

}  // namespace bench
