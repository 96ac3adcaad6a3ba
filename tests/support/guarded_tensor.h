// A buffer of a network, of any element type, between guard pages.
#pragma once

#include <turnpike/network.h>

#include <cstring>
#include <deque>

#include "support/guarded.h"

namespace test {

class GuardedTensor {
 public:
  // Floats start as NaN, integers as a huge value, and booleans as neither 0 nor 1.
  GuardedTensor(const turnpike::TensorInfo& info, Edge edge)
      : type_(info.type),
        size_(info.size),
        bytes_(static_cast<std::int64_t>(size_ * width()), edge) {
    if (type_ == Type::int64) std::ranges::fill(bytes_, 0x7e);
  }

  // Takes as many numbers as the tensor has.
  template <typename Number>
  void fill(const Number* values) {
    for (std::size_t i = 0; i < size_; ++i) {
      if (type_ == Type::float32) store(i, static_cast<float>(values[i]));
      if (type_ == Type::int64) store(i, static_cast<std::int64_t>(values[i]));
      if (type_ == Type::boolean) store(i, static_cast<std::uint8_t>(values[i]));
    }
  }

  template <typename Number>
  void append_to(std::vector<Number>& values) const {
    for (std::size_t i = 0; i < size_; ++i) {
      values.push_back(type_ == Type::float32 ? static_cast<Number>(load<float>(i))
                       : type_ == Type::int64 ? static_cast<Number>(load<std::int64_t>(i))
                                              : static_cast<Number>(load<std::uint8_t>(i)));
    }
  }

  [[nodiscard]] std::vector<std::uint8_t> bytes() const { return bytes_.values(); }
  [[nodiscard]] turnpike::InputBuffer input() const { return {type_, bytes_.begin(), size_}; }
  [[nodiscard]] turnpike::OutputBuffer output() { return {type_, bytes_.begin(), size_}; }

 private:
  using Type = turnpike::ElementType;

  [[nodiscard]] std::size_t width() const {
    return type_ == Type::float32 ? 4 : type_ == Type::int64 ? 8 : 1;
  }
  template <typename T>
  void store(std::size_t i, T value) {
    std::memcpy(bytes_.begin() + i * sizeof(T), &value, sizeof(T));
  }
  template <typename T>
  [[nodiscard]] T load(std::size_t i) const {
    T value;
    std::memcpy(&value, bytes_.begin() + i * sizeof(T), sizeof(T));
    return value;
  }

  Type type_;
  std::size_t size_;
  Guarded<std::uint8_t> bytes_;
};

// All buffers of one run. The inputs start as zeros.
struct GuardedCall {
  GuardedCall(const turnpike::NetworkInfo& info, Edge edge) {
    for (const turnpike::TensorInfo& input : info.inputs) {
      taken.emplace_back(input, edge).fill(std::vector<int>(input.size).data());
      inputs.push_back(taken.back().input());
    }
    for (const turnpike::TensorInfo& output : info.outputs)
      outputs.push_back(given.emplace_back(output, edge).output());
  }

  std::deque<GuardedTensor> taken;
  std::deque<GuardedTensor> given;
  std::vector<turnpike::InputBuffer> inputs;
  std::vector<turnpike::OutputBuffer> outputs;
};

}  // namespace test
