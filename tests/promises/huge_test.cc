// Tensors past 2^31 elements and 4 GiB. They need 13 GiB of memory, so they run only on request.
#include "support/check.h"

namespace test {
namespace {

constexpr Index kCount = (Index{1} << 31) + (1 << 22);

// A pattern that repeats at no power of two.
float pattern(Index i) { return static_cast<float>(i % 1021); }

void fill(Floats& x) {
  for (Index i = 0; i < std::ssize(x); ++i) x[i] = pattern(i);
}

template <typename Want>
Index count_wrong(const Floats& got, const Want& want) {
  Index wrong = 0;
  for (Index i = 0; i < std::ssize(got); ++i) wrong += got[i] != want(i) ? 1 : 0;
  return wrong;
}

TEST_SUITE_BEGIN("huge");

TEST_CASE("elementwise, pooling, embeddings and reductions on 8 GiB") {
  Floats x(kCount);
  fill(x);
  float added = 0;
  for (const Target& target : {highway_targets().back(), targets().back()}) {
    INFO(target.name());
    ok(made_on(target,
               tp::Elementwise::create({tp::ElementwiseOp::add_scalar, kCount}, target.options()))
           .run(1.0f, x, x));
    ++added;
    CHECK(count_wrong(x, [&](Index i) { return pattern(i) + added; }) == 0);

    // One plane of 4096 columns, and one image of 256 columns of 16 channels.
    const tp::PoolAxis rows = {kCount / 4096, 2, 2};
    Floats y(kCount / 2);
    for (const tp::PoolDesc& desc :
         {tp::PoolDesc{.channels = 1, .axes = {rows, {4096}}},
          {.layout = tp::Layout::channels_last, .channels = 16, .axes = {rows, {256}}}}) {
      if (target.is_jit() && desc.channels == 1) continue;
      std::ranges::fill(y, kNan);
      ok(made_on(target, tp::Pool::create(desc, target.options())).run(x, y));
      CHECK(count_wrong(y, [&](Index i) {
              return std::max(x[i + i / 4096 * 4096], x[i + i / 4096 * 4096 + 4096]);
            }) == 0);
    }

    Floats sum(64);
    const std::vector<Index> indices = {kCount / 64 - 1, (1 << 24) + 5};
    ok(made_on(target, tp::EmbeddingPool::create({64}, target.options())).run(x, indices, sum));
    CHECK(count_wrong(
              sum, [&](Index i) { return x[indices[0] * 64 + i] + x[indices[1] * 64 + i]; }) == 0);
    ok(made_on(target, tp::EmbeddingBag::create({tp::EmbeddingBagKind::max, 64}, target.options()))
           .run(x, indices, std::vector<Index>{0}, sum));
    CHECK(count_wrong(sum, [&](Index i) {
            return std::max(x[indices[0] * 64 + i], x[indices[1] * 64 + i]);
          }) == 0);

    for (const Index inner : {2, 4096}) {
      ok(made_on(target,
                 tp::Reduction::create({tp::ReductionOp::min, 2, 1, inner}, target.options()))
             .run(x, y));
      CHECK(count_wrong(y, [&](Index i) {
              return std::min(x[i + i / inner * inner], x[i + i / inner * inner + inner]);
            }) == 0);
    }
  }
}

TEST_CASE("convolution, MatMul and formulas on 8 GiB") {
  Floats x(kCount);
  fill(x);
  Floats y(kCount / 2);
  const Floats weights = {1, 2};
  for (const Target& target : {highway_targets().back(), targets().back()}) {
    INFO(target.name());
    // Each result is a value plus twice the one that lies `apart` further on.
    const auto check_pairs = [&](Index apart) {
      CHECK(count_wrong(y, [&](Index i) {
              return x[i + i / apart * apart] + 2 * x[i + i / apart * apart + apart];
            }) == 0);
      std::ranges::fill(y, kNan);
    };
    for (const auto& [desc, apart] :
         {std::pair{tp::ConvDesc{.input_channels = 1,
         .output_channels = 1,
         .axes = {{kCount / 4096, 2, 2}, {4096}}},
                    Index{4096}},
          {{.input_channels = 2, .output_channels = 1, .axes = {{kCount / 2}}}, kCount / 2},
          {{tp::Layout::channels_last, 2, 1, 1, {{kCount / 2}}}, 1}}) {
      const auto conv =
          made_on(target, tp::Conv::create(desc, {.kernel = weights}, target.options()));
      Floats scratch(conv.shape().scratch_values);
      ok(conv.run(x, y, scratch));
      check_pairs(apart);
    }
    const auto matmul = made_on(target, tp::MatMul::create({kCount / 2, 2, 1}, target.options()));
    Floats scratch(matmul.scratch_values());
    ok(matmul.run(x, weights, y, scratch));
    check_pairs(1);

    const auto scale = [](const tp::Term& a, const tp::Term& b) { return a * b; };
    ok(made_on(target, tp::Formula::create({{{2, kCount / 2}, {2, 1}}}, scale, target.options()))
           .run({x, weights}, {x}));
    CHECK(count_wrong(x, [&](Index i) { return pattern(i) * weights[i / (kCount / 2)]; }) == 0);
    fill(x);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
