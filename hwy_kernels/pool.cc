// Cuts rows of channels-last tensors, and planes of channels-first ones, into blocks of targets.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

void pool_row(const PoolRowShape& shape, const PoolRowShape::Args& args) {
  const Window& w = shape.width;
  Block block = {args.source, args.source_codes, args.target, args.target_codes};
  block.lanes = {shape.channels, 1, 1, 0};
  for_each_run(w, args.targets, [&](const Run& run) TURNPIKE_LAMBDA {
    block.source_offset = (run.taps.first - args.source_origin) * shape.source_pitch;
    block.target_offset = (run.target - args.targets.begin) * shape.target_pitch;
    block.code = args.code + w.code(run.taps);
    block.inner = {run.repeats, w.advance() * shape.source_pitch, w.period() * shape.target_pitch,
                   w.code_per_period()};
    block.taps = {args.depth, args.height,
                  WeightedWindow{w, args.width_weights}.loop(run.taps, shape.source_pitch)};
    // The innermost loop should be one that repeats.
    if (run.taps.count == 1) std::swap(block.taps[1], block.taps[2]);
    if (shape.op.reducer == Reducer::sum)
      block.divide_by(args.divisor * static_cast<float>(w.divisor(run.target)));
    reduce_block(shape.op, block);
  });
}

KernelFn<PoolRowShape> choose_pool_row(const PoolRowShape& /*shape*/) { return pool_row; }

// The planes of one call.
struct Planes {
  Planes(const PoolPlanesShape& shape, const PoolPlanesShape::Args& planes)
      : op(shape.op),
        depth(shape.axes[0]),
        height(shape.axes[1]),
        width(shape.axes[2]),
        args(planes),
        source_size(depth.sources() * height.sources() * width.sources()),
        target_size(depth.targets() * height.targets() * width.targets()) {}

  // Calls body(block, first row, divisor so far) with the sources, the codes and the depth and
  // height of a block filled in, for each run of target rows at depth z of some planes.
  template <typename Body>
  HWY_INLINE void for_each_row_run(Span planes, Index z, Span rows, const Body& body) const {
    const Index pitch = width.sources();
    const Taps layers = depth.taps(z);
    Block block = {args.source, args.source_codes};
    block.outer = {planes.size(), source_size};
    for_each_run(height, rows, [&](const Run& run) TURNPIKE_LAMBDA {
      block.source_offset =
          planes.begin * source_size + (layers.first * height.sources() + run.taps.first) * pitch;
      block.code = depth.code(layers) + height.code(run.taps);
      block.inner = {run.repeats, height.advance() * pitch, 0, height.code_per_period()};
      block.taps[0] = WeightedWindow{depth, args.weights[0]}.loop(layers, height.sources() * pitch);
      block.taps[1] = WeightedWindow{height, args.weights[1]}.loop(run.taps, pitch);
      block.taps[2] = kSingleTap;
      body(block, run.target,
           op.reducer == Reducer::sum
               ? static_cast<float>(depth.divisor(z) * height.divisor(run.target))
               : 1);
    });
  }

  [[nodiscard]] Index target_row(Index plane, Index z, Index y) const {
    return plane * target_size + (z * height.targets() + y) * width.targets();
  }

  const PoolOp& op;
  const Window& depth;
  const Window& height;
  const Window& width;
  const PoolPlanesShape::Args& args;
  const Index source_size;
  const Index target_size;
};

// Straight from source to target, with a block for each run along the width. It serves any
// geometry, but each column at a border costs as much as a whole vector of them.
class Directly {
 public:
  Directly(const PoolPlanesShape& shape, const PoolPlanesShape::Args& args)
      : p_(shape, args),
        w_(p_.width),
        half_(round_up(ceil_div(w_.targets(), 2), kLanes)),
        interleaves_(w_.period() == 2 && 2 * half_ <= PoolOp::kBufferFloats) {}

