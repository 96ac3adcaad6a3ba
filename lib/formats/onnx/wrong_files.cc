#include "formats/onnx/wrong_files.h"

#include <algorithm>

#include "runtime/errors.h"

namespace turnpike::detail::formats::onnx {
namespace {

using namespace std::string_view_literals;

constexpr const char* kPickle = "a Python pickle: load it in Python, and export it to ONNX";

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
    {0, "GGUF", "a GGUF file"},
    {0, "RIFF", "a WAV file"},
    {4, "ORTM", "in ONNX Runtime's ORT format: use the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model: convert it to ONNX"},
    {5, "\0\0\0{"sv, "a safetensors file, which has tensors but no graph"},
};

const char* recognise(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  for (const auto& [offset, start, meaning] : kSignatures)
    if (bytes.substr(std::min(offset, bytes.size())).starts_with(start)) return meaning;
  // Writers start with the field for the version of the format.
  if (bytes[0] == '\x08') return "cut short or damaged";
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  const char mark = first != std::string_view::npos ? bytes[first] : ' ';
  if (mark == '<') return "an HTML page, or other markup: download the raw file";
  if (mark == '{') return "JSON: an amp model loads as an AudioModel";
  return "damaged, or of another format";
}

}  // namespace

void refuse_file(std::string_view bytes) {
  fail(ErrorCode::invalid_argument, {"this is no ONNX model: the file is ", recognise(bytes)});
}

}  // namespace turnpike::detail::formats::onnx
