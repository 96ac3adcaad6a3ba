// Takes a graph through the passes, and makes a player's layers.
#include "graph/lowering.h"
#include "graph/player.h"
#include "ops/normalize_layers.h"
#include "ops/recurrent_layer.h"
#include "runtime/budget.h"

namespace turnpike::detail::graph {

namespace {

// Charges the frames that settling will play, before any of them.
void spend_on_settling(const Graph& graph) {
  constexpr Index kPerChannel = 16;  // multiply-adds that an activation or a call is worth
  constexpr Index kPerRecurrentLayer = 2048;
  constexpr double kBytesPerMultiplyAdd = 1.0 / 256;
  Index work = 0;
  Index frames = kMaxLanes;
  for (const Node& node : graph.nodes) {
    work += std::ssize(node.values) + kPerChannel * node.channels;
    if (!node.recurrence) continue;
    frames = graph.look_back + kSettlingFrames;
    for (const Recurrence::Weights& w : node.recurrence->layers)
      work += std::ssize(w.input) + std::ssize(w.recurrent) + kPerRecurrentLayer;
  }
  Budget::spend("frames to settle", frames, static_cast<double>(work) * kBytesPerMultiplyAdd);
}

}  // namespace

struct Player::Planning {
  Player& player;
  Planner& planner;
  const Graph& graph;
  const Schedule& schedule;
  const Arena& arena;
  std::vector<float> states = {};  // before the first frame
  SignalKernels kernels = {};

  // The limits on the arena and on nodes keep every place and count within 32 bits.
  static std::int32_t narrow(Index value) { return static_cast<std::int32_t>(value); }

  Operand add_place(int n) {
    const Reference& reference = schedule.references[n];
    const Home& home = arena.homes[reference.node];
    const Index start = home.start + reference.first * home.pitch;
    player.settled_places_.push_back(narrow(start + home.column - reference.delay));
    player.rings_.push_back(narrow(home.ring));
    player.ring_ends_.push_back(narrow(start + home.ring));
    return {narrow(std::ssize(player.rings_) - 1),
            narrow(graph.nodes[n].channels),
            narrow(home.pitch),
            narrow(start),
            narrow(home.ring),
            narrow(home.history)};
  }

  void add_cue(const SignalLayer::Entry& signal) {
    player.cues_.push_back({signal, narrow(std::ssize(player.rings_)), 0});
  }

  Operand add_result(int n) {
    const Operand result = add_place(n);
    if (result.ring == 0) return result;
    ++player.cues_.back().lines;
    return player.lines_.emplace_back(result);
  }

  Step signal_step(const FusedStep& fused) {
    LoweredStep lowered = lower(planner, kernels, graph, schedule, arena, fused);
    add_cue(lowered.layer->entry());
    for (std::size_t i = 0; i < lowered.operands.size(); ++i)
      i < fused.results.size() ? add_result(lowered.operands[i]) : add_place(lowered.operands[i]);
    return {std::move(lowered.layer)};
  }

  std::unique_ptr<const Layer> recurrent_layer(const Node& node) {
    const Recurrence& recurrence = *node.recurrence;
    std::vector<RecurrentWeights> weights;
    weights.reserve(recurrence.layers.size());
    for (const Recurrence::Weights& w : recurrence.layers)
      weights.push_back({recurrence.format, w.input, w.recurrent, w.input_bias, w.recurrent_bias});
    const RecurrentDesc desc = {recurrence.cell, graph.nodes[node.from[0]].channels, node.channels,
                                std::ssize(weights)};
    player.stacks_.push_back(std::make_unique<RecurrentStack>(planner, desc, weights));
    auto layer = std::make_unique<RecurrentLayer>(*player.stacks_.back(),
                                                  RecurrentStateDesc{1, SignalShape::kBlock});
    const std::size_t start = states.size();
    states.resize(start + round_up(layer->needs().state, kMaxLanes));
    std::ranges::copy(recurrence.h, layer->h(&states[start]).begin());
    std::ranges::copy(recurrence.c, layer->c(&states[start]).begin());
    return layer;
  }

  Step step_by_frames(int n) {
    const Node& node = graph.nodes[n];
    Step step = {nullptr};
    add_cue({});
    step.state = std::ssize(states);
    if (node.kind == Kind::recurrent) {
      step.layer = recurrent_layer(node);
    } else {
      step.layer = planner.on_highway(
          [&] { return std::make_unique<SoftmaxLayer>(planner, SoftmaxDesc{node.channels}); });
    }
    step.input = add_place(node.from[0]);
    step.output = add_result(n);
    const Index widest = std::max(step.input.channels, step.output.channels);
    player.frames_buffer_ = std::max(player.frames_buffer_, widest * SignalShape::kBlock);
    player.scratch_ = std::max(player.scratch_, step.layer->needs().scratch);
    return step;
  }
};

Player::Player(Planner& planner, Graph graph, LeftOut left_out)
    : copy_(planner.highway_kernel(CopyShape{})),
      transpose_(planner.highway_kernel(CopyShape{.transpose = true})) {
  for (std::size_t pass = 0; pass < kRewrites.size(); ++pass) {
    // Highway's tiles apply a weight for each channel faster than its interpreter does.
    if (kRewrites[pass] == unroll_products && !planner.may_generate()) continue;
    if (!left_out[pass]) graph = kRewrites[pass](std::move(graph));
  }
  const Schedule steps = schedule(graph, !left_out[kFuse]);
  const Arena arena = lay_out(graph, steps, !left_out[kShareMemory]);
  spend_on_settling(graph);
  Planning planning = {*this, planner, graph, steps, arena};
  input_ = planning.add_place(0);
  for (const FusedStep& step : steps.steps) {
    const Kind kind = graph.nodes[step.nodes[0]].kind;
    steps_.push_back(kind == Kind::formula || kind == Kind::product
                         ? planning.signal_step(step)
                         : planning.step_by_frames(step.nodes[0]));
  }
  output_ = planning.add_place(graph.output);
  for (auto* list : {&settled_places_, &rings_, &ring_ends_})
    list->resize(round_up(std::ssize(*list), kPlacesPerRound));
  states_ = std::ssize(planning.states);
  sheets_ = arena.sheets;
  arena_ = arena.size;
  settle(planning.states, graph.look_back);
}

}  // namespace turnpike::detail::graph
