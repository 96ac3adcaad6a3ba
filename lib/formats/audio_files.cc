// Loads an audio model: reads the file, and tells its format from its keys.
#include "formats/audio_files.h"

#include "formats/files.h"
#include "formats/wrong_files.h"

namespace turnpike {
namespace detail::formats {
namespace {

AudioSource read_model(std::string_view text, double size) {
  if (first_mark_of(text) != '{') {
    const char* kind = other_kind_of(text);
    if (kind == nullptr && starts_like_onnx(text)) kind = "like ONNX, which loads as a Network";
    if (kind != nullptr)
      fail(ErrorCode::invalid_argument, {"this is no amp model in JSON: the file is ", kind});
  }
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
  const auto read = [&] { return read_model(as_text(bytes, kLargestJsonFile), desc.size); };
  return graph::make_audio_model(std::cref(read), desc, options, left_out);
}

}  // namespace detail::formats

using namespace detail;

Result<AudioModel> AudioModel::load(const std::filesystem::path& path, const AudioModelDesc& desc,
                                    const Options& options) noexcept {
  const auto read = [&] {
    return formats::read_model(formats::read_file(path, formats::kLargestJsonFile), desc.size);
  };
  return graph::make_audio_model(std::cref(read), desc, options, {});
}

Result<AudioModel> AudioModel::load(std::span<const std::byte> bytes, const AudioModelDesc& desc,
                                    const Options& options) noexcept {
  return formats::load_audio_model(bytes, desc, options, {});
}

}  // namespace turnpike
