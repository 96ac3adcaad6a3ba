// Every number that was chosen for speed, with its reason. The static members hold on any CPU, so
// kernels are compiled with them. The others follow from the CPU that a plan is made on: the plan
// asks them once, and puts the answers into its shapes.
//
// Numbers that were chosen for accuracy are in sums.h.
#pragma once

#include <algorithm>

#include "contract/common.h"

namespace turnpike::detail {

// The data caches of one core, in bytes. The defaults serve where the system does not tell.
struct Caches {
  Index l1 = Index{32} * 1024;
  Index l2 = Index{512} * 1024;
};

struct Tuning {
  VectorUnit unit;
  Caches caches;

  // ---- Threads. Work is counted in multiply-adds.

  // Handing a task to a waiting thread costs 1 or 2 microseconds, and this much work takes about 5.
  static constexpr double kLeastWorkPerTask = 256 * 1024;
  // Streaming a value from beyond L2 takes about as long as this many multiply-adds.
  static constexpr double kWorkPerStreamedValue = 6;

  // ---- The floating-point mode

  // Reading the mode waits for all arithmetic in flight, which can double the time of a short call.
  // So an op that makes a single pass flushes subnormal numbers only from this many additions on.
  static constexpr Index kLeastAdditionsToFlush = 8192;
  // What other work counts as. A scaled value costs two loads, a product and a store.
  static constexpr Index kAdditionsPerActivation = 16;
  static constexpr Index kAdditionsPerScaling = 4;

  // ---- Programs

  // Up to this many steps of plain arithmetic, a loop's own instructions rival the program's.
  static constexpr std::size_t kMostLightSteps = 6;
  // Vectors to a round of the loop, for a program of few steps. Longer ones gain nothing.
  static constexpr int kCompiledUnroll = 4;
  static constexpr Index kGeneratedUnroll = 8;
  // Over this many values the tail does not count, and both backends run the same arithmetic.
  // Generating would cost a mapping and 20 microseconds for nothing.
  static constexpr Index kLongLoop = 1024;
  // Generated code interleaves the steps of this many vectors, whose latencies then overlap. An
  // activation needs up to 7 registers of its own.
  static constexpr int kMostInterleaved = 4;
  static constexpr int kRegistersPerStep = 7;
  // Beyond this many, a register does more good holding a constant.
  static constexpr int kLeastInterleaved = 2;
  // A map weaves the instructions of its vectors together, while a round of its loop stays
  // within this much code, which a CPU keeps decoded.
  static constexpr Index kMostWovenBytes = 8192;
  // The slots of Highway's interpreter share this much of the stack, and of L1. A product has less
  // of both to spare than a map.
  static constexpr Index kSlotBytes = 4096;
  static constexpr Index kMapSlotBytes = 8192;
  // It works on rows of this many vectors where they lie. Shorter ones share the cost of choosing
  // each step's loop, which pays for copying them.
  static constexpr Index kLeastVectorsInPlace = 12;

  // ---- Formulas

  struct Formulas {
    // Operands that are gathered share this many floats of the stack.
    static constexpr Index kBufferFloats = 1536;
    // The values in a tile. If its operands are gathered only once, it need not be as long.
    static constexpr Index kTile = 512;
    static constexpr Index kReusedTile = 192;
    static constexpr Index kShortestTile = 64;  // leaves room to gather every operand
    // Threads share out a long row in stretches of this many values.
    static constexpr Index kStretch = 4096;
    // An input is loaded again if this many steps have not used it, which frees its register.
    static constexpr int kLongestIdleLoad = 12;

    // Costs, in cycles.
    static constexpr double kLightStep = 0.5;  // for a vector
    static constexpr double kHeavyStep = 12;
    static constexpr double kGather = 1;  // for a value, or for four copies of one
    static constexpr double call_cost(bool is_generated) { return is_generated ? 20 : 100; }
    // For each operand of a row. The interpreter copies short rows, and their ends piece by piece.
    static constexpr double row_cost(bool is_generated, bool is_ragged) {
      return is_generated ? (is_ragged ? 1 : 0.3) : (is_ragged ? 5 : 3);
    }
    // A cycle takes about as long as this many multiply-adds, which decide on threads.
    static constexpr double kWorkPerCycle = 24;
  };

  // ---- Products

