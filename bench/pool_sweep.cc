// Times pooling on seeded random shapes against a plain loop. See docs/benchmarking.md.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "bench/plain_pool.h"
#include "support/index_type.h"
#include "support/random.h"

namespace bench {
namespace {

using Call = std::function<void()>;
using test::Random;

constexpr double kMostLoss = 1.5;
constexpr Index kDefaultShapes = 4000;
constexpr std::size_t kWorstShown = 12;
// These keep the plain loop within a few milliseconds.
constexpr double kMostValues = 1 << 20;
constexpr double kMostTaps = 1 << 21;

struct Case {
  tp::PoolDesc desc;
  Index batch = 1;
  bool backward = false;
};

// From 1 to `most`, with each order of magnitude as likely as the next.
Index any_scale(Random& random, Index most) {
  const double share = static_cast<double>(random.between(0, 999)) / 1000;
  return static_cast<Index>(std::pow(static_cast<double>(most + 1), share));
}

tp::PoolAxis random_axis(Random& random, Index largest) {
  tp::PoolAxis a = {any_scale(random, largest)};
  a.kernel = random.one_in(2) ? random.between(1, 5) : any_scale(random, a.size);
  a.stride = random.pick<Index>({1, 1, 2, random.between(1, 5), a.kernel, any_scale(random, 200)});
  if (random.one_in(4)) a.dilation = any_scale(random, 40);
  if (random.one_in(2)) {
    const Index extent = (a.kernel - 1) * a.dilation + 1;
    a.pad_before = random.one_in(2) ? extent / 2 : random.between(0, extent - 1);
    a.pad_after = random.one_in(2) ? a.pad_before : random.between(0, extent - 1);
  }
  return a;
}

// It may be too large, or refused.
Case draw(Random& random) {
  using enum tp::PoolKind;
  using enum tp::Layout;
  Case c = {{random.pick({max, max, max, average, average, lp}),
             random.pick({channels_first, channels_first, channels_last, channels_last,
                          random.pick({blocked8, blocked16})}),
             any_scale(random, random.one_in(3) ? 4 : 600)},
            random.pick<Index>({1, 1, any_scale(random, 32)})};
  tp::PoolDesc& desc = c.desc;
  desc.ceil_mode = random.one_in(4);
  if (desc.kind == average) desc.count_padding = random.one_in(2);
  if (desc.kind == lp) desc.p = random.pick<Index>({1, 2, 2, 3, 4});
  if (desc.kind == max && !random.one_in(3)) {
    desc.indices = random.pick({tp::PoolIndices::window, tp::PoolIndices::window,
                                tp::PoolIndices::window, tp::PoolIndices::plane,
                                tp::PoolIndices::tensor, tp::PoolIndices::tensor_column_major});
  }
  c.backward = (desc.kind == average || desc.indices != tp::PoolIndices::none) && random.one_in(2);
  const Index rank = random.pick<Index>({1, 2, 2, 3});
  const bool whole_planes = random.one_in(12);
  for (Index a = 0; a < rank; ++a) {
    const Index largest = rank == 1 ? 1'000'000 : random.one_in(5) ? 5000 : rank == 2 ? 300 : 40;
    const tp::PoolAxis axis = random_axis(random, largest);
    desc.axes[a] = whole_planes ? tp::PoolAxis{axis.size, axis.size} : axis;
  }
  return c;
}

Case random_case(Index seed) {
  for (Random random(seed);;) {
    const Case c = draw(random);
    const auto plan = tp::Pool::create(c.desc, {tp::Backend::highway});
    if (!plan) continue;
    const tp::PoolShape shape = plan->shape();
    const auto batch = static_cast<double>(c.batch);
    double taps = batch * static_cast<double>(shape.output_values);
    for (const tp::PoolAxis& a : c.desc.axes)
      taps *= static_cast<double>(std::clamp<Index>(a.size, 1, a.kernel));
    const double values = batch * static_cast<double>(shape.input_values + shape.output_values);
    if (values <= kMostValues && taps <= kMostTaps) return c;
  }
}

std::string describe(const Case& c) {
  constexpr const char* kKinds[] = {"max", "average", "lp"};
  constexpr const char* kLayouts[] = {" nchw", " nhwc", " nchw8c", " nchw16c"};
  constexpr const char* kIndices[] = {"", " window", " plane", " tensor", " column-major"};
  std::string text = std::string(kKinds[static_cast<int>(c.desc.kind)]) +
                     (c.desc.kind == tp::PoolKind::lp ? std::to_string(c.desc.p) : "") +
                     kIndices[static_cast<int>(c.desc.indices)] + (c.backward ? " backward" : "") +
                     kLayouts[static_cast<int>(c.desc.layout)] + (c.desc.ceil_mode ? " ceil" : "") +
                     " n" + std::to_string(c.batch) + " c" + std::to_string(c.desc.channels);
  for (const tp::PoolAxis& a : c.desc.axes) {
    if (a.size == 0) break;
    text += " [" + std::to_string(a.size) + " k" + std::to_string(a.kernel) + " s" +
            std::to_string(a.stride) + " d" + std::to_string(a.dilation) + " p" +
            std::to_string(a.pad_before) + "," + std::to_string(a.pad_after) + "]";
  }
  return text;
}

// A case's buffers, which the plain loop and the library share.
class Problem {
 public:
  explicit Problem(const Case& c)
      : case_(c),
        shape_(tp::Pool::create(c.desc, {tp::Backend::highway})->shape()),
        plain_(c.desc, shape_, c.batch),
        x_(Random(1).values(c.batch * static_cast<Index>(shape_.input_values))),
        y_(c.batch * shape_.output_values),
        indices_(y_.size() * shape_.index_bytes) {
    plain_.forward(x_.data(), y_.data(), indices_.data());
  }

