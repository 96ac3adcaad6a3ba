// Fuzzes the readers of amp models, and plays what they accept. It needs no corpus: it starts from
// random models, and changes their JSON trees as well as their bytes.
#include <nlohmann/json.hpp>

#include "fuzz/models.h"
#include "models/random_model.h"
#include "runtime/budget.h"
#include "support/blocks.h"
#include "support/guarded.h"

namespace fuzz {
namespace {

using Tree = nlohmann::json;

// Discarded if it is no JSON, or is too deep to print by recursion.
Tree parse(std::string_view text) {
  if (text.find(std::string(16, '[')) != std::string_view::npos) text = "";
  return Tree::parse(text, nullptr, false);
}

Tree random_tree(Random& random) {
  return parse(test::random_model(random.up_to(test::Family::guitarml), random.between(0, 9999)));
}

// Of a long list of weights, only the first counts.
void list_values(Tree& tree, std::vector<Tree*>& all) {
  all.push_back(&tree);
  if (!tree.is_structured()) return;
  const bool is_weights = tree.is_array() && tree.size() > 3 && !tree[0].is_object() &&
                          !tree[0].is_number_integer() && !tree[0].is_string();
  for (Tree& item : tree) {
    list_values(item, all);
    if (is_weights) return;
  }
}

Tree& any_value(Tree& tree, Random& random) {
  std::vector<Tree*> all;
  list_values(tree, all);
  return *all[random.between(0, std::ssize(all) - 1)];
}

// Most often one of the same type.
Tree borrowed(const Tree& like, Tree& donor, Random& random) {
  for (int tries = 20;; --tries) {
    const Tree& value = any_value(donor, random);
    if (value.type() == like.type() || tries == 0) return value;
  }
}

void mutate(Tree& tree, Tree& donor, Random& random) {
  Tree& value = any_value(tree, random);
  if (random.one_in(16)) {
    value = random.pick<Tree>({nullptr, true, 0, 1e38, 1e-42, "", Tree::array(), Tree::object()});
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_number()) {
    value = any_integer(random, value.is_number_integer() ? value.get<Index>() : 1);
  } else if (!value.is_structured() || value.empty() || random.one_in(4)) {
    value = borrowed(value, donor, random);
  } else if (const auto item = std::next(value.begin(), random.between(0, std::ssize(value) - 1));
             random.one_in(2)) {
    value.erase(item);
  } else if (value.is_array()) {
    value.insert(item, Tree(*item));
  } else if (const Tree other = borrowed(value, donor, random); other.is_object()) {
    value.insert(other.begin(), other.end());
  }
}

// After a change of a size, the weights no longer fit, and nothing past the reader would run. So
// this gives the list that a refusal names the length that it asks for.
bool resize_weights(Tree& tree, std::string_view refusal) {
  constexpr Index kLongest = 20'000;
  const std::size_t colon = refusal.find(": got a list of ");
  if (colon == std::string_view::npos || !tree.is_object()) return false;
  Index wanted = std::atoll(refusal.data() + refusal.rfind(' '));
  if (refusal.find("run out") != std::string_view::npos) wanted = 4 * wanted + 100;
  Tree* list = &tree;
  for (std::string_view path = refusal.substr(0, colon); !path.empty();) {
    const std::size_t length =
        path.starts_with("[\"") ? path.find(']') + 1 : path.find_first_of(".[", 1);
    std::string step(path.substr(0, length));
    path.remove_prefix(step.size());
    std::erase_if(step, [](char c) { return c == '[' || c == ']' || c == '"'; });
    if (step.starts_with('.')) step.erase(0, 1);
    if (!list->is_array() && !list->contains(step)) return false;
    list = list->is_array() ? &list->at(std::stoul(step)) : &list->at(step);
  }
  if (!list->is_array() || wanted < 1 || wanted > kLongest) return false;
  if (list->empty()) list->push_back(0.25);
  auto& items = list->get_ref<Tree::array_t&>();
  if (wanted * std::ssize(items[0].dump()) > 30 * kLongest) return false;
  for (std::size_t i = 0; std::ssize(items) < wanted; ++i) items.push_back(Tree(items[i]));
  items.resize(wanted);
  return true;
}

void play(const tp::AudioModel& model, Random& random) {
  const tp::AudioModelInfo& info = model.info();
  for (const std::string& step : info.steps) expect_plain(step);
  expect(info.metadata.empty() || Tree::accept(info.metadata), "the metadata is no JSON");
  const Index frames = random.between(1, 150);
  const test::Guarded input(random.values(frames * info.input_channels), test::edge_for(frames));
  const test::Guarded whole(frames * info.output_channels, test::edge_for(frames));
  std::vector<float> cut(frames * info.output_channels);
  auto state = model.make_state();
  expect(bool(state), state.error().message());
  const tp::Status status = model.run(input, whole, *state);
  if (status.code() == tp::ErrorCode::not_finite) return;
  expect(bool(status), status.message());
  state->reset();
  expect(test::run_in_blocks(model, input, cut, *state, test::kRandomBlocks) &&
             std::ranges::equal(cut, whole),
         "the blocks give another signal");
}

void load_and_play(std::string_view file) {
  Random random = random_for(file);
  const tp::AudioModelDesc desc = {random.pick({1.0, 1.0, 0.0, 0.4}),
                                   random.one_in(8) ? 96000.0 : 0};
  const tp::Options options = any_options(random);
  Tree tree;
  std::string mended;
  for (int tries = 0; tries < 8; ++tries, file = mended = tree.dump()) {
    const auto model = [&] {
      tp::detail::Budget budget(kSmallBudget);
      return tp::AudioModel::load(test::bytes_of(file), desc, options);
    }();
    if (model) return play(*model, random);
    expect_plain(model.error().message());
    if (tries == 0) tree = parse(file);
    if (tree.is_discarded() || !resize_weights(tree, model.error().message())) return;
  }
}

std::size_t mutated(Tree tree, Tree donor, Random& random, std::uint8_t* data, std::size_t most) {
  if (tree.is_discarded() || donor.is_discarded()) return 0;
  for (int count = random.pick({1, 1, 2, 4}); count > 0; --count) mutate(tree, donor, random);
  return hand_back(tree.dump(), data, most);
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::load_and_play(fuzz::text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  using namespace fuzz;
  Random random(seed);
  if (random.one_in(8)) return LLVMFuzzerMutate(data, size, most);
  Tree tree = parse(text_of(data, size));
  if (!tree.is_object() || random.one_in(64)) tree = random_tree(random);
  return mutated(tree, tree, random, data, most);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* data,
                                                 std::size_t most, unsigned seed) {
  using namespace fuzz;
  Random random(seed);
  return mutated(parse(text_of(first, first_size)), parse(text_of(second, second_size)), random,
                 data, most);
}
