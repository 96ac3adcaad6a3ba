// Builds a small ONNX Runtime session. Weights are initializers, which it prepacks, and inputs and
// outputs are bound once.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "bench/problem.h"

namespace bench {

using Shape = std::vector<Index>;

class OnnxGraph {
 public:
  // Attributes belong to the next node.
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

  void node(const char* op, const std::vector<std::string>& inputs,
            const std::vector<std::string>& outputs = {"Y"}) {
    Ort::Node node(op, "", outputs[0], inputs, outputs, attributes_);
    graph_.AddNode(node);
    attributes_.clear();
  }

  template <typename Values = std::vector<float>>
  void constant(const char* name, const Shape& shape, const Values& values) {
    using T = typename Values::value_type;
    Ort::Value value =
        Ort::Value::CreateTensor<T>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
    std::ranges::copy(values, value.GetTensorMutableData<T>());
    graph_.AddInitializer(name, value, false);
  }
  void constant(const char* name, const Shape& list) { constant(name, {std::ssize(list)}, list); }

  // Empty data means a buffer of zeros of its own.
  void bind(bool is_input, const char* name, const Shape& shape, std::span<float> data = {}) {
    if (data.empty())
      data = bound_->buffers.emplace_back(
          std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies()));
    bind_buffer(is_input, name, shape, data);
  }
  template <typename T>
  void bind_buffer(bool is_input, const char* name, const Shape& shape, std::span<T> data) {
    const Ort::TensorTypeAndShapeInfo tensor(Ort::TypeToTensorType<T>::type, shape);
    (is_input ? inputs_ : outputs_)
        .emplace_back(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
    const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    bound_->values.push_back(
        {is_input, name,
         Ort::Value::CreateTensor(cpu, data.data(), data.size(), shape.data(), shape.size())});
  }

  Call finish(int threads, GraphOptimizationLevel level = ORT_ENABLE_ALL) {
    graph_.SetInputs(inputs_);
    graph_.SetOutputs(outputs_);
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

}  // namespace bench
