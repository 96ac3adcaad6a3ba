// Recognises what people pass by mistake.
#pragma once

#include <string_view>

namespace turnpike::detail::formats::onnx {

// Fails with the likeliest reason why bytes are no model.
[[noreturn]] void refuse_file(std::string_view bytes);

}  // namespace turnpike::detail::formats::onnx
