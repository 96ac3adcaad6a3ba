#include "progress.h"

#include <unistd.h>

#include <cstdio>

Progress::Progress(int sample_rate, std::optional<std::int64_t> total_frames)
    : sample_rate_(sample_rate),
      total_frames_(total_frames),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", width_, "");
}

void Progress::show(std::int64_t frames) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  const double done = static_cast<double>(frames) / sample_rate_;
  if (total_frames_) {
    const double total = static_cast<double>(*total_frames_) / sample_rate_;
    width_ = std::fprintf(stderr, "\r%3.0f%%  %.1f of %.1f s", 100 * done / total, done, total);
  } else {
    width_ = std::fprintf(stderr, "\r%.1f s", done);
  }
}
