#include "bench/network_case.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "examples/safetensors.h"

namespace bench {
namespace {

namespace tp = turnpike;

template <typename Visit>
auto with_type(tp::ElementType type, const Visit& visit) {
  if (type == tp::ElementType::float32) return visit(float{});
  return type == tp::ElementType::int64 ? visit(std::int64_t{}) : visit(std::uint8_t{});
}

CaseTensor sliced(const std::string& name, const safetensors::Tensor& tensor, bool has_calls,
                  std::size_t calls) {
  if (tensor.dtype != "F32" && tensor.dtype != "I64" && tensor.dtype != "BOOL")
    throw std::runtime_error("case: " + name + " is " + tensor.dtype + ", not F32, I64 or BOOL");
  if (has_calls && (tensor.shape.empty() || tensor.shape[0] != static_cast<std::int64_t>(calls)))
    throw std::runtime_error("case: " + name + " does not have a slice for each call");
  std::vector<double> values(tensor.floats.begin(), tensor.floats.end());
  values.insert(values.end(), tensor.integers.begin(), tensor.integers.end());
  const std::size_t size = values.size() / calls;
  CaseTensor result({.name = name,
                     .type = tensor.dtype == "F32"   ? tp::ElementType::float32
                             : tensor.dtype == "I64" ? tp::ElementType::int64
                                                     : tp::ElementType::boolean,
                     .shape = {tensor.shape.begin() + (has_calls ? 1 : 0), tensor.shape.end()},
                     .size = size},
                    calls);
  for (std::size_t call = 0; call < calls; ++call)
    result.assign(call, std::span(values).subspan(call * size, size));
  return result;
}

}  // namespace

CaseTensor::CaseTensor(tp::TensorInfo info, std::size_t calls)
    : info_(std::move(info)),
      bytes_(info_.size * with_type(info_.type, [](auto value) { return sizeof value; })),
      lines_per_call_(std::max<std::size_t>(1, (bytes_ + sizeof(Line) - 1) / sizeof(Line))),
      lines_(calls * lines_per_call_) {}

std::span<std::byte> CaseTensor::bytes(std::size_t call) {
  return std::as_writable_bytes(std::span(lines_).subspan(call * lines_per_call_)).first(bytes_);
}

std::vector<double> CaseTensor::values(std::size_t call) const {
  const auto source = std::as_bytes(std::span(lines_).subspan(call * lines_per_call_));
  std::vector<double> all(info_.size);
  with_type(info_.type, [&](auto value) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      std::memcpy(&value, &source[i * sizeof value], sizeof value);
      all[i] = static_cast<double>(value);
    }
  });
  return all;
}

void CaseTensor::assign(std::size_t call, std::span<const double> values) {
  if (values.size() != 1 && values.size() != info_.size)
    throw std::runtime_error("case: " + info_.name + " has the wrong number of values");
  with_type(info_.type, [&]<typename T>(T value) {
    for (std::size_t i = 0; i < info_.size; ++i) {
      value = static_cast<T>(values[i % values.size()]);
      std::memcpy(&bytes(call)[i * sizeof value], &value, sizeof value);
    }
  });
}

CaseTensor& NetworkCase::input(const std::string& name) {
  for (CaseTensor& tensor : inputs) {
    if (tensor.info().name == name) return tensor;
  }
  throw std::runtime_error("case: it has no tensor in." + name);
}

CaseTensor& NetworkCase::output(const std::string& name) {
  for (Output& candidate : outputs) {
    if (candidate.buffer.info().name == name) return candidate.buffer;
  }
  throw std::runtime_error("case: it has no tensor out." + name);
}

bool is_network_case(const std::filesystem::path& path) {
  return safetensors::read(path).metadata["file"].ends_with(".onnx");
}

NetworkCase read_network_case(const std::filesystem::path& path) {
  safetensors::File file = safetensors::read(path);
  const auto json = [&](const char* key, const char* fallback) {
    return nlohmann::json::parse(file.metadata[key].empty() ? fallback : file.metadata[key]);
  };
  const nlohmann::json attrs = json("attrs", "{}");
  const auto calls = attrs.value<std::int64_t>("calls", 1);
  if (calls < 1) throw std::runtime_error("case: attrs.calls must be at least 1");

  NetworkCase c;
  c.file = path.parent_path() / file.metadata["file"];
  c.calls = static_cast<std::size_t>(calls);
  c.tolerance = {json("atol", "1e-5"), json("rtol", "1e-4")};
  using Names = std::map<std::string, std::string>;
  const Names carry = attrs.value("carry", Names());
  for (const auto& [output, input] : carry) c.desc.carry.push_back({output, input});
  for (const auto& [name, value] : attrs.value("constants", nlohmann::json::object_t())) {
    if (value.is_array())
      c.desc.constants.emplace_back(name, value.get<std::vector<double>>());
    else
      c.desc.constants.emplace_back(name, value.is_boolean() ? value.get<bool>() : double{value});
  }

  for (const auto& [key, tensor] : file.tensors) {
    if (!key.starts_with("in.") && !key.starts_with("out.")) continue;
    const std::string name = key.substr(key.find('.') + 1);
    CaseTensor slices = sliced(name, tensor, attrs.contains("calls"), c.calls);
    const tp::TensorInfo info = slices.info();
    if (key.starts_with("in.")) {
      c.desc.shapes.push_back({name, info.shape});
      c.inputs.push_back(std::move(slices));
    } else if (carry.contains(name)) {
      c.desc.shapes.push_back({carry.at(name), info.shape});
      c.carried.push_back({std::move(slices), carry.at(name)});
    } else {
      c.outputs.push_back({std::move(slices), CaseTensor(info, 1)});
    }
  }
  if (c.outputs.empty()) throw std::runtime_error("case: it has no output to check");
  return c;
}

}  // namespace bench
