// What the suites of the Network API share.
#pragma once

#include "networks/onnx_writer.h"
#include "support/check.h"

namespace test {

using Integers = std::vector<Index>;
using Booleans = std::vector<std::uint8_t>;

inline tp::Result<tp::Network> load(const onnx::Model& model, const tp::NetworkDesc& desc = {},
                                    const tp::Options& options = {}) {
  return tp::Network::load(model.bytes(), desc, options);
}

inline std::vector<std::string> names_of(const std::vector<tp::TensorInfo>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const tp::TensorInfo& tensor : tensors) names.push_back(tensor.name);
  return names;
}

// An error, whose message has each of the words.
inline void refused_with(const tp::Status& status, ErrorCode code,
                         std::initializer_list<const char*> words) {
  for (const char* word : words) refused(status, code, word);
}

}  // namespace test
