// ONNX files with one thing wrong. Each refusal has the right code, and names the cause.
#include <algorithm>

#include "networks/onnx_check.h"

namespace test::onnx {
namespace {

TEST_SUITE_BEGIN("onnx_refusals");

tp::Result<tp::Network> load_text(std::string_view text) {
  return tp::Network::load(std::as_bytes(std::span(text)));
}

bool is_printable(std::string_view message) {
  return std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; });
}

// x goes through each operator in turn.
Model chain_of(const Names& operators) {
  Model model;
  model.input("0", {"open"}).output(std::to_string(operators.size()));
  for (std::size_t i = 0; i < operators.size(); ++i)
    model.node(operators[i], {std::to_string(i)}, {std::to_string(i + 1)});
  return model;
}

Model varied_model() {
  Graph branch;
  branch.node("Softmax", {"c"}, {"r"}, {{"axis", 1}}).output("r");
  Model model;
  model.input("x", {1, 2, 4}).constant("w", floats({2, 2, 1}, {1, 2, 3, 4}, Encoding::packed));
  model.constant("pads", integers({6}, {0, 0, 1, 0, 0, 1}, Encoding::packed));
  model.constant("scales", floats({3}, {1, 1, 2})).constant("yes", tensor(Type::boolean, {}, {1}));
  model.node("Pad", {"x", "pads"}, {"a"}, {{"mode", "wrap"}});
  model.node("Conv", {"a", "w"}, {"b"}, {{"strides", Ints{2}}})
      .node("Resize", {"b", "", "scales"}, {"c"});
  model.node("If", {"yes"}, {"y"}, {{"then_branch", branch}}).output("y");
  return model;
}

TEST_CASE("files of other kinds are recognised") {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, const char*> files[] = {
      {"", "the file is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 9\n", "git lfs pull"},
      {"\n\n<!DOCTYPE html><html>", "HTML"},
      {"PK\3\4archive/data.pkl", "torch.onnx.export"},
      {"\x80\2\x8a\nl", "pickle"},
      {"\xef\xbb\xbf {\"architecture\": \"WaveNet\"}", "AudioModel"},
      {"\x14\0\0\0ORTM\0\0"sv, "ORT format"},
      {"\x1c\0\0\0TFL3\0\0"sv, "TensorFlow Lite"},
      {"\2\0\0\0\0\0\0\0{}"sv, "safetensors"},
      {"hello", "another format"},
      {"\x08\x08\x3a\xff\xff\xff\xff\x0f", "cut short"},
  };
  for (const auto& [text, words] : files) {
    refused(load_text(text), kInvalid, words);
    refused(tp::Network::inspect(std::as_bytes(std::span(text))), kInvalid, words);
  }
  refused(tp::Network::load(std::filesystem::path("absent.onnx")), ErrorCode::unreadable,
          "absent.onnx");
}

TEST_CASE("a file that is cut short anywhere is refused") {
  const std::string text = varied_model().text();
  ok(load_text(text).error());
  for (std::size_t size = 1; size < text.size(); ++size)
    refused(load_text(text.substr(0, size)), kInvalid, "cut short");
}

TEST_CASE("a file with a changed byte loads, or is refused in plain text") {
  const std::string text = varied_model().text();
  for (std::size_t place = 0; place < text.size(); ++place) {
    for (const int bits : {0x01, 0x04, 0x80}) {
      std::string changed = text;
      changed[place] = static_cast<char>(changed[place] ^ bits);
      const tp::Result<tp::Network> result = load_text(changed);
      const std::string message = result.error().message();
      CAPTURE(message);
      CHECK(message.empty() == static_cast<bool>(result));
      CHECK(is_printable(message));
    }
  }
}

TEST_CASE("one message lists the unsupported operators, before any shape is asked for") {
  refused(load(chain_of({"TopK", "Relu", "my.domain:Gate", "Einsum", "TopK"})), kUnsupported,
          "unsupported operators: Einsum, TopK, my.domain.Gate");
  const auto quantised = load(chain_of({"QuantizeLinear", "DequantizeLinear"}));
  refused(quantised, kUnsupported, "float original with f16 storage");
  refused(quantised, kUnsupported, "DequantizeLinear, QuantizeLinear");

  Names many;
  for (int i = 100; i < 200; ++i) many.push_back("Operator" + std::to_string(i));
  refused(load(chain_of(many)), kUnsupported, "Operator115 and 84 more");

  Model with_function = chain_of({"local:Block"});
  with_function.model_fields += field(25, field(1, "Block"));
  refused(load(with_function), kUnsupported, "onnx.inliner");
}