  Call plain_call() {
    if (case_.backward) return [this] { plain_.backward(y_.data(), indices_.data(), x_.data()); };
    return [this] { plain_.forward(x_.data(), y_.data(), indices_.data()); };
  }

  Call library_call(tp::Backend backend) {
    Call call;
    test::with_index_type(shape_.index_bytes, [&]<typename Code>(Code) {
      const std::span codes(reinterpret_cast<Code*>(indices_.data()),
                            indices_.size() / sizeof(Code));
      if (case_.backward) {
        call = [this, codes, plan = *tp::PoolBackward::create(case_.desc, {backend})] {
          codes.empty() ? plan.run(y_, x_) : plan.run(y_, std::span<const Code>(codes), x_);
        };
      } else {
        call = [this, codes, plan = *tp::Pool::create(case_.desc, {backend})] {
          codes.empty() ? plan.run(x_, y_) : plan.run(x_, y_, codes);
        };
      }
    });
    return call;
  }

  // The plain loop's long sums drift, so this finds wrong results and not inexact ones.
  bool agrees(const Call& call) {
    std::vector<float>& result = case_.backward ? x_ : y_;
    plain_call()();
    const std::vector<float> want = result;
    const std::vector<char> want_indices = indices_;
    std::ranges::fill(result, NAN);
    if (!case_.backward) std::ranges::fill(indices_, -1);
    call();
    float largest = 0;
    for (const float value : want) largest = std::max(largest, std::abs(value));
    const bool is_exact = case_.desc.kind == tp::PoolKind::max && !case_.backward;
    const auto is_close = [limit = is_exact ? 0 : 1e-6f + 2e-3f * largest](float a, float b) {
      return std::abs(a - b) <= limit;
    };
    return indices_ == want_indices && std::ranges::equal(result, want, is_close);
  }

 private:
  Case case_;
  tp::PoolShape shape_;
  PlainPool plain_;
  std::vector<float> x_;  // going back, dx
  std::vector<float> y_;  // going back, dy
  std::vector<char> indices_;
};

// Each call's best time in seconds, over interleaved bursts.
std::vector<double> best_times(const std::vector<Call>& calls, int rounds) {
  using Clock = std::chrono::steady_clock;
  constexpr double kBurstSeconds = 30e-6;
  std::vector<double> best(calls.size(), 1);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const double count = std::ceil(kBurstSeconds / std::max(best[i], 1e-8));
      const Clock::time_point start = Clock::now();
      for (auto left = static_cast<Index>(count); left > 0; --left) calls[i]();
      const std::chrono::duration<double> time = Clock::now() - start;
      best[i] = std::min(best[i], time.count() / count);
    }
  }
  return best;
}