  void run() {
    // The blocks of a row come back to the same cache lines, so they take a part of L1 at a time.
    const Index rows_at_once =
        std::max<Index>(1, PoolOp::kBufferFloats / std::max(2 * half_, w_.sources()));
    const Index most_rows = std::min(rows_at_once, p_.height.targets());
    const Index most_planes = std::max<Index>(interleaves_ ? 1 : 4, rows_at_once / most_rows);
    for (Index plane = 0; plane < p_.args.planes; plane += most_planes) {
      for (Index z = 0; z < p_.depth.targets(); ++z) {
        for (Index y = 0; y < p_.height.targets(); y += most_rows) {
          run_rows({plane, std::min(plane + most_planes, p_.args.planes)}, z,
                   {y, std::min(y + most_rows, p_.height.targets())});
        }
      }
    }
  }

 private:
  void run_rows(Span planes, Index z, Span rows) {
    const Index start = p_.target_row(planes.begin, z, rows.begin);
    const Index pitch = interleaves_ ? 2 * half_ : w_.targets();
    p_.for_each_row_run(
        planes, z, rows, [&](Block block, Index row, float divisor) TURNPIKE_LAMBDA {
          block.target = interleaves_ ? buffer_ : p_.args.target;
          block.target_codes = p_.args.target_codes;
          block.target_offset = (interleaves_ ? 0 : start) + (row - rows.begin) * pitch;
          block.outer.target = interleaves_ ? rows.size() * pitch : p_.target_size;
          block.inner.target = p_.height.period() * pitch;
          for_each_run(w_, {0, w_.targets()},
                       [&](const Run& run) TURNPIKE_LAMBDA { reduce_run(block, run, divisor); });
        });
    for (Index plane = 0; interleaves_ && plane < planes.size(); ++plane) {
      for (Index row = 0; row < rows.size(); ++row) {
        interleave(buffer_ + (plane * rows.size() + row) * pitch,
                   p_.args.target + start + plane * p_.target_size + row * w_.targets());
      }
    }
  }

  void reduce_run(Block block, const Run& run, float divisor) const {
    block.source_offset += run.taps.first;
    block.target_offset += interleaves_ ? run.target % 2 * half_ + run.target / 2 : run.target;
    block.code += w_.code(run.taps);
    block.lanes = {run.repeats, w_.advance(), interleaves_ ? 1 : w_.period(), w_.code_per_period()};
    block.taps[2] = WeightedWindow{w_, p_.args.weights[2]}.loop(run.taps, 1);
    if (p_.op.reducer == Reducer::sum)
      block.divide_by(divisor * static_cast<float>(w_.divisor(run.target)));
    if (!w_.backward && block.outer.count > 4 * run.repeats) std::swap(block.outer, block.lanes);
    reduce_block(p_.op, block);
  }

  HWY_INLINE void interleave(const float* from, float* to) const {
    const Index pairs = w_.targets() / 2;
    const Index half = half_;
    for (Index next = 0; pairs >= kLanes && next < pairs; next += kLanes) {
      const Index i = std::min(next, pairs - kLanes);
      hn::StoreInterleaved2(hn::LoadU(kD, from + i), hn::LoadU(kD, from + half + i), kD,
                            to + 2 * i);
    }
    for (Index i = pairs >= kLanes ? 2 * pairs : 0; i < w_.targets(); ++i)
      to[i] = from[(i & 1) * half + (i >> 1)];
  }

  const Planes p_;
  const Window& w_;
  // Going back over a stride of 2, the even and the odd targets each fill half a row of the buffer.
  Index half_;
  bool interleaves_;
  HWY_ALIGN float buffer_[PoolOp::kBufferFloats];
};

void pool_directly(const PoolPlanesShape& shape, const PoolPlanesShape::Args& args) {
  Directly(shape, args).run();
}

// First across rows into a buffer, whose own padding then frees the pass along the width from
// borders. A backward average with a stride of 1 along the width is such a sum too.
class TwoPasses {
 public:
  // The buffer's row must hold the windows of a vector of targets, or of all there are.
  static bool serves(const PoolPlanesShape& shape) {
    const Window& w = shape.axes[2];
    if (shape.op.reducer == Reducer::route || w.period() != 1 || w.extent() > 4 * w.in + kMaxLanes)
      return false;
    return (std::min(w.targets(), kLanes) - 1) * w.advance() + w.extent() <=
           shape.op.buffer_capacity();
  }