TEST_CASE("names stay text in messages, and leave room for the cause") {
  Model model;
  model.node("Relu", {"a\x1b[2J\n\xff"}, {"y"}, {}, std::string(500, 'n') + "/end").output("y");
  refused(load(model), kInvalid,
          R"(nn/end": no input, initializer or node gives the value "a\x1b[2J\x0a\xff")");
}

TEST_CASE("graphs that do not hang together") {
  const auto with = [](const Graph& graph) {
    Model model;
    model.input("x", {2}).output("y").fields += graph.fields;
    return load(model);
  };
  refused(with(Graph()), kInvalid, "output \"y\": no input, initializer or node gives");
  refused(with(Graph().node("Relu", {"z"}, {"y"}).node("Relu", {"y"}, {"z"})), kInvalid,
          "depends on itself");
  refused(with(Graph().node("Relu", {"x"}, {"y"}).node("Abs", {"x"}, {"y"})), kInvalid,
          "two values have the name \"y\"");
  refused(with(Graph().node("Relu", {"x"}, {"z", "y"})), kInvalid, "got 2 outputs");
  refused(with(Graph().node("SplitToSequence", {"x"}, {"y"})), kUnsupported, "got a sequence");
  refused(with(Graph().constant("y", floats({3}, {1, 2}))), kInvalid,
          "initializer \"y\": got 8 bytes of values, expected 12");
  refused(with(Graph().constant("y", floats({1 << 30, 1 << 30}, {}))), kLimit, "initializer \"y\"");

  Graph nested = Graph().output("x");
  for (int depth = 0; depth < 40; ++depth)
    nested = Graph().node("If", {"c"}, {"y"}, {{"then_branch", nested}});
  refused(with(nested), kLimit, "nested more than 32 deep");
}

TEST_CASE("opsets and types that are not supported are named") {
  const Data x = counting({2});
  ok(load(Single{"Relu", {x}, {}, 32}.model()).error());
  refused(load(Single{"Relu", {x}, {}, 33}.model()), kUnsupported, "opset: got 33");
  refused(load(Single{"Relu", {x}, {}, 0}.model()), kInvalid, "no opset");
  Single{"Selu", {x}, {}, 5}.is_refused(kUnsupported, "got opset 5, expected 6 or later");
  Single{"Add", {x, x}, {{"broadcast", 1}, {"axis", 0}}, 6}.is_refused(kUnsupported,
                                                                       "\"axis\" of opset 6");

  const std::pair<Type, const char*> types[] = {{Type::float64, "float64"},
                                                {Type::string, "string"},
                                                {Type::uint64, "uint64"},
                                                {Type::complex64, "complex64"},
                                                {Type::float8e4m3fn, "float8e4m3fn"},
                                                {Type{99}, "with the number 99"}};
  for (const auto& [type, name] : types) {
    refused(load(Single{"Identity", {counting({2}, type)}}.model()), kUnsupported,
            std::string("input \"x0\": the type ") + name);
    if (type == Type::float64) continue;
    Single{"Cast", {x}, {{"to", static_cast<int>(type)}}}.is_refused(kUnsupported, name);
    Single{"Identity", {header(type, {0})}}.is_refused(kUnsupported, name);
  }
}

TEST_CASE("a value that must be known names the inputs that it depends on") {
  Model model;
  model.input("x", {2, 3}).input("rows", {1}, Type::int64).input("columns", {1}, Type::int64);
  model.node("Concat", {"rows", "columns"}, {"shape"}, {{"axis", 0}});
  model.node("Reshape", {"x", "shape"}, {"y"}).output("y");
  refused(
      load(model), kUnsupported,
      R"(Reshape "y": shape must be known at load time, but depends on the inputs "rows", "columns")");
  refused(load(model, {.constants = {{"rows", 3}}}), kUnsupported, "the input \"columns\", which");
  agree(run(load(model, {.constants = {{"rows", 3}, {"columns", 2}}}), {counting({2, 3})}),
        {counting({3, 2})});
}

TEST_CASE("forms that are not supported") {
  const Data x = counting({1, 1, 2});
  const Tensor one = floats({1}, {1});
  const Tensor scales = floats({3}, {1, 1, 0.5f});
  Single{"Relu", {x}, {{"slope", 1.0f}}}.is_refused(kUnsupported, "the attribute \"slope\"");
  Single{"Resize", {x, kNone, scales}, {{"mode", "cubic"}}}.is_refused(kUnsupported, "\"cubic\"");
  Single{"Resize", {x, scales}, {}, 10}.is_refused(kUnsupported, "opset 10");
  Single{"BatchNormalization", {x, one, one, one, one}, {{"training_mode", 1}}}.is_refused(
      kUnsupported, "training mode");
  Single{"BatchNormalization", {x, one, one, one, one}, {}, 9}.is_refused(kUnsupported,
                                                                          "training mode", 5);
  Single{"Dropout", {x, kNone, tensor(Type::boolean, {}, {1})}}.is_refused(kUnsupported,
                                                                           "training mode");
  Single{"Conv", {counting({1, 1, 1, 1, 1}), counting({1, 1, 1, 1, 1})}}.is_refused(
      kUnsupported, "got 3 spatial axes");
  Single{"RNN", {x, x, counting({1, 1, 1})}}.is_refused(kUnsupported, "W must be known");
  Single{"RNN", {x, x, x}, {{"activations", Names{"Mish"}}}}.is_refused(kUnsupported, "\"Mish\"");
  Single{"Mod", {x, one}, {{"fmod", 1}}}.is_refused(kUnsupported, "A must be known");
  Single{"Constant", {}, {{"value_string", "a"}}}.is_refused(kUnsupported, "string");
}

