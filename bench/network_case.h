// A case of an ONNX model: how to load it, each call's inputs, and the outputs to expect.
#pragma once

#include <turnpike/network.h>

#include "support/compare.h"

namespace bench {

// One input or output, with a slice for each call. Each slice starts on a cache line.
class CaseTensor {
 public:
  // All zeros.
  CaseTensor(turnpike::TensorInfo info, std::size_t calls);

  [[nodiscard]] const turnpike::TensorInfo& info() const { return info_; }
  [[nodiscard]] std::span<std::byte> bytes(std::size_t call = 0);
  template <typename Buffer>
  [[nodiscard]] Buffer buffer(std::size_t call = 0) {
    return {info_.type, bytes(call).data(), info_.size};
  }
  [[nodiscard]] std::vector<double> values(std::size_t call = 0) const;
  // There is one value for each element, or one for all.
  void assign(std::size_t call, std::span<const double> values);

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  turnpike::TensorInfo info_;
  std::size_t bytes_;
  std::size_t lines_per_call_;
  std::vector<Line> lines_;
};

struct NetworkCase {
  struct Output {
    CaseTensor expected;
    CaseTensor buffer;  // of one call, for every contestant
  };
  struct Carried {
    CaseTensor expected;  // under the output's name
    std::string input;
  };

  // Both throw std::runtime_error if the case has no tensor of that name.
  CaseTensor& input(const std::string& name);
  CaseTensor& output(const std::string& name);  // its buffer

  std::filesystem::path file;
  turnpike::NetworkDesc desc;
  std::size_t calls = 1;
  std::vector<CaseTensor> inputs;
  std::vector<Output> outputs;
  std::vector<Carried> carried;
  test::Tolerance tolerance;
};

// Whether the case's file is an ONNX model. Both throw std::runtime_error if it cannot be read.
bool is_network_case(const std::filesystem::path& path);
NetworkCase read_network_case(const std::filesystem::path& path);

}  // namespace bench
