#include "text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>

namespace {

// Besides the control codes, those that end a line or turn the direction of writing.
bool is_control(unsigned code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return Json::parse(dump(text, -1)).get<std::string>();
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (std::size_t i = 0; i < valid.size();) {
    const auto first = static_cast<unsigned char>(valid[i]);
    const int ones = std::countl_one(first);
    const auto length = static_cast<std::size_t>(std::max(ones, 1));
    unsigned code = first & (0x7FU >> ones);
    for (std::size_t k = 1; k < length; ++k) code = code << 6 | (valid[i + k] & 0x3FU);
    char escape[12];
    std::snprintf(escape, sizeof escape, "\\u%04x", code);
    result += is_control(code) ? escape : valid.substr(i, length);
    i += length;
  }
  return result;
}

std::string number(double value) {
  char text[400];  // enough for any double
  return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr};
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) text.append(&word == words.data() ? "" : separator) += word;
  return text;
}

void print_row(std::string_view label, std::string_view value) {
  if (!value.empty()) std::printf("%-20s %s\n", printable(label).c_str(), printable(value).c_str());
}

void print_json(const Json& value) { std::puts(dump(value, 2).c_str()); }

void complain(std::string_view message) {
  std::fprintf(stderr, "turnpike: %s\n", printable(message).c_str());
}
