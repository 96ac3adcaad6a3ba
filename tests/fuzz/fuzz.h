// What the fuzzer's ops share: drawing descriptors and buffers, and judging the outcome.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>
#include <turnpike/turnpike_c.h>
#include <turnpike/types.h>

#include <cstdio>
#include <cstdlib>
#include <limits>
#include <list>
#include <span>

#include "support/compare.h"
#include "support/guarded.h"
#include "support/random.h"

namespace fuzz {

namespace tp = turnpike;
using Index = std::int64_t;
using Span = std::span<float>;

// Anything that is not refused with a message must match the reference. Until the library has
// accepted a drawn value, it may be any number, so do no integer arithmetic with it.
class Trial {
 public:
  Trial(const std::uint8_t* data, std::size_t size) : input_(data, size) {
    options.backend = choice(2);
    options.max_isa = choice(5);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { turnpike_plan_destroy(plan); }

  bool rarely() { return input_.ConsumeIntegral<std::uint8_t>() > 250; }
  std::int32_t flag() { return input_.ConsumeBool() ? 1 : 0; }
  Index up_to(Index most) { return input_.ConsumeIntegralInRange<Index>(0, most); }
  // These three are now and then anything at all.
  std::int32_t choice(int last) {
    return rarely() ? anything<std::int32_t>() : static_cast<std::int32_t>(up_to(last));
  }
  Index size(Index most) { return rarely() ? anything<Index>() : up_to(most); }
  float rate() {
    return rarely() ? input_.PickValueInArray({-1.0f, 2.0f, NAN})
                    : static_cast<float>(up_to(2)) / 2;
  }

  // Seeded values: as many as the product of the factors, or now and then another number of them.
  // A product past what is worth running gives a small buffer.
  Span buffer(std::initializer_list<Index> factors, double scale = 1) {
    double count = 1;
    for (const Index factor : factors) count *= static_cast<double>(factor);
    const Index actual =
        rarely() || count < 0 || count > 20'000 ? up_to(40) : static_cast<Index>(count);
    return buffers_.emplace_back(random_.values(actual, scale), test::edge_for(actual));
  }
  turnpike_tensor tensor(std::initializer_list<Index> factors, double scale = 1) {
    const Span values = buffer(factors, scale);
    return {values.data(), values.size()};
  }

  // False for a refusal, which must have a message.
  [[nodiscard]] bool ok(turnpike_code code) const {
    if (code != error.code || (code == TURNPIKE_OK) != (error.message[0] == '\0'))
      stop("the code and the message disagree");
    return code == TURNPIKE_OK;
  }

  template <typename Got, typename Want>
  void expect(const Got& got, const Want& want) const {
    const std::string problem = test::worst_element(got, want, {1e-4, 1e-3});
    if (!problem.empty()) stop(problem);
  }

  [[noreturn]] void stop(const std::string& why) const {
    std::fprintf(stderr, "%s: %s\n", turnpike_plan_describe(plan), why.c_str());
    std::abort();
  }

  turnpike_options options = {sizeof options, 0, 0, nullptr, nullptr, 0};
  turnpike_plan* plan = nullptr;
  turnpike_error error = {};

 private:
  // Arithmetic overflows at the ends of a type, which evenly drawn bits would hardly ever reach.
  template <typename T>
  T anything() {
    using Limits = std::numeric_limits<T>;
    if (flag() != 0)
      return input_.PickValueInArray<T>({Limits::min(), -1, INT32_MAX, Limits::max()});
    const T bits = input_.ConsumeIntegral<T>();
    return bits >> up_to(Limits::digits);
  }

  FuzzedDataProvider input_;
  test::Random random_{1};
  std::list<test::Guarded<>> buffers_;
};

inline std::span<const float> span_of(const turnpike_tensor& tensor) {
  return {tensor.data, tensor.count};
}
inline std::vector<float> copy_of(Span values) { return {values.begin(), values.end()}; }

// Thresholded relu is left out: its jump turns a rounding error into a large one.
inline turnpike_activation smooth_activation(Trial& t) {
  const std::int32_t kind = t.choice(TURNPIKE_ACTIVATION_SELU);
  return {kind == TURNPIKE_ACTIVATION_THRESHOLDED_RELU ? 0 : kind, 0, 0, 0};
}

inline tp::Activation plain(const turnpike_activation& f, tp::ActivationKind standard) {
  return {f.kind == 0 ? standard : static_cast<tp::ActivationKind>(f.kind - 1)};
}
template <typename T>
std::optional<T> given(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

void dense(Trial& t);
void recurrent(Trial& t);
void cell(Trial& t);
void pool(Trial& t);
void conv(Trial& t);
void stream(Trial& t);
void matmul(Trial& t);
void formula(Trial& t);

}  // namespace fuzz
