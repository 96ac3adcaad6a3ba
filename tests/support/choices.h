// Seeded choices of options that several suites share.
#pragma once

#include <turnpike/types.h>

#include <cmath>

#include "support/random.h"
#include "support/targets.h"

namespace test {

inline tp::Activation random_activation(Random& random) {
  using Kind = tp::ActivationKind;
  tp::Activation f = {random.up_to(Kind::selu)};
  // A jump would turn a rounding error into a large one.
  if (f.kind == Kind::thresholded_relu) return {f.kind, 0.0f};
  if (random.one_in(2)) return f;
  const bool has_beta = f.kind == Kind::hard_sigmoid || f.kind == Kind::affine ||
                        f.kind == Kind::scaled_tanh || f.kind == Kind::clamp ||
                        f.kind == Kind::selu;
  if (has_beta || f.kind == Kind::leaky_relu || f.kind == Kind::elu) f.alpha = 0.3f;
  if (has_beta) f.beta = 0.6f;
  return f;
}

// The JIT has no f16 on SSE4.
inline bool can_store(const Target& target, tp::WeightStorage storage) {
  return storage != tp::WeightStorage::f16 || !target.is_jit() || target.isa != tp::Isa::sse4;
}

inline tp::WeightStorage random_storage(Random& random, const Target& target) {
  const tp::WeightStorage storage =
      random.one_in(2) ? tp::WeightStorage::f32 : random.up_to(tp::WeightStorage::bf16);
  return can_store(target, storage) ? storage : tp::WeightStorage::bf16;
}

// Leaves out f16's subnormals where the emulator would lose them.
inline std::vector<float> storable(std::vector<float> weights, tp::WeightStorage storage) {
  if (storage != tp::WeightStorage::f16 || !emulator_flushes_f16()) return weights;
  for (float& weight : weights) weight = std::abs(weight) < 0x1p-14f ? 0 : weight;
  return weights;
}

}  // namespace test
