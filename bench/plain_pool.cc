// Scalar code, but not careless code: windows are clipped once per axis, no tap is tested against
// a border, and each kind has a loop of its own.
#include "bench/plain_pool.h"

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

// The taps of one window that touch the input, along one axis.
struct Clipped {
  Index origin;  // the position of tap 0, which may lie in the padding
  Index begin;
  Index end;
  Index divisor;
};
using Box = std::array<Clipped, 3>;

inline Clipped clip(const tp::PoolAxis& a, Index output, bool count_padding) {
  const Index origin = output * a.stride - a.pad_before;
  const auto taps_before = [&](Index position) {
    const Index distance = std::max<Index>(0, position - origin);
    if (distance > (a.kernel - 1) * a.dilation) return a.kernel;
    return a.dilation == 1 || distance == 0 ? distance : (distance - 1) / a.dilation + 1;
  };
  const Index begin = taps_before(0);
  const Index end = taps_before(a.size);
  return {origin, begin, end, count_padding ? taps_before(a.size + a.pad_after) : end - begin};
}

Index plane_of(const PlainPool& p) { return p.axes[0].size * p.axes[1].size * p.axes[2].size; }

// Calls body(image, offset of the output, its window).
template <typename Body>
void for_each_output(const PlainPool& p, const Body& body) {
  Index offset = 0;
  Box box;
  for (Index image = 0; image < p.images; ++image) {
    for (Index z = 0; z < p.out[0]; ++z) {
      box[0] = clip(p.axes[0], z, p.desc.count_padding);
      for (Index y = 0; y < p.out[1]; ++y) {
        box[1] = clip(p.axes[1], y, p.desc.count_padding);
        for (Index x = 0; x < p.out[2]; ++x, offset += p.lanes) {
          box[2] = clip(p.axes[2], x, p.desc.count_padding);
          body(image, offset, box);
        }
      }
    }
  }
}

// Calls body(position in the plane, the tap's number along each axis).
template <typename Body>
inline void for_each_tap(const PlainPool& p, const Box& box, const Body& body) {
  const auto& [d, h, w] = p.axes;
  for (Index i = box[0].begin; i < box[0].end; ++i) {
    for (Index j = box[1].begin; j < box[1].end; ++j) {
      const Index row = (box[0].origin + i * d.dilation) * h.size + box[1].origin + j * h.dilation;
      const Index start = row * w.size + box[2].origin;
      for (Index k = box[2].begin; k < box[2].end; ++k) body(start + k * w.dilation, i, j, k);
    }
  }
}

float divisor_of(const Box& box) {
  return static_cast<float>(box[0].divisor * box[1].divisor * box[2].divisor);
}

// y = finish(the taps folded into `start` by take, the window).
template <typename Take, typename Finish>
void reduce(const PlainPool& p, const float* x, float* y, float start, const Take& take,
            const Finish& finish) {
  const Index image_size = plane_of(p) * p.lanes;
  for_each_output(p, [&](Index image, Index offset, const Box& box) {
    for (Index c = 0; c < p.lanes; ++c) {
      const float* channel = x + image * image_size + c;
      float value = start;
      for_each_tap(p, box, [&](Index position, Index, Index, Index) {
        value = take(value, channel[position * p.lanes]);
      });
      y[offset + c] = finish(value, box);
    }
  });
}

// What ONNX's indices add for an image's first channel.
class TensorOffset {
 public:
  explicit TensorOffset(const PlainPool& p)
      : p_(p), per_channel_(p.desc.indices >= tp::PoolIndices::tensor ? plane_of(p) : 0) {}

  Index operator()(Index image, Index c) {
    if (image != image_ && p_.desc.channels % p_.lanes != 0) {
      const Index per_item = p_.desc.channels / p_.lanes + 1;
      missing_ = image / per_item * (per_item * p_.lanes - p_.desc.channels);
    }
    image_ = image;
    return (image * p_.lanes - missing_ + c) * per_channel_;
  }

 private:
  const PlainPool& p_;
  Index per_channel_;
  Index image_ = 0;
  Index missing_ = 0;  // channels that only fill up blocks, in the items before
};

template <typename Code>
void argmax(const PlainPool& p, const float* x, float* y, Code* indices) {
  const tp::PoolAxis& d = p.axes[0];
  const tp::PoolAxis& h = p.axes[1];
  const tp::PoolAxis& w = p.axes[2];
  const Index image_size = plane_of(p) * p.lanes;
  const bool column_major = p.desc.indices == tp::PoolIndices::tensor_column_major;
  TensorOffset tensor_offset(p);
  for_each_output(p, [&](Index image, Index offset, const Box& box) {
    for (Index c = 0; c < p.lanes; ++c) {
      const float* channel = x + image * image_size + c;
      float best = -INFINITY;
      std::array<Index, 3> tap = {box[0].begin, box[1].begin, box[2].begin};
      for_each_tap(p, box, [&](Index position, Index i, Index j, Index k) {
        const float value = channel[position * p.lanes];
        if (value <= best || std::isnan(best)) return;
        best = value;
        tap = {i, j, k};
      });
      y[offset + c] = best;
      if constexpr (sizeof(Code) < 8) {
        indices[offset + c] = static_cast<Code>((tap[0] * h.kernel + tap[1]) * w.kernel + tap[2]);
      } else {
        for (std::size_t a = 0; a < 3; ++a) tap[a] = box[a].origin + tap[a] * p.axes[a].dilation;
        indices[offset + c] =
            tensor_offset(image, c) + (column_major ? (tap[2] * h.size + tap[1]) * d.size + tap[0]
                                                    : (tap[0] * h.size + tap[1]) * w.size + tap[2]);
      }
    }
  });
}

