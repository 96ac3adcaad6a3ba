#include "bench/contestants.h"

#include <turnpike/openmp.h>

#include <algorithm>
#include <stdexcept>

#include "bench/memory.h"
#include "bench/peers/peers.h"
#include "bench/referee.h"

namespace bench {
namespace {

std::optional<Contestant> ours(Problem& problem, const tp::Options& options, Referee& referee) {
  Contestant c = {tp::name(options.backend), [&problem, options] {
                    std::string description;
                    return turnpike_call(problem, options, description).value_or(Call());
                  }};
  const double before = heap_bytes();
  const std::optional<Call> call = turnpike_call(problem, options, c.label);
  if (!call) return {};
  c.counters = {{"heap_bytes", heap_bytes() - before},
                {"flops", problem.flops},
                {"bytes", problem.bytes},
                {"passes", problem.passes}};
  if (problem.network && problem.storage != tp::WeightStorage::f32)
    c.counters["error"] = referee.check_halved(c.name, *call);
  else
    referee.check(c.name, *call);
  // A backward max would be timed with the forward pass that makes its indices.
  if (problem.pool.indices == tp::PoolIndices::none)
    c.counters["create_us"] =
        1e6 * median({seconds_of(c.make), seconds_of(c.make), seconds_of(c.make)});
  return c;
}

struct Entrant {
  Way way;
  Call call;
  double time;
  std::string version;
  std::map<std::string, double> counters = {};
};

// Sorts the entrants by their times over some rounds.
void race(std::vector<Entrant>& entrants, Timer& timer, int rounds, double seconds) {
  if (entrants.size() < 2) return;
  std::vector<Call> calls(entrants.size());
  std::ranges::transform(entrants, calls.begin(), &Entrant::call);
  const std::vector<Bursts> bursts = timer.rounds(calls, rounds, seconds);
  for (std::size_t i = 0; i < entrants.size(); ++i)
    entrants[i].time = paired_ratio(bursts[i], bursts[0]);
  std::ranges::sort(entrants, {}, &Entrant::time);
}

std::optional<Contestant> fastest(const std::string& name, std::vector<Entrant> entrants,
                                  Timer& timer) {
  if (entrants.empty()) return {};
  const auto drop_slower = [&](double factor, double margin) {
    std::erase_if(entrants, [limit = factor * entrants[0].time + margin](const Entrant& entrant) {
      return entrant.time > limit;
    });
  };
  // A first call is cold, and may generate code, so it rules out only the hopeless.
  std::ranges::sort(entrants, {}, &Entrant::time);
  drop_slower(2, 0.1);
  race(entrants, timer, 5, 0.2);
  drop_slower(1.4, 0);
  race(entrants, timer, 25, 0.4);
  const Entrant& best = entrants[0];
  return Contestant{name, best.way.make, best.version + ": " + best.way.name, best.counters};
}

std::vector<Entrant> entrants(const Peer& peer, Problem& problem, int threads, Referee& referee) {
  std::vector<Entrant> all;
  for (const Way& way : peer.ways(problem, threads)) {
    problem.reset();
    if (const Call call = way.make()) {
      const double seconds = referee.check(peer.name + (" (" + way.name + ")"), call);
      all.push_back({way, call, seconds, peer.version});
    }
  }
  return all;
}

std::vector<Entrant> entrants(const std::vector<const tp_bench_player*>& libraries,
                              Problem& problem, Referee& referee) {
  std::vector<Entrant> all;
  for (const tp_bench_player* player : libraries) {
    const Way way = {player->way, [player, &problem] { return player_call(*player, problem); }};
    const Call call = way.make();
    if (!call) continue;
    Entrant& entrant = all.emplace_back(Entrant{way, call, 0, player->version});
    if (!player->is_yardstick)
      entrant.counters["difference"] =
          referee.check_roughly(player->name + (" (" + way.name + ")"), call);
    entrant.time = seconds_of(call);
  }
  return all;
}

// The others measure Turnpike against itself, on a plain twin of the case.
bool is_for_peers(const Problem& problem) {
  return problem.storage == tp::WeightStorage::f32 &&
         (problem.signal == Signal::noise || problem.signal == Signal::unbiased);
}

}  // namespace

std::vector<Contestant> contestants(Problem& problem, const Players& players, int threads,
                                    Timer& timer) {
  // Without the cache, each plan pays for its code, and has its own copy.
  tp::set_jit_limits({.cached_kernels = 0});
  const tp::Executor executor = threads > 1 ? tp::openmp_executor(threads) : tp::Executor{};
  Referee referee(problem);
  std::vector<Contestant> all;
  const auto enter = [&](const std::optional<Contestant>& c) {
    if (c) all.push_back(*c);
  };
  enter(ours(problem, {.backend = tp::Backend::automatic, .executor = executor}, referee));
  if (all.empty()) throw std::runtime_error("Turnpike does not support this case");
  all.push_back({"control", all[0].make, all[0].label});
  for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::jit})
    enter(ours(problem, {.backend = backend, .executor = executor}, referee));
  if (problem.family == Family::model) {
    all[0].counters["frames"] = static_cast<double>(problem.steps);
    for (const auto& [name, libraries] : players)
      enter(fastest(name, entrants(libraries, problem, referee), timer));
  } else if (problem.network) {
    all[0].counters["calls"] = static_cast<double>(problem.network->calls);
    for (const Peer& peer : peers()) {
      if (peer.seconds_to_load)
        enter(fastest(peer.name, entrants(peer, problem, threads, referee), timer));
    }
  } else if (is_for_peers(problem)) {
    for (const Peer& peer : peers())
      enter(fastest(peer.name, entrants(peer, problem, threads, referee), timer));
  }
  return all;
}

}  // namespace bench