  static constexpr int kMostTileRows = 6;
  static constexpr int kMostPanelVectors = 4;
  // With positions in the lanes, a few rows are all that there often is, so a tile is wider.
  static constexpr int kMostPositionRows = 4;
  static constexpr int kMostPositionVectors = 6;
  // A sliding tile holds the weights of up to this many steps. Highway has one such loop, of the
  // length that suits the usual windows and 16 registers.
  static constexpr int kMostSlidingSteps = 5;
  static constexpr int kHighwaySlidingSteps = 3;
  // A folded tile has one vector of sums in each row, and 8 hide the latency of two FMA units.
  static constexpr int kFoldedRows = 8;

  // A tile keeps rows x vectors sums in registers and needs 4 more for operands: 6 x 4 with 32
  // registers; 3 x 4, 4 x 3 or 6 x 2 with 16.
  static constexpr int tile_rows(int registers, int vectors, bool by_positions) {
    return std::min(by_positions ? kMostPositionRows : kMostTileRows, (registers - 4) / vectors);
  }
  // The last tile is never left with one row, which would wait for the latency of its few sums.
  static constexpr Index next_tile_rows(Index left, Index most) {
    return left == most + 1 ? most - 1 : std::min(left, most);
  }
  // One row has only 3 or 4 chains of sums per panel. At a latency of 4 cycles they take a cache
  // line per cycle with 16 lanes, which is more than L2 delivers. Narrower vectors take two panels.
  static constexpr int single_row_panels(int lanes) { return lanes < 16 ? 2 : 1; }

  // The most vectors that a panel should have. With 16 registers, 4 x 3 reads a quarter fewer
  // weights per product than 3 x 4. That counts for less than a narrow last panel does, if there
  // are few panels and each stays in L1.
  [[nodiscard]] int panel_vectors(Index depth, Index vectors, bool by_positions) const {
    if (unit.registers > 16) return by_positions ? kMostPositionVectors : kMostPanelVectors;
    const bool fours_fit = vectors % 4 == 0 && vectors % 3 != 0 && vectors < 32 &&
                           depth * 4 * unit.lanes * kFloatBytes <= caches.l1;
    return fours_fit ? 4 : 3;
  }

  // Hardware prefetchers stop at the end of a page, so a tile fetches weights that come from beyond
  // L2 a page ahead. Weights that are in L2 already would only lose load slots to that.
  [[nodiscard]] bool streams(Index weight_bytes) const { return weight_bytes > caches.l2; }
  static constexpr Index kStreamAhead = 4096;
  // A tile of this many rows has load slots to spare, and fetches the next panel into L2.
  static constexpr int kLeastPrefetchingRows = 3;

  // A block of x stays in L2 while all panels pass by. With fewer than 48 rows, reading the weights
  // again for each block would cost more than it saves. Every tile's height divides 12.
  [[nodiscard]] Index rows_per_block(Index floats_per_row) const {
    const Index floats = caches.l2 * 3 / 8 / kFloatBytes;
    return round_up(std::max<Index>(48, floats / std::max<Index>(floats_per_row, 1)), 12);
  }
  // A deep product keeps this many sums on the stack from one block of the depth to the next: four
  // of the largest tiles, which then share each block of weights that they bring into L2.
  static constexpr Index kDeepSums = 4 * kMostTileRows * kMostPanelVectors * kMaxLanes;

  // Highway lets this many bytes of finished sums wait for one call of the epilogue.
  static constexpr Index kWaitingSumBytes = 3072;

  // Generated code has about this many products to a round of a loop, which makes the loop's own
  // instructions negligible. With 32, each load strides too far for Zen 5's prefetcher, and a
  // single row takes half as long again.
  static constexpr Index kProductsPerRound = 16;
  // A tile with at most this many products in all has no loop.
  static constexpr Index kMostUnrolledProducts = 192;
  // Chains of up to this many steps end too often to keep their totals in memory.
  static constexpr Index kShortChain = 16;

  // ---- Convolution and MatMul choose their methods by estimates, in multiply-adds of vectors.

