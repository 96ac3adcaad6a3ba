#include <numeric>

#include "reference/pool.h"
#include "reference/rows.h"
#include "support/check.h"

namespace test {
namespace {

using Op = tp::ReductionOp;
using reference::Doubles;

constexpr Tolerance kTolerance = {2e-6, 2e-6};

// Calls body(target, size, random, edge) for each target and size.
template <typename Body>
void on_each_size(const std::vector<Target>& list, const Body& body) {
  on_each(list, [&](const Target& target) {
    for (const Index size : sizes()) {
      CAPTURE(size);
      for (const Edge edge : {Edge::front, Edge::back}) {
        Random random(2 * size + static_cast<int>(edge));
        body(target, size, random, edge);
      }
    }
  });
}

TEST_SUITE_BEGIN("rows");

TEST_CASE("reductions match the reference, with NaN at every position") {
  on_each_size(targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    for (const Op op : {Op::sum, Op::max, Op::abs_sum}) {
      if (op == Op::abs_sum && target.is_jit()) continue;
      const tp::ReductionDesc desc = {
          op, size, op == Op::abs_sum ? random.pick<Index>({1, 2, 3, 7, 16, 17, 5000}) : 1};
      const Index marked = size <= 65 ? size : 2;
      const Index rows = marked + 3;
      Floats values = random.values(rows * size);
      for (float& value : values) value -= op == Op::max ? 2.0f : 0.0f;
      for (Index row = 0; row < marked; ++row) values[row * size + size - 1 - row] = kNan;
      std::fill_n(values.begin() + marked * size, size, -kInf);
      const Guarded x(values, edge);
      const Guarded out(rows, edge);
      Doubles want;
      for (Index row = 0; row < rows; ++row)
        want.push_back(reference::reduce(desc, std::span(values).subspan(row * size)));
      ok(made_on(target, tp::Reduction::create(desc, target.options())).run(x, out));
      close_to(out, want, op == Op::max ? Tolerance{} : Tolerance{1e-6 * std::sqrt(size), 2e-6});
    }
  });
}

TEST_CASE("strided scale copies the other elements") {
  on_each_size(highway_targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    const auto stride = random.pick<Index>({1, 2, 3, 7, 16, 17, 5000});
    const Guarded x(random.values(2 * size), edge);
    const Guarded out(2 * size, edge);
    Floats want = x.values();
    for (Index i = 0; i < 2 * size; ++i) want[i] *= i % size % stride == 0 ? -3.0f : 1.0f;
    const auto plan = made_on(target, tp::StridedScale::create({size, stride}, target.options()));
    for (const Guarded<>* result : {&out, &x}) {
      ok(plan.run(-3, x, *result));
      same(*result, want);
    }
  });
}

TEST_CASE("softmax and its logarithm match the reference, with large, masked and NaN inputs") {
  on_each_size(highway_targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    tp::SoftmaxDesc desc = {size, size < 100 && random.one_in(2) ? random.between(0, 35) : 1};
    Floats values = random.values(random.between(1, 11) * size * desc.inner_size, 4);
    const float offset = random.pick({0.0f, 1e4f, -1e4f});
    for (float& value : values) value = random.one_in(9) ? -kInf : value + offset;
    if (std::ssize(values) > size) values[random.between(0, std::ssize(values) - 1)] = kNan;
    for (const bool log : {false, true}) {
      desc.log = log;
      const Guarded x(values, edge);
      const Guarded y(std::ssize(values), edge);
      const auto plan = made_on(target, tp::Softmax::create(desc, target.options()));
      const Doubles want = reference::softmax(desc, values);
      for (const Guarded<>* result : {&y, &x}) {
        ok(plan.run(x, *result));
        close_to(*result, want, log ? kTolerance : Tolerance{0, 5e-6});
      }
    }
  });
}

