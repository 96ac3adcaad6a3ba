// Buffers between inaccessible pages. Sanitizers cannot see into generated code; these can.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace test {

// The end of the buffer that touches a guard page. With an odd size, `back` gives an odd offset.
enum class Edge { front, back };
inline Edge edge_for(std::int64_t round) { return round % 3 == 0 ? Edge::front : Edge::back; }

class GuardedBytes {
 public:
  GuardedBytes(std::size_t bytes, Edge edge);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  // Aborts if the bytes beside the other end were written.
  ~GuardedBytes();

 protected:
  char* data_;

 private:
  std::size_t bytes_;
  std::size_t inner_size_;
  char* mapping_;
};

template <typename T = float>
class Guarded : GuardedBytes {
 public:
  // An output: floats start as NaN.
  Guarded(std::int64_t count, Edge edge)
      : GuardedBytes(static_cast<std::size_t>(count) * sizeof(T), edge),
        size_(static_cast<std::size_t>(count)) {
    std::fill(begin(), end(),
              std::numeric_limits<T>::has_quiet_NaN ? std::numeric_limits<T>::quiet_NaN()
                                                    : std::numeric_limits<T>::max());
  }
  Guarded(const std::vector<T>& values, Edge edge) : Guarded(std::ssize(values), edge) {
    std::ranges::copy(values, begin());
  }

  [[nodiscard]] T* begin() const { return reinterpret_cast<T*>(data_); }
  [[nodiscard]] T* end() const { return begin() + size_; }
  [[nodiscard]] std::vector<T> values() const { return {begin(), end()}; }

 private:
  std::size_t size_;
};

}  // namespace test
