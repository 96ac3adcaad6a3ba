// turnpike run, for ONNX: one call or a stream of them, from tensors in a file to tensors in
// another.
#include <cstring>
#include <set>
#include <stdexcept>

#include "commands.h"
#include "network_options.h"
#include "safetensors.h"
#include "tensor_writer.h"
#include "tensors.h"
#include "text.h"

namespace tp = turnpike;
using Carry = tp::NetworkDesc::Carry;
using safetensors::Shape;
using safetensors::Tensor;

namespace {

// The file IN, as the inputs of one network.
class Inputs {
 public:
  Inputs(std::string path, const tp::NetworkInfo& declared, const tp::NetworkDesc& given)
      : path_(std::move(path)), desc_(given) {
    try {
      file_ = safetensors::read(path_);
    } catch (const std::runtime_error& problem) {
      refuse(problem.what() +
             std::string(
                 path_.ends_with(".safetensors")
                     ? ""
                     : "; an ONNX model takes its inputs from a safetensors file, not from audio"));
    }
    std::vector<tp::TensorInfo> inputs;
    for (const tp::TensorInfo& input : declared.inputs) {
      if (find_named(given.constants, input.name) == nullptr)
        inputs.push_back(with_given_sizes(input, given));
    }
    count_calls(inputs);
    for (const tp::TensorInfo& input : inputs) close_shape(input);
    for (const tp::TensorInfo& input : inputs) used_.insert(find(input.name, "in."));
  }

  // Of a stream.
  [[nodiscard]] std::optional<std::int64_t> calls() const { return calls_; }
  // With the shapes that only the tensors tell.
  [[nodiscard]] const tp::NetworkDesc& desc() const { return desc_; }

  // For an input of the loaded network. Only a carried one may have none.
  [[nodiscard]] const Tensor* tensor_for(const tp::TensorInfo& input) const {
    const Tensor* tensor = find(input.name, "in.");
    if (tensor == nullptr) return nullptr;
    const bool is_narrow = tensor->dtype == "I32" && input.type == tp::ElementType::int64;
    if (tensor->dtype != dtype_of(input.type) && !is_narrow)
      refuse(input, "has type " + tensor->dtype + ", expected " + dtype_of(input.type));
    Shape expected = input.shape;
    if (calls_ && carry_into(input) == nullptr) expected.insert(expected.begin(), *calls_);
    if (tensor->shape != expected) {
      refuse(input, "has shape " + safetensors::to_string(tensor->shape) + ", expected " +
                        safetensors::to_string(expected));
    }
    return tensor;
  }

  // A starting state with a misspelt name would otherwise go unnoticed.
  void warn_of_unused() const {
    std::vector<std::string> names;
    for (const auto& [name, tensor] : file_.tensors) {
      if (!used_.contains(&tensor) && !name.starts_with("out.")) names.push_back(name);
    }
    if (!names.empty()) complain(path_ + ": no input takes " + joined(names, ", "));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw std::runtime_error(path_ + ": " + cause);
  }
  [[noreturn]] void refuse(const tp::TensorInfo& input, const std::string& cause) const {
    refuse("the tensor for \"" + input.name + "\" " + cause);
  }