template <typename Code>
void route_by_tap(const PlainPool& p, const float* dy, const Code* indices, float* dx) {
  const Index image_size = plane_of(p) * p.lanes;
  for_each_output(p, [&](Index image, Index offset, const Box& box) {
    for (Index c = 0; c < p.lanes; ++c) {
      auto rest = static_cast<std::uint32_t>(indices[offset + c]);
      Index position = 0;
      Index pitch = p.lanes;
      for (std::size_t a = 3; a-- > 0; pitch *= p.axes[a].size) {
        const auto kernel = static_cast<std::uint32_t>(p.axes[a].kernel);
        const bool is_outermost = a + p.rank == 3;
        const std::uint32_t tap = is_outermost ? rest : rest % kernel;
        position += (box[a].origin + tap * p.axes[a].dilation) * pitch;
        if (is_outermost) break;
        rest /= kernel;
      }
      dx[image * image_size + position + c] += dy[offset + c];
    }
  });
}

void route_by_position(const PlainPool& p, const float* dy, const Index* indices, float* dx) {
  const auto& [d, h, w] = p.axes;
  const bool column_major = p.desc.indices == tp::PoolIndices::tensor_column_major;
  TensorOffset tensor_offset(p);
  for (Index image = 0; image < p.images; ++image, dx += plane_of(p) * p.lanes) {
    for (Index left = p.out[0] * p.out[1] * p.out[2]; left > 0; --left) {
      for (Index c = 0; c < p.lanes; ++c) {
        Index at = *indices++ - tensor_offset(image, c);
        if (column_major)
          at = (at % d.size * h.size + at / d.size % h.size) * w.size + at / d.size / h.size;
        dx[at * p.lanes + c] += *dy++;
      }
    }
  }
}

void spread(const PlainPool& p, const float* dy, float* dx) {
  const Index image_size = plane_of(p) * p.lanes;
  for_each_output(p, [&](Index image, Index offset, const Box& box) {
    float* inputs = dx + image * image_size;
    const float weight = 1 / divisor_of(box);
    if (p.lanes == 1) {
      const float share = dy[offset] * weight;
      for_each_tap(p, box, [&](Index position, Index, Index, Index) { inputs[position] += share; });
      return;
    }
    for_each_tap(p, box, [&](Index position, Index, Index, Index) {
      for (Index c = 0; c < p.lanes; ++c) inputs[position * p.lanes + c] += dy[offset + c] * weight;
    });
  });
}

}  // namespace

PlainPool::PlainPool(const tp::PoolDesc& pooling, const tp::PoolShape& shape, Index batch)
    : desc(pooling), rank(shape.rank), index_bytes(static_cast<Index>(shape.index_bytes)) {
  for (std::size_t a = 0; a < rank; ++a) {
    axes[3 - rank + a] = desc.axes[a];
    out[3 - rank + a] = shape.output[a];
  }
  const std::array<Index, 4> by_layout = {1, desc.channels, 8, 16};
  lanes = by_layout[static_cast<std::size_t>(desc.layout)];
  images = batch * ((desc.channels + lanes - 1) / lanes);
}

void PlainPool::forward(const float* x, float* y, void* indices) const {
  if (index_bytes == 1) return argmax(*this, x, y, static_cast<std::uint8_t*>(indices));
  if (index_bytes == 4) return argmax(*this, x, y, static_cast<std::int32_t*>(indices));
  if (index_bytes == 8) return argmax(*this, x, y, static_cast<Index*>(indices));
  const auto as_it_is = [](float value, const Box&) { return value; };
  if (desc.kind == tp::PoolKind::max) {
    const auto larger = [](float best, float value) {
      return std::isnan(value) ? value : std::max(best, value);
    };
    return reduce(*this, x, y, -INFINITY, larger, as_it_is);
  }
  if (desc.kind == tp::PoolKind::average) {
    return reduce(
        *this, x, y, 0, [](float sum, float value) { return sum + value; },
        [](float sum, const Box& box) { return sum / divisor_of(box); });
  }
  if (desc.p == 1) {
    return reduce(
        *this, x, y, 0, [](float sum, float value) { return sum + std::abs(value); }, as_it_is);
  }
  if (desc.p == 2) {
    return reduce(
        *this, x, y, 0, [](float sum, float value) { return sum + value * value; },
        [](float sum, const Box&) { return std::sqrt(sum); });
  }
  const auto add_power = [p = desc.p](float sum, float value) {
    float power = std::abs(value);
    for (Index i = 1; i < p; ++i) power *= std::abs(value);
    return sum + power;
  };
  reduce(*this, x, y, 0, add_power, [root = 1 / static_cast<float>(desc.p)](float sum, const Box&) {
    return std::pow(sum, root);
  });
}

void PlainPool::backward(const float* dy, const void* indices, float* dx) const {
  std::fill_n(dx, images * plane_of(*this) * lanes, 0.0f);
  if (index_bytes == 0) spread(*this, dy, dx);
  if (index_bytes == 1) route_by_tap(*this, dy, static_cast<const std::uint8_t*>(indices), dx);
  if (index_bytes == 4) route_by_tap(*this, dy, static_cast<const std::int32_t*>(indices), dx);
  if (index_bytes == 8) route_by_position(*this, dy, static_cast<const Index*>(indices), dx);
}

}  // namespace bench
