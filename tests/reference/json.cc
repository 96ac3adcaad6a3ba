#include "reference/json.h"

#include <algorithm>
#include <cstdio>

namespace reference {
namespace {

void append(const Json& value, const Spelling& spelling, std::string& out) {
  using Kind = Json::Kind;
  if (value.kind == Kind::null) {
    out += "null";
  } else if (value.kind == Kind::flag) {
    out += value.flag() ? "true" : "false";
  } else if (value.kind == Kind::text) {
    out.append("\"").append(value.text).append("\"");
  } else if (value.kind == Kind::number) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.12g", value.number);
    out += digits;
    if (spelling.decimal_points && std::string_view(digits).find_first_of(".e") == out.npos)
      out += ".0";
  } else {
    const bool is_object = value.kind == Kind::object;
    const std::size_t count = value.items.size();
    out += is_object ? '{' : '[';
    for (std::size_t n = 0; n < count; ++n) {
      const std::size_t i = is_object && spelling.reversed_keys ? count - 1 - n : n;
      if (n > 0) out.append(",").append(spelling.space);
      if (is_object) out.append("\"").append(value.keys[i]).append("\":").append(spelling.space);
      append(value.items[i], spelling, out);
    }
    out += is_object ? '}' : ']';
  }
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : kind(Kind::flag), number(value ? 1 : 0) {}
Json::Json(int value) : kind(Kind::number), number(value) {}
Json::Json(std::int64_t value) : kind(Kind::number), number(static_cast<double>(value)) {}
Json::Json(double value) : kind(Kind::number), number(value) {}
Json::Json(const char* value) : kind(Kind::text), text(value) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  kind = other.kind;
  number = other.number;
  text.swap(other.text);
  keys.swap(other.keys);
  items.swap(other.items);
  return *this;
}

Json Json::list(std::initializer_list<Json> values) {
  Json result;
  result.kind = Kind::list;
  result.items = values;
  return result;
}

Json Json::object(std::initializer_list<Member> members) {
  Json result;
  result.kind = Kind::object;
  for (const Member& member : members) result[member.key] = member.value;
  return result;
}

const Json& Json::get(std::string_view key) const {
  static const Json none;
  const auto found = std::find(keys.begin(), keys.end(), key);
  return found == keys.end() ? none : *(items.begin() + (found - keys.begin()));
}

Json& Json::operator[](std::string_view key) {
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found != keys.end()) return *(items.begin() + (found - keys.begin()));
  kind = Kind::object;
  keys.emplace_back(key);
  return items.emplace_back();
}

void Json::erase(std::string_view key) {
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found == keys.end()) return;
  items.erase(items.begin() + (found - keys.begin()));
  keys.erase(found);
}

void Json::add(Json item) {
  kind = Kind::list;
  items.push_back(std::move(item));
}

std::string Json::print(const Spelling& spelling) const {
  std::string out;
  append(*this, spelling, out);
  return out;
}

}  // namespace reference
