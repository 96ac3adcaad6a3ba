// The values that a model keeps in other files.
#pragma once

#include <filesystem>

#include "formats/onnx/proto.h"

namespace turnpike::detail::formats::onnx {

class ExternalData {
 public:
  // A model from bytes has no path.
  explicit ExternalData(std::optional<std::filesystem::path> model) : model_(std::move(model)) {}

  // Reads the bytes of a tensor, from a file that must lie inside the model's folder.
  std::string read(const TensorProto& tensor, std::uint64_t bytes);

 private:
  [[nodiscard]] std::filesystem::path find(std::string_view location) const;

  std::optional<std::filesystem::path> model_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace turnpike::detail::formats::onnx