  [[nodiscard]] const Tensor* find(const std::string& name, const char* prefix) const {
    auto found = file_.tensors.find(name);
    if (found == file_.tensors.end()) found = file_.tensors.find(prefix + name);
    return found == file_.tensors.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const Carry* carry_into(const tp::TensorInfo& input) const {
    return find_named(desc_.carry, input.name, &Carry::input);
  }

  // The first input whose rank is known decides, and the others must agree.
  void count_calls(const std::vector<tp::TensorInfo>& inputs) {
    const tp::TensorInfo* first = nullptr;
    for (const tp::TensorInfo& input : inputs) {
      if (carry_into(input) != nullptr) continue;
      const Tensor* tensor = find(input.name, "in.");
      if (tensor == nullptr) {
        refuse("it has no tensor \"" + input.name + "\" or \"in." + input.name +
               "\"; an input needs one, or else --constant or --carry");
      }
      if (!input.has_shape) continue;
      const std::string has_shape = "has shape " + safetensors::to_string(tensor->shape);
      const std::size_t rank = input.shape.size();
      if (tensor->shape.size() != rank && tensor->shape.size() != rank + 1)
        refuse(input, has_shape + ", expected rank " + std::to_string(rank) +
                          ", or one more for a stream");
      std::optional<std::int64_t> calls;
      if (tensor->shape.size() > rank) calls = tensor->shape[0];
      if (first == nullptr) {
        first = &input;
        calls_ = calls;
      } else if (calls != calls_) {
        refuse(input, has_shape + ", which is " + extent(calls) + ", but that for \"" +
                          first->name + "\" is " + extent(calls_));
      }
    }
  }

  static std::string extent(std::optional<std::int64_t> calls) {
    return calls ? "a stream of " + counted(static_cast<std::size_t>(*calls), "call") : "one call";
  }

  void close_shape(const tp::TensorInfo& input) {
    if (!is_open(input)) return;
    const Carry* carry = carry_into(input);
    const Tensor* tensor = find(input.name, "in.");
    bool has_calls = calls_ && carry == nullptr;
    if (tensor == nullptr) {
      // A file with expected outputs has the state's shape among those.
      tensor = find(carry->output, "out.");
      has_calls = calls_.has_value();
    }
    if (tensor == nullptr) return;
    if (has_calls && tensor->shape.empty())
      refuse(input, "has no axis for the calls of the stream");
    const Shape sizes(tensor->shape.begin() + (has_calls ? 1 : 0), tensor->shape.end());
    desc_.shapes.push_back({input.name, sizes});
  }

  std::string path_;
  tp::NetworkDesc desc_;
  safetensors::File file_;
  std::optional<std::int64_t> calls_;
  std::set<const Tensor*> used_;
};

void copy_call(const Tensor& tensor, std::int64_t call, TensorMemory& memory) {
  const tp::OutputBuffer to = memory.output();
  if (to.size == 0) return;
  const std::size_t first = static_cast<std::size_t>(call) * to.size;
  if (to.type == tp::ElementType::float32) {
    std::memcpy(to.data, &tensor.floats[first], memory.bytes().size());
  } else if (to.type == tp::ElementType::int64) {
    std::memcpy(to.data, &tensor.integers[first], memory.bytes().size());
  } else {
    for (std::size_t i = 0; i < to.size; ++i)
      memory.bytes()[i] = static_cast<std::byte>(tensor.integers[first + i]);
  }
}

void check(const tp::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

// One stream of a network: its buffers and its state.
class Stream {
 public:
  Stream(const tp::Network& network, const Inputs& inputs)
      : network_(network), state_(network.make_state()) {
    check(state_.error());
    const tp::NetworkInfo& info = network.info();
    for (const tp::TensorInfo& input : info.inputs) {
      sources_.push_back(inputs.tensor_for(input));
      inputs_.push_back(input_memory_.emplace_back(input).input());
    }
    for (const tp::TensorInfo& output : info.outputs) outputs_.push_back(result(output).output());
    for (const Carry& carry : inputs.desc().carry) {
      tp::TensorInfo carried = *find_named(info.carried, carry.input);
      const Tensor* start = inputs.tensor_for(carried);
      carried.name = carry.output;
      TensorMemory& memory = result(carried);
      carried_.emplace_back(carry.input, memory.output());
      if (start == nullptr) continue;
      copy_call(*start, 0, memory);
      check(state_->set(carry.input, memory.input()));
    }
  }

  // The outputs, and then the carried outputs.
  [[nodiscard]] const std::vector<tp::TensorInfo>& results() const { return results_; }

  tp::Status run(std::int64_t call, TensorWriter& writer) {
    for (std::size_t i = 0; i < sources_.size(); ++i)
      copy_call(*sources_[i], call, input_memory_[i]);
    if (const tp::Status status = network_.run(inputs_, outputs_, *state_); !status) return status;
    for (const auto& [name, buffer] : carried_) check(state_->get(name, buffer));
    for (std::size_t i = 0; i < results_.size(); ++i)
      writer.write(i, call, result_memory_[i].bytes());
    return {};
  }

 private:
  // A file can list an output twice. It is written once, but needs two buffers.
  TensorMemory& result(const tp::TensorInfo& tensor) {
    if (find_named(results_, tensor.name) != nullptr) return spare_memory_.emplace_back(tensor);
    results_.push_back(tensor);
    return result_memory_.emplace_back(tensor);
  }

  tp::Network network_;
  tp::Result<tp::NetworkState> state_;
  std::vector<const Tensor*> sources_;
  std::vector<tp::TensorInfo> results_;
  std::vector<TensorMemory> input_memory_;
  std::vector<TensorMemory> result_memory_;
  std::vector<TensorMemory> spare_memory_;
  std::vector<tp::InputBuffer> inputs_;
  std::vector<tp::OutputBuffer> outputs_;
  std::vector<std::pair<std::string, tp::OutputBuffer>> carried_;
};

}  // namespace

void run_network(const ModelFile& file, const std::string& input_path,
                 const std::string& output_path) {
  const tp::NetworkInfo declared = inspect_network(file);
  check_names(declared, file.network);
  const Inputs inputs(input_path, declared, file.network);
  Stream stream(load_network(file, inputs.desc()), inputs);
  TensorWriter writer(output_path, stream.results(), inputs.calls());
  for (std::int64_t call = 0; call < inputs.calls().value_or(1); ++call) {
    if (const tp::Status status = stream.run(call, writer); !status) {
      const std::string where = inputs.calls() ? ", call " + std::to_string(call) : "";
      throw std::runtime_error(input_path + where + ": " + status.message());
    }
  }
  writer.finish();
  inputs.warn_of_unused();
}
