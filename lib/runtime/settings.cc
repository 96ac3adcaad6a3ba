#include "runtime/settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "contract/isa.h"
#include "runtime/errors.h"

namespace turnpike {
namespace {

constexpr auto kIsaNames = [] {
  std::array<const char*, detail::kIsaFacts.size()> names = {};
  std::ranges::transform(detail::kIsaFacts, names.begin(), &detail::IsaFacts::name);
  return names;
}();
constexpr std::array kBackendNames = {"automatic", "highway", "jit"};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool same_letters(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char a, char b) {
    return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b;
  });
}

template <typename Enum, typename Names, typename Target>
Status read_choice(const char* name, const Names& names, const char* choices, Target& target) {
  const std::string_view value = variable(name);
  if (value.empty()) return {};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!same_letters(value, names[i])) continue;
    target = static_cast<Enum>(i);
    return {};
  }
  return detail::error(ErrorCode::invalid_argument,
                       {name, ": got \"", value.substr(0, 64), "\", expected ", choices});
}

template <typename Names, typename Enum>
const char* name_in(const Names& names, Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names[index] : "unknown";
}

}  // namespace

const char* name(Isa isa) noexcept { return name_in(kIsaNames, isa); }
const char* name(Backend backend) noexcept { return name_in(kBackendNames, backend); }
const char* version() noexcept { return TURNPIKE_VERSION; }

namespace detail {

Status apply_environment(Options& options) noexcept {
  if (options.backend == Backend::automatic) {
    const Status status = read_choice<Backend>("TURNPIKE_BACKEND", kBackendNames,
                                               "automatic, highway or jit", options.backend);
    if (!status) return status;
  }
  if (options.max_isa) return {};
  return read_choice<Isa>("TURNPIKE_MAX_ISA", kIsaNames, "scalar, sse4, avx2, avx512 or neon",
                          options.max_isa);
}

bool is_verbose() noexcept {
  const std::string_view value = variable("TURNPIKE_VERBOSE");
  return !value.empty() && value != "0";
}

}  // namespace detail
}  // namespace turnpike
