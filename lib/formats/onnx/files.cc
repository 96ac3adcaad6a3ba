// Loads and inspects ONNX files.
#include "formats/onnx/files.h"

#include "formats/files.h"
#include "formats/onnx/summary.h"
#include "formats/onnx/translator.h"
#include "formats/wrong_files.h"

namespace turnpike {
namespace detail::formats::onnx {
namespace {

using tensors::NetworkSource;

// The translations follow the specification up to opset 27. An operator nearly always changes by
// gaining an attribute, an input or a type, which is refused, so the next few are safe enough.
constexpr Index kNewestOpset = 32;

ModelProto parse(std::string_view bytes) {
  std::optional<ModelProto> model = parse_model(bytes);
  if (model) return *std::move(model);
  const char* kind = other_kind_of(bytes);
  if (kind == nullptr) {
    kind = starts_like_onnx(bytes)       ? "cut short or damaged"
           : first_mark_of(bytes) == '{' ? "JSON: an amp model loads as an AudioModel"
                                         : "damaged, or of another format";
  }
  fail(ErrorCode::invalid_argument, {"this is no ONNX model: the file is ", kind});
}

// Each part points into those before it.
struct File {
  explicit File(const std::filesystem::path& from)
      : path(from), bytes(read_file(from, kLargestOnnxFile)), model(parse(bytes)) {}
  explicit File(std::span<const std::byte> from) : model(parse(as_text(from, kLargestOnnxFile))) {}

  std::optional<std::filesystem::path> path;
  std::string bytes;
  ModelProto model;
  std::optional<Translator> translator;
};

NetworkSource source_of(const std::shared_ptr<File>& file) {
  const ModelProto& model = file->model;
  file->translator.emplace(model);
  require(model.opset > 0, {"the file names no opset, and may be cut short"});
  if (model.opset > kNewestOpset) {
    fail(ErrorCode::unsupported, {"opset: got ", model.opset, ", expected at most ", kNewestOpset,
                                  ": export the model with an older one"});
  }
  return {summarize(model), [file](Builder& builder, std::span<const Tensor> inputs) {
            Context context(builder, file->model.opset, ExternalData(file->path));
            return file->translator->translate(context, inputs);
          }};
}

template <typename From>
Result<Network> load(const From& from, const NetworkDesc& desc, const Options& options,
                     tensors::LeftOut left_out) noexcept {
  const auto read = [&] { return source_of(std::make_shared<File>(from)); };
  return tensors::make_network(std::cref(read), desc, options, left_out);
}

template <typename From>
Result<NetworkInfo> inspect(const From& from) noexcept {
  const auto read = [&] { return NetworkSource{summarize(File(from).model), {}}; };
  return tensors::inspect_network(std::cref(read));
}

}  // namespace

Result<Network> load_network(const std::filesystem::path& path, const NetworkDesc& desc,
                             const Options& options, tensors::LeftOut left_out) noexcept {
  return load(path, desc, options, left_out);
}

Result<Network> load_network(std::span<const std::byte> bytes, const NetworkDesc& desc,
                             const Options& options, tensors::LeftOut left_out) noexcept {
  return load(bytes, desc, options, left_out);
}

}  // namespace detail::formats::onnx

namespace onnx = detail::formats::onnx;

Result<Network> Network::load(const std::filesystem::path& path, const NetworkDesc& desc,
                              const Options& options) noexcept {
  return onnx::load_network(path, desc, options, {});
}

Result<Network> Network::load(std::span<const std::byte> bytes, const NetworkDesc& desc,
                              const Options& options) noexcept {
  return onnx::load_network(bytes, desc, options, {});
}

Result<NetworkInfo> Network::inspect(const std::filesystem::path& path) noexcept {
  return onnx::inspect(path);
}

Result<NetworkInfo> Network::inspect(std::span<const std::byte> bytes) noexcept {
  return onnx::inspect(bytes);
}

}  // namespace turnpike
