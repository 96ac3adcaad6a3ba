#include "bench/peers/onnx_session.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <stdexcept>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "bench/peers/onnx_graph.h"

namespace bench::onnx {
namespace {

// In the order of tp::ElementType.
constexpr std::array kTypes = {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                               ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
                               ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL};

ONNXTensorElementDataType type_of(const tp::TensorInfo& info) {
  return kTypes.at(static_cast<std::size_t>(info.type));
}

Ort::Value view(CaseTensor& tensor, std::size_t call = 0) {
  const tp::TensorInfo& info = tensor.info();
  return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                  tensor.bytes(call).data(), tensor.bytes(call).size(),
                                  info.shape.data(), info.shape.size(), type_of(info));
}

Ort::TypeInfo declared_type(const Ort::Session& session, const std::string& input) {
  const std::vector<std::string> names = session.GetInputNames();
  const auto found = std::ranges::find(names, input);
  if (found == names.end()) throw std::runtime_error("case: the model has no input " + input);
  return session.GetInputTypeInfo(found - names.begin());
}

// The case gives only the values, and the file their type and shape.
Ort::Value constant_value(const Ort::Session& session, const tp::NetworkDesc::Constant& constant) {
  const Ort::TypeInfo declared = declared_type(session, constant.name);
  const auto tensor = declared.GetTensorTypeAndShapeInfo();
  const auto type = std::ranges::find(kTypes, tensor.GetElementType()) - kTypes.begin();
  const std::vector<std::int64_t> shape = tensor.GetShape();
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                              shape.size(), kTypes.at(type));
  CaseTensor values({.name = constant.name,
                     .type = static_cast<tp::ElementType>(type),
                     .size = tensor.GetElementCount()},
                    1);
  values.assign(0, constant.values);
  std::ranges::copy(values.bytes(), static_cast<std::byte*>(value.GetTensorMutableRawData()));
  return value;
}

Ort::SessionOptions options_of(const SessionWay& way) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(way.threads)
      .SetInterOpNumThreads(1)
      .SetExecutionMode(ORT_SEQUENTIAL);
  options.SetGraphOptimizationLevel(way.blocked ? ORT_ENABLE_ALL : ORT_ENABLE_EXTENDED);
  // Its idle threads would spin while the next contestant is timed.
  if (way.threads > 1) options.AddConfigEntry("session.force_spinning_stop", "1");
  if (!way.arena) options.DisableCpuMemArena();
  for (const auto& [name, size] : way.axes)
    options.AddFreeDimensionOverrideByName(name.c_str(), size);
  return options;
}

// The option session.set_denormal_as_zero would leave this thread so, for every contestant.
template <typename Work>
void with_subnormals_flushed(const Work& work) {
#ifdef __SSE__
  constexpr unsigned kFlushAndReadAsZero = 0x8040;
  const unsigned before = _mm_getcsr();
  _mm_setcsr(before | kFlushAndReadAsZero);
  work();
  _mm_setcsr(before);
#else
  work();
#endif
}

// Each carried value has two buffers, which change places from call to call. A binding keeps its
// buffers, so each call's inputs are copied into them. Run is handed them where they are.
class Stream {
 public:
  Stream(NetworkCase& c, const SessionWay& way)
      : case_(c), is_bound_(way.bound), session_(environment_, c.file.c_str(), options_of(way)) {
    for (const CaseTensor& input : c.inputs) {
      input_names_.push_back(input.info().name.c_str());
      if (is_bound_) bound_inputs_.emplace_back(input.info(), 1);
    }
    for (const NetworkCase::Output& output : c.outputs)
      output_names_.push_back(output.buffer.info().name.c_str());
    for (const NetworkCase::Carried& carried : c.carried) {
      input_names_.push_back(carried.input.c_str());
      output_names_.push_back(carried.expected.info().name.c_str());
      carried_.emplace_back(carried.expected.info(), 2);
    }
    for (const tp::NetworkDesc::Constant& constant : c.desc.constants)
      input_names_.push_back(constant.name.c_str());
    const std::size_t turns = is_bound_ ? 2 : std::lcm(c.calls, std::size_t{2});
    for (std::size_t i = 0; i < turns; ++i) turns_.push_back(make_turn(i));
  }

