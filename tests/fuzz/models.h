// What the fuzzers of model files share.
#pragma once

#include <turnpike/turnpike.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

#include "support/random.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace fuzz {

namespace tp = turnpike;
using Index = std::int64_t;
using test::Random;

// With so small a load budget, whatever still takes long or takes much memory has escaped it, and
// libFuzzer's limits report that.
inline constexpr Index kSmallBudget = Index{4} << 20;

inline void expect(bool holds, std::string_view otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%.*s\n", static_cast<int>(otherwise.size()), otherwise.data());
  std::abort();
}

// No byte of a file may reach a terminal through a message.
inline void expect_plain(std::string_view text) {
  expect(!text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }),
         text);
}

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// The file decides how it is loaded and run, so that a failure needs nothing else to repeat.
inline Random random_for(std::string_view file) {
  return Random(static_cast<Index>(std::hash<std::string_view>()(file) >> 1));
}

// The sanitizers see only Highway's kernels at work, but also the generators of the others.
inline tp::Options any_options(Random& random) {
  return {random.pick({tp::Backend::highway, tp::Backend::automatic}), random.up_to(tp::Isa::neon)};
}

// Small, near a limit, or at the end of a type.
inline Index any_integer(Random& random, Index old) {
  if (random.one_in(2)) return random.between(-2, 9);
  if (old > INT32_MIN && old < INT32_MAX && random.one_in(2))
    return random.pick({old - 1, old + 1, 2 * old, old / 2, -old, 17 * old});
  if (random.one_in(8)) return random.pick<Index>({INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX});
  return ((Index{1} << random.between(3, 33)) + random.between(-1, 1)) * random.pick({1, 1, 1, -1});
}

inline void mutate_bytes(std::string& bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

// Returns the size for libFuzzer, to which 0 means that the mutation has failed.
inline std::size_t hand_back(std::string_view file, std::uint8_t* data, std::size_t most) {
  return file.size() > most ? 0 : file.copy(reinterpret_cast<char*>(data), most);
}

}  // namespace fuzz
