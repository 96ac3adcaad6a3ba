// The sizes and the seeded data of one case. All contestants share its buffers.
#pragma once

#include <turnpike/turnpike.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>

#include "bench/spec.h"
#include "support/random.h"

namespace bench {

namespace tp = turnpike;

enum class Family { recurrent, pool, dense, conv, matmul, elementwise, other };

// What a case is fed. docs/benchmarking.md describes each.
enum class Signal { noise, unbiased, silence, restored, faded, decayed };

struct Problem {
  explicit Problem(const std::string& text);
  // Gives the output, and any input that the op updates, its seeded values again.
  void reset();
  // Whether this is a forward pooling with one window, which covers the plane.
  [[nodiscard]] bool pools_whole_plane() const;

  std::string op;
  Family family = Family::other;
  // A matrix of rows by n, or a product of rows by k with n by k. For a recurrent layer rows is the
  // batch, k the input and n the hidden size; for a pooling they are the batch, the plane and the
  // channels. A softmax is along the middle axis of rows by n by k. For a convolution or a matmul,
  // rows is the batch.
  Index rows = 1;
  Index k = 1;
  Index n = 1;
  Index steps = 1;
  tp::ElementwiseOp elementwise = {};
  tp::RecurrentDesc layer;
  tp::WeightStorage storage = {};
  Signal signal = Signal::noise;
  tp::PoolDesc pool;
  tp::PoolShape pool_shape;
  bool backward = false;
  // For a stream, the convolution of its history and one call's frames.
  tp::ConvDesc conv;
  tp::ConvShape conv_shape;
  tp::MatMulDesc matmul;

  // Recurrent: x, then per direction PyTorch's four tensors. Pooling: x, dy. Dense and
  // convolution: x, weights, bias; for a stream, then x's two parts: the history and the frames.
  std::vector<std::span<float>> in;
  std::span<float> out;
  std::vector<std::int64_t> indices;

  // The least work: arithmetic, and `passes` passes over `bytes`.
  double flops = 0;
  double bytes = 0;
  double passes = 1;

 private:
  struct Saved {
    std::span<float> buffer;
    std::vector<float> values;
  };

  std::span<float> add(std::initializer_list<Index> factors, double scale = 1);
  // Returns the scale of the inputs.
  double read_signal(Spec& spec, std::initializer_list<Signal> others = {Signal::faded});
  // Returns the bytes of a weight.
  double read_storage(Spec& spec);
  void read_recurrent(Spec& spec);
  void read_shape(Spec& spec);
  void read_pool(Spec& spec);
  void read_dense(Spec& spec);
  void read_conv(Spec& spec);
  void read_stream_conv(Spec& spec);
  void add_conv_tensors(Spec& spec);
  void read_matmul(Spec& spec);
  void read_optimiser(Spec& spec);
  void read_rows(Spec& spec);
  void save(std::span<float> buffer);

  test::Random random_{1};
  std::vector<std::unique_ptr<float, decltype(&std::free)>> memory_;
  std::vector<Saved> saved_;
};

// A call, with everything made and bound beforehand. Its first use starts from a zero state.
using Call = std::function<void()>;

// Throws std::runtime_error if the plan cannot be made; returns nothing if the JIT declines.
std::optional<Call> turnpike_call(Problem& problem, const tp::Options& options,
                                  std::string& description);

}  // namespace bench
