// The seeded choices that all families of model files share.
#pragma once

#include <cmath>
#include <numeric>
#include <span>

#include "reference/json.h"
#include "support/random.h"

namespace test {

// A function's arguments are evaluated in no fixed order, so each call draws at most one of them.
// The values in braces are evaluated in order.
class Drawing : public Random {
 public:
  using Index = std::int64_t;
  using Json = reference::Json;
  using Random::Random;

  // Mostly narrow, as in real models; then up to a few vectors; and now and then wide.
  Index width() {
    if (one_in(24)) return between(48, 100);
    return between(1, pick({4, 8, 12, 20, 40}));
  }
  // Of both numbers.
  Index divisor(Index a, Index b) {
    const Index common = std::gcd(a, b);
    Index groups = between(1, common);
    while (common % groups != 0) ++groups;
    return groups;
  }
  Index dilation() { return one_in(3) ? Index{1} << between(0, 7) : between(1, pick({3, 20, 70})); }
  double real(double low, double high) {
    return (low + high) / 2 + values<double>(1, (high - low) / 2)[0];
  }

  void add_numbers(Json& list, Index count, double low, double high) {
    for (Index i = 0; i < count; ++i) list.add(real(low, high));
  }
  // Nested lists.
  Json tensor(std::span<const Index> shape, double low, double high) {
    if (shape.empty()) return real(low, high);
    Json list = Json::list();
    for (Index i = 0; i < shape[0]; ++i) list.add(tensor(shape.subspan(1), low, high));
    return list;
  }
  Json numbers(std::initializer_list<Index> shape, double low, double high) {
    return tensor(shape, low, high);
  }
  // The range of weights whose sum of that many terms is as large as one input.
  static double unit_range(Index terms) { return std::sqrt(3 / static_cast<double>(terms)); }
  Json matrix(std::initializer_list<Index> shape, Index terms) {
    return numbers(shape, -unit_range(terms), unit_range(terms));
  }
  Json biases(std::initializer_list<Index> shape) { return numbers(shape, -0.3, 0.3); }

  // Leaves the key out half the time if the value is the default.
  void set(Json& object, const char* key, const Json& value, const Json& fallback) {
    if (value.print() != fallback.print() || one_in(2)) object[key] = value;
  }
};

}  // namespace test
