// Takes the images of a batch, and their rows, through the pooling kernels.
#include "ops/pool_plan.h"
#include "runtime/buffers.h"
#include "runtime/parallel.h"

namespace turnpike {
namespace {

using namespace detail;

// The sources that some neighbouring targets can reach.
Span sources_of(const Window& w, Span targets) {
  const Index last = targets.end - 1;
  const Index begin =
      w.backward
          ? ceil_div(std::max<Index>(0, targets.begin + w.pad_before - w.extent() + 1), w.stride)
          : targets.begin * w.stride - w.pad_before;
  const Index end = w.backward ? (last + w.pad_before) / w.stride + 1
                               : last * w.stride - w.pad_before + w.extent();
  return {std::clamp<Index>(begin, 0, w.sources()), std::clamp<Index>(end, 0, w.sources())};
}

// Not inlined, so that plans without a buffer do not pay for its stack.
[[gnu::noinline]] void row_in_two_passes(const PoolData& plan, const PoolTensors& row,
                                         const PoolRowShape::Args& whole) {
  alignas(kCacheLine) float buffer[PoolOp::kBufferFloats];
  float* const codes = buffer + PoolOp::kBufferFloats / 2;
  const Window& w = plan.geometry.axes[2];
  const Index channels = plan.geometry.images.channels;
  const Index piece = plan.row.shape.channels;
  for (Index x = 0; x < w.targets(); x += plan.targets_per_piece) {
    const Span targets = {x, std::min(x + plan.targets_per_piece, w.targets())};
    const Span sources = plan.row.shape.whole_rows ? Span{0, w.sources()} : sources_of(w, targets);
    for (Index next = 0; next < channels; next += piece) {
      // The last piece overlaps the one before, so that one kernel serves all.
      const Index channel = std::min(next, channels - piece);
      const PoolTensors t = row.moved(channel, x * channels + channel, plan.op.index_bytes);

      plan.across_rows({t.source, nullptr, buffer, codes, whole.depth, whole.height, whole.code,
                        nullptr, whole.divisor, sources, 0});
      plan.row({buffer, codes, t.target, t.target_codes, kSingleTap, kSingleTap, 0,
                whole.width_weights, 1, targets, sources.begin});
    }
  }
}

// Rows count through all images.
void run_rows(const PoolData& plan, const PoolTensors& tensors, Span rows) {
  const auto& [d, h, w] = plan.geometry.axes;
  const Index source_row = w.sources() * plan.geometry.images.channels;
  const Index target_row = w.targets() * plan.geometry.images.channels;
  const bool averages = plan.op.reducer == Reducer::sum;
  for (Index row = rows.begin; row < rows.end;) {
    const Index layer = row == 0 ? 0 : row / h.targets();
    const Index image = d.targets() == 1 ? layer : layer / d.targets();
    const Index z = layer - image * d.targets();
    const Taps layers = d.taps(z);
    const TapLoop depth =
        WeightedWindow{d, plan.weights_of(0)}.loop(layers, h.sources() * source_row);
    const Index depth_divisor = averages ? d.divisor(z) : 1;
    for (Index y = row - layer * h.targets(); y < h.targets() && row < rows.end; ++y, ++row) {
      const Taps lines = h.taps(y);
      if (layers.count == 0 || lines.count == 0) {
        std::fill_n(tensors.target + row * target_row, target_row, 0.0f);
        continue;
      }
      const PoolTensors t = tensors.moved(
          ((image * d.sources() + layers.first) * h.sources() + lines.first) * source_row,
          row * target_row, plan.op.index_bytes);
      const PoolRowShape::Args args = {
          t.source,
          t.source_codes,
          t.target,
          t.target_codes,
          depth,
          WeightedWindow{h, plan.weights_of(1)}.loop(lines, source_row),
          d.code(layers) + h.code(lines),
          plan.weights_of(2),
          averages ? static_cast<float>(depth_divisor * h.divisor(y)) : 1,
          {0, w.targets()},
          0};
      plan.across_rows ? row_in_two_passes(plan, t, args) : plan.row(args);
    }
  }
}

// Turns positions in a plane into ONNX's indices.
void to_tensor_indices(const PoolData& plan, std::int64_t* indices, Span images) {
  const PoolGeometry& g = plan.geometry;
  std::int64_t* index = indices + images.begin * g.output_plane * g.images.channels;
  for (Index image = images.begin; image < images.end; ++image) {
    const Index first = plan.first_channel(image);
    for (Index position = 0; position < g.output_plane; ++position) {
      for (Index c = 0; c < g.images.channels; ++c, ++index)
        *index = plan.index_of(first + c, *index);
    }
  }
}

// Calls reduce(), which writes a range of the target's values.
template <typename Reduce>
void reduce_in_range(const PoolData& plan, const PoolTensors& tensors, Span values,
                     const Reduce& reduce) {
  // A maximum does no arithmetic.
  if (plan.op.reducer == Reducer::max || plan.op.writes_codes()) return reduce();
  const bool is_norm = plan.op.reducer == Reducer::power_sum;
  const FloatMode mode(Arithmetic::flushed);
  const RangeWatch watch(is_norm);
  reduce();
  if (is_norm || watch.left_range()) repair(plan, tensors, values, watch.left_range());
}

void run_images(const PoolData& plan, const PoolTensors& tensors, Index images) {
  const PoolGeometry& g = plan.geometry;
  const bool backward = g.axes[0].backward;
  const auto image = [&](Index i) {
    const Index in = i * g.input_plane * g.images.channels;
    const Index out = i * g.output_plane * g.images.channels;
    return tensors.moved(backward ? out : in, backward ? in : out, plan.op.index_bytes);
  };
  const auto share = [&](Index pieces, const auto& body) {
    split(plan.executor,
          task_count(plan.executor, pieces, plan.work_per_image * static_cast<double>(images)),
          pieces, body);
  };
  const auto reduce = [&](Index begin, Index end) {
    if (plan.row) return run_rows(plan, tensors, {begin, end});
    const PoolTensors t = image(begin);
    if (plan.planes)
      return plan.planes({t.source,
                          t.source_codes,
                          t.target,
                          t.target_codes,
                          end - begin,
                          {plan.weights_of(0), plan.weights_of(1), plan.weights_of(2)}});
    for (Index i = begin; i < end; ++i)
      plan.scatter(
          {image(i).source, image(i).source_codes, image(i).target, plan.first_channel(i)});
  };
  // The row kernel takes a row at a time, and the others an image.
  const Index rows = g.axes[0].targets() * g.axes[1].targets();
  const Index piece_values = (plan.row ? 1 : rows) * g.axes[2].targets() * g.images.channels;
  share(plan.row ? images * rows : images, [&](Index begin, Index end) {
    reduce_in_range(plan, tensors, {begin * piece_values, end * piece_values},
                    [&] { reduce(begin, end); });
  });
  if (!backward && plan.desc.indices >= PoolIndices::tensor) {
    share(images, [&](Index begin, Index end) {
      to_tensor_indices(plan, static_cast<std::int64_t*>(tensors.target_codes), {begin, end});
    });
  }
}

const char* index_type(std::size_t bytes) {
  return bytes == 0 ? "none" : bytes == 1 ? "uint8_t" : bytes == 4 ? "int32_t" : "int64_t";
}

// `index_bytes` is 0 for a call without indices. A const Code means the backward pass.
template <typename Code>
Status run_pool(const PlanData& data, std::span<const float> source, std::span<float> target,
                std::span<Code> indices, std::size_t index_bytes = sizeof(Code)) {
  constexpr bool kBackward = std::is_const_v<Code>;
  const auto& plan = static_cast<const PoolData&>(data);
  const PoolShape& shape = plan.geometry.shape;
  if (index_bytes != shape.index_bytes) {
    return error(ErrorCode::invalid_argument, {"indices: got ", index_type(index_bytes),
                                               ", expected ", index_type(shape.index_bytes)});
  }
  const auto inputs = static_cast<Index>(shape.input_values);
  const auto outputs = static_cast<Index>(shape.output_values);
  const Index batch = items_in(source, kBackward ? outputs : inputs);
  PoolTensors tensors = {source.data(), nullptr, target.data(), nullptr};
  if constexpr (kBackward) {
    tensors.source_codes = indices.data();
  } else {
    tensors.target_codes = indices.data();
  }
  return run_checked(
      [&] {
        if (batch > 0) run_images(plan, tensors, batch * plan.geometry.images.per_item);
      },
      buffer(kBackward ? "dy" : "x", source, batch, kBackward ? outputs : inputs),
      buffer(kBackward ? "dx" : "y", target, batch, kBackward ? inputs : outputs),
      buffer("indices", indices, index_bytes == 0 ? 0 : batch, outputs));
}

}  // namespace

Status Pool::run(std::span<const float> x, std::span<float> y) const noexcept {
  return run_pool(*data_, x, y, std::span<std::uint8_t>(), 0);
}
Status Pool::run(std::span<const float> x, std::span<float> y,
                 std::span<std::uint8_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}
Status Pool::run(std::span<const float> x, std::span<float> y,
                 std::span<std::int32_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}
Status Pool::run(std::span<const float> x, std::span<float> y,
                 std::span<std::int64_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}

Status PoolBackward::run(std::span<const float> dy, std::span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, std::span<const std::uint8_t>(), 0);
}
Status PoolBackward::run(std::span<const float> dy, std::span<const std::uint8_t> indices,
                         std::span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}
Status PoolBackward::run(std::span<const float> dy, std::span<const std::int32_t> indices,
                         std::span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}
Status PoolBackward::run(std::span<const float> dy, std::span<const std::int64_t> indices,
                         std::span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}

}  // namespace turnpike