  struct Convolution {
    // A step of a tile takes as long as its multiply-adds, its loads or this latency.
    static constexpr double kLatency = 5;
    static constexpr double kBroadcast = 0.5;
    static constexpr double kUnalignedLoad = 1.7;  // most cross a cache line
    static constexpr double kLoadFromL2 = 2;
    static constexpr double kStoreToL2 = 5;
    static constexpr double kLineFromBeyondL2 = 6;
    static constexpr double kSum = 2;  // to start and to store a vector of sums
    static constexpr double kTile = 12;
    static constexpr double kCall = 40;  // of any kernel
    // Copies: a vector of a row, the start of a row, and a value that is transposed or moved alone.
    static constexpr double kCopiedVector = 1.5;
    static constexpr double kCopiedRow = 2;
    static constexpr double kTransposedVector = 5;
    static constexpr double kCopiedValue = 1.2;

    // The floats of a band's inputs and outputs. It stays in L1, unless it has a reason to grow.
    static constexpr double small_band(const Caches& caches) {
      return static_cast<double>(caches.l1) * 0.75 / kFloatBytes;
    }
    static constexpr double large_band(const Caches& caches) {
      return static_cast<double>(caches.l2) * 0.25 / kFloatBytes;
    }
    // The reasons: each band reads all weights, and stages again the inputs that it shares with the
    // next; and lines that are not cut are read in order.
    static constexpr double positions_per_band(const Caches& caches, double weights) {
      return weights * kFloatBytes > static_cast<double>(caches.l2) / 2 ? 384 : 128;
    }
    static constexpr double kStepsPerHalo = 4;
    static constexpr double kWholeLine = 256;
    static constexpr double kLeastBand = 64;  // positions
    // If the groups of a position lie side by side, a band takes whole cache lines of them.
    static constexpr double kBandChannels = 128;
    // Lines near a border can leave out the taps in the padding, but each such choice is a kernel.
    static constexpr Index kMostSkippingTaps = 7;
    static constexpr double kMostShareToSkip = 0.96;
    static constexpr Index kMostClippingKernels = 25;  // as for a 5 x 5 window
    // A stream is convolved this many outputs at a time, or fewer if they take more new values.
    static constexpr Index kStreamSteps = 64;
    static constexpr Index kStreamValues = 65536;
  };

  // ---- The steps of audio models

  struct Signals {
    // The most outputs of a tile. Beside its sums it holds the vectors or the weights of a step,
    // whichever are fewer, and one of the others; without FMA, also a product.
    static constexpr int tile_outputs(int registers, bool has_fma, int vectors) {
      int outputs = kMostTileOutputs;
      while (outputs * vectors + std::min(outputs, vectors) + (has_fma ? 1 : 2) > registers)
        --outputs;
      return outputs;
    }
    static constexpr int kMostTileOutputs = 12;
    static constexpr int kMostTileVectors = 8;
    // A step of a tile takes as long as its multiply-adds, its loads or their latency, in half
    // cycles. Most taps are not aligned, so some of their vectors cross a cache line.
    static constexpr double step_cost(double outputs, double vectors) {
      return std::max({outputs * vectors, outputs + 1.5 * vectors, 9.0});
    }
    // With 16 registers, a tile that is longer than a granule has few outputs, and so loads many
    // unaligned vectors. It has to be this much cheaper by the estimate.
    static constexpr double kMostCostOfLongTile = 0.88;
    // Generated code has about this many products to a round of a loop. With four times as many, a
    // layer's code no longer stays decoded, and takes a tenth longer.
    static constexpr Index kProductsPerRound = 48;
    // A product of up to this depth is cheaper as a formula, which needs no step of its own.
    static constexpr Index kDeepestFormula = 2;
    // A step of its own costs about as much as this many more weights for each output. So small
    // groups of a convolution are one product, with zeros between them.
    static constexpr Index kZerosPerGroup = 8;
    // The operations of one step. Each is generated again for every vector of a tile.
    static constexpr Index kMostFusedOperations = 32;
  };

  // ---- Networks

