#include "bench/loading.h"

#include <chrono>
#include <stdexcept>

#include "bench/memory.h"
#include "bench/peers/peers.h"

namespace bench {
namespace {

// The library does not say how many values are live at once. These at least are.
double bytes_at_the_edges(const tp::NetworkInfo& info) {
  std::size_t bytes = 0;
  for (const auto* tensors : {&info.inputs, &info.outputs, &info.carried}) {
    for (const tp::TensorInfo& tensor : *tensors) bytes += CaseTensor(tensor, 1).bytes().size();
  }
  return static_cast<double>(bytes);
}

// Makes a result, and adds up the time that this took.
template <typename Make>
auto timed(double& seconds, const Make& make) {
  const auto start = std::chrono::steady_clock::now();
  auto result = make();
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (!result) throw std::runtime_error(result.error().message());
  return *std::move(result);
}

// As the peer does before its clock starts, this makes a model of one Relu, which takes what a
// process pays only once out of the measurement.
void load_one_node() {
  using std::string;
  const auto field = [](int number, const string& bytes) {
    return string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  const auto integer = [](int number, char value) {
    return string{static_cast<char>(number << 3), value};
  };
  // The numbers are those of onnx.proto.
  const string one_float = field(2, field(1, integer(1, 1) + field(2, field(1, integer(1, 1)))));
  const string graph = field(1, field(1, "X") + field(2, "Y") + field(4, "Relu")) +
                       field(11, field(1, "X") + one_float) + field(12, field(1, "Y") + one_float);
  const string model = integer(1, 8) + field(7, graph) + field(8, integer(2, 13));
  double seconds = 0;
  timed(seconds, [&] { return tp::Network::load(std::as_bytes(std::span(model))); });
}

void print_ours(const NetworkCase& c) {
  load_one_node();
  double seconds = 0;
  const double code = code_bytes();
  const double before = heap_bytes();
  const tp::Network network = timed(seconds, [&] { return tp::Network::load(c.file, c.desc); });
  const double loaded = heap_bytes();
  const tp::NetworkState state = timed(seconds, [&] { return network.make_state(); });
  const double ready = heap_bytes();
  const double weight_size = c.desc.storage == tp::WeightStorage::f32 ? 4 : 2;
  std::printf(R"({"us": %.1f, "network": %.0f, "state": %.0f, "code": %.0f, )", 1e6 * seconds,
              loaded - before, ready - loaded, code_bytes() - code);
  std::printf("\"weights\": %.0f, \"values\": %.0f}\n",
              weight_size * static_cast<double>(network.info().weights),
              bytes_at_the_edges(network.info()));
}

}  // namespace

void print_load(const Problem& problem, const std::string& contestant) {
  if (!problem.network) throw std::runtime_error("expected the case of an ONNX model");
  if (contestant == "automatic") return print_ours(*problem.network);
  for (const Peer& peer : peers()) {
    if (peer.name != contestant || !peer.seconds_to_load) continue;
    std::printf("{\"us\": %.1f}\n", 1e6 * peer.seconds_to_load(*problem.network));
    return;
  }
  throw std::runtime_error("no peer named " + contestant + " loads ONNX files");
}

}  // namespace bench
