// Checks a convolution's descriptor, and says which inputs and weights make each output.
//
// An axis is walked in *steps*. Each moves on by `advance` inputs and by `spread` outputs, which
// are its *phases*. A convolution of stride 2 advances by 2 and has one phase. Transposed, it
// advances by 1 and has two, each an ordinary convolution with every other tap.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "contract/cell.h"
#include "contract/window.h"
#include "turnpike/conv.h"

namespace turnpike::detail {

struct AxisTap {
  Index offset;  // of its input, at step 0
  Index index;   // in the kernel
};

// Neighbouring phases that read the same inputs. The kernel's indices rise by 1 from each to the
// next. Phases without taps get the bias.
struct Phases {
  Index first = 0;
  Index count = 1;
  std::vector<AxisTap> taps = {};  // by offset; none that only ever meets padding
};

// Some steps of an axis, and the only taps that meet an input there.
struct Stretch {
  Span steps;
  Span taps;
};

struct ConvSteps {
  Index in = 1;
  Index out = 1;
  Index advance = 1;
  Index spread = 1;
  std::vector<Phases> phases = {{0, 1, {{0, 0}}}};  // one each, but for those without taps
  // In floats, from one input, output or tap to the next.
  Index x_stride = 0;
  Index y_stride = 0;
  Index weight_stride = 0;

  [[nodiscard]] Index steps() const { return ceil_div(out, spread); }
  [[nodiscard]] Index phase_count() const { return std::min(spread, out); }
  // Cuts the steps wherever one of those taps enters or leaves the input.
  [[nodiscard]] std::vector<Stretch> stretches(const Phases& of) const;
};

struct ConvGeometry {
  std::array<ConvSteps, 2> axes;  // one that does not exist comes first
  Index groups = 1;
  Index inputs = 0;  // channels of a group
  Index outputs = 0;
  Index x_channel = 0;  // in floats, from one channel to the next
  Index y_channel = 0;
  Index weight_group = 0;  // likewise in the kernel
  Index weight_input = 0;
  Index weight_output = 0;
  Function activation;
  WeightStorage storage = WeightStorage::f32;
  ConvShape shape;
  // x is a stream's history. So a vector may be read past its end, a run may take fewer steps, and
  // a y_channel of 0 means that it is known only then.
  bool is_stream = false;
};

ConvGeometry conv_geometry(const ConvDesc& desc, const ConvWeights& weights);

// As in "16x128->32x128 kernel 3 channels_first".
std::string describe(const ConvDesc& desc, const ConvShape& shape);

}  // namespace turnpike::detail
