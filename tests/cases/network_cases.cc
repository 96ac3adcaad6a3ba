// Networks, loaded from the ONNX file that the case names.
#include "cases/network_cases.h"

namespace test {
namespace {

using Names = std::map<std::string, std::string>;
using safetensors::Shape;

const char* dtype_of(tp::ElementType type) {
  return type == tp::ElementType::float32 ? "F32" : type == tp::ElementType::int64 ? "I64" : "BOOL";
}

class NetworkCase {
 public:
  explicit NetworkCase(Case& c)
      : c_(c), calls_(c.attribute<Index>("calls", 0)), carry_(c.attribute<Names>("carry", {})) {}

  tp::NetworkDesc desc() {
    tp::NetworkDesc desc;
    for (const auto& [name, tensor] : c_.file().tensors) {
      if (name.starts_with("in."))
        desc.shapes.push_back({name.substr(3), shape_of_call(c_.network_input(name.substr(3)))});
    }
    for (const auto& [output, input] : carry_) {
      desc.carry.push_back({output, input});
      desc.shapes.push_back({input, shape_of_call(tensor("out." + output))});
    }
    for (const auto& [name, value] : c_.attribute<std::map<std::string, double>>("constants", {}))
      desc.constants.emplace_back(name, value);
    return desc;
  }

  void run(const tp::Network& network) {
    const tp::NetworkInfo& info = network.info();
    if (info.carried.size() != carry_.size())
      throw std::runtime_error("the network carries " + std::to_string(info.carried.size()) +
                               " values");
    for (const tp::TensorInfo& input : info.inputs) check_declared("in." + input.name, input);
    for (const tp::TensorInfo& output : info.outputs) check_declared("out." + output.name, output);
    for (const tp::TensorInfo& value : info.carried) check_declared("out." + source(value), value);

    tp::NetworkState state = c_.plan(network.make_state());
    for (Index call = 0; call < std::max<Index>(calls_, 1); ++call) run_call(network, state, call);
    for (const auto& [name, got] : results_) {
      if (got.dtype == "F32") {
        c_.expect(name, got.floats);
      } else {
        c_.expect(name, got.integers);
      }
    }
  }

 private:
  [[nodiscard]] const safetensors::Tensor& tensor(const std::string& name) const {
    const auto found = c_.file().tensors.find(name);
    if (found == c_.file().tensors.end()) throw std::runtime_error("the case has no " + name);
    return found->second;
  }

  [[nodiscard]] Shape shape_of_call(const safetensors::Tensor& all) const {
    if (calls_ == 0) return all.shape;
    if (all.shape.empty() || all.shape[0] != calls_)
      throw std::runtime_error("a tensor has no leading axis of " + std::to_string(calls_));
    return {all.shape.begin() + 1, all.shape.end()};
  }

  // The output that a carried value comes from.
  [[nodiscard]] std::string source(const tp::TensorInfo& carried) const {
    for (const auto& [output, input] : carry_) {
      if (input == carried.name) return output;
    }
    throw std::runtime_error("the network carries " + carried.name + ", and the case does not");
  }

  void check_declared(const std::string& name, const tp::TensorInfo& got) const {
    const safetensors::Tensor& want = tensor(name);
    const Shape shape = shape_of_call(want);
    std::size_t size = 1;
    for (const Index axis : shape) size *= static_cast<std::size_t>(axis);
    if (want.dtype == dtype_of(got.type) && got.shape == shape && got.size == size) return;
    throw std::runtime_error(name + ", got " + dtype_of(got.type) + " " +
                             safetensors::to_string(got.shape) + " of " + std::to_string(got.size) +
                             " values, want " + want.dtype + " " + safetensors::to_string(shape));
  }

  void run_call(const tp::Network& network, tp::NetworkState& state, Index call) {
    const tp::NetworkInfo& info = network.info();
    // Most cases have one call, and then each target takes its turn at the two edges.
    const Edge edge = edge_for(call + static_cast<Index>(network.isa()));
    GuardedCall buffers(info, edge);
    fill_inputs(buffers, info, c_.file(), call);
    Case::ok(network.run(buffers.inputs, buffers.outputs, state));
    for (std::size_t i = 0; i < info.outputs.size(); ++i)
      keep(info.outputs[i].name, info.outputs[i].type, buffers.given[i]);
    for (const tp::TensorInfo& carried : info.carried) {
      GuardedTensor buffer(carried, edge);
      Case::ok(state.get(carried.name, buffer.output()));
      keep(source(carried), carried.type, buffer);
    }
  }

