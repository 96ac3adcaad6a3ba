// Puts text from a file into messages.
#pragma once

#include <string>
#include <string_view>

#include "runtime/errors.h"

namespace turnpike::detail::formats::onnx {

// In printable ASCII. Of a long name it keeps the end, which is where exporters' names differ.
std::string printable(std::string_view name);
// The same, in quotation marks.
std::string in_quotes(std::string_view name);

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