TEST_CASE("log-softmax keeps what softmax rounds to 0, with the same bits in any batch") {
  on_each(highway_targets(), [](const Target& target) {
    for (const tp::SoftmaxDesc& desc :
         {tp::SoftmaxDesc{1, 1, true}, {21, 1, true}, {70'001, 1, true}, {300, 3, true}}) {
      const Index item = desc.size * desc.inner_size;
      const Index items = item < 1000 ? 23 : 2;
      Floats x = Random(item).values(items * item, 500);
      std::fill_n(x.begin(), item, 0.1f);
      x.back() = -3e38f;
      const auto plan = made_on(target, tp::Softmax::create(desc, target.options()));
      Floats y(x.size());
      ok(plan.run(x, y));
      close_to(y, reference::softmax(desc, x), kTolerance);
      for (Index i = 0; i < items; ++i) {
        const std::span<float> one = std::span(x).subspan(i * item, item);
        ok(plan.run(one, one));
      }
      same(x, y);
    }
  });
}

TEST_CASE("RMS norm matches the reference, also where the squares leave float32's range") {
  on_each_size(highway_targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    const tp::LayerNormDesc desc = {size, random.pick({0.0f, 1e-6f}), true};
    const Floats scale = random.values(random.one_in(3) ? 0 : size);
    const Floats bias = random.values(random.one_in(2) ? 0 : size);
    const Index rows = size == 0 ? 0 : 11;
    Floats values = random.values(rows * size);
    for (Index i = 0; i < size; ++i) {
      values[i] += 1e4f;
      values[size + i] *= 1e30f;
      values[2 * size + i] *= 1e-25f;
      values[3 * size + i] = 0;
    }
    if (size > 0) values[4 * size + size / 2] = kNan;
    if (size > 0) values[5 * size] = kInf;
    const auto want = reference::layer_norm(desc, {scale, bias}, values);
    const auto plan = made_on(target, tp::LayerNorm::create(desc, {scale, bias}, target.options()));
    const Guarded x(values, edge);
    const Guarded y(rows * size, edge);
    const Guarded mean(rows, edge);
    const Guarded inverse_deviation(rows, edge);
    ok(plan.run(x, y, mean, inverse_deviation));
    close_to(y, want.y, kTolerance);
    same(mean, Floats(rows));
    close_to(inverse_deviation, want.inverse_deviation, {0, 5e-6});
    for (Index row = 0; row < rows; ++row) {
      const std::span<float> one(x.begin() + row * size, size);
      ok(plan.run(one, one));
    }
    same(x, y);
  });
}

TEST_CASE("layer norm matches the reference, also with a mean of 1e4 and a spread of 1") {
  on_each_size(highway_targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    const Floats scale = random.values(random.one_in(3) ? 0 : size);
    const Floats bias = random.values(random.one_in(3) ? 0 : size);
    const Index rows = size == 0 ? 0 : 11;
    Floats values = random.values(rows * size, std::sqrt(3));
    for (Index i = 0; i < size; ++i) {
      values[i] += 1e4f;
      values[size + i] = 1234.567f;
      values[2 * size + i] -= 3;
    }
    if (size > 0) values[3 * size + size / 2] = kNan;
    const auto want = reference::layer_norm({size}, {scale, bias}, values);
    const auto plan =
        made_on(target, tp::LayerNorm::create({size}, {scale, bias}, target.options()));
    const Guarded x(values, edge);
    const Guarded y(rows * size, edge);
    const Guarded mean(rows, edge);
    const Guarded inverse_deviation(rows, edge);
    ok(plan.run(x, y, mean, inverse_deviation));
    close_to(y, want.y, {5e-6, 5e-6});
    close_to(mean, want.mean, kTolerance);
    close_to(inverse_deviation, want.inverse_deviation, {0, 5e-6});
    ok(plan.run(x, x));
    same(x, y);
  });
}

