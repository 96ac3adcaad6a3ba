// Fuzzes the ONNX reader, and runs what it accepts. It needs no corpus: it starts from random
// networks, and changes their protocol buffer fields as well as their bytes.
#include <map>

#include "fuzz/models.h"
#include "networks/onnx_writer.h"
#include "networks/random/network.h"
#include "runtime/budget.h"
#include "support/capped_new.h"
#include "support/guarded_tensor.h"

namespace fuzz {
namespace {

namespace onnx = test::onnx;

// The messages of onnx.proto. The others are text or numbers.
enum class Kind { other, model, graph, node, attribute, tensor, value, type, sized, shape, pair };
const std::map<std::pair<Kind, int>, Kind> kInnerKinds = {
    {{Kind::model, 7}, Kind::graph},     {{Kind::model, 8}, Kind::pair},
    {{Kind::graph, 1}, Kind::node},      {{Kind::graph, 5}, Kind::tensor},
    {{Kind::graph, 11}, Kind::value},    {{Kind::graph, 12}, Kind::value},
    {{Kind::node, 5}, Kind::attribute},  {{Kind::attribute, 5}, Kind::tensor},
    {{Kind::attribute, 6}, Kind::graph}, {{Kind::value, 2}, Kind::type},
    {{Kind::type, 1}, Kind::sized},      {{Kind::sized, 2}, Kind::shape},
    {{Kind::shape, 1}, Kind::pair}};

struct Field {
  Kind owner = Kind::other;
  int number = 0;
  int wire = 2;  // 0 for an integer, 2 for bytes, and 1 or 5 for those of a fixed size
  Index integer = 0;
  std::string bytes = {};
  std::vector<Field> fields = {};  // of a message, in place of its bytes
};

Index take_integer(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128) break;
  }
  return static_cast<Index>(value);
}

// It takes whatever it is given.
std::vector<Field> parse(std::string_view bytes, Kind kind = Kind::model, int depth = 0) {
  std::vector<Field> fields;
  while (!bytes.empty()) {
    const int tag = static_cast<int>(take_integer(bytes) & 1023);
    Field& field = fields.emplace_back(Field{kind, tag >> 3, tag & 7});
    if (field.wire == 0 || field.wire == 2) field.integer = take_integer(bytes);
    if (field.wire == 0) continue;
    const std::string_view own = bytes.substr(0, field.wire == 2   ? field.integer
                                                 : field.wire == 1 ? 8
                                                                   : 4);
    bytes.remove_prefix(own.size());
    const auto inner = kInnerKinds.find({kind, field.number});
    if (inner == kInnerKinds.end() || field.wire != 2 || depth > 200) {
      field.bytes = own;
    } else {
      field.fields = parse(own, inner->second, depth + 1);
    }
  }
  return fields;
}

std::string print(const std::vector<Field>& fields) {
  std::string bytes;
  for (const Field& f : fields) {
    bytes += f.wire == 0   ? onnx::field(f.number, f.integer)
             : f.wire == 2 ? onnx::field(f.number, f.bytes + print(f.fields))
                           : onnx::varint(f.number << 3 | f.wire) + f.bytes;
  }
  return bytes;
}

struct Place {
  std::vector<Field>* list;
  Index index;

  Field& operator*() const { return (*list)[index]; }
};

void list_places(std::vector<Field>& fields, std::vector<Place>& all) {
  for (Index i = 0; i < std::ssize(fields); ++i) {
    all.push_back({&fields, i});
    list_places(fields[i].fields, all);
  }
}

template <typename Suits>
std::optional<Place> any_place(std::vector<Field>& file, Random& random, const Suits& suits) {
  std::vector<Place> all;
  list_places(file, all);
  std::erase_if(all, [&](const Place& place) { return !suits(*place); });
  if (all.empty()) return {};
  return all[random.between(0, std::ssize(all) - 1)];
}

bool holds_values(const Field& field) { return field.owner == Kind::tensor && field.number == 9; }

// A value becomes an index or a size, or a special float.
void change_value(std::string& raw, Random& random) {
  const Index size = raw.size() % 8 == 0 && !random.one_in(4) ? 8 : 4;
  const Index at = random.between(0, std::ssize(raw) / size - 1) * size;
  Index bits = 0;
  std::memcpy(&bits, &raw[at], size);
  bits = size == 8 ? any_integer(random, bits)
                   : random.pick({0, 0x3F000000, 0x40400000, 0x7F7FFFFF, 0x7F800000, -1, 1});
  std::memcpy(&raw[at], &bits, size);
}

