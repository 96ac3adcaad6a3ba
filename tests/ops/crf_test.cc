#include "reference/rows.h"
#include "support/check.h"

namespace test {
namespace {

TEST_SUITE_BEGIN("crf");

TEST_CASE("decoding matches brute force, ties and forbidden transitions included") {
  on_each_seed(highway_targets(), 150, [](const Target& target, Random& random, Edge edge) {
    const Index tags = random.one_in(2) ? random.between(1, 5) : random.between(6, 70);
    const Index steps = random.between(1, tags <= 5 ? 5 : tags <= 18 ? 3 : 2);
    // Multiples of a half add up exactly, and often tie.
    const auto scores = [&](Index count) {
      Floats values = random.values(count, 4);
      for (float& value : values) value = std::round(value) / 2;
      return values;
    };
    Floats transitions = scores(tags * tags);
    for (std::size_t i = 1; i < transitions.size(); ++i)
      transitions[i] = random.one_in(6) ? -kInf : transitions[i];
    const Floats start = scores(random.one_in(4) ? 0 : tags);
    const Floats end = scores(random.one_in(4) ? 0 : tags);
    const auto plan = made_on(
        target, tp::CrfDecoder::create({tags}, {transitions, start, end}, target.options()));
    const Guarded emissions(scores(steps * tags), edge);
    const Guarded scratch(steps * tags, edge);
    const Guarded<Index> path(steps, edge);
    const Guarded score(1, edge);
    ok(plan.run(emissions, path, score, scratch));
    const auto want = reference::best_path(tags, {transitions, start, end}, emissions);
    same(path, want.first);
    CHECK(*score.begin() == want.second);

    emissions.begin()[random.between(0, steps * tags - 1)] = kNan;
    ok(plan.run(emissions, path, score, scratch));
    CHECK(std::isnan(*score.begin()));
    CHECK(std::all_of(path.begin(), path.end(), [&](Index tag) { return tag >= 0 && tag < tags; }));
  });
}

TEST_CASE("a long sequence is decoded as precisely as a short one") {
  constexpr Index kTags = 5;
  constexpr Index kSteps = 30'000;
  Random random(1);
  // The right tag leads by 1/4 at each step, which is more than all transitions can make up.
  const Floats transitions = random.values(kTags * kTags, 0.05);
  Floats emissions(kSteps * kTags, -1000.25f);
  std::vector<Index> want(kSteps);
  double want_score = 0;
  for (Index t = 0; t < kSteps; ++t) {
    want[t] = random.between(0, kTags - 1);
    emissions[t * kTags + want[t]] = -1000;
    want_score += -1000 + (t == 0 ? 0.0 : transitions[want[t - 1] * kTags + want[t]]);
  }
  on_each(highway_targets(), [&](const Target& target) {
    std::vector<Index> path(kSteps);
    Floats score(1);
    Floats scratch(emissions.size());
    ok(made_on(target, tp::CrfDecoder::create({kTags}, {transitions}, target.options()))
           .run(emissions, path, score, scratch));
    same(path, want);
    close_to(score, std::vector{want_score}, {0, 1e-6});
  });
}

TEST_CASE("a score that fits is not lost to overflow") {
  const Floats emissions = {3e38f, 1e38f, 1e38f, 3e38f, -3e38f, -3.1e38f};
  on_each(highway_targets(), [&](const Target& target) {
    std::vector<Index> path(3);
    Floats score(1);
    Floats scratch(6);
    ok(made_on(target, tp::CrfDecoder::create({2}, {Floats(4)}, target.options()))
           .run(emissions, path, score, scratch));
    same(path, std::vector{0, 1, 0});
    same(score, Floats{3e38f});
  });
}

TEST_CASE("no steps write nothing, and CRF refusals") {
  const Floats four(4);
  refused(tp::CrfDecoder::create({3}, {four}), ErrorCode::size_mismatch,
          "transitions: got 4 values, expected 3 * 3 = 9");
  refused(tp::CrfDecoder::create({0}, {}), ErrorCode::invalid_argument, "tags: got 0");
  const auto plan = made(tp::CrfDecoder::create({2}, {four}));
  std::vector<Index> path(2);
  Floats score = {7};
  Floats scratch(3);
  ok(plan.run({}, {}, score, scratch));
  refused(plan.run(four, path, score, scratch), ErrorCode::size_mismatch,
          "scratch: got 3 values, expected 4");
  CHECK(score[0] == 7);
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
