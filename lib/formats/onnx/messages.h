// Puts text from a file into messages.
#pragma once

#include <string_view>

#include "graph/tensors/names.h"
#include "runtime/errors.h"

namespace turnpike::detail::formats::onnx {

using tensors::in_quotes;
using tensors::printable;

// Calls work(), and puts `what "name": ` in front of its failure.
template <typename Work>
auto about(std::string_view what, std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Failure& failure) {
    fail(failure.status.code(),
         {printable(what).c_str(), " ", in_quotes(name).c_str(), ": ", failure.what()});
  }
}

}  // namespace turnpike::detail::formats::onnx
