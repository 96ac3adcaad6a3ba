// The C interface of a player: a shared library, built elsewhere, that bench/compare times on audio
// models. See docs/benchmarking.md.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct tp_bench_player {
  // Heads its column. Libraries with the same name are raced, and the fastest is timed.
  const char* name;
  const char* version;
  // What sets this library apart from others of its name, such as the compiler.
  const char* way;
  // Not 0 if it only does as much arithmetic as the model. Its output is then not checked, and it
  // does not count as a peer.
  int is_yardstick;
  // Returns a settled model for calls of `frames` frames, or null to decline. `size` is that of a
  // slimmable model, from 0 to 1. Several models are open at a time.
  void* (*open)(const char* path, double size, int frames);
  // Plays that many frames. The buffers are [frames, channels], and do not overlap.
  void (*process)(void* model, const float* input, float* output);
  void (*close)(void* model);
};

// The one symbol that a player exports.
__attribute__((visibility("default"))) extern const struct tp_bench_player tp_bench_player_v1;

#ifdef __cplusplus
}
#endif
