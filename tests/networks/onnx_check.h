// What the suites of the ONNX reader share: models of one node, and running a model once.
#pragma once

#include "networks/onnx_writer.h"
#include "support/check.h"

namespace test::onnx {

using Numbers = std::vector<double>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
inline constexpr ErrorCode kUnsupported = ErrorCode::unsupported;
inline constexpr ErrorCode kLimit = ErrorCode::limit_exceeded;

struct Data {
  Ints shape;
  Numbers values;
  Type type = Type::float32;
};

inline Data int64s(Ints shape, Numbers values) {
  return {std::move(shape), std::move(values), Type::int64};
}
inline Data booleans(Ints shape, Numbers values) {
  return {std::move(shape), std::move(values), Type::boolean};
}

inline Index count_of(const Ints& shape) {
  Index count = 1;
  for (const Index size : shape) count *= size;
  return count;
}

// 1, 2, 3, ...
inline Data counting(const Ints& shape, Type type = Type::float32) {
  Data data = {shape, Numbers(count_of(shape)), type};
  for (std::size_t i = 0; i < data.values.size(); ++i) data.values[i] = static_cast<double>(i + 1);
  return data;
}

inline Data noise(const Ints& shape, int seed = 0) {
  const Floats values = Random(seed).values(count_of(shape));
  return {shape, {values.begin(), values.end()}};
}

inline Tensor tensor_of(const Data& data) {
  if (data.type == Type::float32)
    return floats(data.shape, {data.values.begin(), data.values.end()});
  return tensor(data.type, data.shape, {data.values.begin(), data.values.end()});
}

// Values in each of the types that a buffer can have.
struct Storage {
  Storage(tp::ElementType element, const Numbers& values) : type(element) {
    if (type == tp::ElementType::float32) floats.assign(values.begin(), values.end());
    if (type == tp::ElementType::int64) integers.assign(values.begin(), values.end());
    if (type == tp::ElementType::boolean) bytes.assign(values.begin(), values.end());
  }

  template <typename Buffer>
  Buffer buffer() {
    if (type == tp::ElementType::float32) return floats;
    if (type == tp::ElementType::int64) return integers;
    return bytes;
  }
  [[nodiscard]] Data data(const Ints& shape) const {
    if (type == tp::ElementType::float32) return {shape, {floats.begin(), floats.end()}};
    if (type == tp::ElementType::int64) return int64s(shape, {integers.begin(), integers.end()});
    return booleans(shape, {bytes.begin(), bytes.end()});
  }

  tp::ElementType type;
  Floats floats;
  Ints integers;
  std::vector<std::uint8_t> bytes;
};

inline std::vector<Data> run(tp::Result<tp::Network> loaded, const std::vector<Data>& inputs = {}) {
  const tp::Network network = made(std::move(loaded));
  const tp::NetworkInfo& info = network.info();
  REQUIRE(info.inputs.size() == inputs.size());
  std::vector<Storage> given;
  std::vector<Storage> got;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    given.emplace_back(info.inputs[i].type, inputs[i].values);
  for (const tp::TensorInfo& output : info.outputs)
    got.emplace_back(output.type, Numbers(output.size, 77));
  std::vector<tp::InputBuffer> in(given.size());
  std::vector<tp::OutputBuffer> out(got.size());
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = given[i].buffer<tp::InputBuffer>();
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = got[i].buffer<tp::OutputBuffer>();
  tp::NetworkState state = made(network.make_state());
  ok(network.run(in, out, state));
  std::vector<Data> outputs;
  for (std::size_t i = 0; i < got.size(); ++i)
    outputs.push_back(got[i].data(info.outputs[i].shape));
  return outputs;
}

inline tp::Result<tp::Network> load(const Model& model, const tp::NetworkDesc& desc = {}) {
  return tp::Network::load(model.bytes(), desc);
}

inline void agree(const std::vector<Data>& got, const std::vector<Data>& want,
                  double tolerance = 2e-6) {
  REQUIRE(got.size() == want.size());
  for (std::size_t output = 0; output < got.size(); ++output) {
    CAPTURE(output);
    CHECK(got[output].type == want[output].type);
    same(got[output].shape, want[output].shape);
    const double allowed = want[output].type == Type::float32 ? tolerance : 0;
    close_to(got[output].values, want[output].values, {allowed, allowed});
  }
}

// An input of a node: data that comes at run time, an initializer, or nothing.
struct Argument {
  Argument() = default;
  Argument(Data values) : data(std::move(values)) {}
  Argument(Tensor initializer) : constant(std::move(initializer)) {}

  std::optional<Data> data;
  std::optional<Tensor> constant;
};
inline const Argument kNone;

// A model of one node.
struct Single {
  std::string op;
  std::vector<Argument> arguments;
  Attributes attributes = {};
  Index opset = 21;

  [[nodiscard]] Model model(std::size_t outputs = 1, bool all_constant = false) const {
    Model model(opset);
    Names from;
    Names to;
    for (const auto& [data, constant] : arguments) {
      from.push_back(data || constant ? "x" + std::to_string(from.size()) : "");
      if (data && !all_constant) {
        model.input(from.back(), data->shape, data->type);
      } else if (data || constant) {
        model.constant(from.back(), data ? tensor_of(*data) : *constant);
      }
    }
    while (to.size() < outputs) {
      to.push_back("y" + std::to_string(to.size()));
      model.output(to.back(), Type{});
    }
    model.node(op, from, to, attributes, "n");
    return model;
  }

  // It does so at run time, and also where all its inputs are initializers.
  void gives_all(const std::vector<Data>& want, double tolerance = 2e-6) const {
    INFO(op, " at opset ", opset);
    std::vector<Data> inputs;
    for (const Argument& argument : arguments)
      if (argument.data) inputs.push_back(*argument.data);
    agree(run(load(model(want.size())), inputs), want, tolerance);
    INFO("from constants");
    agree(run(load(model(want.size(), true))), want, tolerance);
  }
  void gives(const Data& want, double tolerance = 2e-6) const { gives_all({want}, tolerance); }

  void is_refused(ErrorCode code, const std::string& words, std::size_t outputs = 1) const {
    const tp::Result<tp::Network> result = load(model(outputs));
    refused(result, code, words);
    refused(result, code, op + " \"n\": ");
  }
};

}  // namespace test::onnx
