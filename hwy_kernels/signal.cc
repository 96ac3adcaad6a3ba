// The signal kernel: tiles of sums with time in the lanes. The sums of some panels wait in L1, and
// the interpreter then takes them through the program together.
#include <bit>

#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/signal.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {
namespace signals {

using Args = SignalShape::Args;
using Ending = SignalShape::Ending;

// Some outputs and frames. Their sums go to `to`, with `plus` added unless that is null. Both point
// at the first output and frame.
struct Panel {
  Index output;
  Index begin;
  Index end;
  float* to;
  Index to_pitch;
  const float* plus;
  Index plus_pitch;
};

// The vectors or the weights are held, whichever are fewer.
template <int kOutputs, int kVectors>
HWY_INLINE void multiply_once(Vec* sums, const float* x, const float* weights) {
  constexpr bool kHoldsX = kVectors <= kOutputs;
  const auto fetch = [&](bool is_x, int i) TURNPIKE_LAMBDA {
    return is_x ? loaded_once<kOutputs>(hn::LoadU(kD, x + i * kLanes)) : hn::Set(kD, weights[i]);
  };
  Vec held[std::min(kOutputs, kVectors)];
  unrolled<std::min(kOutputs, kVectors)>([&](int i)
                                             TURNPIKE_LAMBDA { held[i] = fetch(kHoldsX, i); });
  unrolled<std::max(kOutputs, kVectors)>([&](int j) TURNPIKE_LAMBDA {
    const Vec passing = fetch(!kHoldsX, j);
    unrolled<std::min(kOutputs, kVectors)>([&](int i) TURNPIKE_LAMBDA {
      Vec& sum = sums[kHoldsX ? j * kVectors + i : i * kVectors + j];
      sum = mul_add(passing, held[i], sum);
    });
  });
}

template <int kOutputs, int kVectors>
void multiply(const SignalShape& shape, const Args& args, const Panel& given) {
  constexpr int kSums = kOutputs * kVectors;
  const Panel panel = given;  // a copy, which the stores cannot alias
  const Index row = shape.outputs;
  const float* const bias = args.weights + shape.scalars * row + panel.output;
  for (Index frame = panel.begin; frame < panel.end; frame += kVectors * kLanes) {
    Vec sums[kSums];
    unrolled<kSums>([&](int i) TURNPIKE_LAMBDA { sums[i] = hn::Set(kD, bias[i / kVectors]); });
    const float* weights = bias + row;
    const std::int32_t* place = args.places + shape.pitches.size();
    for (const SignalShape::Taps& taps : shape.taps) {
      for (const std::int32_t* const last = place + taps.count; place != last; ++place) {
        const float* x = args.memory + *place + frame;
        const float* const end = weights + taps.channels * row;
        do {
          multiply_once<kOutputs, kVectors>(sums, x, weights);
          x += taps.pitch;
          weights += row;
        } while (weights != end);
      }
    }
    const auto offset = [&](int i, Index pitch) TURNPIKE_LAMBDA {
      return i / kVectors * pitch + i % kVectors * kLanes + frame - panel.begin;
    };
    if (panel.plus != nullptr) {
      unrolled<kSums>([&](int i) TURNPIKE_LAMBDA {
        sums[i] = sums[i] + hn::LoadU(kD, panel.plus + offset(i, panel.plus_pitch));
      });
    }
    unrolled<kSums>([&](int i) TURNPIKE_LAMBDA {
      hn::StoreU(sums[i], kD, panel.to + offset(i, panel.to_pitch));
    });
  }
}

using Multiply = void (*)(const SignalShape&, const Args&, const Panel&);
constexpr int kMostOutputs = Tuning::Signals::kMostTileOutputs;

// Tiles of 1, 2, 4 and 8 vectors, each with 1 output and up.
template <int kPlace>
constexpr Multiply tile_at() {
  constexpr int kOutputs = kPlace % kMostOutputs + 1;
  constexpr int kVectors = 1 << (kPlace / kMostOutputs);
  if constexpr ((kVectors > 1 || kLanes == SignalShape::kGranule) &&
                kVectors * kLanes <= SignalShape::kBlock &&
                kOutputs <=
                    Tuning::Signals::tile_outputs(kRegisters, facts_of(kIsa).has_fma, kVectors)) {
    return multiply<kOutputs, kVectors>;
  } else {
    return nullptr;
  }
}

template <int... kPlaces>
constexpr auto all_tiles(std::integer_sequence<int, kPlaces...> /*places*/) {
  return std::array{tile_at<kPlaces>()...};
}
constexpr auto kTiles = all_tiles(std::make_integer_sequence<int, 4 * kMostOutputs>());

// The program, on `rows` outputs of the panel, whose sums have no gaps between their rows.
HWY_INLINE void finish(const SignalShape& shape, const Args& args, const Panel& panel, Index rows) {
  const Index frames = panel.end - panel.begin;
  const void* operands[SignalShape::kScalars + 1];
  Strides strides[SignalShape::kScalars + 1];
  bool is_one_row = shape.scalars == 0;
  for (std::size_t i = 0; i < shape.pitches.size(); ++i) {
    operands[i] = args.memory + args.places[i] + panel.output * shape.pitches[i] + panel.begin;
    strides[i] = {shape.pitches[i], 0};
    is_one_row = is_one_row && shape.pitches[i] == frames;
  }
  operands[SignalShape::kSums] = panel.to;
  strides[SignalShape::kSums] = {frames, 0};
  operands[SignalShape::kScalars] = args.weights + panel.output;
  strides[SignalShape::kScalars] = {1, shape.outputs};
  interpret(shape.program,
            {operands, is_one_row ? 1 : rows, is_one_row ? rows * frames : frames, strides});
}

HWY_NOINLINE void take_frames(const SignalShape& shape, const Args& args,
                              const SignalShape::Tile& tile, Index begin, Index end) {
  constexpr Index kWaitingRows = 16;
  static_assert(kWaitingRows >= kMostOutputs);
  HWY_ALIGN float waiting[kWaitingRows * SignalShape::kBlock];
  Panel first = {0, begin, end, waiting, end - begin, nullptr, 0};  // of those that are waiting
  if (shape.taps.empty()) return finish(shape, args, first, shape.outputs);

  const Multiply* const tiles =
      &kTiles[std::countr_zero(static_cast<unsigned>(tile.vectors)) * kMostOutputs];
  const auto signal = [&](int i, Index output) TURNPIKE_LAMBDA {
    return args.memory + args.places[i] + output * shape.pitches[i] + begin;
  };
  const auto panels = static_cast<std::uint32_t>(tile.panels);
  const Index smaller = static_cast<std::uint32_t>(shape.outputs) / panels;
  const Index larger_ones = shape.outputs - smaller * panels;
  Panel panel = first;
  for (Index p = 0; p < tile.panels; ++p) {
    const Index outputs = smaller + (p < larger_ones ? 1 : 0);
    if (shape.ending == Ending::program) {
      if (panel.output + outputs > first.output + kWaitingRows) {
        finish(shape, args, first, panel.output - first.output);
        first.output = panel.output;
      }
      panel.to = waiting + (panel.output - first.output) * panel.to_pitch;
    } else {
      panel.to = signal(0, panel.output);
      panel.to_pitch = shape.pitches[0];
    }
    if (shape.ending == Ending::sums_plus_signal) {
      panel.plus = signal(1, panel.output);
      panel.plus_pitch = shape.pitches[1];
    }
    tiles[outputs - 1](shape, args, panel);
    panel.output += outputs;
  }
  if (shape.ending == Ending::program) finish(shape, args, first, shape.outputs - first.output);
}

void run(const SignalShape& shape, const Args& args) {
  const Index frames = round_up(args.frames, SignalShape::kGranule);
  const Index wide = frames & -(shape.wide.vectors * kLanes);
  if (wide > 0) take_frames(shape, args, shape.wide, 0, wide);
  if (wide < frames) take_frames(shape, args, shape.narrow, wide, frames);
}

}  // namespace signals

KernelFn<SignalShape> choose_signal(const SignalShape& /*shape*/) { return signals::run; }

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const SignalShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_signal)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
