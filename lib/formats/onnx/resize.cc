// Resize, as one axis after the other.
#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

struct Axis {
  Index number;
  Index in;
  Index out = 0;
  // The scale is after / before. As a quotient of two sizes it keeps ties exact.
  double after = 1;
  double before = 1;
  double start = 0;  // of the region of interest
  double end = 1;

  [[nodiscard]] double scale() const { return after / before; }
};

void set_scales(const std::vector<float>& scales, std::vector<Axis>& axes) {
  require_count("scales", std::ssize(scales), std::ssize(axes));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    require(scales[i] > 0 && std::isfinite(scales[i]),
            {"scales: got ", scales[i], ", expected a finite number above 0"});
    axis.after = scales[i];
    // In float32, 10 * 0.7 is the 7 that was meant, and not 6.9999999.
    const float out = static_cast<float>(axis.in) * scales[i];
    axis.out = scales[i] == 1 ? axis.in : static_cast<Index>(std::min(out, 0x1p62f));
  }
}

void set_sizes(const Node& n, const Indices& sizes, std::vector<Axis>& axes) {
  require_count("sizes", std::ssize(sizes), std::ssize(axes));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].out = within("sizes", sizes[i], 0);
    axes[i].after = static_cast<double>(sizes[i]);
    axes[i].before = static_cast<double>(std::max<Index>(axes[i].in, 1));
  }
  const auto policy =
      n.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;
  const Axis limit = policy == "not_larger" ? std::ranges::min(axes, {}, &Axis::scale)
                                            : std::ranges::max(axes, {}, &Axis::scale);
  for (Axis& axis : axes) {
    axis.after = limit.after;
    axis.before = limit.before;
    axis.out = std::llround(static_cast<double>(axis.in) * axis.after / axis.before);
  }
}

std::vector<Axis> read_axes(const Node& n, bool crops) {
  const Tensor x = n[0];
  std::vector<Axis> axes;
  for (const Index axis : axes_of(n.integers("axes").value_or(range(0, x.rank())), x.rank()))
    axes.push_back({axis, x.size(axis)});
  // An empty tensor stands for an input that is left out.
  const auto is_given = [&](int input) { return n.has(input) && n[input].count() != 0; };
  const int scales = n.opset() < 11 ? 1 : 2;
  require(is_given(scales) != is_given(3), {"expected either scales or sizes"});
  if (is_given(scales)) {
    set_scales(n.known_reals(scales, "scales"), axes);
  } else {
    set_sizes(n, n.known_integers(3, "sizes"), axes);
  }
  if (!crops || !is_given(1)) return axes;
  const std::vector<float> roi = n.known_reals(1, "roi");
  require_count("roi", std::ssize(roi), 2 * std::ssize(axes));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].start = roi[i];
    axes[i].end = roi[axes.size() + i];
    require(std::isfinite(axes[i].start + axes[i].end), {"roi: expected finite numbers"});
  }
  return axes;
}

// Where output i lies in the input.
double source_of(Node::Name transform, const Axis& axis, double i) {
  const auto in = static_cast<double>(axis.in);
  const auto out = static_cast<double>(axis.out);
  const double centre = (i + 0.5) * axis.before / axis.after;
  if (transform == "half_pixel") return centre - 0.5;
  if (transform == "half_pixel_symmetric") return (in - out / axis.scale()) / 2 + centre - 0.5;
  if (transform == "pytorch_half_pixel") return out > 1 ? centre - 0.5 : 0;
  if (transform == "tf_half_pixel_for_nn") return centre;
  if (transform == "asymmetric") return i * axis.before / axis.after;
  if (transform == "align_corners") return out > 1 ? i * (in - 1) / (out - 1) : 0;
  if (out == 1) return (axis.start + axis.end) * (in - 1) / 2;
  return axis.start * (in - 1) + i * (axis.end - axis.start) * (in - 1) / (out - 1);
}

// A place that the rounding of a float32 scale has moved off a multiple of 1/2 goes back to it,
// since that decides which value is nearest, and which lies outside.
double snapped(double place) {
  const double tie = std::round(2 * place) / 2;
  return std::abs(place - tie) <= std::min(0x1p-24 * (std::abs(tie) + 1), 0x1p-16) ? tie : place;
}

Index clamped(double place, Index size) {
  return static_cast<Index>(std::clamp(place, 0.0, static_cast<double>(size - 1)));
}

Tensor nearest(const Node& n, Tensor x, Index axis, const std::vector<double>& places) {
  const Node::Name mode =
      n.opset() < 11
          ? "floor"
          : n.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const double half = mode.starts_with("round") ? 0.5 : 0;
  const bool upwards = mode == "ceil" || mode == "round_prefer_floor";
  Indices indices;
  indices.reserve(places.size());
  for (const double place : places)
    indices.push_back(
        clamped(upwards ? std::ceil(place - half) : std::floor(place + half), x.size(axis)));
  return take(x, axis, std::move(indices));
}

