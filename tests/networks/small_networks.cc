#include "networks/small_networks.h"

#include "networks/onnx_writer.h"
#include "reference/tensors.h"
#include "support/random.h"

namespace test {
namespace {

using onnx::Ints;
using onnx::list;

onnx::Tensor weights(const Ints& shape) {
  const std::int64_t count = reference::count_of(shape);
  return onnx::floats(shape, Random(count).values(count, 0.5));
}

}  // namespace

SmallNetwork convolutional_network(std::int64_t channels, std::int64_t frames) {
  onnx::Model model(17);
  model.input("x", {1, channels, "frames"})
      .input("history", {1, channels, 2})
      .constant("w", weights({channels, channels, 3}))
      .constant("scale", weights({channels, 1}))
      .constant("first", list({-2}))
      .constant("end", list({INT64_MAX}))
      .constant("time", list({2}))
      .node("Concat", {"history", "x"}, {"all"}, {{"axis", 2}})
      .node("Slice", {"all", "first", "end", "time"}, {"next"})
      .node("Conv", {"all", "w"}, {"sums"})
      .node("Mul", {"sums", "scale"}, {"scaled"})
      .node("Elu", {"scaled"}, {"active"})
      .node("MaxPool", {"active"}, {"y"}, {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}})
      .output("y")
      .output("next");
  return {model.bytes(),
          {.shapes = {{"frames", {frames}}}, .carry = {{"next", "history"}}},
          channels * frames,
          channels * frames / 2};
}

SmallNetwork recurrent_network() {
  onnx::Model model(17);
  model.input("x", {2, 1, 3})
      .input("h", {1, 1, 5})
      .constant("w", weights({1, 15, 3}))
      .constant("r", weights({1, 15, 5}))
      .constant("gamma", weights({5}))
      .constant("dense", weights({5, 4}))
      .node("GRU", {"x", "w", "r", "", "", "h"}, {"steps", "next"}, {{"hidden_size", 5}})
      .node("LayerNormalization", {"steps", "gamma"}, {"normal"})
      .node("MatMul", {"normal", "dense"}, {"y"})
      .output("y")
      .output("next");
  return {model.bytes(), {.carry = {{"next", "h"}}}, 6, 8};
}

SmallNetwork attention_network() {
  onnx::Model model(17);
  model.input("x", {3, 4})
      .input("keys", {4, 3})
      .constant("table", weights({3, 3}))
      .node("Transpose", {"x"}, {"next"})
      .node("MatMul", {"x", "keys"}, {"scores"})
      .node("Softmax", {"scores"}, {"shares"})
      .node("ReduceMax", {"x"}, {"peaks"}, {{"axes", Ints{1}}, {"keepdims", 0}})
      .node("Cast", {"peaks"}, {"rows"}, {{"to", static_cast<int>(onnx::Type::int64)}})
      .node("Gather", {"table", "rows"}, {"picked"})
      .node("Add", {"shares", "picked"}, {"y"})
      .output("y")
      .output("next");
  return {model.bytes(), {.carry = {{"next", "keys"}}}, 12, 9};
}

}  // namespace test
