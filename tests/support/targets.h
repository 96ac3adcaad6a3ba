// Every instruction set and backend that this build and CPU can run.
#pragma once

#include <turnpike/audio_model.h>
#include <turnpike/plan.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace test {

namespace tp = turnpike;

struct Target {
  tp::Backend backend;
  tp::Isa isa;

  [[nodiscard]] tp::Options options() const { return {.backend = backend, .max_isa = isa}; }
  [[nodiscard]] std::string name() const {
    return std::string(tp::name(backend)) + "/" + tp::name(isa);
  }
  [[nodiscard]] bool is_jit() const { return backend == tp::Backend::jit; }
  [[nodiscard]] bool is_available() const {
    return tp::is_available(backend) && tp::is_available(isa);
  }
};

// The last one has the widest instruction set, and is the JIT if there is one.
inline std::vector<Target> targets(bool available = true) {
  std::vector<Target> found;
  for (const tp::Isa isa :
       {tp::Isa::scalar, tp::Isa::sse4, tp::Isa::avx2, tp::Isa::avx512, tp::Isa::neon}) {
    for (const Target target : {Target{tp::Backend::highway, isa}, {tp::Backend::jit, isa}}) {
      const bool exists = !target.is_jit() || (isa != tp::Isa::scalar && isa != tp::Isa::neon);
      if (exists && target.is_available() == available) found.push_back(target);
    }
  }
  // `automatic` mixes the backends within a plan. Without the JIT it is Highway again.
  if (available && found.back().is_jit())
    found.insert(found.begin(), {tp::Backend::automatic, found.back().isa});
  return found;
}

// Those that serve an op for which there is no generator.
inline std::vector<Target> highway_targets() {
  std::vector<Target> found = targets();
  std::erase_if(found, [](const Target& target) { return target.is_jit(); });
  return found;
}

// A build without models refuses every file as unsupported, even an empty one.
inline bool has_models() {
  return tp::AudioModel::load(std::span<const std::byte>()).error().code() !=
         tp::ErrorCode::unsupported;
}

// While subnormal inputs are flushed, QEMU's F16C flushes f16's subnormals too. Real CPUs do not.
inline bool emulator_flushes_f16() {
  const char* emulated = std::getenv("TURNPIKE_TEST_EXPECT_ISA");
  return emulated != nullptr && std::string_view(emulated) == "avx2";
}

inline std::string names(const std::vector<Target>& list) {
  std::string text;
  for (const Target& target : list) text.append(text.empty() ? "" : " ").append(target.name());
  return text.empty() ? "none" : text;
}

}  // namespace test
