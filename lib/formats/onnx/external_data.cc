#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <system_error>

#include "formats/files.h"
#include "formats/onnx/messages.h"

namespace turnpike::detail::formats::onnx {
namespace {

namespace fs = std::filesystem;

std::optional<std::string_view> entry(const TensorProto& tensor, std::string_view key) {
  const auto found = std::ranges::find(tensor.external, key, &Entry::first);
  if (found == tensor.external.end()) return {};
  return found->second;
}

std::uint64_t number(const TensorProto& tensor, std::string_view key, std::uint64_t otherwise) {
  const auto text = entry(tensor, key);
  if (!text) return otherwise;
  std::uint64_t value = 0;
  const char* const end = text->data() + text->size();
  const auto [past, problem] = std::from_chars(text->data(), end, value);
  require(problem == std::errc() && past == end,
          {key, ": got ", in_quotes(*text).c_str(), ", expected a number of bytes"});
  return value;
}

bool leads_out(const fs::path& relative) {
  return relative.empty() || relative.has_root_path() || *relative.begin() == "..";
}

}  // namespace

fs::path ExternalData::find(std::string_view location) const {
  require(model_.has_value(),
          {"a model from bytes has no folder to find it in: load the model by its path"});
  const auto require_inside = [](bool holds) {
    require(holds, {"it must lie inside the model's folder"});
  };
  require(!location.empty() && location.find('\0') == std::string_view::npos,
          {"that is not the name of a file"});
  // The name is judged first, so that no message tells which files exist elsewhere.
  const fs::path name(std::u8string(location.begin(), location.end()));
  require_inside(!leads_out(name.lexically_normal()));
  const fs::path folder = canonical(absolute(*model_).parent_path());
  fs::path path = canonical(folder / name.lexically_normal());
  require_inside(!leads_out(path.lexically_relative(folder)));
  // Opening a pipe could wait for ever.
  if (!is_regular_file(path)) fail(ErrorCode::unreadable, {"it is not a regular file"});
  return path;
}

std::string ExternalData::read(const TensorProto& tensor, std::uint64_t bytes) {
  const std::string_view location = entry(tensor, "location").value_or("");
  return about("its file", location, [&] {
    try {
      const fs::path path = find(location);
      const std::uint64_t offset = number(tensor, "offset", 0);
      const std::uint64_t length = number(tensor, "length", bytes);
      const std::uint64_t size = file_size(path);
      require(length == bytes, {"length: got ", length, ", expected ", bytes, " bytes"});
      require(offset <= size && bytes <= size - offset,
              {"it is cut short: got ", size, " bytes, expected ", bytes, " from offset ", offset});
      // Any number of tensors can name the same bytes.
      if ((bytes_read_ += bytes) > kLargestOnnxFile)
        fail(ErrorCode::limit_exceeded,
             {"the weights have more than ", kLargestOnnxFile, " bytes"});
      std::string raw(static_cast<std::size_t>(bytes), '\0');
      std::ifstream file(path, std::ios::binary);
      file.seekg(static_cast<std::streamoff>(offset));
      if (!file.read(raw.data(), static_cast<std::streamsize>(bytes)))
        fail(ErrorCode::unreadable, {"cannot read it"});
      return raw;
    } catch (const std::system_error& problem) {
      fail(ErrorCode::unreadable, {"cannot read it (", problem.code().message().c_str(),
                                   "); it belongs beside the model"});
    }
  });
}

}  // namespace turnpike::detail::formats::onnx
