// A JSON file, read with checks. Each value knows its path, and each failure names it:
//
//   config.layers[1].channels: got "8", expected a whole number from 1 to 65536
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/errors.h"

namespace turnpike::detail::formats {

// Unlike nlohmann's own tree, this takes 8 bytes for a weight, and is freed without allocating.
struct JsonTree {
  enum class Type { null, boolean, number, string, array, object };

  Type type = Type::null;
  double number = 0;  // also 1 or 0, for a boolean
  std::string text = {};
  std::vector<double> numbers = {};  // the items of an array, if it has nothing else
  std::vector<JsonTree> items = {};
  std::vector<std::string> keys = {};  // one for each item of an object
};

// These three are all that nlohmann JSON is called for.
JsonTree parse_json(std::string_view text);
std::string to_json(const JsonTree& tree);
// Text from a file as a short JSON string in ASCII, which is safe in any message.
std::string quoted(std::string_view text);

// The path of an object's member.
std::string member_path(const std::string& object, std::string_view key);

// A value in a tree, which must outlive it.
class Json {
 public:
  using Type = JsonTree::Type;
  using Names = std::initializer_list<std::string_view>;

  explicit Json(const JsonTree& tree, std::string path = {})
      : tree_(&tree), type_(tree.type), number_(tree.number), path_(std::move(path)) {}

  [[nodiscard]] bool is(Type type) const { return type_ == type; }
  [[nodiscard]] const JsonTree& tree() const { return *tree_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  // Of an object. A member that is null counts as absent.
  [[nodiscard]] std::optional<Json> find(std::string_view key) const;
  [[nodiscard]] Json operator[](std::string_view key) const;
  // Refuses any other member, unless it is switched off.
  void allow_only(std::span<const std::string_view> keys) const;
  void allow_only(Names keys) const { allow_only({keys.begin(), keys.size()}); }
  // Whether it is null, false or {"active": false, ...}.
  [[nodiscard]] bool is_off() const;
  [[nodiscard]] bool flag(std::string_view key, bool otherwise) const;
  [[nodiscard]] Index count(std::string_view key, Index most, Index otherwise) const;
  // For metadata, where a member of another type counts as absent.
  [[nodiscard]] std::optional<double> number_if_any(std::string_view key) const;
  [[nodiscard]] std::string text_if_any(std::string_view key) const;

  // Of an array, whose size has to lie in the range.
  Index size(Index least = 0, Index most = kUnbounded) const;
  [[nodiscard]] Json at(Index i) const;
  [[nodiscard]] Json last() const { return at(size(1) - 1); }
  // Nested arrays of this shape, in row-major order.
  [[nodiscard]] std::vector<float> tensor(std::initializer_list<Index> shape) const;

  [[nodiscard]] bool flag() const;
  double number() const;
  [[nodiscard]] float weight() const;  // which has to fit float32
  Index whole(Index least, Index most) const;
  [[nodiscard]] const std::string& text() const;
  // The place of the text among the names.
  int one_of(Names names) const;

  // "path: got value, expected ...".
  [[noreturn]] void refuse(std::initializer_list<Part> expected,
                           ErrorCode code = ErrorCode::invalid_argument) const;

 private:
  static constexpr Index kUnbounded = Index{1} << 62;

  void append_to(std::vector<float>& values, std::span<const Index> shape) const;

  const JsonTree* tree_;  // for an item of JsonTree::numbers, the array's
  Type type_;
  double number_;
  std::string path_;
};

}  // namespace turnpike::detail::formats
