#include "ops/pool_layer.h"

#include "runtime/parallel.h"

namespace turnpike::detail {
namespace {

using Method = PoolSchedule::Method;
using Way = PoolSchedule::Way;

// The values from one image, layer, row and column to the next.
Sizes pitches(Index depth, Index height, Index width, Index channels) {
  return {depth * height * width * channels, height * width * channels, width * channels, channels};
}

// Turns positions in a plane into ONNX's indices, for some values of some images.
void to_tensor_indices(const PoolGeometry& g, Index* indices, Span images, Span values) {
  const Index channels = g.images.channels;
  for (Index image = images.begin, i = values.begin; image < images.end; ++image) {
    const Index first = g.first_channel(image);
    const Index end = std::min(values.end, (image + 1) * g.output_plane * channels);
    while (i < end)
      for (Index c = 0; c < channels; ++c, ++i) indices[i] = g.index_of(first + c, indices[i]);
  }
}

// Global pooling of channels-first planes is a reduction of rows.
bool reduces_rows(const PoolGeometry& g) {
  const auto is_whole = [](const Window& w) {
    return w.out == 1 && w.window(0).count == w.in && w.divisor(0) == w.in;
  };
  return (g.op.reducer == Reducer::max || g.op.reducer == Reducer::sum) && g.images.channels == 1 &&
         g.input_plane <= INT32_MAX && std::ranges::all_of(g.axes, is_whole);
}

}  // namespace

TURNPIKE_COLD PoolLayer::PoolLayer(Planner& planner, const PoolDesc& desc, bool backward)
    : g_(pool_geometry(desc, backward)), executor_(planner.executor()) {
  if (desc.channels == 0) return;
  if (reduces_rows(g_)) {
    const ReductionOp op = g_.op.reducer == Reducer::max ? ReductionOp::max : ReductionOp::mean;
    whole_planes_.emplace(planner, ReductionDesc{op, g_.input_plane});
    return;
  }
  // A schedule that counts on generated code is a poor one if the system then refuses that.
  if (!plan_passes(planner) && planner.may_generate()) {
    first_pass_ = last_pass_ = {};
    line_ = {};
    planner.on_highway([&] { return plan_passes(planner); });
  }
}

TURNPIKE_COLD bool PoolLayer::plan_passes(Planner& planner) {
  const auto& [d, h, w] = g_.axes;
  s_ = schedule_pool(g_, planner);
  source_pitch_ = pitches(d.sources(), h.sources(), w.sources(), g_.images.channels);
  target_pitch_ = pitches(d.targets(), h.targets(), w.targets(), g_.images.channels);
  PoolOp op = g_.op;
  op.divides = !reciprocals_suffice(h.most_taps(), w.most_taps());
  if (s_.prefers_planes) planes_ = planner.kernel(PoolPlanesShape{op, g_.axes});

  const auto plan = [&](PoolOp step, const Axes& axes, Index columns, Sizes from, Sizes to,
                        Way way) {
    step.divides = most_taps(axes) > kMostUndoneCount;
    PoolPass pass = {{}, axes, from, to, &g_.weights};
    if (way == Way::running_maxima) {
      pass.running = planner.highway_kernel(PoolRunningShape{axes[axes[2].has_taps() ? 2 : 1]});
      pass.piece = s_.piece;
    } else if (way == Way::highway_blocks) {
      pass.kernel = planner.highway_kernel(pass.shape(step, s_.piece, columns, false));
    } else {
      pass.kernel = planner.kernel(pass.shape(step, s_.piece, columns, s_.shares_columns));
    }
    return pass;
  };
  if (planes_ || s_.method == Method::scalar) {
    const Index size = std::max(source_pitch_[0], target_pitch_[0]);
    const Index images =
        ceil_div(Tuning::Pooling::band_values(executor_.threads, g_.images.channels), size);
    s_.band = {images, d.targets(), h.targets(), w.targets()};
    if (!planes_) planner.do_without_jit("the scalar pooling loop has no generator");
  } else if (s_.method == Method::one_pass) {
    last_pass_ = plan(op, g_.axes, s_.band[3], source_pitch_, target_pitch_, s_.ways[1]);
  } else {
    buffer_pitch_ = pitches(s_.band[1], s_.band[2], s_.buffer_columns, s_.piece);
    const PoolOp across = {op.reducer, op.index_bytes == 0 ? 0 : 4, op.power};
    const Axes rows = {d, h, untouched(w.sources())};
    first_pass_ = plan(across, rows, s_.buffer_columns, source_pitch_, buffer_pitch_, s_.ways[0]);
    if (op.reducer == Reducer::argmax) op.reducer = Reducer::merge_argmax;
    op.power = 1;
    const Axes columns = {untouched(d.targets()), untouched(h.targets()), s_.width};
    if (s_.ways[1] == Way::lines) {
      line_ = planner.highway_kernel(PoolLineShape{op, w});
    } else {
      last_pass_ = plan(op, columns, s_.band[3], buffer_pitch_, target_pitch_, s_.ways[1]);
    }
  }
  // A plan gives its first reason, and a refusal to generate matters more than these.
  for (const Way way : s_.ways) {
    if (planes_) break;
    if (way == Way::running_maxima) planner.do_without_jit("running maxima have no generator");
    if (way == Way::highway_blocks)
      planner.do_without_jit("with few channels, vectors are better laid along the positions");
  }
  for (int a = 1; a < 4; ++a) bands_[a] = ceil_div(g_.axes[a - 1].targets(), s_.band[a]);
  return planes_ || first_pass_.kernel.backend == Backend::jit ||
         last_pass_.kernel.backend == Backend::jit;
}

// `padded` is the band whose padding the buffer holds.
void PoolLayer::run_two_passes(const PoolTensors& tensors, const Box& box, Box& padded,
                               float* buffer) const {
  // With its padding in the buffer, a row starts that much further on.
  const Index shift = g_.axes[2].pad_before - s_.width.pad_before;
  const Span held = s_.width.reach(box[3]);
  const Span columns = g_.axes[2].reach(box[3]);
  const Index before = (columns.begin + shift - held.begin) * s_.piece;
  const Index after = (held.size() - columns.size()) * s_.piece - before;
  const Sizes& pitch = buffer_pitch_;
  if (before + after > 0 && (padded[3] != box[3] || padded[0].size() < box[0].size())) {
    for (float* row = buffer; row < buffer + box[0].size() * pitch[0]; row += pitch[2]) {
      std::fill_n(row, before, identity_of(g_.op.reducer));
      std::fill_n(row + before + columns.size() * s_.piece, after, identity_of(g_.op.reducer));
    }
  }
  padded = box;

  Index origin = -held.begin * s_.piece;
  for (std::size_t a = 0; a < 3; ++a) origin -= box[a].begin * pitch[a];
  float* codes = buffer + Tuning::Pooling::kBufferFloats / 2;
  const PoolTensors in = {tensors.source, nullptr, buffer, codes};
  const PoolTensors out = {buffer, codes, tensors.target, tensors.target_codes};
  for (Index next = 0; next < g_.images.channels; next += s_.piece) {
    // The last piece overlaps the one before, so that one kernel serves all.
    const Index c = std::min(next, g_.images.channels - s_.piece);
    first_pass_.run(in, {box[0], box[1], box[2], columns}, c, origin + shift * s_.piece, false);
    if (!line_) last_pass_.run(out, box, origin, c, true);
  }
  if (!line_) return;
  // There is one channel, and the rows of a band follow each other.
  Position first = {-held.begin, 0, 0};
  for (std::size_t a = 0; a < 3; ++a) first.target += box[a].begin * target_pitch_[a];
  const Loop rows = {box[0].size() * box[1].size() * box[2].size(),
                     {pitch[2], target_pitch_[2], 0}};
  line_({out, first, rows, box[3], g_.weights[2].data()});
}

void PoolLayer::run_bands(const PoolTensors& t, Span bands, Index images, float* buffer) const {
  const bool is_norm = g_.op.reducer == Reducer::power_sum;
  Box padded = {};
  for (Index band = bands.begin; band < bands.end; ++band) {
    Box box;
    Span values = {0, g_.images.channels};
    for (Index a = 3, rest = band; a >= 0; --a) {
      Index number = a == 0 ? rest : 0;
      if (bands_[a] > 1) number = std::exchange(rest, rest / bands_[a]) % bands_[a];
      const Index size = a == 0 ? images : g_.axes[a - 1].targets();
      box[a] = {number * s_.band[a], std::min((number + 1) * s_.band[a], size)};
      values.begin += box[a].begin * target_pitch_[a];
      values.end += (box[a].end - 1) * target_pitch_[a];
    }
    std::optional<RangeWatch> watch;
    if (is_sum(g_.op.reducer)) watch.emplace(is_norm);
    if (planes_) {
      const PoolTensors moved = {t.source, t.source_codes, t.target + values.begin, nullptr};
      planes_({moved, box[0].begin * source_pitch_[0], box[0].size()});
    } else if (s_.method == Method::scalar) {
      pool_by_output(g_, t, box[0]);
    } else {
      buffer != nullptr ? run_two_passes(t, box, padded, buffer)
                        : last_pass_.run(t, box, 0, 0, false);
    }
    if (watch && (is_norm || watch->left_range())) repair(g_, t, values, watch->left_range());
    if (t.target_codes != nullptr && g_.indices_per_channel != 0)
      to_tensor_indices(g_, static_cast<Index*>(t.target_codes), box[0], values);
  }
}

void PoolLayer::reduce_planes(const float* x, float* y, Index planes) const {
  const double work = static_cast<double>(planes * g_.input_plane) * Tuning::kWorkPerStreamedValue;
  split(executor_, task_count(executor_, planes, work), planes, [&](Index begin, Index end) {
    const void* const operands[] = {x + begin * g_.input_plane, y + begin};
    whole_planes_->run({operands, end - begin});
  });
}

void PoolLayer::run(const Call& call) const noexcept {
  const Index images = call.count * g_.images.per_item;
  if (images == 0) return;
  if (whole_planes_) return reduce_planes(call.input(0), call.output(1), images);
  PoolTensors tensors = {call.input(0), nullptr, call.output(1), nullptr};
  if (reads_codes(g_.op.reducer)) tensors.source_codes = call.input<void>(2);
  if (writes_codes(g_.op.reducer)) tensors.target_codes = call.output<void>(2);
  const Index bands = ceil_div(images, s_.band[0]) * bands_[1] * bands_[2] * bands_[3];
  const double work = static_cast<double>(images) * s_.cost * Tuning::Pooling::kWorkPerUnit;
  split(executor_, task_count(executor_, bands, work), bands, [&](Index begin, Index end) {
    if (first_pass_.is_planned()) return run_with_buffer(tensors, {begin, end}, images);
    run_bands(tensors, {begin, end}, images, nullptr);
  });
}

// Not inlined, so that the other methods do not pay for its stack.
TURNPIKE_NOINLINE void PoolLayer::run_with_buffer(const PoolTensors& t, Span bands,
                                                  Index images) const {
  alignas(kCacheLine) float buffer[Tuning::Pooling::kBufferFloats + 2 * kMaxLanes];
  run_bands(t, bands, images, buffer);
}

}  // namespace turnpike::detail
