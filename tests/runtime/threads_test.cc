#include <cfenv>

#include "support/check.h"
#include "support/every_op.h"
#include "support/executor.h"

namespace test {
namespace {

TEST_SUITE_BEGIN("threads");

TEST_CASE("large ops use the executor, and give the same bits for any thread count") {
  const tp::Isa widest = targets().back().isa;
  for (const OpUnderTest& op : every_op(true)) {
    INFO(op.name);
    for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::automatic}) {
      Floats want;
      for (const std::size_t threads : {1, 2, 5}) {
        if (backend == tp::Backend::automatic && !targets().back().is_jit()) continue;
        ThreadExecutor executor = {threads};
        ok(op.create({backend, widest, executor.get()}));
        std::ranges::fill(*op.output, kNan);
        ok(op.run());
        if (threads == 1) want = *op.output;
        same(*op.output, want);
        const bool is_one_piece = op.name == "max backward pool 7";  // one image is scattered
        if (!is_one_piece) CHECK((executor.calls > 0) == (threads > 1));
      }
    }
  }
}

TEST_CASE("tasks run in the caller's floating-point mode") {
  // Each task runs in the default mode, as on a pool's thread.
  const auto parallel_for = [](void*, std::size_t count, tp::Executor::Task task, void* data) {
    std::fesetround(FE_TONEAREST);
    for (std::size_t i = 0; i < count; ++i) task(data, i);
    std::fesetround(FE_DOWNWARD);
  };
  const OpUnderTest dense = every_op(true)[0];
  std::vector<Floats> results;
  for (const std::size_t threads : {1, 2}) {
    ok(dense.create({.executor = {parallel_for, nullptr, threads}}));
    std::fesetround(FE_DOWNWARD);
    dense.run();
    std::fesetround(FE_TONEAREST);
    results.push_back(*dense.output);
  }
  same(results[1], results[0]);
}

TEST_CASE("small ops stay on the calling thread") {
  ThreadExecutor executor = {4};
  for (const OpUnderTest& op : every_op()) {
    if (op.name == "dense" || op.name == "stacked lstm" || op.name == "gru") continue;
    INFO(op.name);
    ok(op.create({.executor = executor.get()}));
    ok(op.run());
    CHECK(executor.calls == 0);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
