#include "model_file.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "network_options.h"
#include "text.h"

namespace fs = std::filesystem;
namespace tp = turnpike;

namespace {

constexpr std::size_t kPiece = 65536;
constexpr std::size_t kLargestPipe = std::size_t{1} << 28;

// Returns whether there may be more.
bool read_piece(std::istream& stream, std::vector<std::byte>& bytes) {
  const std::size_t done = bytes.size();
  bytes.resize(done + kPiece);
  stream.read(reinterpret_cast<char*>(&bytes[done]), kPiece);
  bytes.resize(done + static_cast<std::size_t>(stream.gcount()));
  return stream.good();
}

tp::Result<tp::NetworkInfo> try_inspect(const ModelFile& file) {
  return file.piped ? tp::Network::inspect(*file.piped) : tp::Network::inspect(file.path);
}

}  // namespace

void ModelFile::refuse(const tp::Status& cause, const std::string& advice) const {
  const bool has_path = cause.code() == tp::ErrorCode::unreadable &&
                        std::string_view(cause.message()).starts_with("cannot read the file");
  throw std::runtime_error((has_path ? "" : path + ": ") + cause.message() + advice);
}

ModelKind identify(ModelFile& file) {
  // Whichever loader is tried tells why a file cannot be read.
  std::ifstream stream(file.path, std::ios::binary);
  std::vector<std::byte> start;
  std::error_code unknown;
  const bool is_pipe = stream && fs::is_other(file.path, unknown);
  if (is_pipe) {
    while (read_piece(stream, start)) {
      if (start.size() > kLargestPipe) {
        throw std::runtime_error(file.path + ": the pipe has more than " +
                                 counted(kLargestPipe, "byte"));
      }
    }
  } else {
    read_piece(stream, start);
  }
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");  // and a byte order mark
  const bool is_json = first != std::string_view::npos && text[first] == '{';
  // ONNX has no signature, but all known writers start with its first field, the version.
  const bool is_onnx = text.starts_with('\x08');
  if (is_pipe) file.piped = std::move(start);
  if (is_json) return ModelKind::audio;
  return is_onnx || try_inspect(file) ? ModelKind::network : ModelKind::neither;
}

tp::AudioModel load_audio_model(const ModelFile& file) {
  const auto model = file.try_load<tp::AudioModel>(file.audio);
  if (!model) file.refuse(model.error());
  const tp::AudioModelInfo& info = model->info();
  const double assumed = file.audio.assumed_rate;
  if (info.has_stated_rate && assumed != 0 && assumed != info.sample_rate)
    complain("--assumed-rate is ignored: the model states " + number(info.sample_rate) + " Hz");
  return *model;
}

tp::NetworkInfo inspect_network(const ModelFile& file) {
  auto info = try_inspect(file);
  if (!info) file.refuse(info.error());
  return *std::move(info);
}

tp::Network load_network(const ModelFile& file, const tp::NetworkDesc& desc) {
  const auto network = file.try_load<tp::Network>(desc);
  if (network) return *network;
  const tp::NetworkInfo declared = inspect_network(file);
  check_names(declared, desc);
  // No option helps against an unsupported operator.
  if (!std::ranges::all_of(declared.operators, &tp::NetworkInfo::Operator::is_supported))
    file.refuse(network.error());
  const std::string options = joined(missing_options(declared, desc, network.error()), " ");
  file.refuse(network.error(), options.empty() ? "" : "; add " + options);
}
