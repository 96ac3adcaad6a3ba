// Passes values to the audio thread, which never waits for them, allocates them or frees them.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <utility>

// Of three slots, each side has one to itself, and trades it for the one in the middle.
template <typename T>
class Handover {
 public:
  // For one other thread at a time. It destroys what the audio thread has given up or never took.
  void offer(T value) {
    slots_[loader_].emplace(std::move(value));
    loader_ = middle_.exchange(loader_ | kIsNew) & ~kIsNew;
    slots_[loader_].reset();
  }

  // For the audio thread: whether latest() would give another value.
  [[nodiscard]] bool has_new() const noexcept { return (middle_.load() & kIsNew) != 0; }

  // For the audio thread: the latest value, or null before the first. It lasts until the next call.
  T* latest() noexcept {
    if (has_new()) audio_ = middle_.exchange(audio_) & ~kIsNew;
    return slots_[audio_] ? &*slots_[audio_] : nullptr;
  }

 private:
  static constexpr unsigned kIsNew = 4;

  std::array<std::optional<T>, 3> slots_;
  unsigned loader_ = 0;
  std::atomic<unsigned> middle_ = 1;
  unsigned audio_ = 2;
};