// The same kind of pooling, of two single values: its time is the overhead of a call. One value
// would be a global pooling, which has a way of its own.
Case smallest_like(Case c) {
  c.desc.layout = tp::Layout::channels_first;
  c.batch = c.desc.channels = 1;
  std::ranges::fill(c.desc.axes, tp::PoolAxis{});
  c.desc.axes[0].size = 2;
  return c;
}

struct Result {
  Index seed;
  bool agrees;
  double plain;
  double library;
  double overhead;

  [[nodiscard]] double loss() const { return (library - overhead) / plain; }
};

Result measure(Index seed, Problem& problem, Problem& smallest, tp::Backend backend) {
  Result result = {seed, problem.agrees(problem.library_call(backend)), 0, 0, 0};
  // A shape that seems to lose is timed again and for longer, in case the machine was disturbed.
  // Where a plan lands in memory can double a time of 50 ns, so each try has its own plans.
  std::vector<std::vector<Call>> tries;
  for (const int rounds : {3, 12, 40}) {
    const std::vector<Call>& calls = tries.emplace_back(std::vector<Call>{
        problem.plain_call(), problem.library_call(backend), smallest.library_call(backend)});
    const std::vector<double> times = best_times(calls, rounds);
    result = {seed, result.agrees, times[0], times[1], times[2]};
    if (result.loss() <= 1 || result.plain * result.loss() * rounds > 0.05) break;
  }
  return result;
}

// Returns whether all is well.
bool report(const char* backend, std::vector<Result> results) {
  const auto count = [&](const auto& holds) { return std::ranges::count_if(results, holds); };
  const auto wrong = count([](const Result& r) { return !r.agrees; });
  const auto lost = count([](const Result& r) { return r.loss() > kMostLoss; });
  double log_speed = 0;
  for (const Result& r : results) log_speed += std::log(r.plain / r.library);
  std::printf("%s: %zu shapes, %td wrong, %td slower than the loop, %td by more than %.1fx\n",
              backend, results.size(), wrong, count([](const Result& r) { return r.loss() > 1; }),
              lost, kMostLoss);
  std::printf("  %.2f times as fast as the loop (geometric mean, overhead included)\n",
              std::exp(log_speed / static_cast<double>(results.size())));

  std::ranges::sort(results, std::greater(),
                    [](const Result& r) { return std::pair(!r.agrees, r.loss()); });
  results.resize(std::min(results.size(), kWorstShown));
  std::printf("  %6s %6s %10s %10s %11s  shape\n", "seed", "loss", "loop us", "ours us",
              "overhead us");
  for (const Result& r : results) {
    std::printf("  %6lld %6.2f %10.3f %10.3f %11.3f  %s%s\n", static_cast<long long>(r.seed),
                r.loss(), r.plain * 1e6, r.library * 1e6, r.overhead * 1e6,
                r.agrees ? "" : "WRONG ", describe(random_case(r.seed)).c_str());
  }
  return wrong == 0 && lost == 0;
}

bool sweep(Index shapes, Index first_seed) {
  std::vector<Result> automatic;
  std::vector<Result> highway;
  for (Index seed = first_seed; seed < first_seed + shapes; ++seed) {
    const Case c = random_case(seed);
    Problem problem(c);
    Problem smallest(smallest_like(c));
    automatic.push_back(measure(seed, problem, smallest, tp::Backend::automatic));
    highway.push_back(measure(seed, problem, smallest, tp::Backend::highway));
  }
  const bool automatic_is_well = report("automatic", automatic);
  return report("highway", highway) && automatic_is_well;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Index shapes = argc > 1 ? std::atoll(argv[1]) : bench::kDefaultShapes;
  if (argc > 3 || shapes < 1) {
    std::fprintf(stderr, "usage: pool-sweep [SHAPES [FIRST_SEED]]\n");
    return 2;
  }
  return bench::sweep(shapes, argc > 2 ? std::atoll(argv[2]) : 0) ? 0 : 1;
}