  struct Networks {
    // So few values are reduced by a formula, which can join those around it.
    static constexpr Index kLongestReducingFormula = 2;
    // Indices that make up to this many evenly spaced stretches are cheaper as slices.
    static constexpr std::size_t kMostStretches = 3;
    // With more pieces, the jobs that write them cost more than one copy of the whole.
    static constexpr std::size_t kMostPieces = 64;
    // What one kernel takes. More would mostly spill registers.
    static constexpr std::size_t kMostLeaves = 12;
    static constexpr std::size_t kMostOperations = 48;
    // A constant is repeated up to this many values, if its rows would not fill their vectors.
    static constexpr Index kMostRepeatedValues = 1024;
    // Beyond this many rows, a product gains more from rows that are neighbours than from more.
    static constexpr Index kEnoughRows = 4 * Index{kMostTileRows};
    // What the convolution op spends before its first product, in multiply-adds of vectors.
    static constexpr double kConvolutionCall = 4 * Convolution::kCall;
    // Trying other ways to convolve takes load time. Full tiles come this close to the least cost.
    static constexpr double good_enough(double least) {
      return 1.15 * least + 2 * kConvolutionCall;
    }
    // A padded image has kernels for its edges and corners, and generating them is most of the time
    // of a load. That gains nothing from this depth on, nor on this small a share of a run.
    static constexpr Index kLeastDepthOnHighway = 128;
    static constexpr double kMostShareOnHighway = 0.01;
  };

  // ---- Recurrent layers

  // Up to this size of weights, a time loop in one kernel saves more than it loses by reading them
  // from L2. Generated code has an instruction for each vector of them, so narrow vectors get less.
  [[nodiscard]] Index most_sequence_bytes() const {
    return std::clamp<Index>(2048 * unit.lanes * kFloatBytes, 32 * 1024, 80 * 1024);
  }
  // With this many streams, the tiles of a product beat taking each through the time loop alone.
  static constexpr Index kLeastBatchForTiles = 4;
  // Pairs of streams beat the tiles in any batch, if this many steps share the cost of a call.
  static constexpr Index kLeastStepsForPairs = 8;
  // Streams go in the lanes if units would leave a quarter of them empty, which pays for
  // transposing each step's inputs and outputs.
  [[nodiscard]] bool puts_streams_in_lanes(Index units) const {
    return 4 * units <= 3 * round_up(units, unit.lanes);
  }
  // The rows (steps times streams) of one input product. If a pass's weights fit half of L2, a few
  // tiles are enough. If not, each block reads the input weights from further out and pushes the
  // recurrent ones out of L2, so blocks are long.
  [[nodiscard]] Index input_rows(Index weight_bytes) const {
    return weight_bytes <= caches.l2 / 2 ? 48 : 192;
  }

  // The chains of each sum of a sequence kernel. With the gates they make up to 8, which hide the
  // latency of two FMA units. One gate alone waits for its loads.
  static constexpr int sequence_chains(int gates) { return gates == 1 ? 4 : 2; }
  // The rest serve sequence_schedule.h. On demand, one gate is multiplied at a time, in this many
  // chains; and h takes a register for each unit, beside those of the cell and its constants.
  static constexpr int kChainsOnDemand = 4;
  static constexpr int kRegistersOnDemand = 16;
  // What the gates of one block need beside the sums. With few registers, constants stay in memory.
  static constexpr int gate_registers(bool is_lean, bool is_roomy) {
    return !is_lean ? 10 : is_roomy ? 5 : 4;
  }
  // The products of this many rows take about as long as a block's gates.
  static constexpr Index kLastSequenceRows = 16;
  static constexpr Index kInstructionsPerActivation = 10;
  // Two streams or layers of up to this many blocks share a kernel. Larger ones wait too little for
  // their gates to gain from that. The gates of one leave all but these registers to the other.
  static constexpr Index kMostPairedBlocks = 2;
  static constexpr int kPairedGateRegisters = 8;

  // ---- Pooling

  struct Pooling {
    // The buffer between two passes, in floats, is half of L1, and most of the stack allowed.
    static constexpr Index kBufferFloats = 3968;
    // Without a buffer, a band has about this many values. Its blocks then run for long enough to
    // be prefetched, and still find each other's lines in a cache. Border blocks of few channels
    // use little of each line, and a strided backward pass goes over its band once for each phase,
    // so theirs must stay in L2. Threads need more bands to share out.
    static constexpr Index band_values(std::size_t threads, Index channels,
                                       bool has_phases = false) {
      return threads > 1 ? 16384 : channels < 16 || has_phases ? 65536 : 262144;
    }
    // More channels than this in a piece would only make its rows shorter, and so overlap more.
    static constexpr Index kWidestPiece = 128;