  void run() {
    Turn& turn = turns_[turn_];
    if (is_bound_) {
      for (std::size_t i = 0; i < bound_inputs_.size(); ++i)
        std::ranges::copy(case_.inputs[i].bytes(call_), bound_inputs_[i].bytes().begin());
      session_.Run(options_, turn.binding);
    } else {
      session_.Run(options_, input_names_.data(), turn.inputs.data(), turn.inputs.size(),
                   output_names_.data(), turn.outputs.data(), turn.outputs.size());
    }
    if (++turn_ == turns_.size()) turn_ = 0;
    if (++call_ == case_.calls) call_ = 0;
  }

 private:
  struct Turn {
    std::vector<Ort::Value> inputs;
    std::vector<Ort::Value> outputs;
    Ort::IoBinding binding{nullptr};
  };

  Turn make_turn(std::size_t index) {
    Turn turn;
    for (CaseTensor& input : is_bound_ ? bound_inputs_ : case_.inputs)
      turn.inputs.push_back(view(input, is_bound_ ? 0 : index % case_.calls));
    for (NetworkCase::Output& output : case_.outputs) turn.outputs.push_back(view(output.buffer));
    for (CaseTensor& pair : carried_) {
      turn.inputs.push_back(view(pair, index % 2));
      turn.outputs.push_back(view(pair, 1 - index % 2));
    }
    for (const tp::NetworkDesc::Constant& constant : case_.desc.constants)
      turn.inputs.push_back(constant_value(session_, constant));
    if (!is_bound_) return turn;
    turn.binding = Ort::IoBinding(session_);
    for (std::size_t i = 0; i < turn.inputs.size(); ++i)
      turn.binding.BindInput(input_names_[i], turn.inputs[i]);
    for (std::size_t i = 0; i < turn.outputs.size(); ++i)
      turn.binding.BindOutput(output_names_[i], turn.outputs[i]);
    return turn;
  }

  NetworkCase& case_;
  bool is_bound_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_;
  Ort::RunOptions options_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  std::vector<CaseTensor> bound_inputs_;
  std::vector<CaseTensor> carried_;
  std::vector<Turn> turns_;
  std::size_t turn_ = 0;
  std::size_t call_ = 0;
};

}  // namespace

std::string SessionWay::name() const {
  return std::string(bound ? "IoBinding" : "Run") + (axes.empty() ? "" : ", axes fixed") +
         (blocked ? ", blocked" : "") + (arena ? "" : ", no arena") +
         (flushes_subnormals ? ", flushed" : "");
}

Axes named_axes(const NetworkCase& c) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options = options_of({});
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  const Ort::Session session(environment, c.file.c_str(), options);
  Axes axes;
  for (const auto& [input, sizes] : c.desc.shapes) {
    const Ort::TypeInfo declared = declared_type(session, input);
    const auto names = declared.GetTensorTypeAndShapeInfo().GetSymbolicDimensions();
    for (std::size_t i = 0; i < std::min(names.size(), sizes.size()); ++i) {
      if (*names[i] != 0) axes[names[i]] = sizes[i];
    }
  }
  return axes;
}

double seconds_to_open(const NetworkCase& c) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  OnnxGraph first;
  first.bind(true, "X", {1});
  first.bind(false, "Y", {1});
  first.node("Relu", {"X"});
  first.finish(1);
  const auto start = std::chrono::steady_clock::now();
  const Ort::Session session(environment, c.file.c_str(), options_of({}));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::function<void()> session_call(NetworkCase& c, const SessionWay& way) {
  const auto stream = std::make_shared<Stream>(c, way);
  if (!way.flushes_subnormals) return [stream] { stream->run(); };
  return [stream] { with_subnormals_flushed([&] { stream->run(); }); };
}

}  // namespace bench::onnx
