#include <filesystem>
#include <fstream>

#include "support/check.h"
#include "support/environment.h"

namespace test {
namespace {

using tp::Backend;
using tp::Isa;

tp::Result<tp::Elementwise> relu(Index size, const tp::Options& options = {}) {
  return tp::Elementwise::create({tp::ElementwiseOp::relu, size}, options);
}
bool has_jit() { return targets().back().is_jit(); }

TEST_SUITE_BEGIN("runtime");

TEST_CASE("a plan takes the widest instruction set") {
  const Isa isa = made(relu(8)).isa();
  CHECK(isa == targets().back().isa);
  const char* expected = std::getenv("TURNPIKE_TEST_EXPECT_ISA");
  if (expected != nullptr && *expected != '\0') CHECK(std::string(tp::name(isa)) == expected);
}

TEST_CASE("describe names the choice, and why automatic fell back") {
  CHECK(made(relu(8, {Backend::highway, Isa::scalar})).describe() == "relu 8: highway, scalar");
  const std::string reason =
      tp::is_available(Backend::jit) ? "the JIT needs at least sse4" : "this build has no JIT";
  CHECK(made(relu(8, {.max_isa = Isa::scalar})).describe() ==
        "relu 8: highway, scalar (" + reason + ")");
  refused(relu(8, {Backend::jit, Isa::scalar}), ErrorCode::unsupported, reason);
}

TEST_CASE("automatic leaves a pass of averages to Highway only where positions share cache sets" *
          doctest::skip(!has_jit())) {
  const auto uses_highway = [](Index channels) {
    const tp::PoolAxis axis = {.size = 20, .kernel = 13};
    const tp::Pool pool = made(tp::Pool::create({.kind = tp::PoolKind::average,
                                                 .layout = tp::Layout::channels_last,
                                                 .channels = channels,
                                                 .axes = {axis, axis}}));
    return pool.describe().find("highway") != std::string_view::npos;
  };
  CHECK(uses_highway(512));
  CHECK_FALSE(uses_highway(576));
}

TEST_CASE("automatic generates a pooling of few channels unless its outputs can share vectors" *
          doctest::skip(!has_jit())) {
  const auto backend = [](Index stride) {
    const tp::PoolAxis axis = {.size = 200, .kernel = 3, .stride = stride};
    return made(tp::Pool::create(
                    {.layout = tp::Layout::channels_last, .channels = 2, .axes = {axis, axis}}))
        .backend();
  };
  CHECK(backend(1) == Backend::highway);
  CHECK(backend(3) == Backend::jit);
}

TEST_CASE("automatic routes gradients by scalar code only where the windows are large" *
          doctest::skip(!has_jit())) {
  const auto backend = [](Index kernel) {
    const tp::PoolAxis axis = {.size = 48, .kernel = kernel, .stride = kernel};
    return made(tp::PoolBackward::create({.layout = tp::Layout::channels_last,
                                          .channels = 64,
                                          .axes = {axis, axis},
                                          .indices = tp::PoolIndices::window}))
        .backend();
  };
  CHECK(backend(3) == Backend::jit);
  CHECK(backend(16) == Backend::highway);
}

TEST_CASE("the environment sets defaults, which options override") {
  {
    const ScopedVariable backend("TURNPIKE_BACKEND", "Highway");
    const ScopedVariable isa("TURNPIKE_MAX_ISA", "scalar");
    CHECK(made(relu(8)).describe() == "relu 8: highway, scalar");
    made_on(targets().back(), relu(8, targets().back().options()));
  }
  {
    const ScopedVariable isa("TURNPIKE_MAX_ISA", "avx3");
    refused(relu(8), ErrorCode::invalid_argument,
            "TURNPIKE_MAX_ISA: got \"avx3\", expected scalar, sse4");
  }
  const ScopedVariable backend("TURNPIKE_BACKEND", "fast");
  refused(relu(8), ErrorCode::invalid_argument, "TURNPIKE_BACKEND: got \"fast\"");
}

TEST_CASE("option refusals") {
  refused(relu(8, {static_cast<Backend>(7)}), ErrorCode::invalid_argument, "backend: got 7");
  refused(relu(8, {.executor = {.threads = 2}}), ErrorCode::invalid_argument, "no parallel_for");
}

TEST_CASE("the cache evicts the least recently used, and plans keep their code" *
          doctest::skip(!has_jit())) {
  const tp::Options jit = {Backend::jit};
  tp::set_jit_limits({.cached_kernels = 0});
  tp::set_jit_limits({.cached_kernels = 2, .live_kernels = 4});
  const tp::JitCounters start = tp::jit_counters();
  const auto first = made(relu(1, jit));
  for (const Index size : {2, 1, 3, 1, 2}) made(relu(size, jit));
  CHECK(tp::jit_counters().hits - start.hits == 2);
  CHECK(tp::jit_counters().misses - start.misses == 4);
  CHECK(tp::jit_counters().evictions - start.evictions == 2);

  const std::vector held = {made(relu(4, jit)), made(relu(5, jit)), made(relu(6, jit))};
  refused(relu(7, jit), ErrorCode::unsupported, "the limit of 4 live kernels");
  CHECK(made(relu(7)).backend() == Backend::highway);
  Floats x = {-1};
  ok(first.run(x, x));
  CHECK(x[0] == 0);
  tp::set_jit_limits({});
}

TEST_CASE("generated code can be dumped" * doctest::skip(!has_jit())) {
  const std::filesystem::path folder = "dump-" + std::to_string(std::random_device()());
  const ScopedVariable dump("TURNPIKE_JIT_DUMP", folder.string());
  refused(relu(1234, {Backend::jit}), ErrorCode::unsupported, "cannot write " + folder.string());
  std::filesystem::create_directory(folder);
  made(relu(1234, {Backend::jit}));
  const std::filesystem::path file = *std::filesystem::directory_iterator(folder);
  CHECK(file.filename().string().starts_with("turnpike_map_"));
  constexpr int kReturn = 0xC3;
  CHECK(std::ifstream(file, std::ios::binary).seekg(-1, std::ios::end).get() == kReturn);
  std::filesystem::remove_all(folder);
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
