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
