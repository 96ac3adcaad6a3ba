#include "ops/product_depth.h"

namespace turnpike::detail {

std::vector<Index> DepthBlock::depths() const {
  std::vector<Index> all;
  for (std::size_t t = 0; t < taps.size(); ++t) {
    for (Index k = 0; k < taps[t].run; ++k) all.push_back(starts[t] + k * depth_step);
  }
  return all;
}

namespace {

// All taps in one block. Short taps share a chain, and a long one is cut into nearly equal chains.
DepthBlock cut_into_chains(const std::vector<Tap>& taps, Index x_step, int fold) {
  DepthBlock all = {0, {}, {}, fold};
  Index depth = 0;
  Index in_chain = 0;
  for (const Tap& tap : taps) {
    const Index steps = tap.run / fold;
    const Index pieces = std::max<Index>(1, ceil_div(steps, kProductChain));
    // Whole rounds of an unrolled loop, as far as that goes.
    static_assert(kProductChain % Tuning::kProductsPerRound == 0);
    const Index longest = round_up(ceil_div(steps, pieces), Tuning::kProductsPerRound);
    for (Index done = 0; done < steps; done += longest) {
      const Index run = std::min(longest, steps - done);
      if (in_chain + run > kProductChain) {
        all.taps.back().ends_chain = true;
        in_chain = 0;
      }
      in_chain += run;
      all.taps.push_back({tap.offset + done * fold * x_step, run});
      all.starts.push_back(depth + done * fold);
    }
    if (steps > 0) all.taps.back().skip = tap.skip / fold;
    depth += tap.run + tap.skip;
  }
  // With no depth, the sums are the bias.
  if (all.taps.empty()) all = {0, {Tap{}}, {0}, fold};
  all.taps.back().ends_chain = true;
  return all;
}

}  // namespace

std::vector<DepthBlock> cut_in_order(const std::vector<Tap>& taps, Index x_step, int fold) {
  const DepthBlock all = cut_into_chains(taps, x_step, fold);
  const Index chains = std::ranges::count(all.taps, true, &Tap::ends_chain);
  const Index per_block = chains <= kMostProductChains ? chains : kChainsPerDepthBlock;
  std::vector<DepthBlock> blocks;
  Index ended = 0;
  for (std::size_t t = 0; t < all.taps.size(); ++t) {
    Tap tap = all.taps[t];
    if (ended == per_block * std::ssize(blocks)) blocks.push_back({tap.offset, {}, {}, fold});
    tap.offset -= blocks.back().x_offset;
    blocks.back().taps.push_back(tap);
    blocks.back().starts.push_back(all.starts[t]);
    ended += tap.ends_chain ? 1 : 0;
  }
  return blocks;
}

std::vector<Tap> taps_within(const std::vector<Tap>& taps, Index x_step,
                             const std::vector<Span>& spans) {
  std::vector<Tap> taken;
  Index taken_to = 0;
  for (const Span& span : spans) {
    Index depth = 0;
    for (const Tap& tap : taps) {
      const Span both = {std::max(depth, span.begin), std::min(depth + tap.run, span.end)};
      if (both.size() > 0) {
        if (!taken.empty()) taken.back().skip = both.begin - taken_to;
        taken.push_back({tap.offset + (both.begin - depth) * x_step, both.size()});
        taken_to = both.end;
      }
      depth += tap.run;
    }
  }
  if (taken.empty()) taken.emplace_back();
  return taken;
}

DepthBlock cut_interleaved(const Tap& tap, Index x_step, int chains) {
  DepthBlock block = {tap.offset, {}, {}, chains};
  for (Index i = 0; i < std::min<Index>(chains, tap.run); ++i) {
    block.taps.push_back({i * x_step, ceil_div(tap.run - i, chains), true});
    block.starts.push_back(i);
  }
  return block;
}

}  // namespace turnpike::detail
