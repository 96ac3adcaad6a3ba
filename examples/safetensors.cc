#include "safetensors.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace safetensors {
namespace {

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : stream_(path, std::ios::binary) {
    std::error_code problem;
    size_ = std::filesystem::file_size(path, problem);
    if (problem || !stream_)
      throw std::runtime_error("cannot read it: " +
                               (problem ? problem.message() : "permission denied"));
  }

  template <typename T>
  std::vector<T> values(std::uint64_t offset, std::uint64_t count, const std::string& what) {
    if (offset > size_ || count > (size_ - offset) / sizeof(T)) {
      throw std::runtime_error("truncated, or not a safetensors file: " + what +
                               " does not fit in its " + std::to_string(size_) + " bytes");
    }
    // Otherwise a small file could fill the memory.
    taken_ += count * sizeof(T);
    if (taken_ > size_) throw std::runtime_error("its tensors share bytes");
    std::vector<T> result(static_cast<std::size_t>(count));
    stream_.seekg(static_cast<std::streamoff>(offset));
    stream_.read(reinterpret_cast<char*>(result.data()),
                 static_cast<std::streamsize>(count * sizeof(T)));
    if (!stream_) throw std::runtime_error("cannot read " + what);
    return result;
  }

 private:
  std::ifstream stream_;
  std::uint64_t size_ = 0;
  std::uint64_t taken_ = 0;
};

Tensor read_tensor(Reader& reader, std::uint64_t data_start, const std::string& name,
                   const nlohmann::json& entry) {
  Tensor tensor = {entry.at("dtype"), entry.at("shape"), {}, {}, {}};
  const std::string what = "tensor " + nlohmann::json(name).dump();
  for (const char* key : {"shape", "data_offsets"}) {
    if (!std::ranges::all_of(entry.at(key), &nlohmann::json::is_number_integer))
      throw std::runtime_error(what + " has other than whole numbers in its " + key);
  }
  const std::uint64_t begin = entry.at("data_offsets").at(0);
  const std::uint64_t end = entry.at("data_offsets").at(1);
  const std::uint64_t value_bytes = tensor.dtype == "F64" || tensor.dtype == "I64"   ? 8
                                    : tensor.dtype == "F32" || tensor.dtype == "I32" ? 4
                                    : tensor.dtype == "BOOL"                         ? 1
                                                                                     : 0;
  if (value_bytes == 0) return tensor;

  double count = 1;  // exact for any size that a file can have, and cannot wrap around
  for (const std::int64_t size : tensor.shape) count *= static_cast<double>(size);
  if (std::ranges::any_of(tensor.shape, [](std::int64_t size) { return size < 0; }) ||
      begin > end || begin > UINT64_MAX - data_start ||
      count * static_cast<double>(value_bytes) != static_cast<double>(end - begin)) {
    throw std::runtime_error(what + " has shape " + to_string(tensor.shape) + " but bytes " +
                             std::to_string(begin) + " to " + std::to_string(end));
  }
  const std::uint64_t values = (end - begin) / value_bytes;
  if (tensor.dtype == "F32") {
    tensor.floats = reader.values<float>(data_start + begin, values, what);
  } else if (tensor.dtype == "F64") {
    tensor.doubles = reader.values<double>(data_start + begin, values, what);
  } else if (tensor.dtype == "I64") {
    tensor.integers = reader.values<std::int64_t>(data_start + begin, values, what);
  } else if (tensor.dtype == "BOOL") {
    const auto bytes = reader.values<std::uint8_t>(data_start + begin, values, what);
    for (const std::uint8_t byte : bytes) tensor.integers.push_back(byte != 0 ? 1 : 0);
  } else {
    const auto narrow = reader.values<std::int32_t>(data_start + begin, values, what);
    tensor.integers.assign(narrow.begin(), narrow.end());
  }
  return tensor;
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape)
    text.append(text.empty() ? "" : ", ").append(std::to_string(size));
  return "[" + text + "]";
}

File read(const std::filesystem::path& path) {
  Reader reader(path);
  const std::uint64_t header_size = reader.values<std::uint64_t>(0, 1, "the header")[0];
  const std::vector<char> text = reader.values<char>(8, header_size, "the header");
  try {
    File file;
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (name == "__metadata__") {
        entry.get_to(file.metadata);
      } else {
        file.tensors[name] = read_tensor(reader, 8 + header_size, name, entry);
      }
    }
    return file;
  } catch (const nlohmann::json::exception& problem) {
    throw std::runtime_error(std::string("not a valid safetensors header: ") + problem.what());
  }
}

}  // namespace safetensors
