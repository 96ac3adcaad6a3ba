// Seeded graphs against the reference.
#include "cases/network_cases.h"
#include "models/model_check.h"
#include "networks/passes.h"
#include "networks/random/network.h"
#include "support/executor.h"

namespace test {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr int kNetworksPerSeed = 25;

bool is_right(const RandomNetwork& file, const Target& target, LeftOut left_out) {
  const std::string problem = problem_with_network(
      "", file.answers, target, [&](const auto&, const auto&, const auto& options) {
        return load_network(file.model, file.desc, options, left_out);
      });
  CHECK_MESSAGE(problem.empty(), target.name(), " ", without(left_out), ": ", problem);
  return problem.empty();
}

std::vector<Bytes> outputs_of(const tp::Network& network, const RandomNetwork& file, Index call,
                              tp::NetworkState& state) {
  GuardedCall buffers(network.info(), Edge::back);
  fill_inputs(buffers, network.info(), file.answers, call);
  std::vector<Bytes> inputs;
  for (const GuardedTensor& input : buffers.taken) inputs.push_back(input.bytes());
  ok(network.run(buffers.inputs, buffers.outputs, state));
  for (std::size_t i = 0; i < inputs.size(); ++i) REQUIRE(buffers.taken[i].bytes() == inputs[i]);
  std::vector<Bytes> outputs;
  for (const GuardedTensor& output : buffers.given) outputs.push_back(output.bytes());
  return outputs;
}

// The same, with the inputs side by side in one block, and the outputs over them.
std::vector<Bytes> outputs_in_place(const tp::Network& network, const RandomNetwork& file,
                                    Index call, tp::NetworkState& state) {
  GuardedCall buffers(network.info(), Edge::back);
  fill_inputs(buffers, network.info(), file.answers, call);
  const auto words = [](const GuardedTensor& tensor) { return (tensor.bytes().size() + 7) / 8; };
  std::size_t size = 1;
  for (const auto* side : {&buffers.taken, &buffers.given}) {
    for (const GuardedTensor& tensor : *side) size += words(tensor);
  }
  std::vector<std::int64_t> block(size);
  std::int64_t* next = block.data();
  for (std::size_t i = 0; i < buffers.inputs.size(); next += words(buffers.taken[i++])) {
    std::ranges::copy(buffers.taken[i].bytes(), reinterpret_cast<std::uint8_t*>(next));
    buffers.inputs[i].data = next;
  }
  next = block.data();
  for (std::size_t i = 0; i < buffers.outputs.size(); next += words(buffers.given[i++]))
    buffers.outputs[i].data = next;
  ok(network.run(buffers.inputs, buffers.outputs, state));
  std::vector<Bytes> outputs;
  for (std::size_t i = 0; i < buffers.outputs.size(); ++i) {
    const auto* first = static_cast<const std::uint8_t*>(buffers.outputs[i].data);
    outputs.emplace_back(first, first + buffers.given[i].bytes().size());
  }
  return outputs;
}

// It leaves the state's scratch full of values that must never count.
void run_on_nan(const tp::Network& network, tp::NetworkState& state) {
  GuardedCall buffers(network.info(), Edge::back);
  for (std::size_t i = 0; i < buffers.inputs.size(); ++i) {
    if (buffers.inputs[i].type == tp::ElementType::float32)
      buffers.taken[i].fill(Floats(buffers.inputs[i].size, kNan).data());
  }
  ok(network.run(buffers.inputs, buffers.outputs, state));
}

void hand_over(const tp::Network& network, const tp::NetworkState& from, tp::NetworkState& to) {
  for (const tp::TensorInfo& carried : network.info().carried) {
    GuardedTensor values(carried, Edge::back);
    ok(from.get(carried.name, values.output()));
    ok(to.set(carried.name, values.input()));
  }
}

bool is_right_in_narrow_storage(RandomNetwork file, const Target& target, int seed) {
  file.desc.storage = seed % 3 == 0 ? tp::WeightStorage::bf16 : tp::WeightStorage::f16;
  INFO("in narrow storage");
  // Scaled weights would no longer fit.
  constexpr auto kFoldScales = static_cast<std::size_t>(tp::detail::tensors::Pass::fold_scales);
  return !file.fits_any_storage || is_right(file, target, LeftOut().set(kFoldScales));
}

bool keeps_its_bits(const RandomNetwork& file, const Target& target) {
  INFO(target.name());
  tp::Options options = target.options();
  const auto network = made(tp::Network::load(file.model, file.desc, options));
  ThreadExecutor executor = {3};
  options.executor = executor.get();
  const auto threaded = made(tp::Network::load(file.model, file.desc, options));
  tp::NetworkState threaded_state = made(threaded.make_state());
  tp::NetworkState state = made(network.make_state());
  tp::NetworkState in_place = made(network.make_state());
  tp::NetworkState copied = made(network.make_state());
  tp::NetworkState set = made(network.make_state());
  // These have run once more, so that a state with two halves is at its other one.
  for (tp::NetworkState* used : {&in_place, &copied, &set}) run_on_nan(network, *used);
  in_place.reset();
  bool is_good = true;
  const auto expect = [&](bool is_same, const std::string& how) {
    CHECK_MESSAGE(is_same, "other bits ", how);
    is_good = is_good && is_same;
  };
  for (const Index call : {0, 1, 0}) {
    ok(copied.copy_from(state));
    hand_over(network, state, set);
    const std::vector<Bytes> want = outputs_of(network, file, call, state);
    expect(outputs_in_place(network, file, call, in_place) == want, "in place");
    expect(outputs_of(network, file, call, copied) == want, "after copy_from");
    expect(outputs_of(network, file, call, set) == want, "after get and set");
    expect(outputs_of(threaded, file, call, threaded_state) == want, "with an executor");
  }
  return is_good;
}

// It stops at the first failure, which the others would bury.
bool passes(const RandomNetwork& file, int seed) {
  const std::vector<Target> all = targets();
  Random random(seed);
  const Target& one = all[random.between(0, std::ssize(all) - 1)];
  std::vector<LeftOut> ways = ways_to_leave_out();
  ways.emplace_back(static_cast<unsigned>(random.between(0, (1 << kPasses) - 1)));
  return std::ranges::all_of(all, [&](const Target& each) { return is_right(file, each, {}); }) &&
         std::ranges::all_of(ways,
                             [&](LeftOut left_out) { return is_right(file, one, left_out); }) &&
         is_right_in_narrow_storage(file, one, seed) && keeps_its_bits(file, one);
}

TEST_SUITE_BEGIN("random_networks");

TEST_CASE("seeded networks match the reference, however they are loaded and run") {
  const char* folder = std::getenv("TURNPIKE_TEST_SAVE");
  for (int seed = 0; seed < kNetworksPerSeed * model_seeds(); ++seed) {
    CAPTURE(seed);
    const RandomNetwork file = random_network(seed);
    // Beforehand, so that a network that crashes is kept too.
    if (folder != nullptr) save(file, folder);
    if (!passes(file, seed) || folder == nullptr) continue;
    auto path = std::filesystem::path(folder) / file.answers.metadata.at("file");
    std::filesystem::remove(path);
    std::filesystem::remove(path.replace_extension(".safetensors"));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
