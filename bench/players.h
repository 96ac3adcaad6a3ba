// Loads the players of bench/player.h, and calls them.
#pragma once

#include "bench/player.h"
#include "bench/problem.h"

namespace bench {

// The libraries of each name.
using Players = std::map<std::string, std::vector<const tp_bench_player*>>;

// The library stays loaded. Throws std::runtime_error if it is not a player.
void add_player(Players& players, const std::filesystem::path& path);

// Returns nothing if the player declines the model.
Call player_call(const tp_bench_player& player, const Problem& problem);

}  // namespace bench