TEST_CASE("channel scale in each layout") {
  on_each_seed(targets(), 120, [](const Target& target, Random& random, Edge edge) {
    const tp::ChannelScaleDesc desc = {random.up_to(tp::Layout::blocked16), random.between(0, 40),
                                       random.pick<Index>({300, random.between(0, 40), 1})};
    const Guarded scales(random.values(random.between(0, 3) * desc.channels), edge);
    Floats values = random.values(std::ssize(scales.values()) * desc.plane_size);
    const Guarded x(reference::to_layout(desc.layout, desc.channels, desc.plane_size, values),
                    edge);
    for (Index i = 0; i < std::ssize(values); ++i) values[i] *= scales.begin()[i / desc.plane_size];
    const Guarded y(std::ssize(x.values()), edge);
    const auto plan = made_on(target, tp::ChannelScale::create(desc, target.options()));
    for (const Guarded<>* result : {&y, &x}) {
      ok(plan.run(x, scales, *result));
      same(*result, reference::to_layout(desc.layout, desc.channels, desc.plane_size, values));
    }
  });
}

TEST_CASE("sequence pool at any height") {
  on_each_size(targets(), [](const Target& target, Index width, Random& random, Edge edge) {
    const auto kind = random.up_to(tp::SequencePoolKind::sqrt);
    const auto plan = made_on(target, tp::SequencePool::create({kind, width}, target.options()));
    for (const Index height : {0, 1, 9}) {
      const Guarded x(random.values(height * width), edge);
      std::vector<Index> rows(height);
      std::iota(rows.begin(), rows.end(), 0);
      Doubles want = reference::embedding_pool({width}, x, rows);
      const double power = kind == tp::SequencePoolKind::sum       ? 0
                           : kind == tp::SequencePoolKind::average ? 1
                                                                   : 0.5;
      for (double& sum : want) sum /= std::pow(std::max<Index>(height, 1), power);
      const Guarded out(width, edge);
      ok(plan.run(x, out));
      close_to(out, want, kTolerance);
    }
  });
}

TEST_CASE("embedding pool matches the reference") {
  on_each_size(targets(), [](const Target& target, Index size, Random& random, Edge edge) {
    const tp::EmbeddingPoolDesc desc = {size + 1, random.between(1, 3)};
    const Guarded table(random.values(5 * desc.width), edge);
    const Guarded<Index> indices(random.between(0, 7) * desc.index_columns, edge);
    for (Index& index : indices) index = random.between(0, 4);
    const Guarded out(desc.index_columns * desc.width, edge);
    ok(made_on(target, tp::EmbeddingPool::create(desc, target.options())).run(table, indices, out));
    close_to(out, reference::embedding_pool(desc, table, indices), kTolerance);
  });
}

TEST_CASE("row refusals") {
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  constexpr ErrorCode kSize = ErrorCode::size_mismatch;
  const Floats x(12);
  Floats out(4, 1);
  refused(tp::Reduction::create({Op::sum, 4, 2}), kInvalid, "stride: got 2, expected 1");
  refused(tp::StridedScale::create({4, 0}), kInvalid, "stride: got 0");
  refused(tp::Softmax::create({-2}), kInvalid, "size: got -2");
  refused(tp::LayerNorm::create({4, -1}), kInvalid, "epsilon: got -1");
  refused(tp::LayerNorm::create({4}, {.bias = x}), kSize, "bias: got 12 values, expected 4");
  refused(tp::ChannelScale::create({.channels = -1}), kInvalid, "channels: got -1");
  refused(tp::SequencePool::create({.width = -1}), kInvalid, "width: got -1");
  refused(made(tp::Reduction::create({Op::max, 4})).run(x, out), kSize,
          "x: got 12 values, expected 4 * 4 = 16");
  refused(made(tp::Softmax::create({4})).run(x, out), kSize,
          "y: got 4 values, expected 3 * 4 = 12");
  refused(made(tp::SequencePool::create({.width = 5})).run(x, out), kSize, "x: got 12 values");
  const auto embedding = made(tp::EmbeddingPool::create({4}));
  for (const Index bad : {Index{3}, Index{-1}, INT64_MAX, INT64_MIN, Index{1} << 32}) {
    refused(embedding.run(x, std::vector<Index>{0, 2, bad}, out), ErrorCode::out_of_range,
            "indices[2]: got " + std::to_string(bad) + ", expected at least 0 and less than 3");
  }
  same(out, Floats(4, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
