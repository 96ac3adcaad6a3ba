// What a descriptor makes of a file, and what a network tells about itself.
#include "networks/network_check.h"
#include "reference/math.h"
#include "support/choices.h"

namespace test {
namespace {

using onnx::Names;
using onnx::Type;
using Desc = tp::NetworkDesc;

// total = memory + gain * signal, and loud = total > limit.
onnx::Model meter() {
  onnx::Model model(17);
  model.producer("a test", "1.2").metadata("rate", "16000");
  model.input("signal", {"batch", 3})
      .input("memory", {"batch", 3})
      .input("gain", {3})
      .input("limit", onnx::Ints{}, Type::int64)
      .constant("unit", onnx::floats({3}, {1, 1, 1}))
      .node("Mul", {"gain", "unit"}, {"factor"})
      .node("Mul", {"signal", "factor"}, {"scaled"})
      .node("Add", {"memory", "scaled"}, {"total"})
      .node("Cast", {"limit"}, {"bound"}, {{"to", 1}})
      .node("Greater", {"total", "bound"}, {"loud"})
      .output("total", {"batch", 3})
      .output("loud", {"batch", 3}, Type::boolean)
      .output("scaled");
  return model;
}

const std::vector<Desc::Shape> two_rows = {{"batch", {2}}};

void is_invalid(const Desc& desc, std::initializer_list<const char*> words,
                const onnx::Model& model = meter()) {
  refused_with(load(model, desc).error(), ErrorCode::invalid_argument, words);
}

TEST_SUITE_BEGIN("network_descriptors");

TEST_CASE("an axis is fixed by its name, or by the shape of any input that has it") {
  for (const Desc& desc : {Desc{two_rows}, Desc{{{"signal", {2, 3}}}},
                           Desc{{{"memory", {2, 3}}, {"batch", {2}}, {"limit", {}}}}}) {
    const auto network = made(load(meter(), desc));
    const tp::NetworkInfo& info = network.info();
    REQUIRE(names_of(info.inputs) == Names{"signal", "memory", "gain", "limit"});
    REQUIRE(names_of(info.outputs) == Names{"total", "loud", "scaled"});
    CHECK(info.carried.empty());
    for (const tp::TensorInfo& tensor :
         {info.inputs[0], info.inputs[1], info.outputs[1], info.outputs[2]}) {
      CHECK(tensor.shape == Integers{2, 3});
      CHECK(tensor.size == 6);
    }
    CHECK(info.inputs[3].type == tp::ElementType::int64);
    CHECK(info.inputs[3].size == 1);
    CHECK(info.outputs[1].type == tp::ElementType::boolean);
  }
}

TEST_CASE("constants and carried values need no buffers") {
  const auto network = made(load(meter(), {.shapes = {{"batch", {1}}},
                                           .constants = {{"gain", {1, 2, 3}}, {"limit", 4}},
                                           .carry = {{"total", "memory"}}}));
  CHECK(names_of(network.info().inputs) == Names{"signal"});
  CHECK(names_of(network.info().outputs) == Names{"loud", "scaled"});
  CHECK(names_of(network.info().carried) == Names{"memory"});
  tp::NetworkState state = made(network.make_state());
  Booleans loud(3);
  Floats scaled(3);
  for (const Booleans& want : {Booleans{0, 0, 0}, {0, 0, 1}, {0, 1, 1}}) {
    ok(network.run({Floats{1, 1, 1}}, {loud, scaled}, state));
    same(scaled, Floats{1, 2, 3});
    same(loud, want);
  }
}

TEST_CASE("one constant value fills an input") {
  const auto network =
      made(load(meter(), {two_rows, {{"signal", 2}, {"memory", 1}, {"gain", -3}, {"limit", -6}}}));
  tp::NetworkState state = made(network.make_state());
  Floats total(6);
  Booleans loud(6);
  Floats scaled(6);
  ok(network.run({}, {total, loud, scaled}, state));
  same(total, Floats(6, -5));
  same(loud, Booleans(6, 1));
}

TEST_CASE("an open axis is named, with how to fix it") {
  is_invalid({}, {"signal", "batch", "shapes"});
  onnx::Model nameless;
  nameless.input("wave", {1, ""}).output("wave");
  is_invalid({}, {"wave", "axis 1", "shapes"}, nameless);
  CHECK(made(load(nameless, {{{"wave", {1, 7}}}})).info().outputs[0].size == 7);
  onnx::Model shapeless;
  shapeless.input_without_shape("wave").output("wave");
  is_invalid({}, {"wave", "shape"}, shapeless);
  CHECK(made(load(shapeless, {{{"wave", {2, 1, 4}}}})).info().outputs[0].size == 8);
}

TEST_CASE("shapes must fit the file and each other") {
  is_invalid({{{"batch", {2}}, {"ghost", {1}}}}, {"ghost"});
  is_invalid({{{"signal", {6}}}}, {"signal", "[6]"});
  is_invalid({{{"signal", {2, 4}}}}, {"signal", "4", "3"});
  is_invalid({{{"signal", {-2, 3}}}}, {"-2"});
  is_invalid({{{"batch", {-1}}}}, {"-1"});
  is_invalid({{{"batch", {2, 3}}}}, {"batch"});
  is_invalid({{{"batch", {}}}}, {"batch"});
  is_invalid({{{"batch", {2}}, {"signal", {5, 3}}}}, {"signal", "[2, 3]", "[5, 3]"});
  is_invalid({{{"signal", {2, 3}}, {"memory", {5, 3}}}}, {"2", "5"});
  is_invalid({{{"batch", {2}}, {"batch", {5}}}}, {"batch"});
  is_invalid({{{"signal", {2, 3}}, {"signal", {5, 3}}}}, {"signal"});
  for (const Index huge : {Index{1} << 40, INT64_MAX})
    CHECK(load(meter(), {{{"batch", {huge}}}}).error().code() == ErrorCode::limit_exceeded);
}

TEST_CASE("constants must fit their inputs") {
  is_invalid({two_rows, {{"ghost", 1}}}, {"ghost"});
  is_invalid({two_rows, {{"total", 1}}}, {"total"});
  is_invalid({two_rows, {{"gain", {1, 2}}}}, {"gain", "2", "3"});
  is_invalid({two_rows, {{"gain", std::vector<double>()}}}, {"gain"});
  is_invalid({two_rows, {{"gain", 1}, {"gain", 2}}}, {"gain"});
  for (const double value : {0.5, 1e19, double{kNan}})
    is_invalid({two_rows, {{"limit", value}}}, {"limit"});
}

TEST_CASE("a carried output must fit its input") {
  is_invalid({two_rows, {}, {{"ghost", "memory"}}}, {"ghost"});
  is_invalid({two_rows, {}, {{"total", "ghost"}}}, {"ghost"});
  is_invalid({two_rows, {}, {{"memory", "total"}}}, {"carry"});
  is_invalid({two_rows, {}, {{"total", "gain"}}}, {"total", "gain", "[2, 3]", "[3]"});
  is_invalid({two_rows, {}, {{"loud", "memory"}}}, {"loud", "memory", "float32"});
  is_invalid({two_rows, {}, {{"total", "memory"}, {"scaled", "memory"}}}, {"memory"});
  is_invalid({two_rows, {}, {{"total", "memory"}, {"total", "signal"}}}, {"total"});
  is_invalid({two_rows, {{"memory", 0}}, {{"total", "memory"}}}, {"memory"});
}

TEST_CASE("the storage and the options are checked") {
  is_invalid({.shapes = two_rows, .storage = static_cast<tp::WeightStorage>(9)}, {"storage", "9"});
  refused(load(meter(), {two_rows}, {static_cast<tp::Backend>(9)}), ErrorCode::invalid_argument,
          "backend");
}

TEST_CASE("narrow storage rounds the weights of each kind of layer") {
  constexpr Index kSize = 40;
  const Floats w = storable(Random(1).values(kSize * kSize, 0.25), tp::WeightStorage::f16);
  const Floats x = Random(2).values(3 * kSize);
  const auto layer = [](std::string_view op, const Floats& values) {
    const bool is_conv = op == "Conv";
    const bool is_rnn = op == "RNN";
    onnx::Model model;
    model.input("x", is_conv ? Integers{1, kSize, 3} : Integers{3, 1, kSize})
        .constant("w", onnx::floats(is_conv ? Integers{kSize, kSize, 1} : Integers{1, kSize, kSize},
                                    values))
        .node(op, is_rnn ? Names{"x", "w", "w"} : Names{"x", "w"}, {"y"},
              is_rnn ? onnx::Attributes{{"hidden_size", kSize}} : onnx::Attributes{})
        .output("y");
    return model;
  };
  on_each(targets(), [&](const Target& target) {
    const auto run = [&](const onnx::Model& model, tp::WeightStorage storage) {
      const auto network = made(load(model, {.storage = storage}, target.options()));
      tp::NetworkState state = made(network.make_state());
      Floats y(x.size(), kNan);
      ok(network.run({x}, {y}, state));
      return y;
    };
    for (const auto storage : {tp::WeightStorage::f16, tp::WeightStorage::bf16}) {
      Floats rounded;
      for (const float value : w)
        rounded.push_back(static_cast<float>(reference::stored(value, storage)));
      for (const std::string op : {"MatMul", "Conv", "RNN"}) {
        INFO(op);
        const Floats got = run(layer(op, w), storage);
        close_to(got, run(layer(op, rounded), tp::WeightStorage::f32), {3e-6});
        CHECK(!worst_element(got, run(layer(op, w), tp::WeightStorage::f32), {3e-5}).empty());
      }
    }
  });
}

TEST_CASE("inspect needs no shapes, and load tells the same about the file") {
  const tp::NetworkInfo open = made(tp::Network::inspect(meter().bytes()));
  REQUIRE(names_of(open.inputs) == Names{"signal", "memory", "gain", "limit"});
  REQUIRE(names_of(open.outputs) == Names{"total", "loud", "scaled"});
  CHECK(open.inputs[0].shape == Integers{-1, 3});
  CHECK(open.inputs[0].size == 0);
  CHECK(open.inputs[2].size == 3);
  CHECK(!open.outputs[2].has_shape);
  CHECK(open.steps.empty());
  const auto network = made(load(meter(), {two_rows}));
  CHECK(network.info().outputs[2].has_shape);
  for (const tp::NetworkInfo& info : {open, network.info()}) {
    CHECK(info.inputs[0].axis_names == Names{"batch", ""});
    CHECK(info.producer == "a test 1.2");
    CHECK(info.opset == 17);
    CHECK(info.weights == 3);
    CHECK(info.metadata == decltype(info.metadata){{"rate", "16000"}});
    std::string operators;
    for (const auto& op : info.operators) operators += op.name + std::to_string(op.count);
    CHECK(operators == "Add1Cast1Greater1Mul2");
  }
}

TEST_CASE("inspect marks the operators that load refuses") {
  onnx::Model model = meter();
  model.node("NonZero", {"total"}, {"places"}).output("places", Type::int64);
  const tp::NetworkInfo info = made(tp::Network::inspect(model.bytes()));
  REQUIRE(info.operators.size() == 5);
  for (const auto& op : info.operators) CHECK(op.is_supported == (op.name != "NonZero"));
  refused(load(model, {two_rows}), ErrorCode::unsupported, "NonZero");
}

TEST_CASE("a forced JIT generates what it can, and leaves the rest to Highway") {
  onnx::Model integers;
  integers.input("x", {5}, Type::int64).node("Mul", {"x", "x"}, {"y"}).output("y", Type::int64);
  on_each(targets(), [&](const Target& target) {
    made_on(target, load(meter(), {two_rows}, target.options()));
    CHECK(made(load(integers, {}, target.options())).backend() == tp::Backend::highway);
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
