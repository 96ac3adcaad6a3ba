// Errors as values. Nothing in the library throws across the API, aborts or prints an error.
#pragma once

// Every C++ header includes this one. A missing file stops the compiler at once, where #error would
// be followed by hundreds of errors that hide it.
#if __cplusplus <= 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
#include "Turnpike needs C++20. Compile with -std=c++20, or use the C API in turnpike/turnpike_c.h"
#endif

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "turnpike/export.h"

namespace turnpike {

enum class ErrorCode {
  ok,
  invalid_argument,  // a field or argument breaks a rule
  size_mismatch,     // a buffer holds the wrong number of values
  overlap,           // an output shares memory with another buffer
  out_of_range,      // an index or a length in the data is out of range
  limit_exceeded,    // a size is past a stated limit
  out_of_memory,
  unsupported,  // the forced backend, or this release, cannot serve the plan
  unreadable,   // a file cannot be opened or read
  not_finite,   // a model gave NaN or infinity, and its output was replaced by silence
};

// Success, or a code and a message. It holds the message itself, so it never allocates.
class Status {
 public:
  static constexpr std::size_t max_message_length = 251;

  Status() noexcept { message_[0] = '\0'; }
  Status(ErrorCode code, std::string_view message) noexcept : code_(code) {
    message_[message.copy(message_, max_message_length)] = '\0';
  }

  // True on success.
  explicit operator bool() const noexcept { return code_ == ErrorCode::ok; }
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  // Empty on success. Valid for as long as this object.
  [[nodiscard]] const char* message() const noexcept { return message_; }

 private:
  ErrorCode code_ = ErrorCode::ok;
  char message_[max_message_length + 1];
};

// A value, or the reason why there is none. Test it before using `*` or `->`.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) noexcept : value_(std::move(value)) {}
  Result(const Status& error) noexcept : error_(error) {}

  explicit operator bool() const noexcept { return value_.has_value(); }
  [[nodiscard]] const Status& error() const noexcept { return error_; }

  T& operator*() & noexcept { return *value_; }
  const T& operator*() const& noexcept { return *value_; }
  T operator*() && noexcept { return *std::move(value_); }
  T* operator->() noexcept { return &*value_; }
  const T* operator->() const noexcept { return &*value_; }

 private:
  std::optional<T> value_;
  Status error_;
};

}  // namespace turnpike
