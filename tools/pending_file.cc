#include "pending_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace fs = std::filesystem;

namespace {

std::atomic<const char*> unfinished = nullptr;

// Dying of the signal, and not with an exit code, lets a shell's loop stop too.
void remove_and_die(int signal) {
  if (const char* path = unfinished) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Returns the signals that it handles.
sigset_t handle_signals() {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU}) {
    sigaddset(&handled, signal);
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, remove_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A write past the limit on file sizes then fails, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  return handled;
}

fs::perms permissions_of_new_files() {
  const mode_t mask = umask(0);
  umask(mask);
  return static_cast<fs::perms>(0666 & ~mask);
}

}  // namespace

PendingFile::PendingFile(std::string path)
    : path_(std::move(path)), permissions_(permissions_of_new_files()) {
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  if (error) fail(error.value());
  // A rename would replace a device, or a file that is protected from writing.
  if (const fs::file_status old = fs::status(target_, error); fs::exists(old)) {
    if (!fs::is_regular_file(old)) throw std::runtime_error(path_ + ": it is not a regular file");
    if (access(target_.c_str(), W_OK) != 0) fail(errno);
    permissions_ = old.permissions() & fs::perms::all;
  }

  temporary_ = target_.parent_path() / ".turnpike-XXXXXX";
  // Signals wait until the handler knows the name.
  const sigset_t handled = handle_signals();
  sigset_t before;
  sigprocmask(SIG_BLOCK, &handled, &before);
  descriptor_ = mkstemp(temporary_.data());
  const int cause = errno;
  if (descriptor_ >= 0) unfinished = temporary_.c_str();
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (descriptor_ < 0) fail(cause);
}

PendingFile::~PendingFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (const char* path = unfinished) unlink(path);
  unfinished = nullptr;
}

void PendingFile::commit() {
  // Some file systems have no permissions, which is no reason to fail.
  fchmod(descriptor_, static_cast<mode_t>(permissions_));
  // Without fsync, a power cut could leave the new name on an empty file.
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0 ||
      std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail(errno);
  }
  unfinished = nullptr;
}

void PendingFile::fail(int error) const {
  throw std::runtime_error(path_ + ": cannot write it: " + std::strerror(error));
}
