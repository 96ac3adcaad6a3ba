// Builds error messages without allocating, and carries them out of plan creation.
#pragma once

#include <concepts>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <string_view>
#include <variant>

#include "contract/common.h"
#include "turnpike/status.h"

namespace turnpike::detail {

// Text or a number. The C library formats floating-point numbers, so `run` quotes none.
struct Part {
  Part(const char* text) : value(std::string_view(text)) {}
  Part(std::string_view text) : value(text) {}
  Part(float number) : value(number) {}
  Part(double number) : value(number) {}
  Part(std::signed_integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Part(std::unsigned_integral auto number) : value(static_cast<std::uint64_t>(number)) {}

  std::variant<std::string_view, std::int64_t, std::uint64_t, float, double> value;
};

TURNPIKE_COLD Status error(ErrorCode code, std::initializer_list<Part> message) noexcept;

// Creation code throws a Status through these; guarded() hands it to the caller.
[[noreturn]] void fail(ErrorCode code, std::initializer_list<Part> message);
inline void require(bool holds, std::initializer_list<Part> message) {
  if (!holds) fail(ErrorCode::invalid_argument, message);
}

struct Failure : std::exception {
  explicit Failure(const Status& cause) : status(cause) {}
  [[nodiscard]] const char* what() const noexcept override { return status.message(); }
  Status status;
};

template <typename T, typename Make>
Result<T> guarded(const Make& make) noexcept {
  try {
    return make();
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return error(ErrorCode::out_of_memory, {"out of memory"});
  } catch (const std::length_error&) {
    return error(ErrorCode::out_of_memory, {"out of memory"});
  }
}

}  // namespace turnpike::detail
