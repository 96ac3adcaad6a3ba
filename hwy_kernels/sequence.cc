// The whole time loop of a small recurrent layer.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/sequence.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The operands of one block of units, with its sums in registers.
template <int kGates>
struct SequenceIo {
  Vec inputs[kGates];
  Vec products[kGates];
  const float* peepholes;
  Index block_lanes;
  const float* previous_h;
  float* h;
  float* c;
  float* y;
  Index count;

  [[nodiscard]] HWY_INLINE Vec product(int gate) const { return products[gate % kGates]; }
  [[nodiscard]] HWY_INLINE Vec input(int gate) const { return inputs[gate % kGates]; }
  [[nodiscard]] HWY_INLINE Vec sum(int gate) const { return product(gate); }
  [[nodiscard]] HWY_INLINE Vec peephole(int j) const {
    return hn::LoadU(kD, peepholes + j * block_lanes);
  }
  [[nodiscard]] HWY_INLINE Vec load(Slot slot) const {
    return hn::Load(kD, slot == Slot::cell ? c : previous_h);
  }
  HWY_INLINE void store(Slot slot, Vec v) const {
    if (slot == Slot::output) return store_first(v, kD, y, count);
    hn::Store(v, kD, slot == Slot::cell ? c : h);
  }
};

// Fills in io.inputs and io.products. In a narrow last block, the upper lanes of each load belong
// to the next gate; nothing reads the results in those lanes.
template <Stage kStage, int kGates>
HWY_INLINE void block_sums(const SequenceShape& shape, const float* block, const float* x,
                           const float* x_sums, const float* h, SequenceIo<kGates>& io) {
  constexpr int kSplit = Tuning::sequence_chains(kGates);
  const Index row_size = kGates * io.block_lanes;
  const auto weight = [&](const float* row, int gate)
                          TURNPIKE_LAMBDA { return hn::LoadU(kD, row + gate * io.block_lanes); };
  const auto add_row = [&](const float* row, float value, Vec* sums) TURNPIKE_LAMBDA {
    unrolled<kGates>([&](int g) TURNPIKE_LAMBDA {
      sums[g] = mul_add(hn::Set(kD, value), weight(row, g), sums[g]);
    });
  };

  unrolled<kGates>([&](int g) TURNPIKE_LAMBDA {
    io.inputs[g] = shape.inputs == 0 ? hn::Load(kD, x_sums + g * kLanes) : weight(block, g);
  });
  const float* row = block + SequenceShape::kInputRow * row_size;
  for (Index k = 0; k < shape.inputs; ++k, row += row_size) add_row(row, x[k], io.inputs);

  // The input part starts the first chain, but for the GRU's candidate, which needs it apart.
  Vec chains[kSplit][kGates];
  unrolled<kSplit * kGates>([&](int i) TURNPIKE_LAMBDA {
    chains[i / kGates][i % kGates] = i < kGates ? io.inputs[i] : hn::Set(kD, -0.0f);
  });
  if constexpr (kStage == Stage::gru)
    chains[0][2] = weight(block + SequenceShape::kRecurrentBiasRow * row_size, 2);
  Index k = 0;
  for (; k + kSplit <= shape.units; k += kSplit, row += kSplit * row_size) {
    unrolled<kSplit>([&](int s)
                         TURNPIKE_LAMBDA { add_row(row + s * row_size, h[k + s], chains[s]); });
  }
  unrolled<kSplit - 1>([&](int s) TURNPIKE_LAMBDA {
    if (k + s < shape.units) add_row(row + s * row_size, h[k + s], chains[s]);
  });
  unrolled<kGates>([&](int g) TURNPIKE_LAMBDA {
    unrolled<kSplit - 1>([&](int s) TURNPIKE_LAMBDA { chains[0][g] += chains[s + 1][g]; });
    io.products[g] = chains[0][g];
  });
}

template <Stage kStage, bool kPlain>
void sequence(const SequenceShape& shape, const SequenceShape::Args& args) {
  constexpr int kGates = gate_count(kStage);
  const Index units = shape.units;
  HWY_ALIGN float h[2][SequenceShape::kMaxUnits];
  HWY_ALIGN float c[SequenceShape::kMaxUnits];
  for_each_chunk<float>(units, [&](auto chunk, int) TURNPIKE_LAMBDA {
    hn::Store(chunk.load(args.h), kD, h[0] + chunk.offset);
    if (kStage == Stage::lstm) hn::Store(chunk.load(args.c), kD, c + chunk.offset);
  });

  for (Index step = 0; step < args.steps; ++step) {
    const float* x = args.x + step * args.x_stride;
    for (Index unit = 0; unit < units; unit += kLanes) {
      const float* block = args.weights + unit * shape.rows() * kGates;
      SequenceIo<kGates> io = {};
      io.block_lanes = shape.block_lanes(unit);
      io.peepholes = block + SequenceShape::kPeepholeRow * kGates * io.block_lanes;
      io.previous_h = h[step & 1] + unit;
      io.h = h[~step & 1] + unit;
      io.c = c + unit;
      io.y = args.y + step * args.y_stride + unit;
      io.count = units - unit;
      block_sums<kStage>(shape, block, x, x + unit * kGates, h[step & 1], io);
      run_stage(kStage, kPlain ? kPlainCell : shape.cell, io);
    }
  }

  for_each_chunk<float>(units, [&](auto chunk, int) TURNPIKE_LAMBDA {
    chunk.store(hn::Load(kD, h[args.steps & 1] + chunk.offset), args.h);
    if (kStage == Stage::lstm) chunk.store(hn::Load(kD, c + chunk.offset), args.c);
  });
}

template <Stage kStage>
KernelFn<SequenceShape> sequence_for(const CellOptions& cell) {
  return cell == kPlainCell ? sequence<kStage, true> : sequence<kStage, false>;
}

KernelFn<SequenceShape> choose_sequence(const SequenceShape& shape) {
  if (shape.stage == Stage::lstm) return sequence_for<Stage::lstm>(shape.cell);
  if (shape.stage == Stage::gru) return sequence_for<Stage::gru>(shape.cell);
  return sequence_for<Stage::rnn>(shape.cell);
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const SequenceShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_sequence)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
