// Recognises what people pass by mistake.
#pragma once

#include <string_view>

namespace turnpike::detail::formats {

// What the bytes are, as in "a WAV file", if that is a known kind which no reader takes. Else null.
const char* other_kind_of(std::string_view bytes);

// Of text, after white space and a byte-order mark.
char first_mark_of(std::string_view bytes);
// Writers of ONNX files start with the field for the version of the format.
inline bool starts_like_onnx(std::string_view bytes) { return bytes.starts_with('\x08'); }

}  // namespace turnpike::detail::formats
