// A file that appears whole or not at all.
#pragma once

#include <filesystem>
#include <string>

// It is written under a temporary name in the same folder, and renamed by `commit`. Until then, the
// destructor or a signal that ends the process removes it. Only one may exist at a time.
// Throws std::runtime_error with a message that starts with the path.
class PendingFile {
 public:
  explicit PendingFile(std::string path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void commit();
  // With the system's words for an errno.
  [[noreturn]] void fail(int error) const;

 private:
  std::string path_;
  std::filesystem::path target_;  // the path, with links followed
  std::filesystem::perms permissions_;
  std::string temporary_;
  int descriptor_ = -1;
};
