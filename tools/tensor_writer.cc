#include "tensor_writer.h"

#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <limits>
#include <stdexcept>

#include "tensors.h"
#include "text.h"

TensorWriter::TensorWriter(const std::string& path,
                           const std::vector<turnpike::TensorInfo>& tensors,
                           std::optional<std::int64_t> calls)
    : pending_(path), starts_(tensors.size()) {
  constexpr std::uint64_t kLargest = std::numeric_limits<off_t>::max() / 2;
  const auto repeats = static_cast<std::uint64_t>(calls.value_or(1));
  Json header = Json::object();
  std::uint64_t end = 0;
  // The widest values go first, so that all are aligned for a reader that maps the file.
  for (const std::size_t width : {8, 4, 1}) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const turnpike::TensorInfo& tensor = tensors[i];
      if (bytes_of(tensor.type) != width) continue;
      // The header can hold only UTF-8, so two bad names can come out the same.
      const std::string name = valid_utf8(tensor.name);
      if (name == "__metadata__" || header.contains(name))
        throw std::runtime_error(path + ": it cannot hold an output named \"" + name + "\"");
      const std::uint64_t bytes = std::uint64_t{tensor.size} * width;
      if (bytes != 0 && repeats > (kLargest - end) / bytes) pending_.fail(EFBIG);
      std::vector<std::int64_t> shape = tensor.shape;
      if (calls) shape.insert(shape.begin(), *calls);
      starts_[i] = end;
      end += repeats * bytes;
      header[name] = {
          {"dtype", dtype_of(tensor.type)}, {"shape", shape}, {"data_offsets", {starts_[i], end}}};
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  write_at(0, std::as_bytes(std::span(&length, 1)));
  write_at(sizeof length, std::as_bytes(std::span(text)));
  for (std::uint64_t& start : starts_) start += sizeof length + length;
}

void TensorWriter::write(std::size_t tensor, std::int64_t call, std::span<const std::byte> values) {
  write_at(starts_[tensor] + static_cast<std::uint64_t>(call) * values.size(), values);
}

void TensorWriter::write_at(std::uint64_t position, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(pending_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (written < 0) pending_.fail(errno);
    position += static_cast<std::uint64_t>(written);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}