// Each output is a mean of the inputs within `radius` of its place, weighted by a triangle.
Tensor linear(const Node& n, Tensor x, Index axis, const std::vector<double>& places,
              double radius) {
  const Index size = x.size(axis);
  const Index out = std::ssize(places);
  const auto taps = static_cast<Index>(std::ceil(2 * radius));
  spend_on_table(2 * taps * out);
  const bool excludes = n.flag("exclude_outside");
  Indices indices(taps * out);
  std::vector<float> weights(taps * out);
  std::vector<double> shares(taps);
  for (Index i = 0; i < out; ++i) {
    const double place = std::clamp(places[i], -0.5, static_cast<double>(size) - 0.5);
    double total = 0;
    for (Index tap = 0; tap < taps; ++tap) {
      const double source = std::floor(place - radius) + 1 + static_cast<double>(tap);
      const Index index = indices[tap * out + i] = clamped(source, size);
      const bool is_left_out = excludes && static_cast<double>(index) != source;
      total += shares[tap] = is_left_out ? 0 : std::max(0.0, radius - std::abs(source - place));
    }
    for (Index tap = 0; tap < taps; ++tap)
      weights[tap * out + i] = static_cast<float>(shares[tap] / total);
  }
  Shape shape(x.rank() - axis + 1, 1);
  shape[0] = taps;
  shape[1] = out;
  const Tensor factors = n.builder().floats(shape, std::move(weights));
  const Tensor sources = n.builder().integers({taps, out}, std::move(indices));
  if (taps > 2)
    return squeeze(reduce(ReductionOp::sum, gather(x, axis, sources) * factors, {axis}), {axis});
  const auto term = [&](Index tap) {
    const auto row = [&](Tensor table) { return squeeze(slice(table, 0, tap, 1), {0}); };
    return gather(x, axis, row(sources)) * row(factors);
  };
  const Tensor left = term(0);
  return left + term(1);
}

// Puts the extrapolation value where the places lie outside the input.
Tensor fill_outside(const Node& n, Tensor y, const Axis& axis, const std::vector<double>& places) {
  std::vector<float> outside;
  outside.reserve(places.size());
  for (const double place : places)
    outside.push_back(place < 0 || place > static_cast<double>(axis.in - 1) ? 1 : 0);
  if (std::ranges::max(outside) == 0) return y;
  const Tensor mask = n.builder().constant(Type::boolean, {axis.out}, {std::move(outside)});
  return select(along(y, axis.number, mask, "roi"),
                like(y, n.real("extrapolation_value").value_or(0)), y);
}

Results resize(const Node& n) {
  const bool is_nearest = n.choice("mode", {"nearest", "linear"}) == "nearest";
  const Node::Name transform =
      n.opset() < 11
          ? "asymmetric"
          : n.choice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const bool crops = transform == "tf_crop_and_resize";
  Tensor y = n[0];
  if (!is_nearest && y.type() != Type::float32)
    fail(ErrorCode::unsupported, {"the mode linear needs floating-point values"});
  std::vector<Axis> axes = read_axes(n, crops);
  Shape shape = y.shape();
  for (const Axis& axis : axes) shape[axis.number] = axis.out;
  if (tensors::checked_count_of(shape) == 0) return expand(like(y, 0), shape);
  require(y.count() != 0, {"the input has no values"});

  // With the axes that shrink first, no value on the way is larger than both ends.
  std::stable_partition(axes.begin(), axes.end(),
                        [](const Axis& axis) { return axis.out < axis.in; });
  std::vector<std::vector<double>> all_places;
  for (const Axis& axis : axes) {
    if (is_nearest && n.opset() < 11 && axis.scale() < 1)
      fail(ErrorCode::unsupported, {"opset 10 does not say how to round a scale below 1"});
    spend_on_table(axis.out);
    std::vector<double>& places = all_places.emplace_back(axis.out);
    const double radius = n.flag("antialias") ? std::max(1.0, 1 / axis.scale()) : 1;
    bool moves = axis.out != axis.in || radius > 1;
    for (Index i = 0; i < axis.out; ++i) {
      places[i] = snapped(source_of(transform, axis, static_cast<double>(i)));
      moves |= places[i] != static_cast<double>(i);
    }
    if (!moves) continue;
    y = is_nearest ? nearest(n, y, axis.number, places) : linear(n, y, axis.number, places, radius);
  }
  for (std::size_t i = 0; crops && i < axes.size(); ++i)
    y = fill_outside(n, y, axes[i], all_places[i]);
  return y;
}

constexpr Operator kResizing[] = {
    {"Resize", 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     resize},
};

}  // namespace

Operators resize_operators() { return kResizing; }

}  // namespace turnpike::detail::formats::onnx
