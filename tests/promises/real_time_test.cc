// A program of its own, because of the watch.
#include <turnpike/turnpike_c.h>
#include <ucontext.h>

#include "models/model_check.h"
#include "networks/random/network.h"
#include "networks/small_networks.h"
#include "promises/process.h"
#include "promises/seccomp.h"
#include "promises/watch.h"
#include "support/check.h"
#include "support/every_op.h"
#include "support/guarded_tensor.h"

namespace test {
namespace {

// 0 if body succeeds without allocating, locking or calling the system.
template <typename Body>
int under_watch(const Body& body) {
  return in_child([&] {
    if (!kill_on_any_call_but_exit()) return 2;
    is_watched = true;
    return body() ? 0 : 1;
  });
}

template <typename Body>
void on_every_plan(bool large, const Body& body) {
  for (const OpUnderTest& op : every_op(large)) {
    on_each(targets(), [&](const Target& target) {
      INFO(op.name);
      const tp::Status status = op.create(target.options());
      if (target.is_jit() && status.code() == ErrorCode::unsupported) return;
      ok(status);
      body(op);
    });
  }
}

std::size_t stack_used_by(const std::function<tp::Status()>& run) {
  constexpr char kPaint = 0x6B;
  static const std::function<tp::Status()>* running;
  std::vector<char> stack(std::size_t{256} << 10, kPaint);
  ucontext_t here;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = {stack.data(), 0, stack.size()};
  there.uc_link = &here;
  running = &run;
  makecontext(
      &there, [] { (*running)(); }, 0);
  swapcontext(&here, &there);
  return stack.end() - std::ranges::find_if(stack, [](char byte) { return byte != kPaint; });
}

constexpr std::size_t kMostStack = std::size_t{24} << 10;

// The sums of these two have thousands of terms.
Json wide_convnet() {
  Json file = small_convnet();
  file["config"]["channels"] = 2500;
  file["weights"].items.resize(7 * 2500 + 2, 0.01);
  return file;
}

Json long_linear() {
  Json file = small_linear();
  file["config"]["receptive_field"] = 5000;
  file["weights"].items.resize(5001, 0.01);
  return file;
}

TEST_CASE("the watch sees allocations, locks and system calls") {
  CHECK(under_watch([] { return bool(tp::Softmax::create({4})); }) == kCalledForbidden);
  CHECK(under_watch([] { return tp::jit_limits().live_kernels > 0; }) == kCalledForbidden);
  CHECK(under_watch([] { return getppid() > 0; }) == 128 + SIGSYS);
}

TEST_CASE("calls without a plan, and refusals, are safe from the first on") {
  Floats x(100);
  std::vector<double> wide(100);
  CHECK(under_watch(
            [&] { return tp::tanh(x, x) && tp::add(wide, wide, wide) && !tp::exp(x, {}); }) == 0);
}

TEST_CASE("the first run of every plan is safe") {
  on_every_plan(false, [](const OpUnderTest& op) { CHECK(under_watch(op.run) == 0); });
}

TEST_CASE("a run needs at most 24 KiB of stack, whatever the shape") {
  std::size_t most = 0;
  for (const bool large : {false, true})
    on_every_plan(large,
                  [&](const OpUnderTest& op) { most = std::max(most, stack_used_by(op.run)); });
  std::printf("most stack used: %zu bytes\n", most);
  CHECK(most <= kMostStack);
}

// The models among the plans above are tiny, for the sake of the test of failing allocations.
TEST_CASE("larger models keep both promises, also when they meet NaN" *
          doctest::skip(!has_models())) {
  for (const Json& file : {small_wavenet(), small_rtneural(), wide_convnet(), long_linear()}) {
    on_each(targets(), [&](const Target& target) {
      const auto model = made_on(target, load(file, {}, target.options()));
      tp::AudioState state = made(model.make_state());
      tp::AudioState other = made(model.make_state());
      Floats x(100);
      const auto run = [&] {
        x.back() = kNan;
        return model.run(x, x, state);
      };
      CHECK(under_watch([&] {
              return run().code() == ErrorCode::not_finite && other.copy_from(state);
            }) == 0);
      CHECK(stack_used_by(run) <= kMostStack);
    });
  }
}

TEST_CASE("so do seeded networks, and their states" * doctest::skip(!has_models())) {
  for (int seed = 0; seed < 10 * model_seeds(); ++seed) {
    CAPTURE(seed);
    const RandomNetwork file = random_network(seed);
    const Target target = targets()[seed % targets().size()];
    INFO(target.name());
    const auto network = made(tp::Network::load(file.model, file.desc, target.options()));
    const tp::NetworkInfo& info = network.info();
    tp::NetworkState state = made(network.make_state());
    tp::NetworkState other = made(network.make_state());
    const GuardedCall buffers(info, Edge::back);
    GuardedCall carried({.outputs = info.carried}, Edge::back);
    const auto run = [&] { return network.run(buffers.inputs, buffers.outputs, state); };
    CHECK(under_watch([&] {
            bool good = run() && run() && other.copy_from(state);
            for (std::size_t i = 0; i < info.carried.size(); ++i) {
              good = good && state.get(info.carried[i].name, carried.outputs[i]) &&
                     other.set(info.carried[i].name, carried.given[i].input());
            }
            state.reset();
            return good;
          }) == 0);
    CHECK(stack_used_by(run) <= kMostStack);
  }
}

TEST_CASE("a network refuses safely" * doctest::skip(!has_models())) {
  const SmallNetwork file = attention_network();
  const auto network = made(tp::Network::load(file.model, file.desc));
  tp::NetworkState state = made(network.make_state());
  tp::NetworkState foreign = made(made(tp::Network::load(file.model, file.desc)).make_state());
  const Floats far(file.inputs, 100);
  const std::vector<Index> integers(file.inputs);
  Floats y(file.outputs);
  CHECK(under_watch([&] {
          return network.run({far}, {y}, state).code() == ErrorCode::out_of_range &&
                 !network.run({}, {y}, state) && !network.run({integers}, {y}, state) &&
                 !network.run({far}, {std::span(y).first(1)}, state) &&
                 !network.run({far}, {y}, foreign) && !state.copy_from(foreign) &&
                 !state.get("a name that no carried value has", y) &&
                 !state.set("keys", std::span(far).first(1));
        }) == 0);
}

TEST_CASE("a network keeps the promises when called from C" * doctest::skip(!has_models())) {
  const SmallNetwork file = attention_network();
  const turnpike_network_carry carry = {"next", "keys"};
  const turnpike_network_desc desc = {sizeof desc, nullptr, 0, nullptr, 0, &carry, 1, 0};
  turnpike_plan* plan = nullptr;
  turnpike_network_state* state = nullptr;
  turnpike_network_state* other = nullptr;
  turnpike_error error;
  REQUIRE(turnpike_network_load_bytes(file.model.data(), file.model.size(), &desc, nullptr, &plan,
                                      &error) == TURNPIKE_OK);
  REQUIRE(turnpike_network_make_state(plan, &state, &error) == TURNPIKE_OK);
  REQUIRE(turnpike_network_make_state(plan, &other, &error) == TURNPIKE_OK);
  // The keys are x transposed, so one buffer serves as both.
  Floats x(file.inputs, 1), y(file.outputs);
  const turnpike_input_buffer input = {TURNPIKE_ELEMENT_FLOAT32, x.data(), x.size()};
  const turnpike_output_buffer keys = {TURNPIKE_ELEMENT_FLOAT32, x.data(), x.size()};
  const turnpike_output_buffer output = {TURNPIKE_ELEMENT_FLOAT32, y.data(), y.size()};
  CHECK(under_watch([&] {
          return turnpike_network_run(plan, &input, 1, &output, 1, state, &error) == TURNPIKE_OK &&
                 turnpike_network_run(plan, &input, 0, &output, 1, state, &error) != TURNPIKE_OK &&
                 turnpike_network_state_get(state, "keys", &keys, &error) == TURNPIKE_OK &&
                 turnpike_network_state_set(other, "keys", &input, &error) == TURNPIKE_OK &&
                 turnpike_network_state_copy_from(other, state, &error) == TURNPIKE_OK &&
                 turnpike_network_state_reset(state, &error) == TURNPIKE_OK;
        }) == 0);
  turnpike_network_state_destroy(other);
  turnpike_network_state_destroy(state);
  turnpike_plan_destroy(plan);
}

}  // namespace
}  // namespace test
