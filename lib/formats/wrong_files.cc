#include "formats/wrong_files.h"

#include <algorithm>

namespace turnpike::detail::formats {
namespace {

using namespace std::string_view_literals;

constexpr const char* kPickle = "a Python pickle: load it in Python, and export it to ONNX";
constexpr const char* kUtf16 = "UTF-16 text: save it as UTF-8";

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* meaning;
};

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer: fetch the model with `git lfs pull`"},
    {0, "PK\3\4", "a zip archive, as PyTorch's .pt files are: unpack it, or use torch.onnx.export"},
    {0, "\x80\2", kPickle},
    {0, "\x80\3", kPickle},
    {0, "\x80\4", kPickle},
    {0, "\x80\5", kPickle},
    {0, "\x1f\x8b", "compressed with gzip: unpack it"},
    {0, "\x89HDF", "an HDF5 file, as Keras saves them: export the model to ONNX"},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
    {0, "GGUF", "a GGUF file"},
    {0, "RIFF", "a WAV file"},
    {4, "ORTM", "in ONNX Runtime's ORT format: use the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model: convert it to ONNX"},
    {5, "\0\0\0{"sv, "a safetensors file, which has tensors but no graph"},
};

}  // namespace

const char* other_kind_of(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  for (const auto& [offset, start, meaning] : kSignatures)
    if (bytes.substr(std::min(offset, bytes.size())).starts_with(start)) return meaning;
  return first_mark_of(bytes) == '<' ? "an HTML page, or other markup: download the raw file"
                                     : nullptr;
}

char first_mark_of(std::string_view bytes) {
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string_view::npos ? bytes[first] : ' ';
}

}  // namespace turnpike::detail::formats
