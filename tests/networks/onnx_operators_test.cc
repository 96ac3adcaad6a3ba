// The rarer forms of the operators, with values that are worked out by hand.
#include <cmath>
#include <limits>

#include "networks/onnx_check.h"

namespace test::onnx {
namespace {

TEST_SUITE_BEGIN("onnx_operators");

constexpr Index kLowest = std::numeric_limits<Index>::min();
constexpr Index kHighest = std::numeric_limits<Index>::max();

Tensor integer(Index value) { return integers({}, {value}); }
Attribute to(Type type) { return {"to", static_cast<int>(type)}; }

TEST_CASE("casts truncate, and wrap around in narrow types") {
  const Data x = int64s({5}, {-129, -1, 127, 200, 4294967299.0});
  Single{"Cast", {x}, {to(Type::int8)}}.gives(int64s({5}, {127, -1, 127, -56, 3}));
  Single{"Cast", {x}, {to(Type::uint8)}}.gives(int64s({5}, {127, 255, 127, 200, 3}));
  Single{"Cast", {x}, {to(Type::uint16)}}.gives(int64s({5}, {65407, 65535, 127, 200, 3}));
  Single{"Cast", {x}, {to(Type::int32)}}.gives(int64s({5}, {-129, -1, 127, 200, 3}));
  const Data y = {{4}, {-1.75, 0, 0.25, 2.5}};
  Single{"Cast", {y}, {to(Type::int32)}}.gives(int64s({4}, {-1, 0, 0, 2}));
  Single{"Cast", {y}, {to(Type::boolean)}}.gives(booleans({4}, {1, 0, 1, 1}));
  Single{"Cast", {y}, {to(Type::float16)}}.gives(y);
  Single{"CastLike", {x, tensor(Type::int8, {0}, {})}}.gives(int64s({5}, {127, -1, 127, -56, 3}));
}

TEST_CASE("casts to 16-bit floats round to the nearest, with ties to even") {
  Single{"Cast",
         {Data{{8}, {1 + 0x1p-11, -1 - 0x3p-11, 0.1, 0x5p-25, 65519, -65520, 0, kInfinity}}},
         {to(Type::float16)}}
      .gives({{8}, {1, -1 - 0x1p-9, 0x1.998p-4, 0x1p-23, 65504, -kInfinity, 0, kInfinity}}, 0);
  Single{"Cast",
         {Data{{6}, {1 + 0x1p-8, -1 - 0x3p-8, 0.1, 0x1.018p120, 0x1.ffp127, -kInfinity}}},
         {to(Type::bfloat16)}}
      .gives({{6}, {1, -1 - 0x1p-6, 0x1.9ap-4, 0x1.02p120, kInfinity, -kInfinity}}, 0);
}

TEST_CASE("a value keeps its narrow type from node to node") {
  Model model;
  model.input("x", {2}, Type::uint8).constant("shape", list({2, 1}));
  model.node("Reshape", {"x", "shape"}, {"a"}).node("Add", {"a", "a"}, {"sum"});
  model.node("ArgMax", {"x"}, {"place"}).constant("many", integer(1000));
  model.node("Mul", {"place", "many"}, {"wide"});
  model.output("sum", Type::uint8).output("wide", Type::int64);
  agree(run(load(model), {int64s({2}, {3, 200})}), {int64s({2, 1}, {6, 144}), int64s({1}, {1000})});
}

TEST_CASE("formulas of integers are exact") {
  const Data x = int64s({4}, {-7, 7, -7, 16777217});
  const Data y = int64s({4}, {2, -2, -2, 2});
  Single{"Div", {x, y}}.gives(int64s({4}, {-3, -3, 3, 8388608}));
  Single{"Mod", {x, y}}.gives(int64s({4}, {1, -1, -1, 1}));
  Single{"Mod", {x, y}, {{"fmod", 1}}}.gives(int64s({4}, {-1, 1, -1, 1}));
  Single{"Relu", {x}}.gives(int64s({4}, {0, 7, 0, 16777217}));
  Single{"PRelu", {x, y}}.gives(int64s({4}, {-14, 7, 14, 16777217}));
  Single{"Clip", {x, kNone, integer(5)}}.gives(int64s({4}, {-7, 5, -7, 5}));
  Single{"Equal", {x, integer(16777216)}}.gives(booleans({4}, {0, 0, 0, 0}));
  Single{"MatMul", {x, y}}.gives(int64s({}, {33554420}));
}

TEST_CASE("Pow takes a base and an exponent of different types") {
  Single{"Pow", {Data{{2}, {-2, 0.5}}, int64s({2}, {3, -2})}}.gives({{2}, {-8, 4}});
  Single{"Pow", {int64s({2}, {3, 10}), Data{{2}, {17, 0.5}}}}.gives(int64s({2}, {129140163, 3}));
}

TEST_CASE("older opsets have attributes for what are now inputs") {
  const Data x = counting({4});
  Single{"Clip", {x}, {{"min", 2.0f}, {"max", 3.0f}}, 6}.gives({{4}, {2, 2, 3, 3}});
  Single{"Pad", {x}, {{"pads", Ints{1, -2}}, {"value", 9.0f}}, 2}.gives({{3}, {9, 1, 2}});
  Single{"Slice", {x}, {{"starts", Ints{1}}, {"ends", Ints{-1}}}, 9}.gives({{2}, {2, 3}});
  Single{"Split", {x}, {{"split", Ints{1, 3}}}, 11}.gives_all({{{1}, {1}}, {{3}, {2, 3, 4}}});
  Single{"Unsqueeze", {x}, {{"axes", Ints{-1, 0}}}, 11}.gives(counting({1, 4, 1}));
  Single{"Squeeze", {counting({1, 4, 1})}, {{"axes", Ints{2}}}, 11}.gives(counting({1, 4}));
  Single{"ReduceSum", {counting({2, 2})}, {{"axes", Ints{0}}}, 11}.gives({{1, 2}, {4, 6}});
}

TEST_CASE("some operators meant something else in older opsets") {
  const Data zeros = {{1, 2, 2}, {0, 0, 0, 0}};
  Single{"Softmax", {zeros}, {}, 12}.gives({{1, 2, 2}, Numbers(4, 0.25)});
  Single{"Softmax", {zeros}, {{"axis", 1}}, 13}.gives({{1, 2, 2}, Numbers(4, 0.5)});
  const Data minus = {{1, 2, 2}, Numbers(4, -1)};
  Single{"PRelu", {minus, floats({2}, {2, 3})}, {}, 6}.gives({{1, 2, 2}, {-2, -2, -3, -3}});
  Single{"PRelu", {minus, floats({2}, {2, 3})}, {}, 7}.gives({{1, 2, 2}, {-2, -3, -2, -3}});
  // Each group is one below and one above its mean.
  Single{"GroupNormalization",
         {Data{{1, 4, 1}, {1, 3, 7, 5}}, floats({2}, {2, 3}), floats({2}, {10, 20})},
         {{"num_groups", 2}, {"epsilon", 0.0f}},
         18}
      .gives({{1, 4, 1}, {8, 12, 23, 17}});
}

TEST_CASE("normalising gives its further outputs, and takes parameters at run time") {
  const Data x = {{2, 2}, {1, 5, 0, 8}};
  Single{"LayerNormalization", {x, Data{{2}, {1, 2}}}, {{"epsilon", 0.0f}}}.gives_all(
      {{{2, 2}, {-1, 2, -1, 2}}, {{2, 1}, {3, 4}}, {{2, 1}, {0.5, 0.25}}});
  Single{"BatchNormalization",
         {x, Data{{2}, {2, 3}}, Data{{2}, {10, 20}}, Data{{2}, {1, 2}}, Data{{2}, {3, 8}}},
         {{"epsilon", 1.0f}}}
      .gives({{2, 2}, {10, 23, 9, 26}});
  Single{"Dropout", {x, scalar(0), tensor(Type::boolean, {}, {1})}}.gives_all(
      {x, booleans({2, 2}, {1, 1, 1, 1})});
}

TEST_CASE("reductions of no axes, of no values, and of integers") {
  const Data x = {{2}, {-3, 4}};
  const Attribute noop = {"noop_with_empty_axes", 1};
  Single{"ReduceSumSquare", {x}, {noop}}.gives({{2}, {9, 16}});
  Single{"ReduceL2", {x, list({})}, {noop}}.gives({{2}, {3, 4}});
  Single{"ReduceL2", {x, list({})}}.gives({{1}, {5}});
  Single{"ReduceMax", {Data{{}, {7}}}}.gives({{}, {7}});
  Single{"ReduceProd", {counting({2, 0}), list({1})}}.gives({{2, 1}, {1, 1}});
  Single{"ReduceMax", {counting({0})}}.gives({{1}, {-kInfinity}});
  Single{"ReduceMax", {counting({0}, Type::int8)}}.gives(int64s({1}, {-128}));
  Single{"ReduceMin", {counting({0}, Type::uint8)}}.gives(int64s({1}, {255}));
  Single{"ReduceMin", {booleans({2, 2}, {1, 1, 0, 1}), list({1})}}.gives(booleans({2, 1}, {1, 0}));
  Single{"ReduceProd", {counting({15}, Type::int64)}}.gives(int64s({1}, {1307674368000}));
  Single{"ReduceMean", {int64s({2}, {-3, -4})}, {{"keepdims", 0}}}.gives(int64s({}, {-3}));
  const Data ties = {{4}, {2, 1, 2, 1}};
  Single{"ArgMax", {ties}, {{"select_last_index", 1}}}.gives(int64s({1}, {2}));
  Single{"ArgMin", {ties}, {{"select_last_index", 1}, {"keepdims", 0}}}.gives(int64s({}, {3}));
}

TEST_CASE("Slice clamps any start, end and step") {
  const auto sliced = [](Index start, Index end, Index step, const Numbers& want) {
    Single{"Slice", {counting({5}), list({start}), list({end}), kNone, list({step})}}.gives(
        {{std::ssize(want)}, want});
  };
  sliced(kHighest, kLowest, -2, {5, 3, 1});
  sliced(kLowest, kHighest, kHighest, {1});
  sliced(-1, kLowest, kLowest, {5});
  sliced(3, 1, 1, {});
  sliced(5, 9, 1, {});
  sliced(3, 0, -1, {4, 3, 2});
}

TEST_CASE("Pad repeats the input as often as it has to, and cuts first") {
  const auto padded = [](const char* mode, Index before, Index after, const Numbers& want) {
    Single{"Pad", {counting({1, 3}), list({before, after}), kNone, list({-1})}, {{"mode", mode}}}
        .gives({{1, std::ssize(want)}, want});
  };
  padded("reflect", 5, 1, {2, 1, 2, 3, 2, 1, 2, 3, 2});
  padded("wrap", 4, 1, {3, 1, 2, 3, 1, 2, 3, 1});
  padded("edge", 2, 1, {1, 1, 1, 2, 3, 3});
  padded("wrap", -1, 2, {2, 3, 2, 3});
  padded("reflect", 2, -2, {1, 1, 1});
  Single{"Pad", {counting({1}), list({1, 0}), Data{{}, {8}}}}.gives({{2}, {8, 1}});
}

TEST_CASE("shapes with zeros, and tiles") {
  Single{"Reshape", {counting({2, 0}), list({0, 3})}, {{"allowzero", 1}}}.gives(counting({0, 3}));
  Single{"Reshape", {counting({2, 0}), list({0, -1})}}.gives(counting({2, 0}));
  Single{"Squeeze", {counting({1, 2, 1})}}.gives(counting({2}));
  Single{"Flatten", {counting({2, 3})}, {{"axis", 2}}}.gives(counting({6, 1}));
  Single{"Tile", {counting({2, 1}), list({2, 2})}}.gives({{4, 2}, {1, 1, 2, 2, 1, 1, 2, 2}});
  Single{"Tile", {counting({2}), list({0})}}.gives(counting({0}));
}

TEST_CASE("ScatterND combines updates, also at one place") {
  const auto scattered = [](const char* reduction, const Numbers& want) {
    Single{"ScatterND",
           {counting({3}), int64s({3, 1}, {1, -2, 2}), Data{{3}, {5, -1, 4}}},
           {{"reduction", reduction}}}
        .gives({{3}, want});
  };
  scattered("add", {1, 6, 7});
  scattered("mul", {1, -10, 12});
  scattered("min", {1, -1, 3});
  scattered("max", {1, 5, 4});
}

TEST_CASE("Resize places its outputs by each transformation") {
  // Linear interpolation of 1, 2, 3, 4 gives back the place, plus 1.
  const auto resized = [](const char* transform, float scale, const Numbers& want) {
    INFO(std::string(transform));
    Single{"Resize",
           {counting({4}), kNone, floats({1}, {scale})},
           {{"mode", "linear"}, {"coordinate_transformation_mode", transform}}}
        .gives({{std::ssize(want)}, want});
  };
  resized("half_pixel", 0.625f, {1.3, 2.9});
  resized("half_pixel_symmetric", 0.625f, {1.7, 3.3});
  resized("asymmetric", 0.625f, {1, 2.6});
  resized("align_corners", 0.625f, {1, 4});
  resized("tf_half_pixel_for_nn", 0.625f, {1.8, 3.4});
  resized("half_pixel", 0.25f, {2.5});
  resized("pytorch_half_pixel", 0.25f, {1});
  Single{"Resize",
         {counting({4}), floats({2}, {0.5f, 1.5f}), kNone, list({5})},
         {{"mode", "linear"},
          {"coordinate_transformation_mode", "tf_crop_and_resize"},
          {"extrapolation_value", 9.0f}}}
      .gives({{5}, {2.5, 3.25, 4, 9, 9}});
  Single{"Resize",
         {counting({4}), floats({2}, {0, 0.5f}), kNone, list({4})},
         {{"mode", "linear"}, {"coordinate_transformation_mode", "tf_crop_and_resize"}}}
      .gives({{4}, {1, 1.5, 2, 2.5}});
  Single{"Resize", {counting({2}), floats({1}, {2})}, {{"mode", "linear"}}, 10}.gives(
      {{4}, {1, 1.5, 2, 2}});
}

TEST_CASE("Resize rounds, filters and keeps proportions") {
  const auto rounded = [](const char* mode, const Numbers& want) {
    Single{"Resize",
           {counting({2}, Type::int64), floats({0}, {}), floats({0}, {}), list({8})},
           {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", mode}},
           11}
        .gives(int64s({8}, want));
  };
  rounded("floor", {1, 1, 1, 1, 2, 2, 2, 2});
  rounded("round_prefer_floor", {1, 1, 1, 2, 2, 2, 2, 2});
  rounded("round_prefer_ceil", {1, 1, 2, 2, 2, 2, 2, 2});
  rounded("ceil", {1, 2, 2, 2, 2, 2, 2, 2});
  // 3 / 0.6 is 5, though float32 has a little more than 0.6.
  Single{"Resize",
         {counting({7}), kNone, floats({1}, {0.6f})},
         {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}}
      .gives({{4}, {1, 2, 4, 6}});

  // The weights are 1, 3, 3, 1, and one of them lies outside.
  Single filter = {
      "Resize", {counting({4}), kNone, kNone, list({2})}, {{"mode", "linear"}, {"antialias", 1}}};
  filter.gives({{2}, {13.0 / 8, 27.0 / 8}});
  filter.attributes.emplace_back("exclude_outside", 1);
  filter.gives({{2}, {12.0 / 7, 23.0 / 7}});

  const auto fitted = [](const char* policy) {
    return Single{"Resize",
                  {counting({1, 1, 2}), kNone, kNone, list({2, 2})},
                  {{"axes", Ints{-1, 1}}, {"keep_aspect_ratio_policy", policy}}};
  };
  fitted("not_larger").gives(counting({1, 1, 2}));
  fitted("not_smaller").gives({{1, 2, 4}, {1, 1, 2, 2, 1, 1, 2, 2}});
}

TEST_CASE("windows are padded as auto_pad and output_shape say") {
  const Data x = counting({1, 1, 3});
  const Tensor w = floats({1, 1, 2}, {1, 10});
  Single{"Conv", {x, w}, {{"auto_pad", "SAME_UPPER"}}}.gives({{1, 1, 3}, {21, 32, 3}});
  Single{"Conv", {x, w}, {{"auto_pad", "SAME_LOWER"}}}.gives({{1, 1, 3}, {10, 21, 32}});
  Single{"Conv", {x, w, Data{{1}, {0.5}}}, {{"auto_pad", "VALID"}}}.gives(
      {{1, 1, 2}, {21.5, 32.5}});
  // All of it is 1, 12, 23, 30.
  const Attribute three = {"output_shape", Ints{3}};
  Single{"ConvTranspose", {x, w}, {three}}.gives({{1, 1, 3}, {12, 23, 30}});
  Single{"ConvTranspose", {x, w}, {three, {"auto_pad", "SAME_UPPER"}}}.gives(
      {{1, 1, 3}, {1, 12, 23}});
  Single{"ConvTranspose", {x, w, floats({1}, {1})}, {{"output_shape", Ints{1, 1, 6}}}}.gives(
      {{1, 1, 6}, {2, 13, 24, 31, 1, 1}});
  Single{"MaxPool",
         {Data{{1, 1, 2, 2}, {1, 9, 3, 4}, Type::uint8}},
         {{"kernel_shape", Ints{2, 2}}, {"storage_order", 1}}}
      .gives_all({int64s({1, 1, 1, 1}, {9}), int64s({1, 1, 1, 1}, {2})});
}

TEST_CASE("a convolution does not store the padding that its stride skips") {
  constexpr Index kFar = Index{1} << 27;
  Single{"Conv",
         {Data{{1, 1, 2, 2}, {1, 2, 3, 4}}, floats({1, 1, 2, 2}, {1, 10, 100, 1000})},
         {{"pads", Ints(4, kFar)}, {"strides", Ints(2, kFar)}}}
      .gives({{1, 1, 3, 3}, {0, 0, 0, 0, 4321, 0, 0, 0, 0}});
}

TEST_CASE("recurrent layers take directions, lengths, activations and a clip") {
  // h = f(x + h), for two steps of two streams.
  const Data x = {{2, 2, 1}, {1, -2, 3, -4}};
  const Tensor ones = floats({2, 1, 1}, {1, 1});
  Single both = {"RNN",
                 {x, ones, ones},
                 {{"direction", "bidirectional"},
                  {"activations", Names{"Relu", "affine"}},
                  {"activation_alpha", Floats{2}},
                  {"activation_beta", Floats{1}}}};
  both.gives_all({{{2, 2, 2, 1}, {1, 0, 17, -17, 4, 0, 7, -7}}, {{2, 2, 1}, {4, 0, 17, -17}}});
  both.arguments.insert(both.arguments.end(), {kNone, Data{{2}, {2, 1}, Type::int32}});
  both.gives_all({{{2, 2, 2, 1}, {1, 0, 17, -3, 4, 0, 7, 0}}, {{2, 2, 1}, {4, 0, 17, -3}}});

  const Tensor one = floats({1, 1, 1}, {1});
  Single{"RNN",
         {x, one, one, kNone, kNone, Data{{2, 1, 1}, {5, 0}}},
         {{"layout", 1},
          {"clip", 4.0f},
          {"activations", Names{"LeakyRelu"}},
          {"activation_alpha", Floats{0.5f}}}}
      .gives_all({{{2, 2, 1, 1}, {4, 2, 3, -0.5}}, {{2, 1, 1}, {2, -0.5}}});
  Single{"RNN", {Data{{1, 1, 1}, {0.5}}, one, one}, {{"activations", Names{"ScaledTanh"}}}}.gives(
      {{1, 1, 1, 1}, {std::tanh(0.5)}});

  // The gates are i = 0.25, o = 0.5 and f = 1 - i, and the candidate is 2.
  Single{"LSTM",
         {Data{{1, 1, 1}, {1}}, floats({1, 4, 1}, {0.25f, 0.5f, 9, 2}),
          floats({1, 4, 1}, {0, 0, 0, 0}), kNone, kNone, kNone, Data{{1, 1, 1}, {4}}},
         {{"input_forget", 1}, {"activations", Names{"Relu", "Relu", "Relu"}}}}
      .gives_all({{{1, 1, 1, 1}, {1.75}}, {{1, 1, 1}, {1.75}}, {{1, 1, 1}, {3.5}}});
}

TEST_CASE("constants come in every form") {
  Single{"Constant", {}, {{"value_float", 1.5f}}}.gives({{}, {1.5}});
  Single{"Constant", {}, {{"value_floats", Floats{1, 2}}}}.gives(counting({2}));
  Single{"Constant", {}, {{"value_int", -3}}}.gives(int64s({}, {-3}));
  Single{"Constant", {}, {{"value_ints", Ints{}}}}.gives(int64s({0}, {}));
  for (const Tensor& places : {list({1, 2}), integers({2, 2}, {0, 1, 1, 0})}) {
    const std::string sparse =
        field(1, floats({2}, {5, 6}).fields) + field(2, places.fields) + field(3, 2) + field(3, 2);
    Single{"Constant", {}, {{"sparse_value", 11, field(22, sparse)}}}.gives({{2, 2}, {0, 5, 6, 0}});
  }
  Single{"ConstantOfShape", {list({2})}}.gives({{2}, {0, 0}});
  Single{"ConstantOfShape", {list({})}, {{"value", tensor(Type::int32, {1}, {7})}}}.gives(
      int64s({}, {7}));
  Single{"Range", {integer(10), integer(3), integer(-3)}}.gives(int64s({3}, {10, 7, 4}));
  Single{"Range", {integer(1), integer(1), integer(2)}}.gives(int64s({0}, {}));
  Single{"Range", {integer(kLowest), integer(kHighest), integer(Index{1} << 62)}}.gives(
      int64s({4}, {-0x1p63, -0x1p62, 0, 0x1p62}));
  Single{"Range", {scalar(1), scalar(0), scalar(-0.375f)}}.gives({{3}, {1, 0.625, 0.25}});
  Single{"Mod", {floats({2}, {-5.5f, 1e10f}), scalar(3)}, {{"fmod", 1}}}.gives({{2}, {-2.5, 1}});
}

TEST_CASE("a sequence is split by a size, by a list, or into single entries") {
  const auto part = [](const std::optional<Tensor>& split, Index position) {
    Model model;
    model.input("x", {1, 5}).constant("i", integer(position));
    if (split) model.constant("split", *split);
    model.node("SplitToSequence", {"x", split ? "split" : ""}, {"s"},
               {{"axis", -1}, {"keepdims", 0}});
    model.node("Identity", {"s"}, {"t"}).node("SequenceAt", {"t", "i"}, {"y"}).output("y");
    return load(model);
  };
  const Data x = counting({1, 5});
  agree(run(part({}, 1), {x}), {{{1}, {2}}});
  agree(run(part(integer(3), -1), {x}), {{{1, 2}, {4, 5}}});
  agree(run(part(list({1, 0, 4}), 2), {x}), {{{1, 4}, {2, 3, 4, 5}}});
  refused(part(integer(3), 2), kInvalid, "position: got 2, expected -2 to 1");
  refused(part(list({1, 1}), 0), kInvalid, "got a sum of 2");
}

TEST_CASE("If translates the branch that is taken, which sees the names around it") {
  Graph inner;
  inner.constant("k", scalar(10)).node("Mul", {"twice", "k"}, {"r"}).output("r");
  Graph foreign;
  foreign.node("Unheard", {"x"}, {"r"}).output("r");
  Graph outer;
  outer.node("If", {"c"}, {"s"}, {{"then_branch", inner}, {"else_branch", foreign}})
      .output("s")
      .output("x");
  Model model;
  model.input("x", {2}).input("c", {}, Type::boolean).node("Add", {"x", "x"}, {"twice"});
  model.node("If", {"c"}, {"y", "z"}, {{"then_branch", outer}, {"else_branch", foreign}}, "choose");
  model.output("y").output("z");
  agree(run(load(model, {.constants = {{"c", 1}}}), {counting({2})}),
        {{{2}, {20, 40}}, counting({2})});
  refused(load(model, {.constants = {{"c", 0}}}), kUnsupported,
          "If \"choose\": unsupported operator: Unheard");
  refused(load(model), kUnsupported,
          "the condition must be known at load time, but depends on the input \"c\", which can be "
          "fixed as a constant");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test::onnx
