// Seeded values that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace test {

class Random {
 public:
  explicit Random(std::int64_t seed) : engine_(static_cast<std::uint64_t>(seed)) {}

  // Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int n) { return between(1, n) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  template <typename Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(between(0, static_cast<int>(last)));
  }

  // Uniform in (-scale, scale).
  template <typename T = float>
  std::vector<T> values(std::int64_t count, double scale = 1) {
    std::vector<T> result(static_cast<std::size_t>(count));
    for (T& value : result)
      value = static_cast<T>((static_cast<double>(engine_() >> 11) * 0x1p-52 - 1) * scale);
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace test