// Most changes of a name only break the graph, so numbers are changed more often.
void mutate(std::vector<Field>& file, std::vector<Field> donor, Random& random) {
  const bool wants_number = random.one_in(2);
  const std::optional<Place> place = any_place(file, random, [&](const Field& field) {
    return !wants_number || field.wire != 2 || holds_values(field);
  });
  if (!place) return;
  Field& field = **place;
  const std::optional<Place> other = any_place(donor, random, [&](const Field& like) {
    return like.owner == field.owner && (like.number == field.number || random.one_in(16));
  });
  const auto at = place->list->begin() + place->index;
  const Index change = wants_number ? 0 : random.between(0, 6);
  if (change == 1) {
    place->list->erase(at);
  } else if (change == 2 && other) {
    place->list->insert(at, **other);
  } else if (change > 2 && other) {
    field = **other;
  } else if (field.wire == 0) {
    field.integer = any_integer(random, field.integer);
  } else if (field.bytes.size() >= 4 && (field.wire != 2 || holds_values(field))) {
    change_value(field.bytes, random);
  } else {
    mutate_bytes(field.bytes);
  }
}

// Gives every open axis a size, and perhaps fixes inputs or carries outputs.
tp::NetworkDesc any_desc(const tp::NetworkInfo& declared, Random& random) {
  tp::NetworkDesc desc = {.storage = random.up_to(tp::WeightStorage::bf16)};
  const Index open = random.pick({1, 1, 2, 3, 40});
  const bool carries = random.one_in(2);
  for (const tp::TensorInfo& input : declared.inputs) {
    std::vector<Index> shape = input.shape;
    std::ranges::replace(shape, -1, open);
    if (shape != input.shape || !input.has_shape) desc.shapes.push_back({input.name, shape});
    const auto output = std::ranges::find_if(declared.outputs, [&](const tp::TensorInfo& tensor) {
      return tensor.has_shape && tensor.shape == input.shape && tensor.type == input.type &&
             std::ranges::count(desc.carry, tensor.name, &tp::NetworkDesc::Carry::output) == 0;
    });
    if (random.one_in(input.type == tp::ElementType::float32 ? 16 : 3)) {
      desc.constants.emplace_back(input.name, random.between(-1, 3));
    } else if (carries && output != declared.outputs.end()) {
      desc.carry.push_back({output->name, input.name});
    }
  }
  return desc;
}

// Two calls, which have to give the same from a state that has been used and reset.
void run(const tp::Network& network, Random& random) {
  const tp::NetworkInfo& info = network.info();
  for (const std::string& step : info.steps) expect_plain(step);
  // A run may take as long as its sizes say, so only small ones are made.
  const std::size_t allowed = test::allocations.largest_allowed.exchange(std::size_t{1} << 17);
  auto state = network.make_state();
  test::allocations.largest_allowed = allowed;
  if (!state) return expect(state.error().code() == tp::ErrorCode::out_of_memory, "no state");
  test::GuardedCall call(info, test::edge_for(random.between(0, 1)));
  for (std::size_t i = 0; i < info.inputs.size(); ++i) {
    std::vector<float> values = random.values(static_cast<Index>(info.inputs[i].size), 2);
    if (info.inputs[i].type == tp::ElementType::boolean) {
      for (float& value : values) value = std::abs(value);
    }
    call.taken[i].fill(values.data());
  }
  std::vector<std::vector<std::uint8_t>> outputs[2];
  for (auto& round : outputs) {
    for (int calls = 0; calls < 2; ++calls) {
      const tp::Status status = network.run(call.inputs, call.outputs, *state);
      if (status.code() == tp::ErrorCode::out_of_range) return expect_plain(status.message());
      expect(bool(status), status.message());
    }
    for (const test::GuardedTensor& output : call.given) round.push_back(output.bytes());
    state->reset();
  }
  expect(outputs[0] == outputs[1], "a state that was reset gives other outputs");
}

void load_and_run(std::string_view file) {
  Random random = random_for(file);
  const auto network = [&]() -> tp::Result<tp::Network> {
    tp::detail::Budget budget(kSmallBudget);
    const auto bytes = std::as_bytes(std::span(file));
    const auto declared = tp::Network::inspect(bytes);
    if (!declared) return declared.error();
    const tp::NetworkDesc desc = any_desc(*declared, random);
    return tp::Network::load(bytes, desc, any_options(random));
  }();
  network ? run(*network, random) : expect_plain(network.error().message());
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::load_and_run(fuzz::text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  using namespace fuzz;
  Random random(seed);
  if (size < 40 || random.one_in(128)) {
    const auto model = test::random_network(static_cast<int>(random.between(0, 99999))).model;
    return hand_back({reinterpret_cast<const char*>(model.data()), model.size()}, data, most);
  }
  if (random.one_in(8)) return LLVMFuzzerMutate(data, size, most);
  std::vector<Field> file = parse(text_of(data, size));
  mutate(file, file, random);
  return hand_back(print(file), data, most);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* data,
                                                 std::size_t most, unsigned seed) {
  using namespace fuzz;
  Random random(seed);
  std::vector<Field> file = parse(text_of(first, first_size));
  mutate(file, parse(text_of(second, second_size)), random);
  return hand_back(print(file), data, most);
}
