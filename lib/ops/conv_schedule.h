// Decides how a convolution becomes runs of the product.
//
// A *line* is the steps along one axis, which are the product's rows. The work is cut into *bands*:
// some groups, some lines, and some steps of each. If the product cannot read a band's inputs where
// they are, they are *staged*: copied to scratch, with their padding, in the layout that it needs.
// Its results are staged too if it cannot write them in place.
#pragma once

#include "ops/conv_geometry.h"
#include "ops/copier.h"
#include "ops/product_desc.h"

namespace turnpike::detail {

// Estimates are in float64, which no size overflows.
inline double real(Index value) { return static_cast<double>(value); }

// Evenly spaced inputs that are staged side by side. Taps whose inputs overlap share a strip, so no
// input is staged twice along an axis, and the gaps that a stride or a dilation leaves are not
// staged at all.
struct Strip {
  Index offset;  // of the first input, at step 0
  Index extra;   // inputs beyond those of a single tap
};

// One axis of a band's inputs, as the product sees them.
struct BandAxis {
  Index steps = 1;
  Index sample_step = 1;           // a strip holds every so many inputs,
  Index per_step = 1;              // and a step moves on by so many of those
  std::vector<Strip> strips = {};  // by their offset modulo sample_step, and then by offset
  Index strip_stride = 0;          // in floats
  Index sample_stride = 0;

  [[nodiscard]] Index step_stride() const { return per_step * sample_stride; }
  [[nodiscard]] Index samples(const Strip& strip, Index count) const {
    return (count - 1) * per_step + 1 + strip.extra;
  }
  // The samples of a strip that are inputs, not padding, in `count` steps from `first` on.
  [[nodiscard]] Span inside(const ConvSteps& axis, const Strip& strip, Index first,
                            Index count) const {
    const Index start = strip.offset + first * axis.advance;
    const auto samples_before = [&](Index input) {
      const Index distance = std::max<Index>(0, input - start);
      return std::min(samples(strip, count),
                      sample_step == 1 ? distance : ceil_div(distance, sample_step));
    };
    return {samples_before(0), samples_before(axis.in)};
  }
  // Where a tap reads at the band's first step, in floats.
  [[nodiscard]] Index place(Index offset) const;
};

// The product has a subset of its depth for each stretch across the lines and each along them.
using Stretches = std::array<std::vector<Stretch>, 2>;

struct ConvSchedule {
  ConvGeometry g;  // axes[1] runs along the lines, and its phases are joined where they can be
  Orientation orientation = Orientation::outputs;
  bool is_depthwise = false;  // one product takes all groups
  // A band is one run of the product, which also computes the steps between its lines, for nothing.
  bool is_flat = false;
  // The product reads a padded x in place, and so must leave out every tap in the padding.
  bool clips = false;
  bool stages_input = true;
  bool stages_output = true;

  Index groups = 1;  // in a band
  std::array<BandAxis, 2> axes = {};
  Index pitch = 0;      // if flat, the steps from one line to the next
  Index x_channel = 0;  // these are where the product reads and writes, in floats
  Index y_channel = 0;
  Index y_group = 0;
  Index y_phase = 0;
  Index y_line = 0;
  Index y_step = 0;
  Index staged_inputs = 0;  // floats, in whole cache lines
  Index staged_outputs = 0;
  double cost = 0;  // of one batch item, in the unit of product_cost

  [[nodiscard]] bool by_positions() const { return orientation == Orientation::positions; }
  // The positions in one run of the product.
  [[nodiscard]] Index positions(Index lines, Index steps) const {
    return is_flat ? (lines - 1) * pitch + steps : steps;
  }
  // Where a border leaves runs of few steps, the product's rows go across the lines.
  [[nodiscard]] bool runs_across(const Stretch& across, const Stretch& along) const {
    return clips && !by_positions() &&
           std::min(axes[0].steps, across.steps.size()) >
               std::min(axes[1].steps, along.steps.size());
  }
  // An axis has a single one, with all taps, if leaving out those in the padding saves too little.
  [[nodiscard]] Stretches stretches(const Phases& across, const Phases& along) const;
  // The product for a phase across the lines and some along them, but for its epilogue.
  [[nodiscard]] ProductDesc product(const Phases& across, const Phases& along, int lanes,
                                    bool with_weights) const;
  // What `cost` should be.
  [[nodiscard]] double estimate(const Tuning& tuning) const;
};

// The cheapest of the ways. It does not depend on the number of threads.
ConvSchedule schedule_conv(const Tuning& tuning, const ConvGeometry& geometry);

}  // namespace turnpike::detail
