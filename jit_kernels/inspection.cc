#include "jit_kernels/inspection.h"

#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <system_error>

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

namespace turnpike::detail::jit_kernels {
namespace {

std::string_view setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

void write_file(const std::string& path, const char* mode, const void* data, std::size_t size) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file != nullptr) {
    const bool written = std::fwrite(data, 1, size, file) == size;
    if (std::fclose(file) == 0 && written) return;
  }
  const int error = errno;
  throw Declined{"cannot write " + path + ": " + std::generic_category().message(error)};
}

}  // namespace

void publish_for_inspection(const std::string& kernel, const Image& image, const Code& code) {
  const std::string_view folder = setting("TURNPIKE_JIT_DUMP");
  const std::string_view perf_map = setting("TURNPIKE_JIT_PERF_MAP");
  if (folder.empty() && perf_map.empty()) return;

  static std::atomic<unsigned> serial{0};
  const std::string process = std::to_string(getpid());
  const std::string symbol = "turnpike_" + kernel + "_" + process + "_" + std::to_string(serial++);
  const std::size_t size = image.code_end - image.entry;
  if (!folder.empty()) {
    write_file(std::string(folder) + "/" + symbol + ".bin", "wb", &image.bytes[image.entry], size);
  }
  if (!perf_map.empty() && perf_map != "0") {
    char range[48];
    std::snprintf(range, sizeof range, "%" PRIxPTR " %zx ",
                  reinterpret_cast<std::uintptr_t>(code.entry()), size);
    const std::string line = range + symbol + "\n";
    // perf looks for exactly this path.
    write_file("/tmp/perf-" + process + ".map", "a", line.data(), line.size());
  }
}

}  // namespace turnpike::detail::jit_kernels
