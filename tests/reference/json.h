// A JSON value that tests build, change and print. It has no parser and shares nothing with the
// library's, and it compiles in a fraction of the time.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace reference {

// Ways to write the same value.
struct Spelling {
  const char* space = " ";  // after each comma and colon
  bool reversed_keys = false;
  bool decimal_points = false;  // 48000.0 for 48000
};

struct Json {
  enum class Kind { null, flag, number, text, list, object };
  struct Member;

  // These are out of line, which keeps the code of a large literal small.
  Json();
  Json(bool value);
  Json(int value);
  Json(std::int64_t value);
  Json(double value);
  Json(const char* value);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();
  static Json list(std::initializer_list<Json> values = {});
  static Json object(std::initializer_list<Member> members = {});

  // Null if there is no such member.
  [[nodiscard]] const Json& get(std::string_view key) const;
  // Adds the member if there is none.
  Json& operator[](std::string_view key);
  void erase(std::string_view key);
  void add(Json item);

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] double number_or(double fallback) const {
    return kind == Kind::number ? number : fallback;
  }
  [[nodiscard]] std::int64_t whole(std::int64_t fallback = 0) const {
    return kind == Kind::number ? static_cast<std::int64_t>(number) : fallback;
  }
  [[nodiscard]] bool flag(bool fallback = false) const {
    return kind == Kind::flag ? number != 0 : fallback;
  }
  // For what is given once for all, or as a list with one for each.
  [[nodiscard]] const Json& for_each(std::size_t index) const {
    return kind == Kind::list ? items.at(index) : *this;
  }

  [[nodiscard]] std::string print(const Spelling& spelling = {}) const;

  Kind kind = Kind::null;
  double number = 0;
  std::string text;               // printed as it is, so it holds its own escapes
  std::vector<std::string> keys;  // of an object's items
  std::vector<Json> items;
};

struct Json::Member {
  const char* key;
  Json value;
};

}  // namespace reference
