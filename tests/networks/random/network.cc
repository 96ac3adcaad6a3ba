#include "networks/random/network.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "networks/random/strokes.h"

namespace test {
namespace {

using namespace sketches;

// As a share of the largest value of any node, or of 1. Values cancel, so an output may have the
// rounding errors of larger ones before it.
constexpr double kTolerance = 1e-5;

constexpr Index kSmall = 4000;
// Enough for several tiles of a kernel, and for several threads.
constexpr Index kLarge = 40'000;
constexpr int kOneLargeIn = 50;
constexpr Index kMostAxes = 5;
constexpr double kLoudest = 8;

Value any_input(Sketch& s) {
  Shape shape(s.random.pick({1, 2, 2, 3, 3, 3, 4, 4, 4, 5}));
  do {
    for (Index& size : shape) size = any_size(s);
    if (shape.size() > 2 && s.random.one_in(2)) shape[0] = 1;
  } while (count_of(shape) > s.most_values);
  while (s.most_values == kLarge && count_of(shape) < kLarge / 3) {
    Index& size = shape[s.random.between(std::ssize(shape) > 2 ? 1 : 0, std::ssize(shape) - 1)];
    size += s.random.between(size, 2 * size);
  }
  if (s.random.one_in(10)) return s.input(s.random.pick({Type::int64, Type::boolean}), shape);
  return s.input(Type::float32, shape);
}

// Keeps the values of a sketch few and near 1.
Value tame(Sketch& s, Value x) {
  if (x.rank() > kMostAxes) x = with_rank(s, x, kMostAxes - 1);
  while (x.count() > s.most_values) {
    const Index axis = std::ranges::max_element(x.shape) - x.shape.begin();
    x = slice(s, x, axis, 0, (x.shape[axis] + 1) / 2);
  }
  const double peak = s.peak(x);
  if (peak <= kLoudest) return x;
  if (x.is_float()) return apply(s, "Mul", {x, s.scalar(x.type, std::ldexp(1, -std::ilogb(peak)))});
  return apply(s, "Clip", {x, s.scalar(x.type, -kLoudest), s.scalar(x.type, kLoudest)});
}

// Each sketch favours some kinds of stroke, so that long runs of one kind occur.
std::vector<Stroke> palette(Sketch& s) {
  std::vector<Stroke> strokes;
  for (const auto& kind : {moving_strokes(), formula_strokes(), row_strokes(), layer_strokes()}) {
    const int favour = s.random.pick({1, 1, 1, 5});
    for (const Stroke& stroke : kind) strokes.insert(strokes.end(), favour * stroke.weight, stroke);
  }
  return strokes;
}

void choose_outputs(Sketch& s) {
  for (std::size_t i = 0; i < s.carries.size(); ++i) {
    if (s.carries[i].output) continue;
    const Value input = s.carries[i].input;
    const Value next = s.random.one_in(2) && s.pool.back().type == input.type
                           ? fit(s, s.pool.back(), input.shape)
                           : any_value(s, input.type, input.shape);
    s.carry(next, input);
  }
  for (const Value& value : s.pool) {
    if (s.is_read(value) ? s.random.one_in(10) : !s.random.one_in(10))
      s.output(s.random.one_in(5) ? apply(s, "Identity", {value}) : value);
  }
  s.output(s.pool.back());
}

void draw(Sketch& s) {
  const std::vector<Stroke> strokes = palette(s);
  s.pool.push_back(any_input(s));
  // A graph of constants is computed while it loads.
  if (s.random.one_in(10)) s.pool.push_back(s.weights(s.pool[0].type, s.pool[0].shape));
  for (Index more = s.random.between(2, s.random.one_in(4) ? 20 : 8); more > 0; --more) {
    const Index last = std::ssize(s.pool) - 1;
    Value x = s.pool[s.random.one_in(4) ? s.random.between(0, last) : last];
    const Stroke& stroke = strokes[s.random.between(0, std::ssize(strokes) - 1)];
    if (stroke.needs_floats && !x.is_float()) x = cast(s, x, Type::float32);
    const Value y = tame(s, stroke.draw(s, tame(s, x)));
    s.pool.push_back(y);
  }
  choose_outputs(s);
}

// Adds one call's values to a tensor of the case.
void append(safetensors::File& file, const std::string& prefix, const Value& value,
            const Tensors& all, Index calls) {
  safetensors::Tensor& tensor = file.tensors[prefix + value.name()];
  tensor.dtype = value.is_float() ? "F32" : value.type == Type::int64 ? "I64" : "BOOL";
  tensor.shape = value.shape;
  tensor.shape.insert(tensor.shape.begin(), calls);
  for (const double x : all[value.number].values) {
    if (value.is_float()) {
      tensor.floats.push_back(static_cast<float>(x));
    } else {
      tensor.integers.push_back(static_cast<Index>(x));
    }
  }
}

// Nothing if float32 cannot be expected to give the answers: where rounding each node's results
// takes a good part of the tolerance.
std::optional<safetensors::File> solve(Sketch& s) {
  // The second call meets the memory that the first has left behind.
  const Index calls = s.carries.empty() ? 2 : 4;
  safetensors::File file;
  Tensors exact;
  Tensors rounded;
  double peak = 1;
  double error = 0;
  for (Index call = 0; call < calls; ++call) {
    const Tensors given = s.draw_inputs();
    exact = s.evaluate(given, call > 0 ? &exact : nullptr, false);
    rounded = s.evaluate(given, call > 0 ? &rounded : nullptr, true);
    Values results = s.outputs;
    for (const Sketch::Carry& carry : s.carries) results.push_back(*carry.output);
    for (const Value& value : results) append(file, "out.", value, exact, calls);
    for (const Sketch::Input& input : s.inputs) append(file, "in.", input.value, exact, calls);
    results.insert(results.end(), s.pool.begin(), s.pool.end());
    for (const Value& value : results) {
      for (Index i = 0; i < value.count(); ++i) {
        const double x = exact[value.number].values[i];
        if (!std::isfinite(x)) return {};
        if (value.is_float()) peak = std::max(peak, std::abs(x));
        error = std::max(error, std::abs(rounded[value.number].values[i] - x));
      }
    }
  }
  if (peak > 4 * kLoudest || error > kTolerance * peak / 32) return {};
  nlohmann::json attributes = {{"calls", calls}};
  for (const Sketch::Carry& carry : s.carries)
    attributes["carry"][carry.output->name()] = carry.input.name();
  file.metadata = {{"op", "model"},
                   {"attrs", attributes.dump()},
                   {"expect", "values"},
                   {"atol", nlohmann::json(kTolerance * peak).dump()},
                   {"rtol", "0"}};
  return file;
}

std::string bytes_of(const safetensors::Tensor& tensor) {
  std::string bytes;
  for (const float x : tensor.floats)
    bytes += onnx::little_endian(std::bit_cast<std::uint32_t>(x), 4);
  for (const Index x : tensor.integers)
    bytes += onnx::little_endian(static_cast<std::uint64_t>(x), tensor.dtype == "BOOL" ? 1 : 8);
  return bytes;
}

}  // namespace

RandomNetwork random_network(int seed) {
  Random random(seed);
  while (true) {
    Sketch sketch(random, random.pick({17, 23}),
                  seed % kOneLargeIn == kOneLargeIn - 1 ? kLarge : kSmall);
    draw(sketch);
    std::optional<safetensors::File> answers = solve(sketch);
    if (!answers) continue;
    answers->metadata["file"] = "seed_" + std::to_string(seed) + ".onnx";
    turnpike::NetworkDesc desc;
    for (const Sketch::Carry& carry : sketch.carries)
      desc.carry.push_back({carry.output->name(), carry.input.name()});
    return {sketch.model.bytes(), desc, *std::move(answers), !sketch.rounds_constants};
  }
}

void save(const RandomNetwork& network, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::filesystem::path path = folder / network.answers.metadata.at("file");
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(network.model.data()), std::ssize(network.model));
  nlohmann::json header = {{"__metadata__", network.answers.metadata}};
  std::string data;
  for (const auto& [name, tensor] : network.answers.tensors) {
    const std::size_t first = data.size();
    data += bytes_of(tensor);
    header[name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {first, data.size()}}};
  }
  const std::string text = header.dump();
  std::ofstream(path.replace_extension(".safetensors"), std::ios::binary)
      << onnx::little_endian(text.size(), 8) << text << data;
}

}  // namespace test
