// Loads generated models, and then ones with ten times the nodes or ten times the weights. Each
// load has a process of its own. Prints a table of the times and of the memory at its peak.
#include <sys/resource.h>
#include <sys/wait.h>
#include <turnpike/turnpike.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "networks/onnx_writer.h"
#include "support/random.h"

namespace {

namespace tp = turnpike;
namespace onnx = test::onnx;
using Index = std::int64_t;
using std::string, std::to_string;

onnx::Tensor weights(const onnx::Ints& shape, Index seed) {
  Index count = 1;
  for (const Index size : shape) count *= size;
  return onnx::floats(shape, test::Random(seed).values(count, 0.1));
}

// Residual blocks of 7 nodes, two of which only work out a shape.
string blocks(Index count, Index width) {
  onnx::Model model;
  model.input("x0", {1, width, 16}).output("x" + to_string(count));
  for (Index i = 0; i < count; ++i) {
    const auto name = [&](const char* what) { return what + to_string(i); };
    model.constant(name("w"), weights({width, width, 3}, i));
    model.constant(name("s"), weights({width, 1}, i));
    model.node("Conv", {name("x"), name("w")}, {name("sum")}, {{"pads", onnx::Ints{2, 0}}});
    model.node("Mul", {name("sum"), name("s")}, {name("scaled")});
    model.node("Tanh", {name("scaled")}, {name("y")});
    model.node("Shape", {name("x")}, {name("shape")}).node("Abs", {name("shape")}, {name("same")});
    model.node("Reshape", {name("y"), name("same")}, {name("z")});
    model.node("Add", {name("x"), name("z")}, {"x" + to_string(i + 1)});
  }
  return model.text();
}

// Parallel branches from one input, which are then joined.
string branches(Index count, Index width) {
  onnx::Model model;
  model.input("x", {1, width}).output("y");
  onnx::Names parts;
  for (Index i = 0; i < count; ++i) {
    model.constant("w" + to_string(i), weights({width, width}, i));
    model.node("Gemm", {"x", "w" + to_string(i)}, {parts.emplace_back(to_string(i))},
               {{"transB", 1}});
  }
  model.node("Concat", parts, {"y"}, {{"axis", 1}});
  return model.text();
}

string nam(const string& architecture, const string& config, Index count) {
  string text = R"({"version": "0.5.4", "architecture": ")" + architecture + R"(", "config": {)" +
                config + R"(}, "weights": [)";
  for (const float weight : test::Random(1).values(count, 0.01)) text += to_string(weight) + ",";
  text.back() = ']';
  return text + "}";
}

string wavenet(Index layers, Index width) {
  string dilations;
  for (Index i = 0; i < layers; ++i) dilations += (i > 0 ? "," : "") + to_string(1 << i % 10);
  return nam(
      "WaveNet",
      R"("head_scale": 0.02, "layers": [{"input_size": 1, "condition_size": 1, "channels": )" +
          to_string(width) + R"(, "kernel_size": 3, "activation": "Tanh", "gated": false,
                 "head_size": 1, "head_bias": false, "dilations": [)" +
          dilations + "]}]",
      2 * width + layers * (4 * width + 3) * width + 1);
}

string lstm(Index layers, Index width) {
  return nam("LSTM",
             R"("input_size": 1, "num_layers": )" + to_string(layers) + R"(, "hidden_size": )" +
                 to_string(width),
             layers * (8 * width + 6) * width - 4 * width * (width - 1) + width + 1);
}

struct Cost {
  double milliseconds = HUGE_VAL;
  double mebibytes = 0;
};

template <typename Model>
bool loads(const string& path) {
  const auto model = Model::load(path);
  if (!model) std::fprintf(stderr, "%s\n", model.error().message());
  return model && model->make_state();
}

double peak_mebibytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

template <typename Work>
void in_child(const Work& work) {
  std::fflush(nullptr);
  if (fork() == 0) _exit(work() ? 0 : 1);
  int status = 0;
  wait(&status);
  if (status != 0) std::exit(1);
}

// The file is made in a child too, so that no load finds freed memory to use again.
Cost best_load(string (*make)(Index, Index), Index count, Index width) {
  const string path = std::filesystem::temp_directory_path() / ("model-" + to_string(getpid()));
  in_child([&] { return bool(std::ofstream(path) << make(count, width) << std::flush); });
  int ends[2];
  if (pipe(ends) != 0) std::exit(1);
  Cost best;
  for (int round = 0; round < 5; ++round) {
    in_child([&] {
      const double before = peak_mebibytes();
      const auto start = std::chrono::steady_clock::now();
      if (!(make == wavenet || make == lstm ? loads<tp::AudioModel> : loads<tp::Network>)(path))
        return false;
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      const Cost cost = {time.count(), peak_mebibytes() - before};
      return write(ends[1], &cost, sizeof cost) > 0;
    });
    Cost cost;
    if (read(ends[0], &cost, sizeof cost) > 0 && cost.milliseconds < best.milliseconds) best = cost;
  }
  for (const int end : ends) close(end);
  std::filesystem::remove(path);
  return best;
}

void print_row(const char* name, string (*make)(Index, Index), Index count, Index width) {
  const Cost base = best_load(make, count, width);
  std::printf("| %s | %.0f ms, %.0f MiB |", name, base.milliseconds, base.mebibytes);
  const Index wider = std::lround(static_cast<double>(width) * std::sqrt(10));
  for (const Cost cost : {best_load(make, 10 * count, width), best_load(make, count, wider)}) {
    std::printf(" %.1fx, %.1fx |", cost.milliseconds / base.milliseconds,
                cost.mebibytes / base.mebibytes);
  }
  std::puts("");
}

}  // namespace

int main() {
  std::puts("| model | time, peak memory | 10x the nodes | 10x the weights of each node |");
  std::puts("| --- | --: | --: | --: |");
  print_row("ONNX, 1,000 blocks of 16 channels", blocks, 1000, 16);
  print_row("ONNX, 10 blocks of 256 channels", blocks, 10, 256);
  print_row("ONNX, 2,000 branches of 16 channels", branches, 2000, 16);
  print_row("WaveNet, 200 layers of 16 channels", wavenet, 200, 16);
  print_row("LSTM, 2 layers of 40 units", lstm, 2, 40);
}
