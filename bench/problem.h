// The sizes and the seeded data of one case. All contestants share its buffers.
#pragma once

#include <turnpike/turnpike.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "bench/network_case.h"
#include "bench/spec.h"
#include "support/random.h"

namespace bench {

namespace tp = turnpike;

enum class Family {
  recurrent,
  pool,
  dense,
  conv,
  matmul,
  elementwise,
  formula,
  reduction,
  model,
  network,
  other
};

// What a case is fed. docs/benchmarking.md describes each.
enum class Signal { noise, unbiased, silence, restored, faded, decayed };

struct NamedFormula;

struct Window {
  Index first;
  Index taps;
};
// That of output i, along one axis of an adaptive pooling.
Window adaptive_window(Index size, Index outputs, Index i);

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
  // channels. A softmax or a reduction is along the middle axis of rows by n by k. For a
  // convolution or a matmul, rows is the batch. For a model, steps is the frames of a call.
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
  // An activation on its own has no formula.
  const NamedFormula* formula = nullptr;
  tp::ActivationKind activation = {};
  tp::ReductionOp reduction = {};
  tp::EmbeddingBagKind bag = {};
  // An adaptive pooling. `pool` is the plain one with the same windows, unless they are uneven.
  std::optional<tp::PoolDesc> adaptive;
  bool uneven = false;
  std::filesystem::path model_file;
  tp::AudioModelDesc model;
  // How many calls it takes to use up the input. Each has all of `out`.
  Index calls = 1;
  // An ONNX model, which has its own buffers in place of `in` and `out`.
  std::unique_ptr<NetworkCase> network;

  // Recurrent: x, then per direction PyTorch's four tensors. Pooling: x, dy. Dense and
  // convolution: x, weights, bias; for a stream, then x's two parts: the history and the frames.
  std::vector<std::span<float>> in;
  std::span<float> out;
  std::vector<std::int64_t> indices;
  // The output of argmax and argmin, in place of `out`.
  std::vector<std::int64_t> positions;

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
  double read_storage(Spec& spec, const char* key = "weights");
  void read_recurrent(Spec& spec);
  void read_shape(Spec& spec);
  void read_pool(Spec& spec);
  void read_dense(Spec& spec);
  void read_conv(Spec& spec);
  void read_stream_conv(Spec& spec);
  void add_conv_tensors(Spec& spec);
  void read_matmul(Spec& spec);
  void read_formula(Spec& spec);
  void read_activation_alone(Spec& spec);
  void read_reduction(Spec& spec);
  void read_adaptive_pool(Spec& spec);
  void read_embedding_bag(Spec& spec);
  void read_model(Spec& spec);
  void read_network(Spec& spec);
  void read_optimiser(Spec& spec);
  void read_rows(Spec& spec);
  void save(std::span<float> buffer);

  test::Random random_{1};
  std::vector<std::unique_ptr<float, decltype(&std::free)>> memory_;
  std::vector<Saved> saved_;
};

// A call, with everything made and bound beforehand. Its first use starts from a zero state, or
// for an amp model from the settled one.
using Call = std::function<void()>;

// Each use gives `play` the next block of a model's input, and the first again after the last.
template <typename Play>
Call block_by_block(const Problem& problem, const Play& play) {
  return [play, input = problem.in[0], output = problem.out,
          block = problem.in[0].size() / problem.calls, at = std::size_t{0}]() mutable {
    play(input.subspan(at, block), output);
    at = at + block == input.size() ? 0 : at + block;
  };
}

// Throws std::runtime_error if the plan cannot be made; returns nothing if the JIT declines.
std::optional<Call> turnpike_call(Problem& problem, const tp::Options& options,
                                  std::string& description);

}  // namespace bench
