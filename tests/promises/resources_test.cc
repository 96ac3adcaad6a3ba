// Executable memory, churn, and running out of memory.
#include <thread>

#include "networks/onnx_writer.h"
#include "promises/process.h"
#include "promises/seccomp.h"
#include "support/capped_new.h"
#include "support/check.h"
#include "support/environment.h"
#include "support/every_op.h"

namespace test {
namespace {

// Sanitizers keep freed memory.
constexpr bool kSanitized = TURNPIKE_SANITIZED;
constexpr int kDenyWriteExecute = 65;  // PR_SET_MDWE, from Linux 6.3

bool has_jit() { return targets().back().is_jit(); }
void empty_cache() {
  tp::set_jit_limits({.cached_kernels = 0});
  tp::set_jit_limits({});
}
// `automatic` generates this op at any size.
tp::BroadcastRows copier(Index width) { return made(tp::BroadcastRows::create({width})); }

// In a child, restrict() takes executable memory away. Every op must give Highway's result.
template <typename Restrict>
void check_fallback(const Restrict& restrict) {
  for (const OpUnderTest& op : every_op()) {
    INFO(op.name);
    ok(op.create({}));
    if (op.plan().backend() != tp::Backend::jit) continue;
    ok(op.create({tp::Backend::highway}));
    const Floats before = *op.output;
    ok(op.run());
    const Floats want = std::exchange(*op.output, before);
    empty_cache();
    CHECK(in_child([&] {
            if (!restrict() || !op.create({}) || !op.run()) return 1;
            if (op.plan().backend() != tp::Backend::highway || *op.output != want) return 2;
            if (op.create({tp::Backend::jit}).code() != ErrorCode::unsupported) return 3;
            return op.plan().describe().find("refuses executable memory") != std::string::npos ? 0
                                                                                               : 4;
          }) == 0);
  }
}

TEST_SUITE_BEGIN("resources");

TEST_CASE("automatic falls back under PR_SET_MDWE" *
          doctest::skip(!has_jit() ||
                        in_child([] { return prctl(kDenyWriteExecute, 1, 0, 0, 0); }) != 0)) {
  check_fallback([] { return prctl(kDenyWriteExecute, 1, 0, 0, 0) == 0; });
}

TEST_CASE("automatic falls back when mapping or sealing fails" *
          doctest::skip(!has_jit() || kSanitized)) {
  check_fallback([] { return fail_call(SYS_mmap); });
  check_fallback([] { return fail_call(SYS_mprotect); });
}

TEST_CASE("no page is ever writable and executable") {
  empty_cache();
  CHECK(in_child([] {
          if (!kill_on_writable_code()) return 1;
          return std::ranges::all_of(
                     every_op(), [](const OpUnderTest& op) { return op.create({}) && op.run(); })
                     ? 0
                     : 2;
        }) == 0);
  CHECK(in_child([] {
          return kill_on_writable_code() && mmap(nullptr, 1, PROT_WRITE | PROT_EXEC,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != nullptr
                     ? 0
                     : 1;
        }) == 128 + SIGSYS);
}

TEST_CASE("perf can name generated code" * doctest::skip(!has_jit())) {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  empty_cache();
  copier(100);
  CHECK(lines_of(path).empty());
  const ScopedVariable perf_map("TURNPIKE_JIT_PERF_MAP", "1");
  copier(101);
  const std::vector<std::string> lines = lines_of(path);
  std::remove(path.c_str());
  REQUIRE(lines.size() == 1);
  CHECK(lines[0].find(" turnpike_map_") != std::string::npos);
}

TEST_CASE("200,000 shapes leave memory and mappings bounded") {
  for (Index size = 0; size < 1000; ++size) copier(size);
  const long live = allocations.live;
  const long resident = resident_bytes();
  const std::size_t kernels = tp::jit_counters().live_kernels;
  const std::size_t mapped = mappings().size();
  for (Index size = 1000; size < 201'000; ++size) copier(size);
  CHECK(allocations.live <= live + 10);
  CHECK(tp::jit_counters().live_kernels <= kernels);
  CHECK(mappings().size() <= mapped + 600);
  if (!kSanitized) CHECK(resident_bytes() - resident < 8 << 20);
}

TEST_CASE("with 100,000 plans alive, the process can still map memory and start threads") {
  std::vector<tp::BroadcastRows> plans;
  std::vector<void*> separators;
  for (Index size = 1; size <= 100'000; ++size) {
    plans.push_back(copier(size));
    // Keeps the system from merging neighbouring mappings of code.
    if (plans.back().backend() == tp::Backend::jit)
      separators.push_back(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  }
  CHECK(mappings().size() < 2 * tp::jit_limits().live_kernels + 1000);
  const Guarded x(Floats(100'000, -1), Edge::back);
  const Guarded out(100'000, Edge::back);
  std::thread([&] { plans.back().run(x, out); }).join();
  same(out, x);
  for (void* separator : separators) munmap(separator, 1);
}

TEST_CASE("failing each allocation in turn gives an error and no leak") {
  tp::set_jit_limits({.cached_kernels = 0});
  const std::size_t code_bytes = tp::jit_counters().live_code_bytes;
  for (const OpUnderTest& op : every_op()) {
    INFO(op.name);
    // The time grows with the square of their number, so a sanitizer sees a sample of the later
    // ones.
    for (long nth = 1;; nth += kSanitized && nth > 400 ? 11 : 1) {
      const long live = allocations.live;
      allocations.until_failure = nth;
      const tp::Status status = op.create({});
      const bool failed = allocations.until_failure.exchange(-1) == 0;
      op.drop();
      const long leaked = allocations.live - live;
      REQUIRE(status.code() == (failed ? ErrorCode::out_of_memory : ErrorCode::ok));
      REQUIRE(leaked == 0);
      if (!failed) break;
    }
  }
  CHECK(tp::jit_counters().live_code_bytes == code_bytes);
  tp::set_jit_limits({});
}

TEST_CASE("an unrolled loop holds its weights once" * doctest::skip(!has_models())) {
  constexpr int kSteps = 20;
  // Each step multiplies by the identity, but for its last weight.
  const auto blocks_held = [](float growth) {
    onnx::Model model;
    model.input("x0", {1, 2}).output("x" + std::to_string(kSteps));
    float factor = 1;
    for (int step = 0; step < kSteps; ++step) {
      const std::string number = std::to_string(step);
      const float last = 2 + growth * static_cast<float>(step);
      factor *= last;
      model.constant("w" + number, onnx::floats({2, 2}, {1, 0, 0, last}));
      model.node("MatMul", {"x" + number, "w" + number}, {"x" + std::to_string(step + 1)});
    }
    const long before = allocations.live;
    const auto network = made(tp::Network::load(model.bytes(), {}, {tp::Backend::highway}));
    const long held = allocations.live - before;
    tp::NetworkState state = made(network.make_state());
    std::array<float, 2> values = {1, 1};
    ok(network.run({values}, {values}, state));
    CHECK(values == std::array<float, 2>{1, factor});
    return held;
  };
  CHECK(blocks_held(0) + kSteps - 1 <= blocks_held(1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
