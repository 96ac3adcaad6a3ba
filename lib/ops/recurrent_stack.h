// The packed weights and the kernels of a stack of recurrent layers, for any batch.
#pragma once

#include "ops/product.h"
#include "turnpike/recurrent.h"

namespace turnpike::detail {

struct StageProduct {
  Stage stage;
  Product product;
};

// A step as products, in one orientation.
struct PassProducts {
  // Gives the input sums of all stages, side by side, with every bias that can be added early.
  Product input;
  std::vector<StageProduct> stages;  // one or two
};

// One direction of one layer. It has up to three ways to run, which give the same bits.
struct Pass {
  bool reverse = false;
  Index inputs = 0;
  // Units in the lanes. A stream's state is a row of three Slots, each padded to slot_size.
  PassProducts by_units;
  // Streams in the lanes, if the units would leave many empty. A vector of streams has a row of
  // three Slots, each [unit][lane].
  std::optional<PassProducts> by_streams;
  // One stream through all its steps, if the layer is small.
  Kernel<SequenceShape> sequence;
  Planner::Weights sequence_weights;
  // Pairs, if it is very small: two streams; and one stream through this layer and the next.
  Kernel<SequenceShape> two_streams;
  Kernel<SequenceShape> two_layers;
  AlignedBuffer peepholes;  // [3][slot_size]
};

struct RecurrentStack {
  // With `only`, every run of its one layer has that batch and max_steps, and a pass has just the
  // ways to run that those take.
  RecurrentStack(Planner& planner, const RecurrentDesc& given,
                 std::span<const RecurrentWeights> weights,
                 const RecurrentStateDesc* only = nullptr);

  [[nodiscard]] std::string name() const;

  RecurrentDesc desc;
  Executor executor;
  Index lanes;
  bool has_one_batch;  // which threads may then not cut
  Index directions = 1;
  Index h_size = 0;  // the projection's, if there is one
  Index c_size = 0;  // 0 unless the cell is an LSTM
  Index slot_size = 0;
  Index input_rows = 0;      // steps times streams, of one input product
  std::vector<Pass> passes;  // [layer][direction]
  Kernel<CopyShape> copy;
  Kernel<CopyShape> transpose;
};

class WeightReader;
Pass make_pass(Planner& planner, const RecurrentStack& stack, const WeightReader& weights,
               Index direction, const RecurrentStateDesc* only);

}  // namespace turnpike::detail
