// The buffers of a run, and the state.
#include "networks/network_check.h"
#include "networks/small_networks.h"

namespace test {
namespace {

using onnx::Type;

// It carries a value of each type:
//   sum += x, count += 1, seen = seen or flag; y = sum[index], and doubled = 2 x.
tp::Network counter(const tp::Options& options = {}) {
  onnx::Model model;
  model.input("x", {4})
      .input("index", {2}, Type::int64)
      .input("flag", {2}, Type::boolean)
      .input("sum", {4})
      .input("count", {1}, Type::int64)
      .input("seen", {2}, Type::boolean)
      .constant("one", onnx::list({1}))
      .node("Add", {"x", "x"}, {"doubled"})
      .node("Add", {"sum", "x"}, {"new sum"})
      .node("Add", {"count", "one"}, {"new count"})
      .node("Or", {"seen", "flag"}, {"new seen"})
      .node("Gather", {"new sum", "index"}, {"y"})
      .output("doubled")
      .output("y")
      .output("new sum")
      .output("new count", Type::int64)
      .output("new seen", Type::boolean);
  return made(load(model,
                   {.carry = {{"new sum", "sum"}, {"new count", "count"}, {"new seen", "seen"}}},
                   options));
}

struct Stream {
  tp::Status run() { return network.run({x, index, flag}, {doubled, y}, state); }

  void holds(const Floats& want_sum, Index want_count, const Booleans& want_seen) const {
    Floats sum(4, kNan);
    Integers count = {-1};
    Booleans seen(2, 9);
    ok(state.get("sum", sum));
    ok(state.get("count", count));
    ok(state.get("seen", seen));
    same(sum, want_sum);
    CHECK(count[0] == want_count);
    same(seen, want_seen);
  }
  void is_untouched() const {
    holds(Floats(4), 0, {0, 0});
    same(doubled, Floats(4, kNan));
    same(y, Floats(2, kNan));
  }

