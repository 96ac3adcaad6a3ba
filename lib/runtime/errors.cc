#include "runtime/errors.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace turnpike::detail {
namespace {

// Each of these returns where its text ends.
char* put(char* to, char* limit, std::string_view words) { return to + words.copy(to, limit - to); }

char* put(char* to, char* limit, std::integral auto number) {
  const auto [past, problem] = std::to_chars(to, limit, number);
  return problem == std::errc() ? past : to;
}

// With as few digits as read back the same. std::to_chars would do that, but macOS has it only from
// 13.3 on.
template <std::floating_point T>
char* put(char* to, char* limit, T number) {
  using Limits = std::numeric_limits<T>;
  char text[64];
  for (int digits = Limits::digits10; digits <= Limits::max_digits10; ++digits) {
    std::snprintf(text, sizeof text, "%.*g", digits, static_cast<double>(number));
    if (static_cast<T>(std::strtod(text, nullptr)) == number) break;
  }
  // The locale's decimal point, which may take several bytes, becomes a full stop.
  constexpr std::string_view kPlain = "+-0123456789aefin";
  const std::string_view all = text;
  const std::size_t point = all.find_first_not_of(kPlain);
  to = put(to, limit, all.substr(0, point));
  if (point == std::string_view::npos) return to;
  to = put(to, limit, ".");
  return put(to, limit, all.substr(std::min(all.find_first_of(kPlain, point), all.size())));
}

}  // namespace

Status error(ErrorCode code, std::initializer_list<Part> message) noexcept {
  char text[Status::max_message_length];
  char* const limit = text + sizeof text;
  char* end = text;
  for (const Part& part : message) {
    const auto append = [&](const auto* value) {
      if (value != nullptr) end = put(end, limit, *value);
    };
    append(std::get_if<std::string_view>(&part.value));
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