  TwoPasses(const PoolPlanesShape& shape, const PoolPlanesShape::Args& args)
      : p_(shape, args),
        args_(args),
        w_(p_.width),
        capacity_(shape.op.buffer_capacity()),
        lead_(w_.backward ? w_.extent() - 1 - w_.pad_before : w_.pad_before) {}

  void run() {
    const Index most = std::min(kMostColumns, (capacity_ - w_.extent()) / w_.advance() + 1);
    for (Index x = 0; x < w_.targets(); x += most)
      run_columns({x, std::min(x + most, w_.targets())});
  }

 private:
  static constexpr Index kMostColumns = 256;
  static constexpr Index kSlack = 3 * kMaxLanes;  // for alignment, and for reading beyond

  void run_columns(Span columns) {
    const Index origin =
        columns.begin * w_.advance() - lead_;  // the source at the start of a buffer row
    const Index span = (columns.size() - 1) * w_.advance() + w_.extent();
    const Span real = {std::max<Index>(origin, 0), std::min(origin + span, w_.sources())};
    pitch_ = round_up(span, kLanes);
    shift_ = round_up(real.begin - origin, kLanes) -
             (real.begin - origin);  // aligns the first pass's stores
    const Index most_rows = std::min(capacity_ / pitch_, p_.height.targets());
    Index most_planes = std::min(capacity_ / pitch_ / most_rows, args_.planes);
    if (most_planes > 4) most_planes -= most_planes % 4;
    prepare(columns, most_planes * most_rows * pitch_ + kSlack);

    for (Index plane = 0; plane < args_.planes; plane += most_planes) {
      const Span planes = {plane, std::min(plane + most_planes, args_.planes)};
      choose_reducer(planes);
      for (Index z = 0; z < p_.depth.targets(); ++z) {
        for (Index y = 0; y < p_.height.targets(); y += most_rows) {
          const Span rows = {y, std::min(y + most_rows, p_.height.targets())};
          if (real.size() > 0) across_rows(planes, z, rows, real, origin);
          along_rows(planes, p_.target_row(plane, z, y), rows.size(), columns);
        }
      }
    }
  }

  // A maximum that passes on NaN takes twice the instructions. Where windows overlap much, it is
  // cheaper to look at each source once beforehand. A sum finds NaN on a unit that is otherwise
  // idle.
  void choose_reducer(Span planes) {
    op_ = p_.op;
    if (op_.reducer != Reducer::max || p_.source_size > 2 * p_.target_size) return;
    const float* x = args_.source + planes.begin * p_.source_size;
    const float sum = sum_over(planes.size() * p_.source_size,
                               [&](auto chunk) TURNPIKE_LAMBDA { return chunk.load(x); });
    if (!std::isnan(sum)) op_.reducer = Reducer::max_of_numbers;
  }

  // A code that is a position comes whole from the first pass.
  [[nodiscard]] Index code_per_tap() const { return w_.codes_are_positions ? 0 : w_.code_weight; }
  [[nodiscard]] bool divides() const { return !reciprocals_suffice(1, w_.most_taps()); }
  float* codes() { return buffer_ + capacity_ + kSlack; }

  void prepare(Span columns, Index used) {
    const bool is_max = p_.op.reducer == Reducer::max || p_.op.writes_codes();
    const Vec never_first =
        int_constant(std::numeric_limits<std::int32_t>::max() - (w_.kernel - 1) * code_per_tap());
    for (Index i = 0; i < used; i += kLanes) {
      hn::Store(hn::Set(kD, is_max ? -kInfinity : 0), kD, buffer_ + i);
      if (p_.op.writes_codes()) hn::Store(never_first, kD, codes() + i);
    }
    if (p_.op.reducer != Reducer::sum) return;
    std::fill_n(weights_ + columns.size(), kLanes, 1.0f);

    for_each_run(w_, columns, [&](const Run& run) TURNPIKE_LAMBDA {
      std::fill_n(weights_ + (run.target - columns.begin), run.repeats,
                  divides() ? static_cast<float>(w_.divisor(run.target)) : w_.weight(run.target));
    });
  }