TEST_CASE("nodes that break the specification") {
  const Data x = counting({2, 3});
  const Data image = counting({1, 1, 4});
  const Tensor w = floats({1, 1, 2}, {1, 1});
  const std::pair<Single, const char*> nodes[] = {
      {{"Add", {x}}, "input 1 is missing"},
      {{"Relu", {x, x}}, "got 2 inputs"},
      {{"And", {x, x}}, "got float32, expected bool"},
      {{"Elu", {x}, {{"alpha", 1}}}, "alpha: expected a float"},
      {{"Elu", {x}, {{"alpha", 1.0f}, {"alpha", 2.0f}}}, "alpha twice"},
      {{"Clip", {x, x}}, "got 6 values, expected 1"},
      {{"Concat", {x, x}}, "the attribute axis is missing"},
      {{"Softmax", {x}, {{"axis", 2}}}, "got the axis 2, but the rank is 2"},
      {{"Transpose", {x}, {{"perm", Ints{1, -1}}}}, "got the axis 1 twice"},
      {{"Squeeze", {x, list({0})}}, "axis 0: got the size 2"},
      {{"Reshape", {x, list({-1, -1})}}, "-1 twice"},
      {{"Reshape", {x, list({4, -1})}}, "no size for -1"},
      {{"Reshape", {x, list({1, 6, 0})}}, "got 0 for axis 2"},
      {{"Reshape", {x, floats({1}, {6})}}, "shape: got float32"},
      {{"Slice", {x, list({0}), list({1}), list({0}), list({0})}}, "steps: got 0"},
      {{"Slice", {x, list({0}), list({1, 1})}}, "ends: got 2 values"},
      {{"Split", {x, list({1})}}, "got a sum of 1"},
      {{"Pad", {x, list({1, 1})}}, "pads: got 2 values, expected 4"},
      {{"Pad", {x, list({-2, 0, 1, 0})}, {{"mode", "edge"}}}, "no values left"},
      {{"Tile", {x, list({1, -1})}}, "repeats: got -1"},
      {{"Range", {scalar(0), scalar(1), scalar(0)}}, "delta: got 0"},
      {{"Resize", {x}}, "either scales or sizes"},
      {{"Resize", {x, kNone, floats({2}, {1, kNan})}}, "scales: got nan"},
      {{"Gemm", {image, x}}, "expected a rank of 2"},
      {{"Gemm", {x, x, counting({2, 2, 2})}, {{"transB", 1}}}, "C: got the shape [2, 2, 2]"},
      {{"Conv", {image, w}, {{"kernel_shape", Ints{3}}}}, "kernel_shape"},
      {{"Conv", {image, w}, {{"strides", Ints{0}}}}, "strides: got 0"},
      {{"Conv", {image, w}, {{"pads", Ints{1, 1}}, {"auto_pad", "VALID"}}},
       "both pads and auto_pad"},
      {{"Conv", {image, w, floats({2}, {1, 2})}}, "B: got 2 values, expected 1"},
      {{"MaxPool", {image}}, "kernel_shape is missing"},
      {{"GroupNormalization", {x, x, x}, {{"num_groups", 2}}}, "3 channels"},
      {{"DepthToSpace", {counting({1, 2, 1, 1})}, {{"blocksize", 2}}}, "multiple of 4"},
  };
  for (const auto& [node, words] : nodes) node.is_refused(kInvalid, words);
}

TEST_CASE("a few bytes cannot ask for huge tables") {
  constexpr Index kMany = 200000000;
  const Data x = counting({2});
  Single{"Pad", {x, list({kMany, 0})}, {{"mode", "edge"}}}.is_refused(kLimit, "tables");
  Single{"Resize", {x, kNone, kNone, list({kMany})}}.is_refused(kLimit, "tables");
  Single{"Range", {scalar(0), scalar(kInf), scalar(1)}}.is_refused(kLimit, "tables");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test::onnx
