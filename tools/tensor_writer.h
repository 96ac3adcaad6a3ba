// Writes the outputs of a network's calls as a safetensors file.
#pragma once

#include <turnpike/network.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pending_file.h"

// The file appears when `finish` succeeds. Throws std::runtime_error with a message that starts
// with the path.
class TensorWriter {
 public:
  // With a number of calls, each tensor gets a leading axis of that size.
  TensorWriter(const std::string& path, const std::vector<turnpike::TensorInfo>& tensors,
               std::optional<std::int64_t> calls);

  void write(std::size_t tensor, std::int64_t call, std::span<const std::byte> values);
  void finish() { pending_.commit(); }

 private:
  void write_at(std::uint64_t position, std::span<const std::byte> bytes);

  PendingFile pending_;
  std::vector<std::uint64_t> starts_;  // of each tensor, in the file
};
