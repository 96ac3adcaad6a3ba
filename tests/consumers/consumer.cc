// Runs an LSTM and a pooling, as a user's program would.
#include <turnpike/turnpike.h>

#include <cmath>
#include <cstdio>

namespace tp = turnpike;

int main() {
  const float ones[] = {1, 1, 1, 1};
  const auto lstm = tp::Recurrent::create({.input_size = 1, .hidden_size = 1},
                                          {.input = ones, .recurrent = ones});
  const auto pool =
      tp::Pool::create({.channels = 1, .axes = {{.size = 4, .kernel = 2, .stride = 2}}});
  if (!lstm || !pool) return 1;
  auto state = lstm->make_state();
  const float x[] = {1, 3, 2, -1};
  float h[1] = {};
  float pooled[2] = {};
  if (!state || !lstm->run({x, 1}, h, *state) || !pool->run(x, pooled)) return 2;

  const double gate = 1 / (1 + std::exp(-1.0));
  if (std::abs(h[0] - gate * std::tanh(gate * std::tanh(1.0))) > 1e-6 || pooled[0] != 3 ||
      pooled[1] != 2)
    return 3;
  // An error comes back as a value, also in a program without exceptions.
  if (tp::Pool::create({.channels = -1}).error().code() != tp::ErrorCode::invalid_argument)
    return 4;
  std::printf("%s\n%s\n", lstm->describe().data(), pool->describe().data());
  return 0;
}
