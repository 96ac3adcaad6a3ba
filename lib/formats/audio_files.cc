// Loads an audio model: reads the file, and tells its format from its keys.
#include "formats/audio_files.h"

#include <cerrno>
#include <fstream>
#include <system_error>

namespace turnpike {
namespace detail::formats {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 28;

void check_file_size(std::uintmax_t bytes) {
  if (bytes > kLargestFile)
    fail(ErrorCode::limit_exceeded, {"the file has more than ", kLargestFile, " bytes"});
}

// In pieces, since a pipe has no size.
std::string read_file(const std::filesystem::path& path) {
  constexpr std::size_t kPiece = 65536;
  std::error_code has_no_size;
  if (const std::uintmax_t size = file_size(path, has_no_size); !has_no_size) check_file_size(size);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  while (file) {
    const std::size_t done = text.size();
    text.resize(done + kPiece);
    text.resize(done + static_cast<std::size_t>(file.read(&text[done], kPiece).gcount()));
    check_file_size(text.size());
  }
  if (file.eof()) return text;
  const std::string cause = std::generic_category().message(errno);
  const std::u8string name = path.u8string();
  const JsonTree as_text = {JsonTree::Type::string, 0, {name.begin(), name.end()}};
  fail(ErrorCode::unreadable,
       {"cannot read the file (", cause.c_str(), "): ", to_json(as_text).c_str()});
}

AudioSource read_model(std::string_view text, double size) {
  check_file_size(text.size());
  const JsonTree tree = parse_json(text);
  const Json file(tree);
  if (file.find("architecture") || file.find("config")) return read_nam(file, size);
  if (file.find("in_shape") || file.find("layers")) return read_rtneural(file);
  if (file.find("model_data") || file.find("state_dict")) return read_guitarml(file);
  fail(ErrorCode::unsupported,
       {"the file is JSON, but no model: expected the key architecture (NAM), in_shape (RTNeural, "
        "AIDA-X) or model_data (GuitarML)"});
}

}  // namespace

Index groups_of(const Json& object, std::string_view key, Index inputs, Index outputs) {
  const Index groups = object.count(key, kMostChannels, 1);
  if (inputs % groups != 0 || outputs % groups != 0) {
    object[key].refuse(
        {"a number of groups that divides ", inputs, " inputs and ", outputs, " outputs"});
  }
  return groups;
}

double rate_of(const Json& rate) {
  if (rate.number() <= 0) rate.refuse({"a rate in Hz, above 0"});
  return rate.number();
}

Result<AudioModel> load_audio_model(std::span<const std::byte> bytes, const AudioModelDesc& desc,
                                    const Options& options, graph::LeftOut left_out) noexcept {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.data() == nullptr && !text.empty())
    return error(ErrorCode::invalid_argument,
                 {"bytes: got null, expected ", text.size(), " bytes"});
  const auto read = [&] { return read_model(text, desc.size); };
  return graph::make_audio_model(std::cref(read), desc, options, left_out);
}

}  // namespace detail::formats

using namespace detail;

Result<AudioModel> AudioModel::load(const std::filesystem::path& path, const AudioModelDesc& desc,
                                    const Options& options) noexcept {
  const auto read = [&] { return formats::read_model(formats::read_file(path), desc.size); };
  return graph::make_audio_model(std::cref(read), desc, options, {});
}

Result<AudioModel> AudioModel::load(std::span<const std::byte> bytes, const AudioModelDesc& desc,
                                    const Options& options) noexcept {
  return formats::load_audio_model(bytes, desc, options, {});
}

}  // namespace turnpike
