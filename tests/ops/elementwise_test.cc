#include "reference/elementwise.h"
#include "support/check.h"

namespace test {
namespace {

using Op = tp::ElementwiseOp;

template <typename T>
constexpr tp::DataType kType = std::is_same_v<T, float> ? tp::DataType::f32 : tp::DataType::f64;
template <typename T>
constexpr Tolerance kTolerance =
    std::is_same_v<T, float> ? Tolerance{5e-7, 5e-7} : Tolerance{2e-15, 0};
constexpr double kScalar = 0.75;

template <typename T>
std::vector<Target> targets_for() {
  return std::is_same_v<T, float> ? targets() : highway_targets();
}

template <typename T>
tp::Status run(const tp::Elementwise& plan, Op op, std::span<const T> x, std::span<const T> y,
               std::span<T> out) {
  if (op <= Op::mul_add) return plan.run(x, y, out);
  return op <= Op::scale_add ? plan.run(static_cast<T>(kScalar), x, out) : plan.run(x, out);
}

template <typename T>
std::vector<double> expected(Op op, const std::vector<T>& x, const std::vector<T>& y,
                             const std::vector<T>& out) {
  std::vector<double> want(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    want[i] = reference::elementwise(op, kScalar, x[i], y[i], out[i]);
  return want;
}

template <typename T>
void check_op(const Target& target, Op op, Index n) {
  INFO("op ", static_cast<int>(op), ", size ", n);
  const auto plan = made_on(target, tp::Elementwise::create({op, n, kType<T>}, target.options()));
  Random random(n);
  std::vector<T> x = random.values<T>(n, 2);
  std::vector<T> y = random.values<T>(n, 2);
  for (const float special : {kNan, kInf, -kInf, 0.0f}) {
    if (n > 4) (random.one_in(3) ? y : x)[random.between(0, n - 1)] = special;
  }
  const bool accumulates = op == Op::mul_add || op == Op::scale_add;
  const std::vector<T> before = accumulates ? random.values<T>(n) : std::vector<T>(n, kNan);
  for (const Edge edge : {Edge::front, Edge::back}) {
    const Guarded<T> gx(x, edge);
    const Guarded<T> gy(y, edge);
    const Guarded<T> out(before, edge);
    ok(run<T>(plan, op, gx, gy, out));
    close_to(out, expected(op, x, y, before), kTolerance<T>);
    ok(run<T>(plan, op, gx, gy, gx));
    close_to(gx, expected(op, x, y, x), kTolerance<T>);
  }
}

TEST_SUITE_BEGIN("elementwise");

TEST_CASE_TEMPLATE("each op matches the reference, apart and in place", T, float, double) {
  const Op last = std::is_same_v<T, float> ? Op::tanh : Op::identity;
  on_each(targets_for<T>(), [&](const Target& target) {
    for (int op = 0; op <= static_cast<int>(last); ++op) {
      for (const Index n : sizes()) check_op<T>(target, static_cast<Op>(op), n);
    }
  });
}

TEST_CASE("NaN comes out at every position") {
  constexpr Index kSize = 37;
  on_each(targets(), [](const Target& target) {
    for (const Op op : {Op::relu, Op::add_relu, Op::exp, Op::sigmoid, Op::tanh}) {
      const auto plan = made_on(target, tp::Elementwise::create({op, kSize}, target.options()));
      for (Index i = 0; i < kSize; ++i) {
        Floats x(kSize, -1);
        Floats out(kSize);
        x[i] = i % 2 == 0 ? kNan : -kNan;
        ok(run<float>(plan, op, x, x, out));
        close_to(out, expected(op, x, x, out), kTolerance<float>);
      }
    }
  });
}

TEST_CASE_TEMPLATE("calls without a plan match the reference", T, float, double) {
  Random random(1);
  const std::vector<T> x = random.values<T>(53);
  const std::vector<T> y = random.values<T>(53);
  const std::vector<T> before = random.values<T>(53);
  std::vector<T> out = before;
  const auto gives = [&](const tp::Status& status, Op op) {
    ok(status);
    close_to(out, expected(op, x, y, before), kTolerance<T>);
    out = before;
  };
  const auto a = static_cast<T>(kScalar);
  gives(tp::add(x, y, out), Op::add);
  gives(tp::sub(x, y, out), Op::sub);
  gives(tp::mul(x, y, out), Op::mul);
  gives(tp::add_relu(x, y, out), Op::add_relu);
  gives(tp::mul_add(x, y, out), Op::mul_add);
  gives(tp::scale(a, x, out), Op::scale);
  gives(tp::add_scalar(a, x, out), Op::add_scalar);
  gives(tp::scale_add(a, x, out), Op::scale_add);
  gives(tp::relu(x, out), Op::relu);
  gives(tp::square(x, out), Op::square);
  gives(tp::identity(x, out), Op::identity);
  gives(tp::broadcast_rows(x, out), Op::identity);
  if constexpr (std::is_same_v<T, float>) {
    gives(tp::exp(x, out), Op::exp);
    gives(tp::sigmoid(x, out), Op::sigmoid);
    gives(tp::tanh(x, out), Op::tanh);
  }
  ok(tp::relu(std::span<const T>(), std::span<T>()));
}

TEST_CASE_TEMPLATE("broadcast_rows fills any height", T, float, double) {
  on_each(targets_for<T>(), [](const Target& target) {
    for (const Index width : sizes()) {
      const auto plan =
          made_on(target, tp::BroadcastRows::create({width, kType<T>}, target.options()));
      const Guarded<T> row(Random(width).values<T>(width), edge_for(width));
      std::vector<T> want;
      for (Index height = 0; height < 4; ++height) {
        const Guarded<T> out(height * width, edge_for(height));
        ok(plan.run(row, out));
        same(out, want);
        want.insert(want.end(), row.begin(), row.end());
      }
    }
  });
}

TEST_CASE("elementwise refusals") {
  refused(tp::Elementwise::create({Op::add, -1}), ErrorCode::invalid_argument, "size: got -1");
  refused(tp::Elementwise::create({Op::add, INT64_MAX}), ErrorCode::limit_exceeded,
          "more than a buffer can hold");
  refused(tp::Elementwise::create({static_cast<Op>(99), 4}), ErrorCode::invalid_argument,
          "op: got 99");
  refused(tp::Elementwise::create({Op::exp, 4, tp::DataType::f64}), ErrorCode::invalid_argument,
          "expected f32 for exp");
  refused(tp::BroadcastRows::create({Index{1} << 31}), ErrorCode::limit_exceeded,
          "width: got 2147483648");

  const auto add = made(tp::Elementwise::create({Op::add, 4}));
  Floats memory(12, 1);
  const auto at = [&](std::size_t offset, std::size_t size = 4) {
    return std::span(memory).subspan(offset, size);
  };
  refused(add.run(at(0), at(4, 3), at(8)), ErrorCode::size_mismatch, "y: got 3 values, expected 4");
  refused(add.run(at(0), at(8), at(1)), ErrorCode::overlap, "out overlaps x");
  refused(add.run(at(8), at(3), at(0)), ErrorCode::overlap, "out overlaps y");
  refused(add.run(at(0), at(8)), ErrorCode::invalid_argument, "expected run(x, y, out) on f32");
  refused(tp::tanh(at(0), at(4, 5)), ErrorCode::size_mismatch, "out: got 5 values, expected 4");
  refused(tp::broadcast_rows(at(0), at(4, 7)), ErrorCode::size_mismatch,
          "out: got 7 values, expected 2 * 4 = 8");
  refused(tp::broadcast_rows(at(2), at(0, 8)), ErrorCode::overlap, "out overlaps row");
  refused(tp::broadcast_rows(at(0), at(0, 8)), ErrorCode::overlap, "out overlaps row");
  same(memory, Floats(12, 1));
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
