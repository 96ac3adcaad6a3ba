// The checks of an elementwise call, with a plan or without one.
#pragma once

#include "ops/map_layer.h"
#include "turnpike/elementwise.h"

namespace turnpike::detail::elementwise {

template <typename T>
constexpr bool kIsF64 = std::is_same_v<T, double>;

// These round to nearest. The simple ops are single instructions, and follow the caller's mode.
constexpr bool is_activation(ElementwiseOp op) { return op >= ElementwiseOp::exp; }

// The verdict on a call that has no work to do: it is wrong, empty, or an identity in place.
template <typename T>
TURNPIKE_COLD TURNPIKE_NOINLINE Status check_only(Index size, std::span<const T> x,
                                                  std::span<const T> y, std::span<T> out) {
  return explain(
      {buffer("x", x, 1, size, 1), buffer("y", y, 1, size, 1), buffer("out", out, 1, size, 1)});
}

// A short op takes a few nanoseconds, so this is run_checked cut down to buffers of one size. It
// calls run(operands). A null `a` is no scalar.
template <typename T, typename Run>
TURNPIKE_INLINE Status apply(const Run& run, Arithmetic arithmetic, std::size_t size, const T* a,
                             std::span<const T> x, std::span<const T> y, std::span<T> out) {
  const std::size_t bytes = size * sizeof(T);
  const auto is_wrong = [&](std::span<const T> in) {
    const auto gap =
        reinterpret_cast<std::uintptr_t>(out.data()) - reinterpret_cast<std::uintptr_t>(in.data());
    if (gap + bytes < 2 * bytes) [[unlikely]] {
      if (gap != 0 && gap + bytes != 0) return true;
    }
    return in.size() != size || in.data() == nullptr;
  };
  if (out.size() != size || out.data() == nullptr || is_wrong(x) || is_wrong(y)) [[unlikely]]
    return check_only(static_cast<Index>(size), x, y, out);
  const void* const operands[] = {out.data(), x.data(), a != nullptr ? a : y.data()};
  in_mode(arithmetic, [&] { run(operands); });
  return {};
}

// Calls run(operands, rows).
template <typename T, typename Run>
Status broadcast(const Run& run, Index width, std::span<const T> row, std::span<T> out) {
  const Index rows = items_in(out, width);
  const auto work = [&] {
    const void* const operands[] = {out.data(), row.data()};
    if (rows > 0) run(operands, rows);
  };
  return run_checked(work, buffer("row", row, 1, width, 1), buffer("out", out, rows, width, 1));
}

}  // namespace turnpike::detail::elementwise
