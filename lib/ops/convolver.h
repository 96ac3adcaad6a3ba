// Runs a convolution's schedule: stages each band, multiplies it, and puts the results in place.
#pragma once

#include "ops/conv_schedule.h"
#include "ops/product.h"

namespace turnpike::detail {

class Convolver {
 public:
  // An epilogue, which reads only the sums, takes the place of the activation.
  Convolver(Planner& planner, ConvSchedule schedule, const ConvWeights& weights,
            const Program* epilogue = nullptr);

  struct Images {
    const float* x;
    float* y;
    Index count;
    // The geometry's, except for a stream.
    Index steps;
    Index y_channel;
  };

  [[nodiscard]] const ConvGeometry& geometry() const { return s_.g; }
  [[nodiscard]] Index scratch() const { return scratch_; }
  void run(const Images& images, float* scratch) const;

 private:
  struct Band {
    const float* x;  // of its image
    float* y;
    Index y_channel;
    Span groups;
    Span lines;
    Span steps;
  };
  struct Part {
    Product product;
    Stretches stretches;
  };
  // The first line and step of the band that was staged last, or -1 if it had no padding there.
  using Padded = std::array<Index, 2>;

  void run_band(const Executor& executor, const Band& band, float* scratch, Padded& padded) const;
  void stage_inputs(const Band& band, float* staged, Padded& padded) const;
  void multiply(const Executor& executor, const Part& part, const Band& band, const float* x,
                float* y) const;
  void unstage_outputs(const Band& band, const float* staged, float* y) const;

  ConvSchedule s_;
  Executor executor_;
  Index lanes_;
  Index lines_;
  Index scratch_;
  std::array<Index, 3> bands_;  // along the groups, the lines and the steps
  Copier copy_;
  // One for each pair of phases with taps, in order, and then one for all without.
  std::vector<Part> parts_;
};

}  // namespace turnpike::detail
