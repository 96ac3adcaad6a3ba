#include "bench/players.h"

#include <dlfcn.h>

#include <stdexcept>

namespace bench {

void add_player(Players& players, const std::filesystem::path& path) {
  // A bare file name would be looked for among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto* player = static_cast<const tp_bench_player*>(dlsym(library, "tp_bench_player_v1"));
  if (player == nullptr)
    throw std::runtime_error("it does not export tp_bench_player_v1; see bench/player.h");
  if (!player->name || !player->version || !player->way || !player->open || !player->process ||
      !player->close)
    throw std::runtime_error("a member of its tp_bench_player_v1 is null");

  // Results are filed under SPEC/NAME.
  const std::string name = player->name;
  const std::set<std::string> taken = {"",    "automatic", "control",     "highway",
                                       "jit", "onednn",    "onnxruntime", "eigen"};
  if (taken.contains(name) || name.find('/') != std::string::npos)
    throw std::runtime_error("a player cannot be named \"" + name + "\"");
  players[name].push_back(player);
}

Call player_call(const tp_bench_player& player, const Problem& problem) {
  void* opened =
      player.open(problem.model_file.c_str(), problem.model.size, static_cast<int>(problem.steps));
  if (opened == nullptr) return {};
  return block_by_block(
      problem, [process = player.process, model = std::shared_ptr<void>(opened, player.close)](
                   std::span<const float> input, std::span<float> output) {
        process(model.get(), input.data(), output.data());
      });
}

}  // namespace bench
