// What is past a limit is refused at little cost, however much it asks for.
#include <sys/resource.h>

#include <functional>

#include "models/model_check.h"
#include "networks/onnx_writer.h"
#include "promises/process.h"
#include "support/temporary_folder.h"

namespace test {
namespace {

using onnx::Ints;

// Sanitizers need a vast address space.
constexpr bool kSanitized = TURNPIKE_SANITIZED;

// Within a second of CPU time and 1 GiB.
void check_refused_cheaply(const std::function<tp::Status()>& attempt, const char* words = " ") {
  INFO("wanted in the message: ", std::string(words));
  CHECK(in_child([&] {
          const rlimit memory = {rlim_t{1} << 30, rlim_t{1} << 30};
          const rlimit seconds = {1, 1};
          if (setrlimit(RLIMIT_AS, &memory) != 0 || setrlimit(RLIMIT_CPU, &seconds) != 0) return 1;
          const tp::Status status = attempt();
          if (std::strstr(status.message(), words) != nullptr) return 0;
          std::fprintf(stderr, "the message: %s\n", status.message());
          return 2;
        }) == 0);
}

void check_amp(std::string_view file, const char* words) {
  check_refused_cheaply([&] { return tp::AudioModel::load(bytes_of(file)).error(); }, words);
}

void check_network(const onnx::Model& model, const char* words) {
  const std::string file = model.text();
  check_refused_cheaply([&] { return tp::Network::load(bytes_of(file)).error(); }, words);
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  all.reserve(text.size() * count);
  while (count-- > 0) all += text;
  return all;
}

// A model with a computed constant of this shape, named "big", whose values differ.
onnx::Model with_constant(const Ints& shape) {
  onnx::Model model;
  Floats row(shape.back());
  row[0] = 1;
  model.constant("row", onnx::floats({shape.back()}, row)).constant("shape", onnx::list(shape));
  model.node("Expand", {"row", "shape"}, {"big"}).output("y");
  return model;
}

TEST_SUITE_BEGIN("limits");

TEST_CASE("absurd sizes are refused within a second of CPU time and 1 GiB" *
          doctest::skip(kSanitized)) {
  constexpr Index kMost = INT32_MAX;
  const Floats w(4);
  const tp::RecurrentWeights weights = {.input = w, .recurrent = w};
  const std::vector<std::function<tp::Status()>> attempts = {
      [&] {
        return tp::Dense::create({kMost, kMost}, {.matrix = w}).error();
      },
      [&] {
        return tp::Dense::create({0, kMost}, {}).error();
      },
      [&] {
        return tp::Recurrent::create({tp::Cell::lstm, kMost, 1 << 20}, weights).error();
      },
      [&] {
        return tp::Recurrent::create({tp::Cell::lstm, 1, 1, kMost}, weights).error();
      },
      [&] {
        return tp::Recurrent::create({tp::Cell::lstm, 1, 1}, weights)->make_state({kMost}).error();
      },
      [&] {
        return tp::Pool::create({.channels = kMost, .axes = {{kMost}, {kMost}, {kMost}}}).error();
      },
      [&] {
        return tp::Pool::create(
                   {.channels = 1, .axes = {{kMost / 2, 2, 1, kMost, kMost, kMost / 2 + 9}}})
            .error();
      },
      [&] {
        return tp::Pool::create(
                   {.channels = 1,
                    .axes = {{kMost / 4, kMost, kMost / 4, kMost / 4 + 1, kMost, kMost}}})
            .error();
      },
      [&] {
        return tp::PoolBackward::create(
                   {.kind = tp::PoolKind::average, .channels = 1, .axes = {{kMost}}})
            .error();
      },
      [&] {
        return tp::Conv::create({.input_channels = kMost, .output_channels = kMost, .axes = {{9}}},
                                {.kernel = w})
            .error();
      },
      [&] {
        return tp::Conv::create(
                   {.input_channels = 2, .output_channels = 2, .axes = {{kMost}, {kMost}}},
                   {.kernel = w})
            .error();
      },
      [&] {
        return tp::Conv::create({.output_channels = kMost, .axes = {{kMost, kMost}}}, {}).error();
      },
      [&] {
        return tp::Conv::create({.input_channels = 1,
                                 .output_channels = 1,
                                 .axes = {{kMost, 4, kMost}},
                                 .transposed = true},
                                {.kernel = w})
            .error();
      },
      [&] {
        const auto plan = tp::StreamingConv::create(
            {.input_channels = 1, .output_channels = 1, .kernel = 4, .dilation = kMost / 4},
            {.kernel = w});
        return plan ? plan->make_state().error() : plan.error();
      },
      [&] {
        return tp::MatMul::create({kMost, kMost, kMost}).error();
      },
      [&] {
        return tp::Formula::create({{{kMost, 1, 1}, {kMost, 1}, {kMost}}},
                                   [](const tp::Term& x, const tp::Term& y, const tp::Term& z) {
                                     return x + y + z;
                                   })
            .error();
      },
      [&] { return tp::CrfDecoder::create({kMost}, {w}).error(); },
      [&] { return tp::Adam::create({INT64_MAX}).error(); },
  };
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    CAPTURE(i);
    check_refused_cheaply(attempts[i]);
  }
}

// Each size is one that a file may have, but its weights are missing, or its histories are vast.
TEST_CASE("so are small files of absurd models" * doctest::skip(kSanitized || !has_models())) {
  constexpr int kWide = 1 << 16;
  constexpr int kLong = 1 << 24;
  std::vector<Json> files = {
      small_slimmable_wavenet(), small_slimmable_wavenet(), small_lstm(),     small_linear(),
      small_convnet(),           small_convnet(),           small_rtneural(), small_guitarml()};
  files[0]["config"]["layers"].items[0]["channels"] = kWide;
  files[0]["config"]["layers"].items[0]["slimmable"].erase("kwargs");
  files[1]["config"]["layers"].items[0]["kernel_size"] = 1 << 20;
  files[2]["config"]["hidden_size"] = kWide;
  files[2]["config"]["num_layers"] = 1000;
  files[3]["config"]["receptive_field"] = 1 << 20;
  files[4]["config"]["dilations"] = Json::list({kLong, kLong});
  files[4]["weights"].items.resize(33, 0.5);
  files[5]["config"]["in_channels"] = 1000;
  files[5]["config"]["dilations"] = Json::list({kLong});
  files[5]["weights"].items.resize(4012, 0.5);
  files[6]["layers"].items[0]["dilation"] = Json::list({kLong});
  files[7]["model_data"]["hidden_size"] = kWide;
  for (std::size_t i = 0; i < files.size(); ++i) {
    CAPTURE(i);
    check_refused_cheaply([&] { return load(files[i]).error(); });
  }
}

TEST_CASE("a file that is too large is not read" * doctest::skip(kSanitized || !has_models())) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model", "");
  resize_file(path, (std::uintmax_t{64} << 20) + 1);
  check_refused_cheaply([&] { return tp::AudioModel::load(path).error(); }, "more than 67108864");
  resize_file(path, (std::uintmax_t{256} << 20) + 1);
  check_refused_cheaply([&] { return tp::Network::load(path).error(); }, "more than 268435456");
}

