// The generator of each kernel. A shape with no overload here runs on Highway only, but for that of
// generate_signal.
#pragma once

#include "contract/shapes.h"
#include "jit_kernels/emitter.h"
#include "jit_kernels/kernels.h"

namespace turnpike::detail::jit_kernels {

void emit(Emitter& e, const MapShape& shape);
void emit(Emitter& e, const ProductShape& shape);
void emit(Emitter& e, const SequenceShape& shape);
void emit(Emitter& e, const PoolBlockShape& shape);
void emit(Emitter& e, const PoolPlanesShape& shape);
void emit(Emitter& e, const RowShape& shape);
void emit(Emitter& e, const ColumnShape& shape);

// The code that body(e) emits, or the reason why it declines.
Generated build(const char* kernel, Isa isa, const std::function<void(Emitter&)>& body);

// `floats` further on.
inline Address at(const Address& base, Index floats) {
  return base + displacement(floats * kFloatBytes);
}

// Emits `then` for a run-time count of at most `most`, and `otherwise` for a larger one.
inline void if_at_most(Emitter& e, const Xbyak::Operand& count, std::uint32_t most,
                       const std::function<void()>& then, const std::function<void()>& otherwise) {
  Xbyak::Label larger;
  Xbyak::Label done;
  e.cmp(count, most);
  e.ja(larger);
  then();
  e.jmp(done);
  e.L(larger);
  otherwise();
  e.L(done);
}

// Emits body(offset, count) for each vector of `size` floats and for the tail, with the lanes set.
// Offsets count floats from pointers that advance(floats) moves. Returns how far they have moved.
inline Index for_each_vector(Emitter& e, Index size, Index unroll,
                             const std::function<void(Index, Index)>& body,
                             const std::function<void(Index)>& advance) {
  const Index lanes = e.max_lanes();
  const Index unmoved = e.repeat(
      size / lanes, unroll,
      [&](Index i) {
        e.fit_lanes(lanes);
        body(i * lanes, lanes);
      },
      [&](Index vectors) { advance(vectors * lanes); });
  if (size % lanes != 0) {
    e.fit_lanes(size % lanes);
    body(unmoved * lanes, size % lanes);
  }
  e.fit_lanes(lanes);
  return (size / lanes - unmoved) * lanes;
}

}  // namespace turnpike::detail::jit_kernels