  tp::Network network = counter();
  tp::NetworkState state = made(network.make_state());
  Floats x = {1, 2, 3, 4};
  Integers index = {0, -1};
  Booleans flag = {0, 1};
  Floats doubled = Floats(4, kNan);
  Floats y = Floats(2, kNan);
};

// What a run writes to a temporary vector would be lost.
static_assert(!std::is_constructible_v<tp::OutputBuffer, Floats> &&
              std::is_constructible_v<tp::OutputBuffer, Floats&> &&
              std::is_constructible_v<tp::OutputBuffer, std::span<float>> &&
              std::is_constructible_v<tp::InputBuffer, Floats>);

TEST_SUITE_BEGIN("network_runs");

TEST_CASE("carried values start at zero, and can be read, set and reset") {
  on_each(targets(), [](const Target& target) {
    Stream s = {counter(target.options())};
    s.is_untouched();
    ok(s.run());
    s.holds({1, 2, 3, 4}, 1, {0, 1});
    // No float or double has this number.
    constexpr Index kLarge = (Index{1} << 60) + 1;
    ok(s.state.set("count", Integers{kLarge}));
    ok(s.state.set("new sum", Floats{10, 20, 30, 40}));
    s.holds({10, 20, 30, 40}, kLarge, {0, 1});
    ok(s.run());
    same(s.y, Floats{11, 44});
    s.holds({11, 22, 33, 44}, kLarge + 1, {0, 1});
    Floats sum(4);
    ok(s.state.get("new sum", sum));
    same(sum, Floats{11, 22, 33, 44});
    s.state.reset();
    s.holds(Floats(4), 0, {0, 0});
    ok(s.run());
    same(s.y, Floats{1, 4});
  });
}

TEST_CASE("any byte but 0 is true") {
  Stream s;
  ok(s.state.set("seen", Booleans{200, 0}));
  s.holds(Floats(4), 0, {1, 0});
  s.flag = {0, 2};
  ok(s.run());
  s.holds(s.x, 1, {1, 1});
}

TEST_CASE("a copy of a state goes its own way, with a copy of the network too") {
  Stream a;
  Stream b = {a.network};
  ok(a.run());
  ok(b.state.copy_from(a.state));
  ok(b.run());
  ok(b.state.copy_from(b.state));
  a.holds({1, 2, 3, 4}, 1, {0, 1});
  b.holds({2, 4, 6, 8}, 2, {0, 1});
  std::swap(a.state, b.state);
  ok(a.run());
  a.holds({3, 6, 9, 12}, 3, {0, 1});
}

TEST_CASE("a state outlives its network") {
  Stream s;
  ok(s.run());
  s.network = counter();
  ok(s.state.set("count", Integers{7}));
  s.holds(s.x, 7, {0, 1});
}

TEST_CASE("a state serves only its own network, and not after it is moved from") {
  Stream s;
  Stream other;
  refused(s.state.copy_from(other.state), ErrorCode::invalid_argument, "state");
  tp::NetworkState& own = s.state;
  std::swap(own, other.state);
  refused(s.run(), ErrorCode::invalid_argument, "state");
  s.is_untouched();
  tp::NetworkState taken = std::move(own);
  refused(s.run(), ErrorCode::invalid_argument, "state");
  refused(s.state.get("sum", s.x), ErrorCode::invalid_argument, "state");
  refused(s.state.set("sum", s.x), ErrorCode::invalid_argument, "state");
  refused(s.state.copy_from(taken), ErrorCode::invalid_argument, "state");
  refused(taken.copy_from(s.state), ErrorCode::invalid_argument, "state");
  s.state.reset();
}

TEST_CASE("get and set check the name and the buffer") {
  Stream s;
  Integers integers(4, 5);
  const auto both = [&](const char* name, tp::OutputBuffer buffer, ErrorCode code,
                        const char* word) {
    refused(s.state.get(name, buffer), code, word);
    refused(s.state.set(name, {buffer.type, buffer.data, buffer.size}), code, word);
  };
  both("ghost", s.doubled, ErrorCode::invalid_argument, "ghost");
  both("x", s.doubled, ErrorCode::invalid_argument, "x");
  both("sum", integers, ErrorCode::invalid_argument, "float32");
  both("sum", s.y, ErrorCode::size_mismatch, "4");
  both("sum", {static_cast<float*>(nullptr), 4}, ErrorCode::invalid_argument, "null");
  s.is_untouched();
  same(integers, Integers(4, 5));
}

TEST_CASE("a run checks its buffers, and writes nothing if it refuses") {
  Stream s;
  const auto run = [&](std::initializer_list<tp::InputBuffer> inputs,
                       std::initializer_list<tp::OutputBuffer> outputs) {
    const tp::Status status = s.network.run(inputs, outputs, s.state);
    s.is_untouched();
    return status;
  };
  constexpr auto kInvalid = ErrorCode::invalid_argument;
  constexpr auto kSize = ErrorCode::size_mismatch;
  Floats five(5);
  Integers integers(2);
  const tp::OutputBuffer null = {static_cast<float*>(nullptr), 2};
  refused_with(run({s.x, s.index}, {s.doubled, s.y}), kSize,
               {"inputs", "2", R"(3: "x", "index", "flag")"});
  refused_with(run({s.x, s.index, s.flag, s.x}, {s.doubled, s.y}), kSize, {"inputs", "4", "3"});
  refused_with(run({s.x, s.index, s.flag}, {s.doubled}), kSize, {"outputs", "1", "2"});
  refused_with(run({five, s.index, s.flag}, {s.doubled, s.y}), kSize,
               {"inputs[0]", "5", R"(4 for "x" [4])"});
  refused_with(run({s.x, s.index, s.flag}, {five, s.y}), kSize, {"outputs[0]", "5", "4"});
  refused_with(run({s.x, s.y, s.flag}, {s.doubled, s.y}), kInvalid,
               {"inputs[1]", "float32", "int64"});
  refused_with(run({s.x, s.index, s.index}, {s.doubled, s.y}), kInvalid,
               {"inputs[2]", "int64", "bool"});
  refused_with(run({s.x, s.index, s.flag}, {s.doubled, integers}), kInvalid,
               {"outputs[1]", "int64", "float32"});
  refused(
      run({{static_cast<tp::ElementType>(9), s.x.data(), 4}, s.index, s.flag}, {s.doubled, s.y}),
      kInvalid, "inputs[0]");
  refused(run({{static_cast<const float*>(nullptr), 4}, s.index, s.flag}, {s.doubled, s.y}),
          kInvalid, "null");
  refused(run({s.x, s.index, s.flag}, {s.doubled, null}), kInvalid, "null");
  refused_with(run({s.x, s.index, s.flag}, {s.doubled, std::span(s.doubled).last(2)}),
               ErrorCode::overlap, {"outputs[0]", "outputs[1]"});
}

TEST_CASE("outputs may touch each other, and overlap an input") {
  on_each(targets(), [](const Target& target) {
    Stream s = {counter(target.options())};
    Floats all = {0, 1, 2, 3, 4, 0};
    const std::span<float> block = all;
    ok(s.network.run({block.subspan(1, 4), s.index, s.flag}, {block.first(4), block.last(2)},
                     s.state));
    same(all, Floats{2, 4, 6, 8, 1, 4});
  });
}

TEST_CASE("an empty buffer may be null") {
  onnx::Model model;
  model.input("x", {"batch", 3}).node("Relu", {"x"}, {"y"}).output("y");
  const auto network = made(load(model, {{{"batch", {0}}}}));
  tp::NetworkState state = made(network.make_state());
  CHECK(network.info().outputs[0].shape == Integers{0, 3});
  ok(network.run({tp::InputBuffer()}, {tp::OutputBuffer()}, state));
}

TEST_CASE("an index out of range changes neither the outputs nor the state") {
  on_each(targets(), [](const Target& target) {
    Stream s = {counter(target.options())};
    for (const Index bad : {Index{4}, Index{-5}, Index{1} << 32, INT64_MAX, INT64_MIN}) {
      s.index = {1, bad};
      refused(s.run(), ErrorCode::out_of_range, std::to_string(bad));
      s.is_untouched();
    }
    s.index = {-4, 3};
    ok(s.run());
    s.index[0] = 4;
    s.x = {5, 6, 7, 8};
    refused(s.run(), ErrorCode::out_of_range, "4");
    same(s.doubled, Floats{2, 4, 6, 8});
    same(s.y, Floats{1, 4});
    s.holds({1, 2, 3, 4}, 1, {0, 1});
  });
}

TEST_CASE("nor does an index of a scatter, or the length of a sequence") {
  onnx::Model scatter;
  scatter.input("x", {3, 1, 1})
      .input("index", {1, 1}, Type::int64)
      .constant("update", onnx::floats({1, 1, 1}, {7}))
      .node("ScatterND", {"x", "index", "update"}, {"y"})
      .output("y");
  onnx::Model sequence;
  sequence.input("x", {3, 1, 1})
      .input("length", {1}, Type::int64)
      .constant("w", onnx::floats({1, 1, 1}, {0.5f}))
      .node("Cast", {"length"}, {"narrow"}, {{"to", static_cast<int>(Type::int32)}})
      .node("RNN", {"x", "w", "w", "", "narrow"}, {"y"}, {{"hidden_size", 1}})
      .output("y");
  for (const onnx::Model& model : {scatter, sequence}) {
    const auto network = made(load(model));
    tp::NetworkState state = made(network.make_state());
    const Floats x = {1, 2, 3};
    Floats y(3, kNan);
    for (const Index bad : {4, -4, INT32_MAX}) {
      refused(network.run({x, Integers{bad}}, {y}, state), ErrorCode::out_of_range,
              std::to_string(bad));
      same(y, Floats(3, kNan));
    }
    ok(network.run({x, Integers{2}}, {y}, state));
    CHECK(std::ranges::none_of(y, [](float value) { return std::isnan(value); }));
  }
}

TEST_CASE("reset recovers from NaN and infinity") {
  for (const SmallNetwork& file : {convolutional_network(5, 6), recurrent_network()}) {
    on_each(targets(), [&](const Target& target) {
      const auto network =
          made_on(target, tp::Network::load(file.model, file.desc, target.options()));
      tp::NetworkState state = made(network.make_state());
      const Floats x = Random(1).values(file.inputs);
      Floats want(file.outputs);
      Floats y(file.outputs);
      ok(network.run({x}, {want}, state));
      for (const float bad : {kInf, kNan}) ok(network.run({Floats(file.inputs, bad)}, {y}, state));
      same(y, Floats(file.outputs, kNan));
      state.reset();
      ok(network.run({x}, {y}, state));
      same(y, want);
    });
  }
}

TEST_CASE("a profile is a run that adds to the time of each step") {
  Stream s;
  const std::size_t steps = s.network.info().steps.size();
  REQUIRE(steps > 0);
  const std::vector<tp::InputBuffer> inputs = {s.x, s.index, s.flag};
  const std::vector<tp::OutputBuffer> outputs = {s.doubled, s.y};
  std::vector<double> seconds(steps + 1, 1000);
  refused(s.network.profile(inputs, outputs, s.state, seconds), ErrorCode::size_mismatch,
          "seconds");
  s.is_untouched();
  seconds.pop_back();
  ok(s.network.profile(inputs, outputs, s.state, seconds));
  same(s.y, Floats{1, 4});
  s.holds(s.x, 1, {0, 1});
  CHECK(std::ranges::min(seconds) >= 1000);
  s.index[0] = 4;
  refused(s.network.profile(inputs, outputs, s.state, seconds), ErrorCode::out_of_range, "4");
  s.holds(s.x, 1, {0, 1});
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
