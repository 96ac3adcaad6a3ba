// Checks on the buffers of a run. The passing case is inline; the message is made out of line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>

#include "runtime/errors.h"

namespace turnpike::detail {

struct Buffer {
  const char* name;
  const void* data;
  std::size_t size;
  std::size_t value_bytes;
  Index items;  // it should hold items * item_size values
  Index item_size;
  bool written;
  // An output and an input with the same nonzero group may be the very same buffer.
  int in_place_group;

  [[nodiscard]] TURNPIKE_INLINE bool has_right_size() const {
    const auto a = static_cast<std::uint64_t>(items);
    const auto b = static_cast<std::uint64_t>(item_size);
    // The division is there only for factors whose product might wrap around.
    if ((a | b) >> 29 != 0) [[unlikely]] {
      if (b != 0 && a > std::numeric_limits<std::ptrdiff_t>::max() / value_bytes / b) return false;
    }
    return size == a * b;
  }
  [[nodiscard]] TURNPIKE_INLINE bool is_null() const {
    if (data != nullptr) [[likely]]
      return false;
    return size != 0;
  }
  [[nodiscard]] TURNPIKE_INLINE bool may_be(const Buffer& other) const {
    return in_place_group != 0 && in_place_group == other.in_place_group &&
           written != other.written;
  }
  [[nodiscard]] TURNPIKE_INLINE bool clashes_with(const Buffer& other) const {
    if (!written && !other.written) return false;
    const auto a = reinterpret_cast<std::uintptr_t>(data);
    const auto b = reinterpret_cast<std::uintptr_t>(other.data);
    // Buffers that are apart take one comparison, whichever comes first.
    if (b - a + other.size * other.value_bytes - 1 >=
        size * value_bytes + other.size * other.value_bytes - 1) [[likely]]
      return false;
    return size != 0 && other.size != 0 && !(a == b && size == other.size && may_be(other));
  }
};

template <typename T>
TURNPIKE_INLINE Buffer buffer(const char* name, std::span<T> values, Index items, Index item_size,
                              int in_place_group = 0) {
  return {name,  values.data(), values.size(),       sizeof(T),
          items, item_size,     !std::is_const_v<T>, in_place_group};
}

// A buffer that may also be empty, and then counts as null.
template <typename T>
TURNPIKE_INLINE Buffer optional_buffer(const char* name, std::span<T> values, Index items,
                                       Index item_size) {
  return values.empty() ? buffer(name, std::span<T>(), 0, item_size)
                        : buffer(name, values, items, item_size);
}

// How many items a buffer holds. A part of an item counts as one, and so fails the size check.
template <typename T>
TURNPIKE_INLINE Index items_in(std::span<T> values, Index item_size) {
  const auto size = static_cast<Index>(values.size());
  if (size <= 0 || item_size == 0) return 0;
  if (size <= item_size) [[likely]]
    return 1;
  return (size - 1) / item_size + 1;
}

TURNPIKE_COLD Status explain_list(std::span<const Buffer> buffers) noexcept;
TURNPIKE_COLD Status explain(std::initializer_list<Buffer> buffers) noexcept;

// Whether every index is at least 0 and below the limit. Without its sign, a negative one is huge.
inline bool all_below(std::span<const std::int64_t> indices, Index limit) {
  const auto is_below = [limit](std::int64_t index) {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(limit);
  };
  return std::all_of(indices.data(), indices.data() + indices.size(), is_below);
}

TURNPIKE_COLD Status explain_range(const char* name, std::span<const std::int64_t> indices,
                                   Index limit) noexcept;

template <typename... Rest>
TURNPIKE_INLINE bool buffers_fit(const Buffer& first, const Rest&... rest) {
  if (!first.has_right_size() || first.is_null() || (first.clashes_with(rest) || ...)) [[unlikely]]
    return false;
  if constexpr (sizeof...(rest) > 0) return buffers_fit(rest...);
  return true;
}

// Calls work(), which may return a Status of its own, if the buffers are right.
template <typename Work, typename... Buffers>
TURNPIKE_INLINE Status run_checked(const Work& work, const Buffers&... buffers) noexcept {
  if (!buffers_fit(buffers...)) [[unlikely]] {
    return explain({buffers...});
  }
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    return {};
  } else {
    return work();
  }
}

}  // namespace turnpike::detail
