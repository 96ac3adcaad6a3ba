// States, and what `run` and `profile` do with their buffers.
#include <numeric>
#include <thread>

#include "models/model_check.h"

namespace test {
namespace {

// Calls body(model) with a model that has histories, and one that has cells.
template <typename Body>
void on_each_model(const Body& body) {
  for (const Json& file : {small_wavenet(), small_lstm()}) {
    INFO(file.get("architecture").text);
    on_each(targets(),
            [&](const Target& target) { body(made_on(target, load(file, {}, target.options()))); });
  }
}

Json linear(int inputs, int outputs) {
  Json file = small_linear();
  file["config"]["in_channels"] = inputs;
  file["config"]["out_channels"] = outputs;
  return file;
}

// One cell, whose output is tanh(c), and to whose c each frame adds tanh(bias + feedback * h).
Json one_cell(double forget_bias, double bias, double feedback, double start) {
  Json file = small_lstm();
  file["config"]["hidden_size"] = 1;
  file["weights"] =
      Json::list({0, 0, 0, 0, 0, feedback, 0, 0, 40, forget_bias, bias, 40, start, start, 1, 0});
  return file;
}

TEST_SUITE_BEGIN("model_streams");

TEST_CASE("a recurrent model has had 24,000 frames of silence") {
  // The cell counts them, with a rounding error of up to 2^-25 for each.
  const Json file = one_cell(40, 0x1p-15, 0, 0);
  const double want = std::tanh(24'001 * 0x1p-15);
  CHECK(std::abs(reference::play(file, {0})[0] - want) < 1e-9);
  on_each(targets(), [&](const Target& target) {
    close_to(play(made_on(target, load(file, {}, target.options())), Floats(1)), std::array{want},
             {24'000 * 0x1p-25});
  });
}

TEST_CASE("an LSTM's stored state picks its resting point, after a reset too") {
  for (const double start : {-0.5, 0.5}) {
    const Json file = one_cell(0, 0, 3, start);
    const std::vector<double> want = reference::play(file, Floats(5));
    CHECK(want[0] * start > 0.4);
    on_each(targets(), [&](const Target& target) {
      const auto model = made_on(target, load(file, {}, target.options()));
      tp::AudioState state = made(model.make_state());
      sounds_like(play(model, Floats(5), state), want);
      state.reset();
      sounds_like(play(model, Floats(5), state), want);
    });
  }
}

TEST_CASE("an LSTM without layers passes its input through") {
  Json file = small_lstm();
  file["config"]["num_layers"] = 0;
  file["weights"] = Json::list({2, 3, 4});
  on_each(targets(), [&](const Target& target) {
    const auto model = made(load(file, {}, target.options()));
    same(play(model, signal_for(model, 100)), signal_for(model, 100));
  });
}

TEST_CASE("histories stay right through a long stream") {
  const Json file = small_wavenet();
  const Floats signal = Random(1).values(20'000);
  const std::vector<double> want = reference::play(file, signal);
  on_each(targets(), [&](const Target& target) {
    const auto model = made_on(target, load(file, {}, target.options()));
    tp::AudioState state = made(model.make_state());
    Floats got(signal.size(), kNan);
    ok(run_in_blocks(model, signal, got, state, kRandomBlocks));
    sounds_like(got, want);
  });
}

TEST_CASE("a copied state goes on alone, from anywhere in the stream") {
  on_each_model([](const tp::AudioModel& model) {
    const Floats signal = signal_for(model, 90);
    tp::AudioState state = made(model.make_state());
    tp::AudioState copy = made(model.make_state());
    for (const Index frames : {0, 1, 63, 700, 5}) {
      play(model, signal_for(model, frames), state);
      play(model, signal_for(model, 29), copy);
      ok(copy.copy_from(state));
      ok(state.copy_from(state));
      const Floats want = play(model, signal, state);
      same_bits(play(model, signal, copy), want);
    }
    copy.reset();
    same_bits(play(model, signal, copy), play(model, signal));
  });
}

TEST_CASE("a state serves the copies of its model, and can outlive them all") {
  std::optional<tp::AudioModel> model = made(load(small_wavenet()));
  const Floats signal = signal_for(*model, 50);
  const Floats want = play(*model, signal);
  tp::AudioState state = made(model->make_state());
  tp::AudioState other = made(model->make_state());
  {
    const tp::AudioModel copy = *model;
    model.reset();
    same_bits(play(copy, signal, state), want);
  }
  state.reset();
  ok(other.copy_from(state));
}

TEST_CASE("threads share a model, each with its own state") {
  for (const Json& file : {small_wavenet(), small_lstm()}) {
    const auto model = made(load(file));
    const Floats signal = signal_for(model, 3000);
    std::vector<Floats> outputs(3, Floats(signal.size(), kNan));
    std::vector<std::thread> threads;
    threads.reserve(outputs.size());
    for (Floats& output : outputs) {
      threads.emplace_back([&] {
        auto state = model.make_state();
        if (state) run_in_blocks(model, signal, output, *state, 16);
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const Floats& output : outputs) same_bits(output, play(model, signal));
  }
}

TEST_CASE("a block with NaN in it is silence, and the state is settled again") {
  on_each_model([](const tp::AudioModel& model) {
    const Floats signal = signal_for(model, 70);
    const Floats want = play(model, signal);
    tp::AudioState state = made(model.make_state());
    for (const Index frames : {1, 19, 1500}) {
      for (const Index where : {Index{0}, frames - 1}) {
        Floats block = signal_for(model, frames);
        block[where] = kNan;
        refused(model.run(block, block, state), ErrorCode::not_finite, "NaN");
        same_bits(block, Floats(frames));
        same_bits(play(model, signal, state), want);
      }
    }
  });
}

TEST_CASE("so is a block with an infinity in any channel, from the input or from an overflow") {
  Json file = linear(3, 3);
  file["weights"].items[0] = 4;
  on_each(targets(), [&](const Target& target) {
    const auto model = made_on(target, load(file, {}, target.options()));
    const Floats signal = signal_for(model, 21);
    const Floats want = play(model, signal);
    tp::AudioState state = made(model.make_state());
    for (const float value : {kInf, -kInf, 3e38f}) {
      for (const Index where : {0, 31, 62}) {
        Floats input = signal;
        input[where] = value;
        Floats output(input.size(), 1);
        refused(model.run(input, output, state), ErrorCode::not_finite, "infinit");
        same_bits(output, Floats(input.size()));
        same_bits(play(model, signal, state), want);
      }
    }
    // Large values are not infinite, although their sum is.
    CHECK(play(model, Floats(300, 5e37f)).back() > 2e38f);
  });
}

TEST_CASE("what lies past a block's last frame is not judged") {
  on_each_model([](const tp::AudioModel& model) {
    Floats input(100, kNan);
    Floats output(100);
    tp::AudioState state = made(model.make_state());
    CHECK(model.run(input, output, state).code() == ErrorCode::not_finite);
    std::fill_n(input.begin(), 3, 0.5f);
    same_bits(play(model, std::span(input).first(3), state), play(model, Floats(3, 0.5f)));
  });
}

TEST_CASE("a refused call writes nothing, and leaves the state as it is") {
  const auto model = made(load(linear(2, 3)));
  const auto twin = made(load(linear(2, 3)));
  const Floats signal = signal_for(model, 10);
  tp::AudioState state = made(model.make_state());
  tp::AudioState foreign = made(twin.make_state());
  tp::AudioState moved = made(model.make_state());
  tp::AudioState witness = std::move(moved);
  play(model, signal, state);
  play(model, signal, witness);

  Floats memory(100, 7);
  const std::span<float> all(memory);
  const std::span<float> out = all.first(30);
  std::vector<double> seconds(model.info().steps.size() + 1);
  refused(model.run(std::span(signal).first(19), out, state), ErrorCode::size_mismatch, "input");
  refused(model.run(signal, all.first(29), state), ErrorCode::size_mismatch, "output");
  refused(model.run(signal, all.first(33), state), ErrorCode::size_mismatch, "output");
  refused(model.run({}, out, state), ErrorCode::size_mismatch, "output");
  refused(model.run(all.first(20), out, state), ErrorCode::overlap, "overlaps");
  refused(model.run(all.subspan(29, 20), out, state), ErrorCode::overlap, "overlaps");
  refused(model.run(all.first(20), all.subspan(19, 30), state), ErrorCode::overlap, "overlaps");
  refused(model.profile(signal, out, state, seconds), ErrorCode::size_mismatch, "seconds");
  refused(model.run(signal, out, foreign), ErrorCode::invalid_argument, "state");
  refused(state.copy_from(foreign), ErrorCode::invalid_argument, "state");
  // NOLINTBEGIN(bugprone-use-after-move)
  refused(model.run(signal, out, moved), ErrorCode::invalid_argument, "state");
  refused(state.copy_from(moved), ErrorCode::invalid_argument, "state");
  refused(moved.copy_from(state), ErrorCode::invalid_argument, "state");
  moved.reset();
  // NOLINTEND(bugprone-use-after-move)
  ok(model.run({}, {}, state));
  same(memory, Floats(100, 7));
  same(seconds, Floats(seconds.size()));
  moved = std::move(state);
  same_bits(play(model, signal, moved), play(model, signal, witness));
}

TEST_CASE("an output that is no longer than the input must start where it does, or be apart") {
  for (const int inputs : {1, 2}) {
    const auto model = made(load(linear(inputs, 1)));
    tp::AudioState state = made(model.make_state());
    Floats memory(30);
    const std::span<float> all(memory);
    refused(model.run(all.first(10 * inputs), all.subspan(1, 10), state), ErrorCode::overlap,
            "overlaps");
    refused(model.run(all.subspan(1, 10 * inputs), all.first(10), state), ErrorCode::overlap,
            "overlaps");
    ok(model.run(all.first(10 * inputs), all.subspan(10 * inputs, 10), state));
  }
}

TEST_CASE("profile plays as run does, and adds to the time of each step") {
  on_each_model([](const tp::AudioModel& model) {
    const Floats signal = signal_for(model, 2000);
    const std::vector<std::string>& steps = model.info().steps;
    REQUIRE(!steps.empty());
    CHECK(std::ranges::count(steps, "") == 0);
    tp::AudioState state = made(model.make_state());
    const Guarded seconds(std::vector<double>(steps.size(), 100), Edge::back);
    Floats output(signal.size(), kNan);
    ok(model.profile(signal, output, state, seconds));
    same_bits(output, play(model, signal));
    for (const double time : seconds) CHECK(time >= 100);
    CHECK(std::accumulate(seconds.begin(), seconds.end(), 0.0) >
          100 * static_cast<double>(steps.size()));
    output[5] = kNan;
    CHECK(model.profile(output, output, state, seconds).code() == ErrorCode::not_finite);
    same_bits(output, Floats(output.size()));
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
