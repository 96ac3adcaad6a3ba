// Embedding bags.
#include "reference/rows.h"
#include "support/check.h"

namespace test {
namespace {

using Kind = tp::EmbeddingBagKind;
using Indices = std::vector<Index>;

struct Bags {
  Indices indices;
  Indices offsets;
  Floats weights = {};
};

Bags bags_of(Random& random, const Indices& lengths, Index table_rows) {
  Bags bags;
  for (const Index length : lengths) {
    bags.offsets.push_back(std::ssize(bags.indices));
    for (Index i = 0; i < length; ++i) bags.indices.push_back(random.between(0, table_rows - 1));
  }
  return bags;
}

// On every target, with and without a last offset, and a bag at a time.
void check(const tp::EmbeddingBagDesc& desc, const Floats& values, const Bags& bags,
           Tolerance for_sums, Edge edge = Edge::back) {
  const auto want =
      reference::embedding_bag(desc, values, bags.indices, bags.offsets, bags.weights);
  Indices ends = bags.offsets;
  ends.push_back(std::ssize(bags.indices));
  const Guarded table(values, edge);
  const Guarded indices(bags.indices, edge);
  const Guarded offsets(bags.offsets, edge);
  const Guarded weights(bags.weights, edge);
  on_each(targets(), [&](const Target& target) {
    const auto plan = made_on(target, tp::EmbeddingBag::create(desc, target.options()));
    INFO(plan.describe());
    const Guarded out(std::ssize(want), edge);
    ok(bags.weights.empty() ? plan.run(table, indices, offsets, out)
                            : plan.run(table, indices, offsets, weights, out));
    close_to(out, want, desc.kind == Kind::max ? Tolerance{} : for_sums);

    Floats again(want.size(), kNan);
    ok(plan.run(table, indices, ends, weights, again));
    same(again, out);
    std::ranges::fill(again, kNan);
    for (Index bag = 0; bag < std::ssize(bags.offsets); ++bag) {
      const auto part = [&](const auto& all) {
        return all.empty() ? std::span(all)
                           : std::span(all).subspan(ends[bag], ends[bag + 1] - ends[bag]);
      };
      ok(plan.run(table, part(bags.indices), Indices{0}, part(bags.weights),
                  std::span(again).subspan(bag * desc.width, desc.width)));
    }
    same(again, out);
  });
}

// The three kinds, and then a sum with weights.
template <typename Body>
void on_each_form(const Body& body) {
  for (const Kind kind : {Kind::sum, Kind::mean, Kind::max}) body(kind, false);
  body(Kind::sum, true);
}

TEST_SUITE_BEGIN("bags");

TEST_CASE("bags of every width match the reference, with special values and empty bags") {
  for (const Index size : sizes()) {
    on_each_form([&](Kind kind, bool weighted) {
      Random random(4 * size + static_cast<int>(kind));
      Floats table = random.values(7 * (size + 1));
      for (float& value : table) {
        value -= 0.5f;
        if (random.one_in(25)) value = random.pick({kNan, kInf, -kInf});
      }
      Indices lengths(random.between(0, 6));
      for (Index& length : lengths) length = random.pick<Index>({0, 1, 2, random.between(3, 9)});
      Bags bags = bags_of(random, lengths, 7);
      if (weighted) bags.weights = random.values(std::ssize(bags.indices));
      check({kind, size + 1}, table, bags, {2e-6, 2e-6}, edge_for(size));
    });
  }
}

TEST_CASE("long bags are within 1e-5, and the mean of ones is exactly 1") {
  for (const Index width : {3, 35}) {
    Random random(width);
    Bags bags = bags_of(random, {41, 47, 128, 129, 0, 256, 10'001}, 2);
    check({Kind::mean, width}, Floats(2 * width, 1), bags, {});
    on_each_form([&](Kind kind, bool weighted) {
      bags.weights = Floats(weighted ? bags.indices.size() : 0, 0.7f);
      check({kind, width}, Floats(2 * width, 0.1f), bags, {0, 1e-5});
    });
  }
}

TEST_CASE("a table that is too large for the caches gives the same") {
  constexpr Index kRows = 30'000;
  Random random(1);
  const Floats table = random.values(kRows * 40);
  for (const Kind kind : {Kind::sum, Kind::max})
    check({kind, 40}, table, bags_of(random, {3, 0, 90, 1, 20, 5}, kRows), {1e-5, 1e-5});
}

TEST_CASE("an overflow on the way loses no bag that fits") {
  for (const Index width : {2, 21}) {
    Floats table(2 * width, 0x1p127f);
    std::fill_n(table.begin(), width, -0x1p127f);
    check({Kind::mean, width}, table, {{1, 1, 1, 0, 0}, {0, 3}}, {0, 1e-6});
    check({Kind::sum, width}, table, {{1, 1, 1, 0, 0, 0}, {0, 1}}, {});
    check({Kind::sum, width}, table, {{0, 1, 0}, {0, 1}, {1, 8, 7}}, {});
  }
}

TEST_CASE("bag refusals") {
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  constexpr ErrorCode kRange = ErrorCode::out_of_range;
  constexpr ErrorCode kSize = ErrorCode::size_mismatch;
  refused(tp::EmbeddingBag::create({static_cast<Kind>(3), 2}), kInvalid, "kind: got 3");
  refused(tp::EmbeddingBag::create({Kind::sum, 0}), kInvalid, "width: got 0, expected at least 1");
  refused(tp::EmbeddingBag::create({Kind::sum, Index{1} << 31}), ErrorCode::limit_exceeded,
          "width");

  const auto sum = made(tp::EmbeddingBag::create({Kind::sum, 2}));
  Floats table(6, 5);
  Floats out(6, 1);
  const Indices indices = {0, 2, 1, 1};
  const Indices offsets = {0, 1, 3};
  for (const Index bad : {Index{3}, Index{-1}, INT64_MAX, INT64_MIN, Index{1} << 32}) {
    refused(sum.run(table, Indices{0, 2, 1, bad}, offsets, out), kRange,
            "indices[3]: got " + std::to_string(bad) + ", expected at least 0 and less than 3");
  }
  for (const Index bad : {Index{1}, Index{5}, Index{-1}, INT64_MAX, INT64_MIN}) {
    refused(
        sum.run(table, indices, Indices{0, 2, bad}, out), kRange,
        "offsets[2]: got " + std::to_string(bad) + ", expected from 2, the offset before, to 4");
  }
  refused(sum.run(table, indices, Indices{1, 2, 3}, out), kRange, "offsets[0]: got 1, expected 0");
  refused(sum.run(table, indices, Indices{0, 1, 2, 3}, out), kRange,
          "offsets[3]: got 3, expected 4");
  refused(sum.run(table, indices, Indices{0, 1}, out), kSize,
          "offsets: got 2 values, expected 3 or 4");
  refused(sum.run(table, indices, offsets, Floats(3), out), kSize,
          "weights: got 3 values, expected 4");
  refused(sum.run(Floats(5), indices, offsets, out), kSize, "table: got 5 values");
  refused(sum.run(table, indices, offsets, std::span(out).first(5)), kSize, "out: got 5 values");
  refused(sum.run(table, indices, offsets, table), ErrorCode::overlap, "out overlaps table");
  refused(
      made(tp::EmbeddingBag::create({Kind::mean, 2})).run(table, indices, offsets, Floats(4), out),
      kInvalid, "weights: got 4 values, expected none");
  same(out, Floats(6, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
