#include "graph/tensors/names.h"

namespace turnpike::detail::tensors {

std::string printable(std::string_view name) {
  constexpr std::size_t kLongest = 44;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (; !name.empty() && text.size() < kLongest; name.remove_suffix(1)) {
    const auto c = static_cast<unsigned char>(name.back());
    if (c >= ' ' && c <= '~') {
      text.insert(text.begin(), name.back());
    } else {
      text.insert(text.begin(), {'\\', 'x', kDigits[c / 16], kDigits[c % 16]});
    }
  }
  return name.empty() ? text : "..." + text;
}

std::string in_quotes(std::string_view name) { return '"' + printable(name) + '"'; }

}  // namespace turnpike::detail::tensors
