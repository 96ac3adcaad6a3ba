#include "bench/spec.h"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace bench {

Spec::Spec(const std::string& text) {
  std::istringstream parts(text);
  std::getline(parts, op_, ':');
  std::string key;
  for (std::string pair; std::getline(parts, pair, ',');) {
    const std::size_t equals = pair.find('=');
    // The names of amp models often have commas.
    if (equals == std::string::npos && (key == "case" || key == "file")) {
      values_[key].append(",").append(pair);
      continue;
    }
    if (equals == std::string::npos)
      throw std::runtime_error("got \"" + pair + "\", expected key=value");
    key = pair.substr(0, equals);
    if (!values_.emplace(key, pair.substr(equals + 1)).second)
      throw std::runtime_error(key + " is given twice");
  }
}

std::string Spec::text_of(const std::string& key, const std::string& fallback) {
  used_.insert(key);
  if (values_.contains(key)) return values_[key];
  if (fallback.empty()) throw std::runtime_error("the key " + key + " is missing");
  return fallback;
}

std::vector<Index> Spec::sizes(const std::string& key, std::size_t count,
                               const std::string& fallback) {
  const std::string text = text_of(key, fallback);
  const Index least = key == "pad" ? 0 : 1;
  std::istringstream parts(text + "x");
  std::vector<Index> numbers;
  bool valid = true;
  for (std::string part; std::getline(parts, part, 'x');) {
    std::int32_t number = -1;
    const char* end = part.data() + part.size();
    valid = valid && std::from_chars(part.data(), end, number).ptr == end && number >= least;
    numbers.push_back(number);
  }
  if (numbers.size() == 1 && count > 1) numbers.resize(count, numbers[0]);
  if (!valid || (count != 0 && numbers.size() != count)) {
    const std::string amount = count == 1 ? "a whole number"
                                          : (count == 0 ? "" : std::to_string(count) + " ") +
                                                "whole numbers joined by x, each";
    throw std::runtime_error(key + ": got \"" + text + "\", expected " + amount + " from " +
                             std::to_string(least) + " to 2147483647");
  }
  return numbers;
}

Index Spec::number(const std::string& key, Index fallback) {
  return sizes(key, 1, fallback == 0 ? "" : std::to_string(fallback))[0];
}

int Spec::choice(const std::string& key, const std::vector<std::string>& choices) {
  const std::string text = text_of(key, choices[0]);
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string message = key + ": got \"" + text + "\", expected one of";
  for (const std::string& name : choices) message.append(" ").append(name);
  throw std::runtime_error(message);
}

double Spec::fraction(const std::string& key, double fallback) {
  if (!has(key)) return fallback;
  const std::string text = text_of(key, "");
  std::istringstream stream(text);
  double value = 0;
  if (stream >> value && stream.eof() && value >= 0 && value <= 1) return value;
  throw std::runtime_error(key + ": got \"" + text + "\", expected a number from 0 to 1");
}

void Spec::check_all_used() const {
  for (const auto& [key, value] : values_) {
    if (!used_.contains(key)) throw std::runtime_error(op_ + " has no key " + key);
  }
}

}  // namespace bench
