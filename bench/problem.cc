#include "bench/problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "bench/activations.h"

namespace bench {
namespace {

// The smallest normal float is 1.2e-38.
constexpr double kSubnormal = 1e-39;

}  // namespace

std::span<float> Problem::add(std::initializer_list<Index> factors, double scale) {
  constexpr double kMostValues = 1 << 30;
  const double values = std::accumulate(factors.begin(), factors.end(), 1.0, [](double a, Index b) {
    return a * static_cast<double>(b);
  });
  if (values > kMostValues)
    throw std::runtime_error("a tensor would be over 4 GiB, which is the benchmark's limit");
  const auto count = static_cast<std::size_t>(values);
  auto* memory = static_cast<float*>(std::aligned_alloc(64, (count / 16 + 1) * 64));
  if (memory == nullptr) throw std::runtime_error("out of memory");
  memory_.emplace_back(memory, &std::free);
  std::ranges::copy(random_.values(static_cast<Index>(count), scale), memory);
  bytes += 4 * values;
  return {memory, count};
}

void Problem::save(std::span<float> buffer) {
  saved_.push_back({buffer, {buffer.begin(), buffer.end()}});
}

void Problem::reset() {
  for (const Saved& s : saved_) std::copy_n(s.values.data(), s.values.size(), s.buffer.data());
  std::ranges::fill(positions, -1);
}

bool Problem::pools_whole_plane() const {
  const auto whole = [](const tp::PoolAxis& a) { return a.kernel == a.size && a.pad_before == 0; };
  return family == Family::pool && !backward && !uneven &&
         std::ranges::all_of(std::span(pool.axes).first(pool_shape.rank), whole);
}

double Problem::read_signal(Spec& spec, std::initializer_list<Signal> others) {
  constexpr const char* kNames[] = {"noise", "unbiased", "silence", "restored", "faded", "decayed"};
  std::vector<std::string> names = {kNames[0]};
  for (const Signal other : others) names.emplace_back(kNames[static_cast<int>(other)]);
  if (const int choice = spec.choice("signal", names)) signal = others.begin()[choice - 1];
  return signal == Signal::faded ? kSubnormal : signal == Signal::silence ? 0 : 1;
}

double Problem::read_storage(Spec& spec, const char* key) {
  storage = static_cast<tp::WeightStorage>(spec.choice(key, {"f32", "f16", "bf16"}));
  return storage == tp::WeightStorage::f32 ? 4 : 2;
}

void Problem::read_recurrent(Spec& spec) {
  family = Family::recurrent;
  k = spec.number("input");
  n = spec.number("hidden");
  rows = spec.number("batch", 1);
  steps = spec.number("steps", 1);
  const double weight_bytes = read_storage(spec);
  const double level = read_signal(spec, {Signal::unbiased, Signal::silence});
  layer = {.cell = op == "lstm"  ? tp::Cell::lstm
                   : op == "gru" ? tp::Cell::gru
                                 : tp::Cell::rnn,
           .input_size = k,
           .hidden_size = n,
           .direction = static_cast<tp::Direction>(
               spec.choice("direction", {"forward", "reverse", "bidirectional"})),
           .storage = storage};
  const Index gates = op == "lstm" ? 4 : op == "gru" ? 3 : 1;
  const Index directions = layer.direction == tp::Direction::bidirectional ? 2 : 1;
  const double scale = 1 / std::sqrt(static_cast<double>(std::max(k, n)));
  // With biases, a state would not decay on silence.
  const double bias_scale = signal == Signal::noise ? scale : 0;
  in = {add({steps, rows, k}, level)};
  for (Index d = 0; d < directions; ++d) {
    for (const Index depth : {k, n}) in.push_back(add({gates, n, depth}, scale));
    for (int bias = 0; bias < 2; ++bias) in.push_back(add({gates, n}, bias_scale));
  }
  out = add({steps, rows, directions, n});
  passes = static_cast<double>(steps * directions);
  flops = 2 * passes * static_cast<double>(rows) * static_cast<double>(in[1].size() + in[2].size());
  bytes = weight_bytes * static_cast<double>(in[2].size() + (steps == 1 ? in[1].size() : 0));
}

void Problem::read_shape(Spec& spec) {
  const std::vector<Index> shape = spec.sizes("shape", 0);
  if (shape.size() < 3 || shape.size() > 5)
    throw std::runtime_error("shape: expected N x C and 1 to 3 spatial sizes");
  rows = shape[0];
  n = pool.channels = shape[1];
  pool_shape.rank = shape.size() - 2;
  for (std::size_t i = 0; i < pool_shape.rank; ++i) {
    pool.axes[i].size = shape[i + 2];
    k = std::min<Index>(k * shape[i + 2], INT32_MAX);
  }
  pool.layout =
      static_cast<tp::Layout>(spec.choice("layout", {"nchw", "nhwc", "nchw8c", "nchw16c"}));
  const Index block = pool.layout == tp::Layout::blocked8    ? 8
                      : pool.layout == tp::Layout::blocked16 ? 16
                                                             : 1;
  if (n % block != 0)
    throw std::runtime_error("shape: expected whole blocks of channels in this layout");
}

void Problem::read_pool(Spec& spec) {
  family = Family::pool;
  read_shape(spec);
  const std::size_t rank = pool_shape.rank;
  const auto kernel = spec.sizes("kernel", rank);
  const auto stride = spec.sizes("stride", rank, "1");
  const auto dilation = spec.sizes("dilation", rank, "1");
  const auto pad = spec.sizes("pad", rank, "0");
  for (std::size_t i = 0; i < rank; ++i)
    pool.axes[i] = {pool.axes[i].size, kernel[i], stride[i], dilation[i], pad[i], pad[i]};
  backward = spec.choice("pass", {"forward", "backward"}) == 1;
  pool.kind = op == "maxpool" ? tp::PoolKind::max : tp::PoolKind::average;
  if (backward && op == "maxpool") pool.indices = tp::PoolIndices::window;
  const auto plan = tp::Pool::create(pool, {.backend = tp::Backend::highway});
  if (!plan) throw std::runtime_error(plan.error().message());
  pool_shape = plan->shape();
  const auto inputs = static_cast<Index>(pool_shape.input_values);
  const auto outputs = static_cast<Index>(pool_shape.output_values);
  const double level = read_signal(spec);
  in = {add({rows, inputs}, level), add({rows, outputs}, level)};
  const double streamed = bytes;
  out = add({rows, backward ? inputs : outputs});
  bytes = streamed;
}

void Problem::read_dense(Spec& spec) {
  family = Family::dense;
  rows = spec.number("m");
  k = spec.number("k");
  n = spec.number("n");
  const double weight_bytes = read_storage(spec);
  in = {add({rows, k}, read_signal(spec, {Signal::faded, Signal::decayed})),
        add({n, k}, 1 / std::sqrt(static_cast<double>(k))), add({n})};
  // Weight decay leaves a dead unit's weights subnormal. Here one unit in 20 is dead.
  for (Index unit = 0; signal == Signal::decayed && unit < n; unit += 20) {
    for (float& weight : in[1].subspan(unit * k, k)) weight *= static_cast<float>(kSubnormal);
  }
  flops = 2.0 * static_cast<double>(rows) * static_cast<double>(in[1].size());
  bytes -= (4 - weight_bytes) * static_cast<double>(in[1].size());
  out = add({rows, n});
}

void Problem::read_optimiser(Spec& spec) {
  n = spec.number("n");
  const double level = read_signal(spec, {Signal::restored, Signal::faded});
  in = {add({n}, level)};
  for (int moment = 0; op == "adam" && moment < 2; ++moment) {
    in.push_back(add({n}, signal == Signal::faded ? level : 0));
    for (float& value : in.back()) value = std::abs(value);
    save(in.back());
  }
  out = add({n}, level);
}

void Problem::read_rows(Spec& spec) {
  if (op == "broadcast_rows" || op == "sequence_pool" || op == "embedding_pool") {
    n = spec.number("width");
    rows = spec.number("height");
    k = op == "embedding_pool" ? spec.number("table") : op == "sequence_pool" ? rows : 1;
    in = {add({k, n}, op == "sequence_pool" ? read_signal(spec) : 1)};
    out = add({op == "broadcast_rows" ? rows : 1, n});
    if (op != "embedding_pool") return;
    test::Random random(2);
    for (Index r = 0; r < rows; ++r) indices.push_back(random.between(0, k - 1));
    bytes = 4.0 * static_cast<double>(std::min(rows, k) * n);
  } else if (op == "channel_scale" || op == "reorder") {
    read_shape(spec);
    in = {add({rows, n, k}, op == "reorder" ? 1 : read_signal(spec)), add({rows, n})};
    out = add({rows, n, k});
  } else if (op == "lstm_cell" || op == "gru_cell") {
    n = spec.number("hidden");
    rows = spec.number("batch", 1);
    const double level = read_signal(spec);
    in = {add({rows, op == "lstm_cell" ? 4 : 3, n}, level), add({rows, n}, level), add({rows, n})};
    out = add({rows, n});
  } else if (op == "crf") {
    n = spec.number("tags");
    steps = spec.number("steps");
    const double level = read_signal(spec);
    in = {add({steps, n}, level), add({n, n}, level), add({steps, n})};
    out = add({1});
    indices.resize(steps);
  } else if (op == "softmax" || op == "log_softmax" || op == "layer_norm" || op == "rms_norm") {
    rows = spec.number("rows", 1);
    n = spec.number("n");
    if (op.ends_with("softmax")) k = spec.number("inner", 1);
    in = {add({rows, n, k}, read_signal(spec)), add({n}), add({n})};
    out = add({rows, n, k});
  } else if (op == "abs_sum" || op == "strided_scale") {
    n = spec.number("n");
    k = spec.number("stride", 1);
    in = {add({n})};
    out = add({op == "abs_sum" ? 1 : n});
  } else {
    throw std::runtime_error("unknown op \"" + op + "\"; docs/benchmarking.md lists them");
  }
}

Problem::Problem(const std::string& text) {
  const std::vector<std::string> maps = {
      "add",       "sub",  "mul",    "add_relu", "mul_add", "scale",   "add_scalar",
      "scale_add", "relu", "square", "identity", "exp",     "sigmoid", "tanh"};
  Spec spec(text);
  op = spec.op();
  if (const auto found = std::ranges::find(maps, op); found != maps.end()) {
    family = Family::elementwise;
    elementwise = static_cast<tp::ElementwiseOp>(found - maps.begin());
    n = spec.number("n");
    in = {add({n}, 4)};
    if (elementwise <= tp::ElementwiseOp::mul_add) in.push_back(add({n}));
    out = add({n});
  } else if (op == "lstm" || op == "gru" || op == "rnn") {
    read_recurrent(spec);
  } else if (op == "maxpool" || op == "avgpool") {
    read_pool(spec);
  } else if (op == "dense") {
    read_dense(spec);
  } else if (op == "conv") {
    read_conv(spec);
  } else if (op == "stream_conv") {
    read_stream_conv(spec);
  } else if (op == "matmul") {
    read_matmul(spec);
  } else if (op == "formula") {
    read_formula(spec);
  } else if (find_activation(op)) {
    read_activation_alone(spec);
  } else if (std::set<std::string>{"sum", "mean", "max", "min", "argmax", "argmin"}.contains(op)) {
    read_reduction(spec);
  } else if (op == "adaptive_maxpool" || op == "adaptive_avgpool") {
    read_adaptive_pool(spec);
  } else if (op == "embedding_bag") {
    read_embedding_bag(spec);
  } else if (op == "model") {
    read_model(spec);
  } else if (op == "sgd" || op == "adam") {
    read_optimiser(spec);
  } else {
    read_rows(spec);
  }
  spec.check_all_used();
  save(out);
}

}  // namespace bench