TEST_CASE("JSON past a limit" * doctest::skip(kSanitized || !has_models())) {
  check_amp(repeated("[", 1 << 25), "nested");
  check_amp("[" + repeated("[],", 1 << 24), "JSON values exceed its load budget");
  check_amp("[" + repeated("0,", 1 << 22) + "null]", "JSON values exceed its load budget");
  check_amp("{" + repeated(R"("":0,)", 1 << 23), "JSON values exceed its load budget");

  Json file = small_linear();
  file["config"]["receptive_field"] = 100;
  file["config"]["in_channels"] = file["config"]["out_channels"] = 1 << 16;
  file["weights"].items.resize(101, 0.5);
  check_amp(file.print(), "taps and operations");

  file = small_rtneural();
  file["layers"].items[0]["dilation"] = Json::list({(1 << 23) + 1});
  check_amp(file.print(), "looks back 16777218 frames");
  // A recurrent model is settled by playing all of its look-back.
  file["layers"].items[0]["dilation"] = Json::list({1 << 23});
  check_amp(file.print(), "frames to settle exceed its load budget");
}

TEST_CASE("ONNX files with too many entries" * doctest::skip(kSanitized || !has_models())) {
  for (const int list : {1, 5, 11, 15}) {
    onnx::Model model;
    model.fields += repeated(onnx::field(list, ""), 1 << 24);
    check_network(model, list == 1 ? "more than 1048576 nodes" : "exceed its load budget");
  }
  onnx::Model model;
  model.add(1, repeated(onnx::field(5, ""), 1 << 24));
  check_network(model, "attributes exceed its load budget");
}

