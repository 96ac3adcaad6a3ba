// The geometry of pooling along one axis. Each *target* position gathers from evenly spaced
// *source* positions, its *taps*. Forward, targets are outputs and sources are inputs. Backward,
// targets are inputs, and sources are the outputs whose windows cover them.
// Everything is in closed form, so a geometry takes no memory however long the axis.
#pragma once

#include <algorithm>

#include "contract/common.h"

namespace turnpike::detail {

struct Span {
  Index begin = 0;
  Index end = 0;
  auto operator<=>(const Span&) const = default;
  [[nodiscard]] Index size() const { return end - begin; }
};

// The sources of one target.
struct Taps {
  Index first = 0;
  Index count = 0;
  Index tap = 0;  // where in the forward window the first one pairs up with the target
};

struct Window {
  // The forward geometry.
  Index in = 1;
  Index out = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;
  bool count_padding = false;
  bool backward = false;
  // Above 1, the windows are *adaptive*: `cycle` of them share out `stride` inputs, the two having
  // no common factor. The longest has `kernel` taps, and there is no dilation and no padding.
  Index cycle = 1;

  // From one tap of a target to its next.
  Index source_step = 1;
  Index tap_step = 1;
  Index stride_inverse = 0;  // backward: of -tap_step, modulo source_step
  // The targets whose taps and divisors no border touches. There, moving on by period() targets
  // moves the sources on by advance().
  Span interior = {0, 1};

  // A *code* names a tap, as an index does. This axis adds to it the tap's place in the window, or
  // its source position, times a weight.
  Index code_weight = 0;
  bool codes_are_positions = false;

  auto operator<=>(const Window&) const = default;

  [[nodiscard]] bool is_adaptive() const { return cycle > 1; }
  // If not, each target has the one source at its own place in the stride.
  [[nodiscard]] bool has_taps() const { return kernel > 1 || is_adaptive(); }
  [[nodiscard]] Index extent() const { return (kernel - 1) * dilation + 1; }
  [[nodiscard]] Index targets() const { return backward ? in : out; }
  [[nodiscard]] Index sources() const { return backward ? out : in; }
  [[nodiscard]] Index period() const { return backward ? stride : cycle; }
  [[nodiscard]] Index advance() const { return backward ? cycle : stride; }

  [[nodiscard]] Index code(const Taps& taps) const {
    return (codes_are_positions ? taps.first : taps.tap) * code_weight;
  }
  [[nodiscard]] Index code_per_tap() const {
    return (codes_are_positions ? source_step : tap_step) * code_weight;
  }
  [[nodiscard]] Index code_per_period() const {
    return codes_are_positions ? advance() * code_weight : 0;
  }

  [[nodiscard]] Taps taps(Index at) const { return backward ? covering(at) : window(at); }
  [[nodiscard]] Taps window(Index output) const {
    if (is_adaptive()) return share(output, stride, cycle);
    const Index skipped = taps_before(0, output);
    const Index first = output * stride - pad_before + skipped * dilation;
    return {first, taps_before(in, output) - skipped, skipped};
  }
  // This axis's share of an output's divisor.
  [[nodiscard]] Index divisor(Index output) const {
    return count_padding ? taps_before(in + pad_after, output) : window(output).count;
  }
  // No target has more taps than this, and no divisor is larger.
  [[nodiscard]] Index most_taps() const {
    if (is_adaptive()) return ceil_div(advance() + period() - 1, period());
    if (backward) return std::min(ceil_div(kernel, -tap_step), ceil_div(out, source_step));
    return count_padding ? kernel : std::min(kernel, in);
  }

  // The sources within reach of some neighbouring targets.
  [[nodiscard]] Span reach(Span span) const {
    if (is_adaptive())
      return {span.begin * advance() / period(), ceil_div(span.end * advance(), period())};
    const Index first = std::max<Index>(0, span.begin + pad_before - extent() + 1);
    const Index begin = backward ? ceil_div(first, stride) : span.begin * stride - pad_before;
    const Index end = backward ? (span.end - 1 + pad_before) / stride + 1
                               : (span.end - 1) * stride - pad_before + extent();
    return {std::clamp<Index>(begin, 0, sources()), std::clamp<Index>(end, 0, sources())};
  }
  // How many neighbouring targets reach at most `count` sources, wherever they lie. It may be none.
  [[nodiscard]] Index targets_within(Index count) const {
    if (count >= sources()) return targets();
    if (is_adaptive()) return std::max<Index>(0, ((count - 1) * period() + 1) / advance());
    const Index most =
        backward ? count * stride - extent() + 1 : (count - extent() + stride) / stride;
    return std::clamp<Index>(most, 0, targets());
  }

 private:
  // The sources that a target touches when both lie evenly along the same length. That holds in
  // either direction. Going back, the places in the windows follow no step, so none is given.
  [[nodiscard]] static Taps share(Index target, Index sources, Index targets) {
    const Index first = target * sources / targets;
    return {first, ceil_div((target + 1) * sources, targets) - first};
  }

  // How many taps of an output's window lie before an input position.
  [[nodiscard]] Index taps_before(Index position, Index output) const {
    const Index distance = position - (output * stride - pad_before);
    if (distance <= 0) return 0;
    if (distance >= extent()) return kernel;
    return dilation == 1 ? distance : ceil_div(distance, dilation);
  }

  // The outputs o with o * stride + tap * dilation = input + pad_before.
  [[nodiscard]] Taps covering(Index input) const {
    if (is_adaptive()) return share(input, cycle, stride);
    const Index padded = input + pad_before;
    const Index last = std::min(out - 1, stride == 1 ? padded : padded / stride);
    Index first = std::max<Index>(0, padded - extent() + 1);
    if (stride != 1) first = ceil_div(first, stride);
    if (dilation == 1)
      return {first, std::max<Index>(0, last - first + 1), padded - first * stride};

    const Index common = dilation / source_step;
    if (padded % common != 0) return {};
    const Index residue = padded / common % source_step * stride_inverse % source_step;
    first += (residue - first % source_step + source_step) % source_step;
    if (first > last) return {};
    return {first, (last - first) / source_step + 1, (padded - first * stride) / dilation};
  }
};

}  // namespace turnpike::detail
