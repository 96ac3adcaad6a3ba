// Threads, fork and exit.
#include "models/model_check.h"
#include "networks/small_networks.h"
#include "promises/process.h"
#include "support/check.h"
#include "support/every_op.h"
#include "support/executor.h"
#include "support/recurrent_problem.h"

namespace test {
namespace {

// Calls body(i) on four threads at once, and counts those that return true.
template <typename Body>
int on_four_threads(const Body& body) {
  std::atomic<int> good = 0;
  std::vector<std::thread> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::thread([&, i] { good += body(i) ? 1 : 0; });
  for (std::thread& thread : threads) thread.join();
  return good;
}

bool squares(const tp::Result<tp::Elementwise>& plan, Index size) {
  Floats x(size, 3);
  return plan && plan->run(x, x) && x == Floats(size, 9);
}
tp::Result<tp::Elementwise> square(Index size) {
  return tp::Elementwise::create({tp::ElementwiseOp::square, size});
}

bool loads_models() {
  const SmallNetwork file = attention_network();
  return !has_models() || (tp::Network::load(file.model, file.desc) && load(small_wavenet()));
}

// Made before main and before the library's own statics, and so destroyed after them.
struct UsesPlansAtExit {
  ~UsesPlansAtExit() {
    if (!squares(plan, 77) || !squares(square(78), 78) || !loads_models()) _exit(1);
  }
  tp::Result<tp::Elementwise> plan = tp::Status();
} uses_plans_at_exit;
const bool static_plan_is_made = bool(uses_plans_at_exit.plan = square(77));

TEST_SUITE_BEGIN("concurrency");

TEST_CASE("a plan can be made before main; the exit status shows that it outlives main") {
  CHECK(static_plan_is_made);
}

TEST_CASE("threads create, run and evict at once") {
  tp::set_jit_limits({.cached_kernels = 2});
  const auto shared = square(4096);
  CHECK(on_four_threads([&](int thread) {
          bool good = true;
          for (Index i = 0; i < 400; ++i) {
            const Index size = (i + thread) % 7 + 1;
            Floats x(size, -2);
            good = good && squares(square(size), size) && squares(shared, 4096) && tp::relu(x, x) &&
                   x[0] == 0;
            if (thread == 0)
              tp::set_jit_limits({.cached_kernels = static_cast<std::size_t>(i % 3)});
          }
          return good;
        }) == 4);
  tp::set_jit_limits({});
}

TEST_CASE("one plan serves a state on each thread") {
  Random random(1);
  const RecurrentProblem problem({tp::Cell::lstm, 5, 70}, random, {});
  const auto plan = made(problem.create());
  const Floats x = random.values(250);
  std::vector<Floats> y(4, Floats(3500));
  CHECK(on_four_threads([&](int thread) {
          auto state = plan.make_state();
          return state && plan.run(x, y[thread], *state);
        }) == 4);
  for (const Floats& other : y) same(other, y[0]);
}

TEST_CASE("so does one network, while the threads load others" * doctest::skip(!has_models())) {
  for (const SmallNetwork& file :
       {convolutional_network(3, 4), recurrent_network(), attention_network()}) {
    const auto network = made(tp::Network::load(file.model, file.desc));
    const Floats x = Random(1).values(file.inputs);
    std::vector<Floats> y(4, Floats(file.outputs, kNan));
    CHECK(on_four_threads([&](int thread) {
            auto state = network.make_state();
            bool good = state && tp::Network::load(file.model, file.desc);
            for (int call = 0; call < 50; ++call)
              good = good && network.run({x}, {y[thread]}, *state);
            return good;
          }) == 4);
    for (const Floats& other : y) same(other, y[0]);
  }
}

TEST_CASE("and so does one audio model" * doctest::skip(!has_models())) {
  for (const Json& file : {small_wavenet(), small_rtneural()}) {
    const auto model = made(load(file));
    const Floats x = signal_for(model, 5000);
    std::vector<Floats> y(4, Floats(5000, kNan));
    CHECK(on_four_threads([&](int thread) {
            auto state = model.make_state();
            return state && load(file) && run_in_blocks(model, x, y[thread], *state, 16 + thread);
          }) == 4);
    for (const Floats& other : y) same(other, play(model, x));
  }
}

TEST_CASE("an executor's tasks share no writes") {
  ThreadExecutor executor = {3};
  for (const OpUnderTest& op : every_op(true)) {
    ok(op.create({.backend = tp::Backend::highway, .executor = executor.get()}));
    ok(op.run());
  }
}

TEST_CASE("a plan made before fork runs in the child") {
  for (const OpUnderTest& op : every_op()) {
    INFO(op.name);
    ok(op.create({}));
    const Floats before = *op.output;
    ok(op.run());
    const Floats want = std::exchange(*op.output, before);
    ok(op.create({}));
    CHECK(in_child([&] { return op.run() && *op.output == want ? 0 : 1; }) == 0);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
