#include "runtime/errors.h"

#include <algorithm>
#include <charconv>

namespace turnpike::detail {

Status error(ErrorCode code, std::initializer_list<Part> message) noexcept {
  char text[Status::max_message_length];
  char* const limit = text + sizeof text;
  char* end = text;
  for (const Part& part : message) {
    const auto append = [&](const auto* number) {
      if (number == nullptr) return;
      const auto [past, problem] = std::to_chars(end, limit, *number);
      if (problem == std::errc()) end = past;
    };
    if (const auto* words = std::get_if<std::string_view>(&part.value))
      end += words->copy(end, limit - end);
    append(std::get_if<std::int64_t>(&part.value));
    append(std::get_if<std::uint64_t>(&part.value));
    append(std::get_if<float>(&part.value));
    append(std::get_if<double>(&part.value));
  }
  return {code, std::string_view(text, end - text)};
}

void fail(ErrorCode code, std::initializer_list<Part> message) {
  throw Failure(error(code, message));
}

}  // namespace turnpike::detail