  void keep(const std::string& name, tp::ElementType type, const GuardedTensor& buffer) {
    safetensors::Tensor& all = results_[name];
    all.dtype = dtype_of(type);
    if (type == tp::ElementType::float32) {
      buffer.append_to(all.floats);
    } else {
      buffer.append_to(all.integers);
    }
  }

  Case& c_;
  Index calls_;                                         // 0 if the tensors have no axis for them
  Names carry_;                                         // from output to input
  std::map<std::string, safetensors::Tensor> results_;  // of all calls so far
};

// A network uses Highway wherever there is no generator, so the JIT may decline none.
void check_target(const tp::Result<tp::Network>& network, const tp::Options& options,
                  bool should_load) {
  if (!network) {
    if (should_load) throw std::runtime_error(network.error().message());
    return;
  }
  if ((options.backend == tp::Backend::highway && network->backend() != options.backend) ||
      network->isa() != options.max_isa)
    throw std::runtime_error("the plan is " + std::string(network->describe()));
}

void run_with(Case& c, const NetworkLoader& load) {
  NetworkCase network_case(c);
  const tp::NetworkDesc desc = network_case.desc();
  const bool should_load = c.file().metadata.at("expect") == "values";
  c.attempt([&] {
    const tp::Result<tp::Network> loaded = load(c.model_path(), desc, c.options());
    check_target(loaded, c.options(), should_load);
    const tp::Network network = c.plan(loaded);
    if (should_load) network_case.run(network);
  });
}

}  // namespace

bool is_network_case(const safetensors::File& file) {
  const auto model = file.metadata.find("file");
  return model != file.metadata.end() && model->second.ends_with(".onnx");
}

// A call depends only on those before it.
bool shorten_calls(safetensors::File& file) {
  const char* given = std::getenv("TURNPIKE_TEST_MODEL_CALLS");
  if (given == nullptr || !is_network_case(file)) return false;
  auto attributes = nlohmann::json::parse(file.metadata["attrs"]);
  const Index all = attributes.value("calls", Index{0});
  const Index calls = std::max(1, std::atoi(given));
  if (all <= calls) return false;
  for (auto& [name, tensor] : file.tensors) {
    if (tensor.shape.empty() || tensor.shape[0] != all) continue;
    tensor.floats.resize(std::ssize(tensor.floats) / all * calls);
    tensor.integers.resize(std::ssize(tensor.integers) / all * calls);
    tensor.shape[0] = calls;
  }
  attributes["calls"] = calls;
  file.metadata["attrs"] = attributes.dump();
  return true;
}

void fill_inputs(GuardedCall& buffers, const tp::NetworkInfo& info, const safetensors::File& file,
                 Index call) {
  for (std::size_t i = 0; i < info.inputs.size(); ++i) {
    const safetensors::Tensor& all = file.tensors.at("in." + info.inputs[i].name);
    const std::size_t first = static_cast<std::size_t>(call) * info.inputs[i].size;
    if (all.dtype == "F32") {
      buffers.taken[i].fill(all.floats.data() + first);
    } else {
      buffers.taken[i].fill(all.integers.data() + first);
    }
  }
}

std::string problem_with_network(const std::filesystem::path& path, const safetensors::File& file,
                                 const Target& target, const NetworkLoader& load) {
  try {
    Runs runs;
    Case c(path, file, target, runs);
    run_with(c, load);
    c.check_all_compared();
    return "";
  } catch (const std::exception& problem) {
    return problem.what();
  }
}

bool run_network_case(Case& c) {
  if (c.op() != "model" || !is_network_case(c.file())) return false;
  run_with(c, [](const auto& path, const auto& desc, const auto& options) {
    return tp::Network::load(path, desc, options);
  });
  return true;
}

}  // namespace test
