// How an ONNX file may hold its weights, and what it tells about itself.
#include <bit>
#include <cmath>

#include "networks/onnx_check.h"
#include "support/temporary_folder.h"

namespace test::onnx {
namespace {

TEST_SUITE_BEGIN("onnx_files");

namespace fs = std::filesystem;

// Its output is the initializer w.
Model holding(const Tensor& tensor) {
  Model model;
  model.constant("w", tensor).node("Identity", {"w"}, {"y"}).output("y", Type{});
  return model;
}

Index bits_of(double value) { return std::bit_cast<Index>(value); }

TEST_CASE("each type is read raw, packed and unpacked") {
  struct Case {
    Type type;
    Ints stored;
    Data want;
  };
  const Case cases[] = {
      {Type::float32, {0x3fc00000, 0xff800000}, {{2}, {1.5, -kInfinity}}},
      {Type::float64, {bits_of(-2.5), bits_of(0.1)}, {{2}, {-2.5, 0.1f}}},
      {Type::float16,
       {0xc100, 0x0001, 0x7bff, 0x7c00, 0x7e00},
       {{5}, {-2.5, 0x1p-24, 65504, kInfinity, std::nan("")}}},
      {Type::bfloat16, {0xc020, 0x3f81}, {{2}, {-2.5, 1 + 0x1p-7}}},
      {Type::boolean, {0, 1, 2}, booleans({3}, {0, 1, 1})},
      {Type::int8, {-128, 127}, int64s({2}, {-128, 127})},
      {Type::uint8, {0, 255}, int64s({2}, {0, 255})},
      {Type::int16, {-32768, 300}, int64s({2}, {-32768, 300})},
      {Type::uint16, {65535}, int64s({}, {65535})},
      {Type::int32, {-70000}, int64s({1, 1}, {-70000})},
      {Type::uint32, {4000000000}, int64s({1}, {4000000000})},
      {Type::int64, {-5000000000}, int64s({1}, {-5000000000})},
      {Type::float32, {}, {{3, 0}, {}}},
  };
  for (const Case& c : cases) {
    for (const Encoding encoding : {Encoding::raw, Encoding::packed, Encoding::unpacked}) {
      CAPTURE(c.type);
      CAPTURE(encoding);
      agree(run(load(holding(tensor(c.type, c.want.shape, c.stored, encoding)))), {c.want}, 0);
    }
  }
}

TEST_CASE("the bytes may lie at any address, and need not outlive the load") {
  const std::vector<std::byte> bytes = holding(tensor_of(counting({9}, Type::int64))).bytes();
  for (std::size_t offset = 0; offset < 8; ++offset) {
    std::vector<std::byte> moved(offset);
    moved.insert(moved.end(), bytes.begin(), bytes.end());
    auto network = tp::Network::load(std::span(moved).subspan(offset));
    std::ranges::fill(moved, std::byte{0xff});
    agree(run(std::move(network)), {counting({9}, Type::int64)});
  }
}

TEST_CASE("external weights are read from inside the model's folder, and from nowhere else") {
  using Entries = std::vector<std::pair<std::string, std::string>>;
  const TemporaryFolder root;
  fs::create_directories(root.path / "model" / "parts");
  const std::string values = little_endian(0x3f800000, 4) + little_endian(0x40000000, 4);
  const fs::path inside = root.write("model/parts/w.data", "abc" + values + "d");
  const fs::path outside = root.write("model.data", values);
  const auto with = [&](const Entries& entries) {
    return tp::Network::load(
        root.write("model/m.onnx", holding(external(Type::float32, {2}, entries)).text()));
  };
  const auto at = [&](const std::string& location, const char* offset = "3") {
    return with({{"location", location}, {"offset", offset}});
  };

  agree(run(at("parts/w.data")), {counting({2})});
  agree(run(at("./parts/../parts/w.data")), {counting({2})});
  agree(run(with({{"length", "8"}, {"offset", "3"}, {"location", "parts/w.data"}})),
        {counting({2})});
  refused(at("parts/w.data", "5"), kInvalid, "cut short: got 12 bytes, expected 8 from offset 5");
  refused(at("parts/w.data", "18446744073709551615"), kInvalid, "cut short");
  refused(at("parts/w.data", "-1"), kInvalid, "offset: got \"-1\"");
  refused(with({{"location", "parts/w.data"}, {"length", "4"}}), kInvalid,
          "length: got 4, expected 8");
  refused(with({}), kInvalid, "not the name of a file");
  refused(at("lost.data"), ErrorCode::unreadable, "initializer \"w\": its file \"lost.data\"");
  refused(at("parts"), ErrorCode::unreadable, "not a regular file");
  refused(load(holding(external(Type::float32, {2}, {{"location", "w.data"}}))), kInvalid,
          "load the model by its path");

  for (const std::string& location :
       Names{"../model.data", "parts/../../model.data", "../absent", outside.string()})
    refused(at(location, "0"), kInvalid, "must lie inside the model's folder");

  // Not every system lets a user make links.
  std::error_code no_links;
  fs::create_symlink(outside, root.path / "model/out", no_links);
  if (no_links || !fs::is_symlink(root.path / "model/out")) return;
  fs::create_symlink(inside, root.path / "model/in");
  fs::create_directory_symlink(root.path, root.path / "model/up");
  fs::create_directory_symlink(root.path / "model", root.path / "alias");
  refused(at("out", "0"), kInvalid, "must lie inside");
  refused(at("up/model.data", "0"), kInvalid, "must lie inside");
  agree(run(at("in")), {counting({2})});
  agree(run(tp::Network::load(root.path / "alias/m.onnx")), {counting({2})});
}

TEST_CASE("what no output needs is not looked at") {
  Model model = holding(scalar(2));
  model.constant("lost", external(Type::float32, {2}, {{"location", "lost.data"}}));
  model.constant("words", header(Type::string, {-1})).node("Unheard", {"lost", "ghost"}, {"z"});
  agree(run(load(model)), {{{}, {2}}});
}

TEST_CASE("an input with an initializer is a constant, and declared output shapes do not count") {
  Model model;
  model.input("w", {2}).input("x", {2}).constant("w", floats({2}, {10, 20}));
  model.node("ai.onnx:Add", {"x", "w"}, {"y"}).output("y", {7, 7});
  agree(run(load(model), {counting({2})}), {{{2}, {11, 22}}});
}

TEST_CASE("a long chain loads, with its nodes in any order, and through branches") {
  constexpr int kLinks = 20000;
  const auto name = [](int i) { return std::to_string(i); };
  Model model;
  model.input("0", {1}).constant("yes", tensor(Type::boolean, {}, {1})).output(name(kLinks));
  for (int i = kLinks; i > 0; --i) {
    const Graph branch = Graph().output(name(i - 1));
    if (i % 2 == 0) model.node("Identity", {name(i - 1)}, {name(i)});
    if (i % 2 == 1) model.node("If", {"yes"}, {name(i)}, {{"then_branch", branch}});
  }
  agree(run(load(model), {counting({1})}), {counting({1})});
}

TEST_CASE("inspect tells what a file declares, even if it cannot be loaded") {
  Graph branch;
  branch.constant("k", floats({3}, {1, 2, 3})).node("Relu", {"k"}, {"r"}).output("r");
  Model model(17);
  model.producer("maker", "1.2").metadata("rate", "16000");
  model.input("x", {"batch", 3, "", -1}, Type::float16).input_without_shape("n", Type::int32);
  model.constant("w", floats({2}, {1, 2})).constant("i", list({1, 2, 3}));
  model.node("Relu", {"x"}, {"a"}).node("com.example:Relu", {"a"}, {"b"});
  model.node("Constant", {}, {"c"}, {{"value", scalar(1)}});
  model.node("If", {"b"}, {"y"}, {{"then_branch", branch}}).output("y", {2}, Type::boolean);

  const TemporaryFolder folder;
  const fs::path path = folder.write("m.onnx", model.text());
  for (const tp::NetworkInfo& info :
       {made(tp::Network::inspect(model.bytes())), made(tp::Network::inspect(path))}) {
    CHECK(info.producer == "maker 1.2");
    CHECK(info.opset == 17);
    CHECK(info.weights == 6);
    CHECK(info.metadata == decltype(info.metadata){{"rate", "16000"}});
    REQUIRE(info.inputs.size() == 2);
    CHECK(info.inputs[0].shape == Ints{-1, 3, -1, -1});
    CHECK(info.inputs[0].axis_names == Names{"batch", "", "", ""});
    CHECK(info.inputs[0].type == tp::ElementType::float32);
    CHECK(info.inputs[1].type == tp::ElementType::int64);
    CHECK(!info.inputs[1].has_shape);
    CHECK(info.outputs.at(0).type == tp::ElementType::boolean);
    std::string operators;
    for (const auto& op : info.operators)
      operators += op.name + " " + std::to_string(op.count) + (op.is_supported ? "; " : " no; ");
    CHECK(operators == "Constant 1; If 1; Relu 2; com.example.Relu 1 no; ");
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test::onnx
