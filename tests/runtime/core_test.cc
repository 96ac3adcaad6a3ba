// The parts of the core that no public op reaches in full: any taps in both orientations, any
// program, and layers on their caller's memory.
#include <clocale>
#include <cmath>

#ifdef __linux__
#include <unistd.h>
#endif

#include "ops/dense_layer.h"
#include "ops/formula_layer.h"
#include "ops/map_layer.h"
#include "ops/recurrent_layer.h"
#include "ops/trace.h"
#include "runtime/caches.h"
#include "runtime/darwin.h"
#include "support/check.h"
#include "support/recurrent_problem.h"

namespace test {
namespace {

using namespace turnpike::detail;
using tracing::Tracer;
using tracing::Value;

struct Workshop {
  explicit Workshop(const Target& target) : planner(target.options(), data) {}

  PlanData data;
  Planner planner;
};

std::vector<Tap> random_taps(Random& random) {
  const auto count = random.pick<Index>({1, 3, 25, 200});
  const auto run = random.pick<Index>({1, 4, 16, count < 5 ? 333 : 21});
  const bool are_equal = random.one_in(2);
  std::vector<Tap> taps;
  for (Index t = 0; t < count; ++t)
    taps.push_back({random.between(0, 300), are_equal ? run : random.between(1, run)});
  return taps;
}

TEST_SUITE_BEGIN("core");

TEST_CASE("a product takes any taps, in both orientations") {
  on_each_seed(targets(), 80, [](const Target& target, Random& random, Edge edge) {
    Workshop shop(target);
    const Index lanes = shop.planner.unit().lanes;
    const bool by_positions = random.one_in(2);
    const Index rows = random.between(1, 9);
    const Index positions = by_positions ? rows * lanes : rows;
    const auto outputs = random.pick<Index>({1, 2, 5, 13, 21});
    const Index position_stride = by_positions ? 1 : random.between(1, 40);
    // y is [outputs][positions] with positions in the lanes, or else [positions][outputs].
    const ProductDesc desc = {
        .taps = random_taps(random),
        .x_step = random.pick<Index>({1, 1, 3}),
        .outputs = outputs,
        .orientation = by_positions ? Orientation::positions : Orientation::outputs,
        .epilogue = tracing::trace([](Tracer& io) { io.store(kResult, tanh(io.load(kSums))); }),
        .layouts = {{by_positions ? positions : lanes}, {}},
        .rows_adjoin = !by_positions};
    std::vector<Index> offsets;
    for (const Tap& tap : desc.taps) {
      for (Index k = 0; k < tap.run; ++k) offsets.push_back(tap.offset + k * desc.x_step);
    }
    const Index depth = std::ssize(offsets);
    const Floats weights = random.values(outputs * depth, 1 / std::sqrt(depth));
    const Floats bias = random.values(outputs);
    const Product product(shop.planner, desc, "weights", tp::WeightStorage::f32, [&](int, Index j) {
      return Column{&weights[j * depth], 1, bias[j]};
    });
    CHECK((target.backend == tp::Backend::automatic || product.backend() == target.backend));

    const Guarded x(
        random.values((positions - 1) * position_stride + std::ranges::max(offsets) + 1), edge);
    const float* input = std::span<const float>(x).data();
    std::vector<double> want(outputs * positions);
    for (Index j = 0; j < outputs; ++j) {
      for (Index p = 0; p < positions; ++p) {
        double sum = bias[j];
        for (Index k = 0; k < depth; ++k)
          sum += double{weights[j * depth + k]} * input[p * position_stride + offsets[k]];
        want[by_positions ? j * positions + p : p * outputs + j] = std::tanh(sum);
      }
    }
    const Guarded y(outputs * positions, edge);
    const Operand operands[] = {{std::span<float>(y).data(), by_positions ? lanes : outputs}, {}};
    product.run({}, input, by_positions ? lanes : position_stride, rows, operands);
    close_to(y, want, {5e-6, 0});
  });
}

TEST_CASE("a program runs in place, with parts and scalars, along rows") {
  // Operands: out, which has two parts; x; and a scalar for each row.
  const Program program = tracing::trace([](Tracer& io) {
    const Value x = io.load(1);
    const Value a = io.scalar(2);
    const Value old = io.load(0, 1);
    const Value bounded = clamp(mul_add(x, x, a), -0.5f, 0.75f);
    io.store(0, select(less(x, a), square_root(absolute(x)), maximum(bounded, old)), 1);
    io.store(0, divide(exp(x), constant(x, 2) + sigmoid(a)) -
                    apply({tp::ActivationKind::tanh}, x) * old);
  });
  on_each_seed(targets(), 20, [&](const Target& target, Random& random, Edge edge) {
    const auto size = random.pick<Index>({1, random.between(1, 40), 500});
    const Index rows = random.between(1, 30);
    Workshop shop(target);
    const MapLayer layer(
        shop.planner, "all",
        map_shape(program, size, {per_row(2 * size, size), per_row(size), per_row(1)}));
    const Floats x = random.values(rows * size);
    const Floats a = random.values(rows);
    const Floats before = random.values(rows * 2 * size);
    std::vector<double> want(before.size());
    for (Index i = 0; i < rows * size; ++i) {
      const Index place = i / size * 2 * size + i % size;
      const double v = x[i];
      const double s = a[i / size];
      const double old = before[place + size];
      want[place] = std::exp(v) / (2 + 1 / (1 + std::exp(-s))) - std::tanh(v) * old;
      want[place + size] =
          v < s ? std::sqrt(std::abs(v)) : std::max(std::clamp(v * v + s, -0.5, 0.75), old);
    }
    const Guarded input(x, edge);
    const Guarded out(before, edge);
    const void* const operands[] = {std::span<float>(out).data(), std::span<float>(input).data(),
                                    a.data()};
    run_layer(layer, {operands, rows});
    close_to(out, want, {1e-6, 1e-6});
  });
}

TEST_CASE("a formula's layer takes any strides") {
  const Program program =
      tracing::trace([](Tracer& io) { io.store(0, io.load(0) + io.load(1) * io.load(2)); });
  on_each_seed(targets(), 60, [&](const Target& target, Random& random, Edge edge) {
    std::vector<FormulaAxis> axes(random.between(1, 3));
    Index count = 1;
    for (FormulaAxis& axis : axes)
      count *= axis.size = random.between(1, axes.size() == 1 ? 1500 : axes.size() == 2 ? 60 : 14);
    // Each operand has its axes in some order, some of them with gaps, backwards or broadcast.
    std::array<Index, 3> starts = {};
    std::array<Floats, 3> values;
    for (int i = 0; i < 3; ++i) {
      Index extent = 1;
      const Index first = random.between(0, 2);
      for (Index a = 0; a < std::ssize(axes); ++a) {
        FormulaAxis& axis = axes[(first + a) % std::ssize(axes)];
        axis.strides[i] = extent * random.pick<Index>({1, 1, 1, 2, -1, i == 0 ? 1 : 0});
        starts[i] += std::max<Index>(0, -axis.strides[i]) * (axis.size - 1);
        extent += std::abs(axis.strides[i]) * (axis.size - 1);
      }
      values[i] = random.values(extent);
    }
    std::vector<double> want(values[0].begin(), values[0].end());
    for (Index index = 0; index < count; ++index) {
      std::array<Index, 3> at = starts;
      Index rest = index;
      for (const FormulaAxis& axis : axes) {
        for (int i = 0; i < 3; ++i) at[i] += rest % axis.size * axis.strides[i];
        rest /= axis.size;
      }
      want[at[0]] += double{values[1][at[1]]} * values[2][at[2]];
    }
    Workshop shop(target);
    const FormulaLayer layer(shop.planner, "strided", program, axes);
    const Guarded out(values[0], edge);
    const Guarded x(values[1], edge);
    const Guarded y(values[2], edge);
    const void* const operands[] = {out.begin() + starts[0], x.begin() + starts[1],
                                    y.begin() + starts[2]};
    run_layer(layer, {operands, 1});
    close_to(out, want, {1e-6, 0});
  });
}

TEST_CASE("a compiled loop and the interpreter give the same bits") {
  on_each(highway_targets(), [](const Target& target) {
    constexpr Index kSize = 37;
    Workshop shop(target);
    int compared = 0;
    const auto compare = [&](const auto& recipe) {
      MapShape shape = {trace(recipe), kSize};
      CHECK(shape.program.compiled == compared++);
      shape.strides.fill({0, kSize});
      std::vector<Floats> results;
      for (const int compiled : {shape.program.compiled, Program::kInterpreted}) {
        shape.program.compiled = compiled;
        Floats& memory = results.emplace_back(Random(1).values(kSize * 8 * kMaxOperands));
        const void* operands[kMaxOperands];
        for (Index i = 0; i < kMaxOperands; ++i) operands[i] = &memory[i * 8 * kSize];
        Planner highway({tp::Backend::highway, target.isa}, shop.data);
        run_layer(MapLayer(highway, "recipe", shape), {operands, 1});
      }
      same(results[0], results[1]);
    };
    std::apply([&](const auto&... recipes) { (compare(recipes), ...); }, tracing::kCompiledRecipes);
  });
}

TEST_CASE("a program with too many values at once is refused") {
  const auto with_values = [](int count) {
    return guarded<int>([&] {
      return tracing::trace([&](Tracer& io) {
               std::vector<Value> values(count);
               for (Value& value : values) value = io.load(1);
               for (const Value& value : values) io.store(0, value);
             })
          .slots;
    });
  };
  CHECK(made(with_values(32)) == 32);
  refused(with_values(33), ErrorCode::limit_exceeded, "more than 32 values");
}

TEST_CASE("an operand without strides is refused") {
  const Program add = trace(tracing::ElementwiseRecipe{tp::ElementwiseOp::add});
  refused(guarded<MapShape>([&] {
            return map_shape(add, 4, {per_row(4), per_row(4)});
          }),
          ErrorCode::invalid_argument, "operand 2 has no strides");
}

TEST_CASE("a list of layers runs on its caller's state and scratch, as their plans do") {
  constexpr Index kBatch = 17;
  constexpr Index kSteps = 5;
  Random random(1);
  const RecurrentProblem problem({tp::Cell::lstm, 3, 6, 2}, random, {});
  const Floats matrix = random.values(12);
  const Floats x = random.values(kSteps * kBatch * 3);
  on_each(targets(), [&](const Target& target) {
    Workshop shop(target);
    const RecurrentStack stack(shop.planner, problem.desc, problem.weights);
    const RecurrentLayer recurrent(stack, {kBatch});
    const DenseLayer dense(shop.planner, {6, 2}, {.matrix = matrix});
    const Needs needs = recurrent.needs();
    const AlignedBuffer state(needs.state);
    const Guarded scratch(needs.scratch, Edge::back);
    Floats hidden(kSteps * kBatch * 6);
    Floats y(kSteps * kBatch * 2);
    const void* const first[] = {x.data(), hidden.data(), nullptr};
    const void* const second[] = {y.data(), hidden.data()};
    const std::pair<const Layer*, Call> model[] = {
        {&recurrent, {first, kSteps, state.data(), std::span<float>(scratch).data()}},
        {&dense, {second, kSteps * kBatch}}};

    const auto recurrent_plan = made(problem.create(target.options()));
    const auto dense_plan = made(tp::Dense::create({6, 2}, {.matrix = matrix}, target.options()));
    auto plan_state = made(recurrent_plan.make_state({kBatch}));
    for (int run = 0; run < 2; ++run) {
      std::ranges::fill(std::span<float>(scratch), kNan);
      in_mode(Arithmetic::flushed, [&] {
        for (const auto& [layer, call] : model) layer->run(call);
      });
      Floats want(y.size());
      ok(recurrent_plan.run(x, hidden, plan_state));
      ok(dense_plan.run(hidden, want));
      same(y, want);
    }
  });
}

TEST_CASE("the cache sizes are those that the C library finds") {
  const Caches caches = cache_sizes();
  CHECK(caches.l1 <= caches.l2);
#if defined(_SC_LEVEL2_CACHE_SIZE) && defined(__x86_64__)
  // An emulator describes one CPU in some of its answers, and another in the rest.
  const char* emulated = std::getenv("TURNPIKE_TEST_EXPECT_ISA");
  if (const Index l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
      l2 > 0 && (emulated == nullptr || *emulated == 0)) {
    CHECK(caches.l1 == sysconf(_SC_LEVEL1_DCACHE_SIZE));
    CHECK(caches.l2 == std::min<Index>(l2, 4 << 20));
  }
#endif
}

TEST_CASE("a message has numbers with few digits that read back the same, in any locale") {
  for (const char* locale : {"de_DE.UTF-8", "ps_AF.UTF-8", "C"}) {
    if (std::setlocale(LC_NUMERIC, locale) == nullptr) {
      MESSAGE("skipped: no locale ", std::string(locale));
      continue;
    }
    const tp::Status status =
        error(ErrorCode::invalid_argument, {0.1f, " ", -0.1, " ", 1.0000001f, " ", 0.1 + 0.2, " ",
                                            44100.0, " ", 2.5e-30f, " ", -HUGE_VAL, " ", -7});
    CHECK(std::string(status.message()) ==
          "0.1 -0.1 1.0000001 0.30000000000000004 44100 2.5e-30 -inf -7");
  }
}

TEST_CASE("macOS gets AVX-512 from 12.2 on") {
  for (const char* release : {"21.3.0", "21.10.0", "22.0.0", "25.1.0", "100"})
    CHECK_MESSAGE(darwin_preserves_masks(release), std::string(release));
  for (const char* release : {"21.2.0", "21", "20.6.0", "9.8.0", "", "unknown"})
    CHECK_MESSAGE(!darwin_preserves_masks(release), std::string(release));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
