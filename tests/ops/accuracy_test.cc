// Sweeps over the floats. TURNPIKE_TEST_FULL_SWEEP=1 takes every one of them, in about 15 minutes.
#include <bit>
#include <cfloat>
#include <cstdlib>

#include "reference/elementwise.h"
#include "support/check.h"

namespace test {
namespace {

constexpr Index kBlock = 4096;

// Calls body(x) on blocks of floats.
template <typename Body>
void sweep(const Body& body) {
  const std::uint64_t stride = std::getenv("TURNPIKE_TEST_FULL_SWEEP") != nullptr ? 1 : 16411;
  Floats x(kBlock);
  for (std::uint64_t bits = 0; bits >> 32 == 0;) {
    for (float& value : x) {
      value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      bits += stride;
    }
    body(x);
  }
  // Every float around the places where exp overflows and underflows, and where tanh saturates.
  for (const float edge : {88.72284f, -87.33655f, 9.01f, 17.33f}) {
    for (Index i = 0; i < kBlock; ++i)
      x[i] = std::bit_cast<float>(
          static_cast<std::uint32_t>(std::bit_cast<std::uint32_t>(edge) + i - kBlock / 2));
    body(x);
  }
}

double error_in_ulp(float got, double want) {
  if (std::isnan(want) || std::isnan(got))
    return std::isnan(want) && std::isnan(got) ? 0 : INFINITY;
  if (std::abs(want) < FLT_MIN) return got == 0 ? 0 : std::abs(got - want) * 0x1p149;
  if (want > FLT_MAX) return got == kInf ? 0 : INFINITY;
  const double power_of_two =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(want) & 0x7FF0000000000000);
  return std::abs(got - want) / (power_of_two * 0x1p-23);
}

TEST_SUITE_BEGIN("accuracy");

TEST_CASE("exp, sigmoid and tanh are within 4 ULP and within their ranges") {
  using Op = tp::ElementwiseOp;
  for (const Op op : {Op::exp, Op::sigmoid, Op::tanh}) {
    std::vector<tp::Elementwise> plans;
    for (const Target& target : targets())
      plans.push_back(made_on(target, tp::Elementwise::create({op, kBlock}, target.options())));
    std::vector<double> worst(plans.size());
    std::vector<double> want(kBlock);
    Floats got(kBlock);
    const float low = op == Op::tanh ? -1 : 0;
    const float high = op == Op::exp ? kInf : 1;
    sweep([&](const Floats& x) {
      for (Index i = 0; i < kBlock; ++i) want[i] = reference::elementwise(op, 0, x[i], 0, 0);
      for (std::size_t p = 0; p < plans.size(); ++p) {
        plans[p].run(x, got);
        for (Index i = 0; i < kBlock; ++i)
          worst[p] = std::max(
              worst[p], got[i] < low || got[i] > high ? INFINITY : error_in_ulp(got[i], want[i]));
      }
    });
    for (std::size_t p = 0; p < plans.size(); ++p) {
      std::printf("%s: %.2f ULP\n", plans[p].describe().data(), worst[p]);
      CHECK(worst[p] <= 4);
    }
  }
}

TEST_CASE("gates are within 3e-7") {
  // With an identity on one side and sums of 1 there, a first GRU step gives the other activation.
  for (const tp::Activation f :
       {tp::Activation{tp::ActivationKind::sigmoid}, {tp::ActivationKind::tanh}}) {
    Floats sums(3 * kBlock, 1);
    Floats got(kBlock);
    std::vector<double> want(kBlock);
    std::vector<tp::GruCell> cells;
    for (const Target& target : targets()) {
      cells.push_back(made_on(
          target, tp::GruCell::create({kBlock, {.gate = f, .candidate = {}}}, target.options())));
    }
    sweep([&](const Floats& x) {
      std::ranges::copy(x, sums.begin());
      for (Index i = 0; i < kBlock; ++i) want[i] = reference::activate(f, x[i]);
      for (const tp::GruCell& cell : cells) {
        ok(cell.run_first(sums, got));
        close_to(got, want, {3e-7});
      }
    });
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
