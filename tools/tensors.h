// What the subcommands share about a network's tensors.
#pragma once

#include <turnpike/network.h>

#include <algorithm>
#include <string>
#include <vector>

inline std::size_t bytes_of(turnpike::ElementType type) {
  using enum turnpike::ElementType;
  return type == float32 ? 4 : type == int64 ? 8 : 1;
}

// As safetensors calls it.
inline const char* dtype_of(turnpike::ElementType type) {
  using enum turnpike::ElementType;
  return type == float32 ? "F32" : type == int64 ? "I64" : "BOOL";
}

// The first entry whose `member` is the name, or null.
template <typename Entry>
const Entry* find_named(const std::vector<Entry>& entries, const std::string& name,
                        std::string Entry::*member = &Entry::name) {
  const auto found = std::ranges::find(entries, name, member);
  return found == entries.end() ? nullptr : &*found;
}

// Memory for the values of one call, which start at zero.
class TensorMemory {
 public:
  explicit TensorMemory(const turnpike::TensorInfo& tensor)
      : type_(tensor.type), count_(tensor.size), bytes_(count_ * bytes_of(type_)) {}

  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
  [[nodiscard]] turnpike::InputBuffer input() const { return {type_, bytes_.data(), count_}; }
  [[nodiscard]] turnpike::OutputBuffer output() { return {type_, bytes_.data(), count_}; }

 private:
  turnpike::ElementType type_;
  std::size_t count_;
  std::vector<std::byte> bytes_;
};