    // Vectors in flight. They hide the latency of a maximum or an addition, and share the tap
    // loops.
    static constexpr int kHighwayTile = 4;
    static constexpr Index kJitTile = 8;
    // Along 64 or more adjacent values, Highway's tile needs no list, and can be as long.
    static constexpr int run_vectors(Index lanes) { return lanes < 16 ? 8 : 4; }
    // Highway lists about this many vectors of a short line, to fill its tiles from several lines.
    static constexpr Index kListedVectors = 12;
    // Generated code holds some columns of a row for overlapping windows to share. Wider windows
    // have so many columns at the borders, which share nothing, that two passes are faster.
    static constexpr Index held_columns(int registers) { return std::min(registers - 6, 16); }
    static constexpr Index kWidestSharing = 4;

    // Costs, in units of taking one vector of taps, which is 1 or 2 cycles.
    static constexpr double kBlockCost = 100;       // to set up a block, and likewise a pass
    static constexpr double kPieceCost = 4;         // per position, since pieces are not prefetched
    static constexpr double kPlanesRowCost = 5;     // the call of a row's code
    static constexpr double kScalarLoopCost = 3;    // a scalar target, or a row of its taps
    static constexpr double kScalarTapCost = 0.8;   // one scalar tap
    static constexpr double kClearCost = 1.0 / 16;  // per float
    // A vector of running maxima: three comparisons and two stores, and its share of the sources
    // that all `together` targets have in common.
    static constexpr double running_cost(double kernel, double together) {
      return 5 + kernel / together;
    }
    // They run on Highway, so they have to beat generated blocks by this much.
    static constexpr double kGeneratedBlocksGain = 1.35;
    // A vector of targets. Codes take more instructions, and they and roots are stored out of line.
    static constexpr double vector_cost(double taps, bool reads_codes, bool writes_codes,
                                        bool has_root) {
      if (reads_codes || writes_codes) return 2 * taps + (writes_codes ? 16 : 5);
      return taps + (has_root ? 20 : 3);
    }
    // The same in generated code and in Highway's runs, where a tile's vectors lie at known offsets
    // and its codes are handled in line.
    static constexpr double fixed_vector_cost(double taps, bool has_codes, bool backward) {
      if (has_codes) return 1.5 * taps + (backward ? 2 : 5);
      return taps + (backward ? 1.5 : 3);
    }
    // Only AVX-512 loads a part of a vector as fast as a whole one.
    static constexpr double part_cost(Index lanes) { return lanes == 16 ? 1 : 2.5; }
    // A target whose taps lie in the lanes: each row ends in a part vector, and the lanes are
    // merged.
    static constexpr double cost_along_taps(double rows, double vectors) {
      return vectors + 2 * rows + 8;
    }
    // A unit takes about as long as this many multiply-adds, which decide on threads.
    static constexpr double kWorkPerUnit = 64;

    // Generated code lays vectors along the channels only. From this many on, so does Highway.
    static constexpr Index kLeastJitChannels = 8;
    // Positions a multiple of this apart meet in a few sets of L1, which holds 8 lines in each.
    static constexpr Index kCollidingBytes = 1024;
    static constexpr Index kCollidingTaps = 8;
  };

  // ---- Rows

  // This many chains hide the latency of an addition or a maximum. Generated code, which knows the
  // size, takes up to twice as many.
  static constexpr int kFoldChains = 4;
  // Softmax interleaves the exponentials of this many rows. More would spill their constants.
  static constexpr int kBundle = 4;
  // Each pass of softmax or layer norm over a row ends in a long chain of latencies. Taking a few
  // short rows through a pass together lets those chains overlap.
  static constexpr Index kRowsTogether = 8;
  static constexpr Index kShortRow = 256;
  // From this many short rows on, combining their lanes together pays for setting that up. Short
  // means up to so many vectors.
  static constexpr Index kLeastNarrowItems = 16;
  static constexpr Index kShortItemVectors = 3;
  // From this many results on, asking the CPU about an overflow is quicker than looking at each.
  static constexpr Index kManyResults = 32;
  // The CPU cannot look past the end of a bag, whose length it mispredicts. So before each bag,
  // this many cache lines of the rows from its end on are asked for.
  static constexpr Index kLinesAhead = 48;
};

}  // namespace turnpike::detail
