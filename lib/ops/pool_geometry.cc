#include "ops/pool_geometry.h"

#include <numeric>

#include "ops/axis_checks.h"

namespace turnpike::detail {
namespace {

// So that a code, plus the width of a window, fits 32 bits.
constexpr Index kMostIndexedTaps = Index{1} << 30;

Index inverse_modulo(Index value, Index modulus) {
  Index a = value % modulus;
  Index b = modulus;
  Index x = 1;
  for (Index next = 0; b != 0; a = std::exchange(b, a % b))
    x = std::exchange(next, x - a / b * next);
  return (x % modulus + modulus) % modulus;
}

bool has_only_size(const PoolAxis& a) {
  return a.kernel == 1 && a.stride == 1 && a.dilation == 1 && a.pad_before == 0 && a.pad_after == 0;
}

// The first output whose window touches no input, or `out` if there is none.
Index first_empty_window(const Window& w) {
  // A window that starts in the padding before can step over an input shorter than the dilation.
  // Where its first tap past the padding lands repeats within in + 1 windows.
  const Index starting_before = std::min(w.out, ceil_div(w.pad_before, w.stride));
  const Index to_try = w.dilation > w.in ? std::min(starting_before, w.in + 1) : 1;
  for (Index o = 0; o < to_try;) {
    const Taps taps = w.window(o);
    if (taps.count == 0) return o;
    // Until that tap leaves the input, the following windows touch it too.
    const Index creep = w.stride % w.dilation;
    o += creep == 0 ? to_try : std::max<Index>(1, (w.in - taps.first) / creep);
  }
  return std::min(w.out, ceil_div(w.in + w.pad_before, w.stride));
}

// Where the windows all have one size and one stride, they are ordinary ones.
Window adaptive_window(Index in, Index out) {
  Window w = {.in = in, .out = out, .stride = in / out, .interior = {0, out}};
  if (in >= out && in % out <= 1) {
    w.kernel = ceil_div(in, out);
    if (out == 1) w.stride = 1;
  } else {
    const Index common = std::gcd(in, out);
    w.stride = in / common;
    w.cycle = out / common;
    w.kernel = w.most_taps();
  }
  return w;
}

Window forward_window(const PoolDesc& desc, std::size_t index) {
  const PoolAxis& axis = desc.axes[index];
  const std::string name = "axes[" + std::to_string(index) + "]";
  const std::string_view label = name;
  check_window_axis(name, axis, desc.padding);
  if (const Index out = desc.adaptive[index]; out != 0) {
    const std::string field = "adaptive[" + std::to_string(index) + "]";
    check_dimension(field, out);
    require(!desc.global && desc.padding == Padding::as_given,
            {std::string_view(field), ": got ", out, ", expected 0 with ",
             desc.global ? "global pooling" : "\"same\" padding"});
    require(has_only_size(axis),
            {label, ": got kernel ", axis.kernel, ", stride ", axis.stride, ", dilation ",
             axis.dilation, " and padding ", axis.pad_before, " and ", axis.pad_after,
             ", expected only a size, since the axis is adaptive"});
    return adaptive_window(axis.size, out);
  }
  require(!desc.global || has_only_size(axis),
          {label, ": expected only a size, since the pooling is global"});

  Window w = {axis.size,     1, axis.kernel, axis.stride, axis.dilation, axis.pad_before,
              axis.pad_after};
  if (desc.global) w.kernel = axis.size;
  w.count_padding = desc.count_padding;
  if (desc.padding != Padding::as_given) {
    w.out = ceil_div(w.in, w.stride);
    const Index total = std::max<Index>(0, (w.out - 1) * w.stride + w.extent() - w.in);
    w.pad_before = desc.padding == Padding::same_upper ? total / 2 : total - total / 2;
    w.pad_after = total - w.pad_before;
    check_dimension(name + ": the padding", std::max(w.pad_before, w.pad_after));
  } else {
    const Index room =
        w.in + w.pad_before + w.pad_after - w.extent() + (desc.ceil_mode ? w.stride - 1 : 0);
    w.out = room < 0 ? 0 : room / w.stride + 1;
    if (desc.ceil_mode && (w.out - 1) * w.stride >= w.in + w.pad_before) --w.out;
  }
  check_dimension(name + ": the output size", w.out);
  const Index empty = w.out == 0 ? 0 : first_empty_window(w);
  if (w.out == 0 || empty < w.out) {
    const std::string problem =
        w.out == 0 ? "there is no output" : "window " + std::to_string(empty) + " touches no input";
    fail(ErrorCode::invalid_argument,
         {label, ": ", std::string_view(problem), " with size ", w.in, ", kernel ", w.kernel,
          ", stride ", w.stride, ", dilation ", w.dilation, " and padding ", w.pad_before, " and ",
          w.pad_after});
  }

  const Index last_start = w.in + w.pad_before - w.extent();
  w.interior.begin = std::min(w.out, ceil_div(w.pad_before, w.stride));
  w.interior.end =
      std::clamp(last_start < 0 ? 0 : last_start / w.stride + 1, w.interior.begin, w.out);
  w.source_step = w.dilation;
  return w;
}

Window reversed(Window w) {
  const Index common = std::gcd(w.stride, w.dilation);
  w.backward = true;
  if (w.is_adaptive()) {
    w.interior = {0, w.in};
    return w;
  }
  w.source_step = w.dilation / common;
  w.tap_step = -w.stride / common;
  w.stride_inverse = inverse_modulo(w.stride / common, w.source_step);
  // The inputs that only interior windows can reach.
  const Index begin =
      std::clamp<Index>((w.interior.begin - 1) * w.stride + w.extent() - w.pad_before, 0, w.in);
  w.interior = {begin, std::clamp(w.interior.end * w.stride - w.pad_before, begin, w.in)};
  return w;
}

// Sets how taps are numbered, and returns the size of an index.
Index set_codes(PoolIndices form, PoolGeometry& geometry) {
  if (form == PoolIndices::none) return 0;
  const bool by_position = form != PoolIndices::window;
  const Index limit = by_position ? kMaxDimension : kMostIndexedTaps;
  Index count = 1;
  for (auto w = geometry.axes.rbegin(); w != geometry.axes.rend(); ++w) {
    w->codes_are_positions = by_position;
    w->code_weight = count;
    count *= by_position ? w->in : w->kernel;
    if (count > limit) {
      fail(ErrorCode::limit_exceeded, {"indices: got at least ", count,
                                       by_position ? " positions in a plane" : " taps in a window",
                                       ", expected at most ", limit});
    }
  }
  return by_position ? 8 : count <= 256 ? 1 : 4;
}

void check_choices(const PoolDesc& desc, bool backward) {
  check_enum("kind", desc.kind, PoolKind::lp);
  check_enum("layout", desc.layout, Layout::blocked16);
  check_enum("padding", desc.padding, Padding::same_lower);
  check_enum("indices", desc.indices, PoolIndices::tensor_column_major);
  check_dimension("channels", desc.channels);
  check_dimension("p", desc.p, 1);
  require(desc.kind == PoolKind::max || desc.indices == PoolIndices::none,
          {"indices: expected none: only max pooling has them"});
  require(desc.kind == PoolKind::average || !desc.count_padding,
          {"count_padding: expected false: only average pooling has a divisor"});
  require(desc.kind == PoolKind::lp || desc.p == 2,
          {"p: got ", desc.p, ", expected the default: only lp pooling has an exponent"});
  require(!desc.global || desc.padding == Padding::as_given,
          {"padding: expected as_given, since the pooling is global"});
  require(!backward || desc.kind != PoolKind::lp, {"kind: got lp, which has no backward pass"});
  require(!backward || desc.kind != PoolKind::max || desc.indices != PoolIndices::none,
          {"indices: got none, expected the form that the forward pass writes"});
}

}  // namespace

TURNPIKE_COLD PoolGeometry pool_geometry(const PoolDesc& desc, bool backward) {
  check_choices(desc, backward);
  PoolGeometry g = {};
  g.desc = desc;
  const auto is_unset = [&](std::size_t i) {
    return desc.axes[i].size == 0 && has_only_size(desc.axes[i]) && desc.adaptive[i] == 0;
  };
  for (g.shape.rank = 3; g.shape.rank > 1 && is_unset(g.shape.rank - 1);) --g.shape.rank;
  g.shape.output = {1, 1, 1};
  for (std::size_t i = 0; i < g.shape.rank; ++i) {
    const Window w = forward_window(desc, i);
    g.shape.output[i] = w.out;
    // An axis of one position and one tap changes nothing, and vectors should not lie along it.
    if (w.in != 1 || w.has_taps()) g.axes = {g.axes[1], g.axes[2], w};
  }
  for (Window& w : g.axes) w = backward ? reversed(w) : w;

  const auto& [d, h, w] = g.axes;
  g.shape.index_bytes = static_cast<std::size_t>(set_codes(desc.indices, g));
  g.images = images_of(desc.layout, desc.channels);
  g.input_plane = checked_count("the input", {d.in, h.in, w.in});
  g.output_plane = checked_count("the output", {d.out, h.out, w.out});
  const auto [channels, images] = g.images;
  const Index widest = g.shape.index_bytes == 8 ? 8 : 4;
  g.shape.input_values = checked_count("the input", {images, channels, g.input_plane});
  g.shape.output_values = checked_count("the output", {images, channels, g.output_plane}, widest);
  g.indices_per_channel = desc.indices >= PoolIndices::tensor ? g.input_plane : 0;
  g.op.index_bytes = static_cast<Index>(g.shape.index_bytes);
  if (g.op.index_bytes != 0) g.op.reducer = backward ? Reducer::route : Reducer::argmax;
  if (desc.kind == PoolKind::average) g.op.reducer = backward ? Reducer::spread : Reducer::sum;
  if (desc.kind == PoolKind::lp) g.op = {Reducer::power_sum, 0, desc.p, desc.p};
  g.is_adaptive = std::ranges::any_of(g.axes, &Window::is_adaptive);
  g.overlap = most_taps(g.axes);
  // Each power that underflows loses up to 2^-126, which must stay below the sum's last bit.
  const double least_norm = std::pow(0x1p-102 * g.overlap, 1 / static_cast<double>(desc.p));
  if (desc.kind == PoolKind::lp) g.least_trusted = static_cast<float>(least_norm);
  for (std::size_t a = 0; a < 3 && g.op.reducer == Reducer::spread && desc.channels > 0; ++a) {
    g.weights[a].resize(static_cast<std::size_t>(g.axes[a].out + kMaxLanes));
    for (Index o = 0; o < g.axes[a].out; ++o)
      g.weights[a][o] = 1 / static_cast<float>(g.axes[a].divisor(o));
  }
  for (int i = 0; backward && g.op.index_bytes == 1 && i <= UINT8_MAX; ++i)
    g.tap_places.push_back(g.place_of(i));
  return g;
}

std::string describe(const PoolGeometry& g) {
  constexpr const char* kKinds[] = {"max pool ", "average pool ", "lp pool "};
  constexpr const char* kLayouts[] = {"channels_first", "channels_last", "blocked8", "blocked16"};
  std::string from = std::to_string(g.desc.channels);
  std::string to = from;
  for (std::size_t i = 0; i < g.shape.rank; ++i) {
    from += "x" + std::to_string(g.desc.axes[i].size);
    to += "x" + std::to_string(g.shape.output[i]);
  }
  return kKinds[static_cast<int>(g.desc.kind)] + ((g.axes[0].backward ? "backward " : "") + from) +
         "->" + to + " " + kLayouts[static_cast<int>(g.desc.layout)];
}

}  // namespace turnpike::detail
