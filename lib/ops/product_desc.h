// What a layer asks of a product, and what follows from that alone: the layout of the weights, and
// an estimate of the time. contract/product.h defines the terms.
#pragma once

#include "contract/product.h"
#include "contract/tuning.h"
#include "contract/window.h"

namespace turnpike::detail {

// Some spans of the depth, in order, that a run can take in place of all.
struct Subset {
  std::vector<Span> spans;
  Index x_stride;  // that such a run will have
  Index rows = 0;  // likewise, if that is known
};

struct ProductDesc {
  std::vector<Tap> taps;  // their runs count values; Product cuts them into chains
  Index x_step = 1;
  Index outputs = 1;  // of each gate
  int gates = 1;
  Orientation orientation = Orientation::outputs;
  // Above 1, the only tap, which is short, is summed in the order that SequenceShape describes.
  int interleaved_chains = 1;
  unsigned started_gates = 0;  // bit g: the sums of gate g start from operand kStart
  Program epilogue = {};
  std::vector<OperandLayout> layouts = {};  // fewer than kMaxOperands
  bool rows_adjoin = false;                 // every operand's stride will be `outputs`
  Index x_per_vector = 0;                   // see ProductShape
  Index groups = 1;                         // matrices of this shape, of which a run takes one
  Index x_stride = 0;                // that a run of the whole depth will have, if that is known
  std::vector<Subset> subsets = {};  // a product of more than kMostProductChains chains has none
  std::vector<Index> weight_places = {};  // see WeightSource
  Index rows = 0;  // that a run of the whole depth will have, if that is known
  bool may_fold = true;
};

// The epilogue that stores the activated sums in operand kResult, or adds them to it.
Program epilogue_for(const Function& activation, bool accumulate = false);

Matrix matrix_for(const Tuning& tuning, const ProductDesc& desc, WeightStorage storage);

// See ProductShape.
int steps_per_row(const ProductDesc& desc, Index x_stride);

// For choosing between ways to do a job: the time of one run, in multiply-adds of vectors.
double product_cost(const Tuning& tuning, const ProductDesc& desc, Index rows);

}  // namespace turnpike::detail
