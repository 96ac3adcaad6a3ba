// The sizes and the seeded data of one case. All contestants share its buffers.
#pragma once

#include <turnpike/turnpike.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>

#include "bench/spec.h"

namespace bench {

namespace tp = turnpike;

enum class Family { recurrent, pool, dense, elementwise, other };

struct Problem {
  explicit Problem(const std::string& text);
  // Gives every buffer its seeded values again.
  void reset();

  std::string op;
  Family family = Family::other;
  // A matrix of rows by n, or a product of rows by k with n by k. For a recurrent layer rows is the
  // batch, k the input and n the hidden size; for a pooling they are the batch, the plane and the
  // channels.
  Index rows = 1;
  Index k = 1;
  Index n = 1;
  Index steps = 1;
  tp::ElementwiseOp elementwise = {};
  tp::RecurrentDesc layer;
  tp::WeightStorage storage = {};
  bool silence = false;
  tp::PoolDesc pool;
  tp::PoolShape pool_shape;
  bool backward = false;

  // Recurrent: x, then per direction PyTorch's four tensors. Pooling: x, dy. Dense: x, weights,
  // bias.
  std::vector<std::span<float>> in;
  std::span<float> out;
  std::vector<std::int64_t> indices;

  // The least work: arithmetic, and `passes` passes over `bytes`.
  double flops = 0;
  double bytes = 0;
  double passes = 1;

 private:
  struct Storage {
    std::unique_ptr<float, decltype(&std::free)> memory;
    Index count;
    double scale;
  };

  std::span<float> add(std::initializer_list<Index> factors, double scale = 1);
  void read_recurrent(Spec& spec);
  void read_shape(Spec& spec);
  void read_pool(Spec& spec);
  void read_rows(Spec& spec);

  std::vector<Storage> storage_;
};

// A call, with everything made and bound beforehand. Its first use starts from a zero state.
using Call = std::function<void()>;

// Throws std::runtime_error if the plan cannot be made; returns nothing if the JIT declines.
std::optional<Call> turnpike_call(Problem& problem, const tp::Options& options,
                                  std::string& description);

// A peer's ways to run the case, of which the fastest is timed; none if it has no such op.
struct Peer {
  const char* name;
  std::string version;
  std::vector<Call> (*calls)(Problem& problem, int threads);
};

std::vector<Peer> peers();
Peer onednn_peer();
Peer onnxruntime_peer();
Peer eigen_peer();

// Prints the FMA peak, and the size and read bandwidth of each level of memory, as JSON.
void print_machine_limits();

}  // namespace bench
