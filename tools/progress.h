// A line on standard error that tells how far a job is, if that is a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

class Progress {
 public:
  Progress(int sample_rate, std::optional<std::int64_t> total_frames);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  // Wipes the line.
  ~Progress();

  void show(std::int64_t frames);

 private:
  double sample_rate_;
  std::optional<std::int64_t> total_frames_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_;
  int width_ = 0;
};
