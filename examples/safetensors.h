// Reads a safetensors file: an 8-byte length, a JSON header, and the tensors' bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace safetensors {

using Shape = std::vector<std::int64_t>;

std::string to_string(const Shape& shape);

struct Tensor {
  std::string dtype;
  Shape shape;
  std::vector<float> floats;           // if the dtype is F32
  std::vector<double> doubles;         // if it is F64
  std::vector<std::int64_t> integers;  // if it is I32, I64 or BOOL
};

struct File {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

// Throws std::runtime_error with a one-line message, which does not repeat the path.
File read(const std::filesystem::path& path);

}  // namespace safetensors
