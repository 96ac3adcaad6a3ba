// A benchmark case as text: "op:key=value,key=value".
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace bench {

using Index = std::int64_t;

// Each member throws std::runtime_error with a message that names the fault.
class Spec {
 public:
  explicit Spec(const std::string& text);

  [[nodiscard]] const std::string& op() const { return op_; }
  // A fallback of 0, or an empty one, means that the key is required.
  Index number(const std::string& key, Index fallback = 0);
  // Numbers joined by "x"; one number stands for `count` of them. A count of 0 takes any.
  std::vector<Index> sizes(const std::string& key, std::size_t count,
                           const std::string& fallback = "");
  // The position of the value among the choices, of which the first is the default.
  int choice(const std::string& key, const std::vector<std::string>& choices);
  // From 0 to 1.
  double fraction(const std::string& key, double fallback);
  std::string path(const std::string& key) { return text_of(key, ""); }
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  void check_all_used() const;

 private:
  std::string text_of(const std::string& key, const std::string& fallback);

  std::string op_;
  std::map<std::string, std::string> values_;
  std::set<std::string> used_;
};

}  // namespace bench
