#include "formats/json.h"

#include <algorithm>
#include <cmath>

#include "runtime/budget.h"

namespace turnpike::detail::formats {

std::string member_path(const std::string& object, std::string_view key) {
  const auto is_plain = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (key.empty() || key.size() > 32 || !std::ranges::all_of(key, is_plain))
    return object + '[' + quoted(key) + ']';
  return (object.empty() ? "" : object + '.').append(key);
}

void Json::refuse(std::initializer_list<Part> expected, ErrorCode code) const {
  std::string got = "an object";
  if (is(Type::array)) {
    got = "a list of " + std::to_string(tree_->numbers.size() + tree_->items.size());
  } else if (is(Type::string)) {
    got = quoted(tree_->text);
  } else if (!is(Type::object)) {
    got = to_json({type_, number_});
  }
  fail(code, {path_.empty() ? "the file" : path_.c_str(), ": got ", got.c_str(), ", expected ",
              error(code, expected).message()});
}

// Of two equal keys the last counts, as in the programs that write and play these files.
std::optional<Json> Json::find(std::string_view key) const {
  if (!is(Type::object)) refuse({"an object"});
  Budget::spend("JSON keys", std::ssize(tree_->keys), 1);
  for (std::size_t i = tree_->keys.size(); i-- > 0;) {
    if (tree_->keys[i] != key) continue;
    if (tree_->items[i].type == Type::null) break;
    return Json(tree_->items[i], member_path(path_, key));
  }
  return {};
}

Json Json::operator[](std::string_view key) const {
  if (std::optional<Json> member = find(key)) return *std::move(member);
  fail(ErrorCode::invalid_argument, {member_path(path_, key).c_str(), ": is missing"});
}

bool Json::is_off() const {
  if (!is(Type::object)) return is(Type::null) || (is(Type::boolean) && number_ == 0);
  const std::optional<Json> active = find("active");
  return active && active->is(Type::boolean) && !active->flag();
}

void Json::allow_only(std::span<const std::string_view> keys) const {
  if (!is(Type::object)) refuse({"an object"});
  Budget::spend("JSON keys", std::ssize(tree_->keys), 64);
  for (std::size_t i = 0; i < tree_->keys.size(); ++i) {
    const std::string& key = tree_->keys[i];
    if (std::ranges::count(keys, key) != 0 || Json(tree_->items[i]).is_off()) continue;
    fail(ErrorCode::unsupported,
         {member_path(path_, key).c_str(),
          ": is a feature that this release does not know, so the model would play wrongly"});
  }
}

bool Json::flag(std::string_view key, bool otherwise) const {
  const std::optional<Json> member = find(key);
  return member ? member->flag() : otherwise;
}

Index Json::count(std::string_view key, Index most, Index otherwise) const {
  const std::optional<Json> member = find(key);
  return member ? member->whole(1, most) : otherwise;
}

std::optional<double> Json::number_if_any(std::string_view key) const {
  const std::optional<Json> member = find(key);
  return member && member->is(Type::number) ? std::optional(member->number_) : std::nullopt;
}

std::string Json::text_if_any(std::string_view key) const {
  const std::optional<Json> member = find(key);
  return member && member->is(Type::string) ? member->text() : "";
}

Index Json::size(Index least, Index most) const {
  if (!is(Type::array)) refuse({"a list"});
  const Index count = std::ssize(tree_->numbers) + std::ssize(tree_->items);
  if (count >= least && count <= most) return count;
  if (least == most) refuse({least});
  count < least ? refuse({"at least ", least}) : refuse({"at most ", most});
}

Json Json::at(Index i) const {
  const bool is_number = size(i + 1) == std::ssize(tree_->numbers);
  Json item(is_number ? *tree_ : tree_->items[i], path_ + '[' + std::to_string(i) + ']');
  if (is_number) {
    item.type_ = Type::number;
    item.number_ = tree_->numbers[i];
  }
  return item;
}

void Json::append_to(std::vector<float>& values, std::span<const Index> shape) const {
  const Index count = size(shape[0], shape[0]);
  for (Index i = 0; i < count; ++i) {
    if (shape.size() > 1) {
      at(i).append_to(values, shape.subspan(1));
    } else {
      // Only a failure needs the item's path.
      const bool is_plain = tree_->items.empty() && std::abs(tree_->numbers[i]) < 1e38;
      values.push_back(is_plain ? static_cast<float>(tree_->numbers[i]) : at(i).weight());
    }
  }
}

std::vector<float> Json::tensor(std::initializer_list<Index> shape) const {
  std::vector<float> values;
  append_to(values, {shape.begin(), shape.size()});
  return values;
}

bool Json::flag() const {
  if (!is(Type::boolean)) refuse({"true or false"});
  return number_ != 0;
}

double Json::number() const {
  if (!is(Type::number)) refuse({"a number"});
  return number_;
}

float Json::weight() const {
  if (!(std::abs(number()) < 0x1.ffffffp127)) refuse({"a number that float32 can hold"});
  return static_cast<float>(number_);
}

Index Json::whole(Index least, Index most) const {
  const bool is_whole = is(Type::number) && number_ == std::floor(number_);
  const bool is_large = is_whole && number_ > static_cast<double>(most);
  if (is_whole && !is_large && number_ >= static_cast<double>(least))
    return static_cast<Index>(number_);
  if (least == most) refuse({least});
  if (most == least + 1) refuse({least, " or ", most});
  refuse({"a whole number from ", least, " to ", most},
         is_large ? ErrorCode::limit_exceeded : ErrorCode::invalid_argument);
}

const std::string& Json::text() const {
  if (!is(Type::string)) refuse({"a string"});
  return tree_->text;
}

int Json::one_of(Names names) const {
  if (const auto* found = std::ranges::find(names, text()); found != names.end())
    return static_cast<int>(found - names.begin());
  std::string list;
  for (const std::string_view name : names)
    list.append(list.empty() ? "" : ", ").append(name.empty() ? "\"\"" : name);
  refuse({names.size() > 1 ? "one of " : "", list.c_str()}, ErrorCode::unsupported);
}

}  // namespace turnpike::detail::formats
