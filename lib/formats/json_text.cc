// Between JSON text and trees.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "formats/json.h"
#include "runtime/budget.h"

// A program that links this statically may have an nlohmann JSON of its own, with other settings.
#define nlohmann turnpike_nlohmann
// It would abort on a locale that number_float() copes with.
#define JSON_ASSERT(holds) static_cast<void>(sizeof(holds))
#include <nlohmann/json.hpp>

namespace turnpike::detail::formats {
namespace {

using Library = nlohmann::json;
using Type = JsonTree::Type;

constexpr std::size_t kDeepestNesting = 64;

// Two bytes of text can make an entry, and a list that grows takes up to twice its room.
template <typename T>
void append(std::vector<T>& list, std::type_identity_t<T> entry) {
  Budget::spend("JSON values", 2, sizeof(T));
  list.push_back(std::move(entry));
}

// The members are those that sax_parse calls.
class TreeBuilder {
 public:
  JsonTree root;
  Index listed_numbers = 0;

  bool null() { return put({}); }
  bool boolean(bool value) { return put({Type::boolean, value ? 1.0 : 0.0}); }
  bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value)); }
  bool string(std::string& text) { return put({Type::string, 0, text}); }
  bool binary(Library::binary_t& /*bytes*/) { return false; }

  // The parser puts the first byte of the locale's decimal point into the token, so it loses the
  // fraction where that has several bytes. A number without a point reads the same everywhere.
  bool number_float(double value, const std::string& token) {
    const auto point = std::ranges::find_if(token, [](unsigned char c) { return c >= 0x80; });
    if (point == token.end()) return number(value);
    const auto end = std::find_if(point, token.end(), [](char c) { return c == 'e' || c == 'E'; });
    const double exponent = end == token.end() ? 0 : std::strtod(&*end + 1, nullptr);
    const Index shifted = static_cast<Index>(std::clamp(exponent, -1e15, 1e15)) - (end - point - 1);
    const std::string digits = std::string(token.begin(), point).append(point + 1, end);
    return number(std::strtod((digits + 'e' + std::to_string(shifted)).c_str(), nullptr));
  }

  bool start_object(std::size_t /*size*/) { return open(Type::object); }
  bool start_array(std::size_t /*size*/) { return open(Type::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    JsonTree done = std::move(open_.back());
    open_.pop_back();
    return put(std::move(done));
  }
  bool key(std::string& text) {
    append(open_.back().keys, text);
    return true;
  }

  // Its message starts with a code in brackets, and may end with the file's own bytes.
  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const Library::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause = cause.substr(0, cause.find("; last read"));
    std::string path;
    for (const JsonTree& tree : open_) {
      if (tree.type == Type::array) {
        path += '[' + std::to_string(tree.numbers.size() + tree.items.size()) + ']';
      } else if (tree.keys.size() > tree.items.size()) {
        path = member_path(path, tree.keys.back());
      }
    }
    // Python writes these after a training that has diverged.
    if (!path.empty() && cause.find("invalid") != std::string_view::npos &&
        cause.find("string") == std::string_view::npos &&
        (token.ends_with('N') || token.ends_with('I'))) {
      fail(ErrorCode::invalid_argument,
           {std::string_view(path), ": got NaN or Infinity, which is not valid JSON"});
    }
    fail(ErrorCode::invalid_argument, {std::string_view(path), path.empty() ? "" : ": ",
                                       "the file is not valid JSON, or is cut short: ", cause});
  }

 private:
  bool open(Type type) {
    if (open_.size() == kDeepestNesting)
      fail(ErrorCode::limit_exceeded, {"the JSON is nested more than ", kDeepestNesting, " deep"});
    open_.push_back({type});
    return true;
  }

  bool number(double value) {
    if (open_.empty() || open_.back().type != Type::array || !open_.back().items.empty())
      return put({Type::number, value});
    append(open_.back().numbers, value);
    ++listed_numbers;
    return true;
  }

  bool put(JsonTree value) {
    if (open_.empty()) {
      root = std::move(value);
      return true;
    }
    JsonTree& parent = open_.back();
    for (const double earlier : parent.numbers) append(parent.items, {Type::number, earlier});
    parent.numbers.clear();
    append(parent.items, std::move(value));
    return true;
  }

  std::vector<JsonTree> open_;
};

std::string string_of(std::string_view text, bool in_ascii) {
  return Library(text).dump(-1, ' ', in_ascii, Library::error_handler_t::replace);
}

// The library would write 48000 as 48000.0, and std::to_chars takes no double before macOS 13.3.
std::string number_of(double value) {
  const bool is_whole = std::abs(value) <= 0x1p53 && value == std::trunc(value);
  return (is_whole ? Library(static_cast<std::int64_t>(value)) : Library(value)).dump();
}

}  // namespace

JsonTree parse_json(std::string_view text) {
  TreeBuilder builder;
  Library::sax_parse(text.data(), text.data() + text.size(), &builder);
  Budget::allow_weights(builder.listed_numbers);
  return std::move(builder.root);
}

std::string to_json(const JsonTree& tree) {
  switch (tree.type) {
    case Type::null: return "null";
    case Type::boolean: return tree.number != 0 ? "true" : "false";
    case Type::number: return number_of(tree.number);
    case Type::string: return string_of(tree.text, false);
    default: break;
  }
  const bool is_object = tree.type == Type::object;
  std::string text = is_object ? "{" : "[";
  for (std::size_t i = 0; i < tree.numbers.size() + tree.items.size(); ++i) {
    if (i > 0) text += ',';
    if (is_object) text += string_of(tree.keys[i], false) + ':';
    text += tree.items.empty() ? number_of(tree.numbers[i]) : to_json(tree.items[i]);
  }
  return text + (is_object ? '}' : ']');
}

std::string quoted(std::string_view text) {
  constexpr std::size_t kLongest = 32;
  return string_of(text.substr(0, kLongest), true) + (text.size() > kLongest ? "..." : "");
}

}  // namespace turnpike::detail::formats