  void across_rows(Span planes, Index z, Span rows, Span real, Index origin) {
    p_.for_each_row_run(
        planes, z, rows, [&](Block block, Index row, float divisor) TURNPIKE_LAMBDA {
          block.target = buffer_;
          block.target_codes = codes();
          block.source_offset += real.begin;
          block.target_offset = (row - rows.begin) * pitch_ + shift_ + real.begin - origin;
          block.outer.target = rows.size() * pitch_;
          block.inner.target = p_.height.period() * pitch_;
          block.lanes = {real.size(), 1, 1, w_.codes_are_positions || w_.backward ? 1 : 0};
          block.code += real.begin * block.lanes.code;
          block.lane_weights = args_.weights[2];
          block.divide_by(divisor);
          std::swap(block.taps[1], block.taps[2]);
          reduce_block(op_.first_pass(), block);
        });
  }

  void along_rows(Span planes, Index target_row, Index rows, Span columns) {
    PoolOp op = op_.second_pass();
    if (op.reducer == Reducer::spread) op.reducer = Reducer::sum;
    Block block = {
        buffer_, codes(), args_.target, args_.target_codes, shift_, target_row + columns.begin};
    block.outer = {planes.size(), rows * pitch_, p_.target_size};
    block.inner = {rows, pitch_, w_.targets()};
    block.lanes = {columns.size(), w_.advance(), 1, p_.op.reducer == Reducer::sum ? 1 : 0};
    block.taps[2] = {w_.kernel, w_.dilation, code_per_tap()};
    if (p_.op.reducer == Reducer::sum) {
      block.lane_weights = weights_;
      block.divides = divides();
    }
    block.may_read_beyond = true;
    reduce_block(op, block);
  }

  const Planes p_;
  const PoolPlanesShape::Args& args_;
  const Window& w_;
  PoolOp op_;  // for the current planes
  Index capacity_;
  Index lead_;  // how far before a target's position its first tap lies
  Index pitch_ = 0;
  Index shift_ = 0;
  HWY_ALIGN float buffer_[PoolOp::kBufferFloats + 2 * kSlack];
  float weights_[kMostColumns + kLanes];
};

void pool_in_two_passes(const PoolPlanesShape& shape, const PoolPlanesShape::Args& args) {
  TwoPasses(shape, args).run();
}

// One window over each whole plane: here the vectors lie along the taps.
template <Reducer kReducer>
void pool_whole_planes(const PoolPlanesShape& shape, const PoolPlanesShape::Args& args) {
  const auto& [depth, height, width] = shape.axes;
  const Index size = depth.in * height.in * width.in;
  const auto divisor =
      static_cast<float>(static_cast<double>(depth.divisor(0) * height.divisor(0)) *
                         static_cast<double>(width.divisor(0)));
  for (Index plane = 0; plane < args.planes; ++plane) {
    const auto term = [&](auto chunk) TURNPIKE_LAMBDA {
      const Vec x = chunk.load(args.source + plane * size);
      return kReducer == Reducer::power_sum ? abs_power(x, shape.op.power) : x;
    };
    if constexpr (kReducer == Reducer::sum) {
      args.target[plane] = sum_over(size, term) / divisor;
    } else {
      args.target[plane] = hn::GetLane(
          kReducer == Reducer::max ? maximum_over(size, term)
                                   : root_of(hn::Set(kD, sum_over(size, term)), shape.op.root));
    }
  }
}

KernelFn<PoolPlanesShape> choose_pool_planes(const PoolPlanesShape& shape) {
  if (std::ranges::all_of(
          shape.axes, [](const Window& w) { return w.out == 1 && w.window(0).count == w.in; })) {
    if (shape.op.reducer == Reducer::max) return pool_whole_planes<Reducer::max>;
    if (shape.op.reducer == Reducer::sum) return pool_whole_planes<Reducer::sum>;
    if (shape.op.reducer == Reducer::power_sum) return pool_whole_planes<Reducer::power_sum>;
  }
  return TwoPasses::serves(shape) && shape.axes[2].targets() > 1 ? pool_in_two_passes
                                                                 : pool_directly;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const PoolRowShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_pool_row)(shape));
}

AnyKernelFn find(const PoolPlanesShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_pool_planes)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