TEST_CASE("small ONNX files that ask for vast constants" *
          doctest::skip(kSanitized || !has_models())) {
  const char* const words = "constants exceed its load budget of 256 MiB";
  onnx::Model model = with_constant({1 << 14, 1 << 14});
  model.node("Identity", {"big"}, {"y"});
  check_network(model, "constants exceed its load budget");

  // Each is small, but takes long to compute.
  model = with_constant({1, 1, 2000, 1000});
  model.node("MaxPool", {"big"}, {"y"}, {{"kernel_shape", Ints{1000, 500}}});
  check_network(model, words);
  model = with_constant({1500, 1500});
  model.node("MatMul", {"big", "big"}, {"y"});
  check_network(model, words);
  model = with_constant({1, 1, 1000, 1000});
  model.node("Conv", {"big", "big"}, {"y"}, {{"pads", Ints{99, 99, 99, 99}}});
  check_network(model, words);

  // Each takes little, but there are many.
  for (const char* op : {"Neg", "ReduceSum"}) {
    model = with_constant({1000, 1000});
    onnx::Names all;
    for (int i = 0; i < 10'000; ++i) model.node(op, {"big"}, {all.emplace_back(std::to_string(i))});
    model.node("Sum", all, {"y"});
    check_network(model, words);
  }
}

TEST_CASE("small ONNX files that ask for vast plans or states" *
          doctest::skip(kSanitized || !has_models())) {
  // Each product gets its own copy of the weights, with another scale.
  onnx::Model model = with_constant({1000, 1000});
  model.input("x0", {1, 1000}).constant("two", onnx::scalar(2));
  for (int i = 0; i < 10'000; ++i) {
    const std::string number = std::to_string(i);
    model.node("MatMul", {"x" + number, "big"}, {"sum" + number});
    model.node("Mul", {"sum" + number, "two"}, {"x" + std::to_string(i + 1)});
  }
  model.node("Identity", {"x10000"}, {"y"});
  check_network(model, "weights exceed its load budget");

  model = onnx::Model();
  model.input("x", {1 << 13, 1 << 13}).constant("flat", onnx::list({-1})).output("y");
  model.node("Transpose", {"x"}, {"turned"}).node("Reshape", {"turned", "flat"}, {"y"});
  check_network(model, "tables");

  model = onnx::Model();
  model.input("x", {1 << 28}).node("Neg", {"x"}, {"y"}).output("y");
  check_network(model, "a state would take 2048 MiB with these shapes, expected at most 1024");
}

TEST_CASE("what a model needs in earnest is within the budget" * doctest::skip(!has_models())) {
  // A thousand rows of a table, each cut out on its own.
  constexpr Index kRows = 1000;
  onnx::Model model = with_constant({kRows, 500});
  onnx::Names rows;
  for (Index i = 0; i < kRows; ++i) {
    const std::string number = std::to_string(i);
    model.constant(number, onnx::list({i}));
    model.node("Gather", {"big", number}, {rows.emplace_back("row " + number)});
  }
  model.node("Sum", rows, {"y"});
  const auto network = made(tp::Network::load(model.bytes()));
  tp::NetworkState state = made(network.make_state());
  Floats y(500, kNan);
  ok(network.run({}, {y}, state));
  CHECK(y[0] == kRows);
  CHECK(y[1] == 0);

  // The overlapping windows of ten minutes of speech.
  model = onnx::Model();
  model.input("x", {1, 9'600'000, 1}).output("y");
  model.constant("hop", onnx::integers({}, {128})).constant("length", onnx::integers({}, {512}));
  model.node("STFT", {"x", "hop", "", "length"}, {"y"});
  CHECK(made(tp::Network::load(model.bytes())).info().outputs[0].shape == Ints{1, 74'997, 257, 2});
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
