// Names from a file or a caller, made fit for a message.
#pragma once

#include <string>
#include <string_view>

namespace turnpike::detail::tensors {

// In printable ASCII. Of a long name it keeps the end, which is where exporters' names differ.
std::string printable(std::string_view name);
// The same, in quotation marks.
std::string in_quotes(std::string_view name);

}  // namespace turnpike::detail::tensors
