#include "graph/arena.h"

#include <map>

#include "contract/signal.h"
#include "runtime/errors.h"

namespace turnpike::detail::graph {
namespace {

constexpr Index kBlock = SignalShape::kBlock;

// Rows that lie 5 cache lines apart, modulo 8, put their blocks into different sets of the cache.
Index sheet_pitch(Index ring) {
  const Index lines = (ring + kBlock) / kMaxLanes;
  return (round_up(lines - 5, 8) + 5) * kMaxLanes;
}

void lay_out_sheets(const Graph& graph, Arena& arena) {
  std::map<Index, Home> sheets;  // by width
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    Home& home = arena.homes[n];
    if (home.history == 0) continue;
    Index& ring = sheets[graph.nodes[n].channels].ring;
    home.column = ring + round_up(home.history, kMaxLanes);
    ring = home.column + kBlock;
  }
  for (auto& [width, sheet] : sheets) {
    sheet.start = arena.sheets;
    sheet.pitch = sheet_pitch(sheet.ring);
    arena.sheets += width * sheet.pitch;
  }
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    Home& home = arena.homes[n];
    if (home.history == 0) continue;
    const Home& sheet = sheets[graph.nodes[n].channels];
    home = {sheet.start, sheet.pitch, sheet.ring, home.history, home.column};
  }
}

}  // namespace

Arena lay_out(const Graph& graph, const Schedule& schedule, bool shares) {
  const std::vector<Node>& nodes = graph.nodes;
  const Index steps = std::ssize(schedule.steps);
  Arena arena = {std::vector<Home>(nodes.size())};
  std::vector<Index> last_step(nodes.size());
  const auto use = [&](int n, Index step) {
    const Reference& reference = schedule.references[n];
    Index& history = arena.homes[reference.node].history;
    history = std::max(history, reference.delay);
    last_step[reference.node] = step;
  };
  for (Index s = 0; s < steps; ++s) {
    for (const int n : schedule.steps[s].nodes) {
      use(n, s);
      for (const int from : nodes[n].from) use(from, s);
    }
  }
  use(graph.output, steps);
  lay_out_sheets(graph, arena);

  // A model has few widths, so memory is reused only for the same one. That which was freed last is
  // the likeliest to be in the cache.
  arena.size = arena.sheets;
  std::map<Index, std::vector<Index>> free_starts;
  std::vector<std::vector<int>> ending(steps + 1);
  const auto allocate = [&](int n) {
    Home& home = arena.homes[n];
    if (home.pitch != 0) return;
    home = {arena.size, kBlock};
    if (std::vector<Index>& starts = free_starts[nodes[n].channels]; !starts.empty()) {
      home.start = starts.back();
      starts.pop_back();
    } else {
      arena.size += nodes[n].channels * kBlock;
    }
    if (shares) ending[last_step[n]].push_back(n);
  };
  allocate(0);
  for (Index s = 0; s < steps; ++s) {
    for (const int result : schedule.steps[s].results) allocate(schedule.references[result].node);
    for (const int n : ending[s]) free_starts[nodes[n].channels].push_back(arena.homes[n].start);
  }
  if (arena.size > kLargestArena) {
    fail(ErrorCode::limit_exceeded,
         {"the model's histories and values take ", arena.size * kFloatBytes,
          " bytes, expected at most ", kLargestArena * kFloatBytes});
  }
  return arena;
}

}  // namespace turnpike::detail::graph
