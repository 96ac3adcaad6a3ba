// NAM's WaveNet: arrays of dilated layers, each of which adds to a residual path x and to a skip
// sum. A *FiLM* scales and shifts a signal by a product of the condition, q.
#include <algorithm>
#include <cmath>
#include <set>

#include "formats/nam.h"

namespace turnpike::detail::formats::nam {
namespace {

// In the order of their weights.
enum Film { kPreConv, kPostConv, kPreMixin, kPostMixin, kPreAct, kPostAct, kPost1x1, kPostHead };
constexpr std::array<std::string_view, 8> kFilmKeys = {
    "conv_pre_film",       "conv_post_film",       "input_mixin_pre_film", "input_mixin_post_film",
    "activation_pre_film", "activation_post_film", "layer1x1_post_film",   "head1x1_post_film"};

enum class Gating { none, gated, blended };

// A width as the weights have it, and as it plays.
struct Width {
  Index full;
  Index slim;
};

// An option such as {"active": true, "groups": 2}, unless it is absent or off.
std::optional<Json> option(const Json& array, std::string_view key, Json::Names members) {
  const std::optional<Json> found = array.find(key);
  if (!found || found->is_off()) return {};
  found->allow_only(members);
  return found->flag("active", true) ? found : std::nullopt;
}

// Which of so many widths plays at this size.
Index choice_at(double size, Index choices) {
  return std::min(static_cast<Index>(size * static_cast<double>(choices)), choices - 1);
}

struct Slimming {
  Index channels;  // at the size that was asked for
  Index choices = 1;
};

Slimming read_slimming(const Json& array, Index channels, double size) {
  const std::optional<Json> slimmable = option(array, "slimmable", {"method", "kwargs"});
  if (!slimmable) return {channels};
  (*slimmable)["method"].one_of({"slice_channels_uniform"});
  const std::optional<Json> arguments = slimmable->find("kwargs");
  if (arguments) arguments->allow_only({"allowed_channels"});
  const std::optional<Json> list = arguments ? arguments->find("allowed_channels") : std::nullopt;
  if (!list) return {choice_at(size, channels) + 1, channels};
  const Index count = list->size(1, channels);
  Slimming slimming = {channels, count};
  for (Index i = 0, allowed = 0; i < count; ++i) {
    allowed = list->at(i).whole(i + 1 < count ? allowed + 1 : channels, channels - (count - 1 - i));
    if (i == choice_at(size, count)) slimming.channels = allowed;
  }
  return slimming;
}

struct Array {
  Json config;
  Width channels = {};
  Width bottleneck = {};
  Width skip = {};
  Index choices = 1;
  bool has_1x1 = true;
  std::optional<Json> head_1x1 = {};
};

Array read_widths(const Json& config, double size) {
  std::vector<std::string_view> keys = {"input_size",
                                        "condition_size",
                                        "channels",
                                        "bottleneck",
                                        "dilations",
                                        "kernel_size",
                                        "kernel_sizes",
                                        "activation",
                                        "gating_mode",
                                        "gated",
                                        "secondary_activation",
                                        "groups_input",
                                        "groups_input_mixin",
                                        "layer1x1",
                                        "head1x1",
                                        "head",
                                        "head_size",
                                        "head_bias",
                                        "slimmable"};
  keys.insert(keys.end(), kFilmKeys.begin(), kFilmKeys.end());
  config.allow_only(keys);
  const Index channels = config["channels"].whole(1, kMostChannels);
  const auto [slim, choices] = read_slimming(config, channels, size);
  const Index bottleneck = config.count("bottleneck", kMostChannels, channels);
  Array array = {
      config, {channels, slim}, {bottleneck, std::max<Index>(1, bottleneck * slim / channels)}};
  array.choices = choices;
  array.has_1x1 = !config.find("layer1x1") || option(config, "layer1x1", {"active", "groups"});
  if (!array.has_1x1 && bottleneck != channels)
    config["bottleneck"].refuse({channels, ", the channels, as layer1x1 is inactive"});
  array.skip = array.bottleneck;
  array.head_1x1 = option(config, "head1x1", {"active", "out_channels", "groups"});
  if (array.head_1x1) {
    const Index outputs = (*array.head_1x1)["out_channels"].whole(1, kMostChannels);
    array.skip = {outputs, outputs};
  }
  return array;
}

// The sizes at which some array's width changes. An array has a weight for each of its choices, so
// once the weights are counted, this takes time in step with the file.
std::vector<double> sizes_of(const std::vector<Array>& arrays) {
  std::set<double> sizes;
  for (const Array& array : arrays) {
    for (Index i = 0; i < array.choices; ++i) {
      const double least = static_cast<double>(i) / static_cast<double>(array.choices);
      sizes.insert(choice_at(least, array.choices) == i ? least : std::nextafter(least, 1.0));
    }
  }
  return {sizes.begin(), sizes.end()};
}

class WaveNetReader {
 public:
  WaveNetReader(Weights& weights, Value input, Value condition, bool is_slimmed)
      : weights_(weights), x_(input), q_(condition), is_slimmed_(is_slimmed) {}

  // `next` is null for the last array. Returns the skip sum.
  Value read_array(const Array& array, Index inputs, const Array* next) {
    const Json& config = array.config;
    config["input_size"].whole(inputs, inputs);
    config["condition_size"].whole(q_.channels(), q_.channels());
    if (config.find("kernel_size") && config.find("kernel_sizes"))
      config["kernel_sizes"].refuse({"either that or kernel_size"});
    x_ = weights_.apply(weights_.take({inputs, array.channels.full, false}, config), x_,
                        array.channels.slim);
    const Json dilations = config["dilations"];
    for (Index i = 0, count = dilations.size(1); i < count; ++i) read_layer(array, i, count);
    return skip_ = read_head(array, next);
  }

 private:
  [[nodiscard]] Index groups(const std::optional<Json>& object, std::string_view key, Index inputs,
                             Index outputs) const {
    const Index count = object ? groups_of(*object, key, inputs, outputs) : 1;
    if (object && is_slimmed_ && count != 1) (*object)[key].refuse({"1, as the model is slimmed"});
    return count;
  }

  void read_layer(const Array& array, Index layer, Index layers) {
    const Json& config = array.config;
    const auto own = [&](const Json& one_or_list) {
      if (!one_or_list.is(Json::Type::array)) return one_or_list;
      one_or_list.size(layers, layers);
      return one_or_list.at(layer);
    };
    const Json dilation = config["dilations"].at(layer);
    const std::optional<Json> sizes = config.find("kernel_sizes");
    if (sizes) sizes->size();
    const Index taps = (sizes ? own(*sizes) : config["kernel_size"]).whole(1, graph::kMostNodes);
    const std::optional<Json> mode = config.find("gating_mode");
    const auto gating = static_cast<Gating>(mode ? own(*mode).one_of({"none", "gated", "blended"})
                                                 : int{config.flag("gated", false)});
    const Width c = array.channels;
    const Width b = array.bottleneck;
    const Width z = gating == Gating::none ? b : Width{2 * b.full, 2 * b.slim};
    const Width q = {q_.channels(), q_.channels()};
    const Width s = array.skip;

    // The FiLMs' weights come last, but some are applied first.
    const auto mix = [&](Width in, Width out, bool has_bias, const std::optional<Json>& options,
                         std::string_view key = "groups") {
      return Conv{in.full, out.full, has_bias, groups(options, key, in.full, out.full)};
    };
    Conv dilated = mix(c, z, true, config, "groups_input");
    dilated.taps = taps;
    dilated.dilation = dilation.whole(1, graph::kLongestLookBack);
    const auto conv = weights_.take(dilated, dilation);
    const auto mixin = weights_.take(mix(q, z, false, config, "groups_input_mixin"), dilation);
    std::optional<Weights::Taken> to_residual;
    std::optional<Weights::Taken> to_skip;
    if (array.has_1x1)
      to_residual = weights_.take(mix(b, c, true, config.find("layer1x1")), dilation);
    if (array.head_1x1) to_skip = weights_.take(mix(b, s, true, array.head_1x1), dilation);
    const std::array widths = {c, z, q, z, z, b, c, s};
    std::array<std::optional<Weights::Taken>, kFilmKeys.size()> films;
    for (std::size_t i = 0; i < films.size(); ++i) {
      const std::optional<Json> film = option(config, kFilmKeys[i], {"active", "shift", "groups"});
      if (!film) continue;
      if ((i == kPost1x1 && !to_residual) || (i == kPostHead && !to_skip))
        film->refuse({"an inactive FiLM, as its 1x1 is inactive"});
      const Index rows = (film->flag("shift", true) ? 2 : 1) * widths[i].full;
      films[i] = weights_.take(mix(q, {rows, rows}, true, film), *film);
    }
    const auto film = [&](Film which, Value v) {
      const std::optional<Weights::Taken>& taken = films[which];
      if (!taken) return v;
      const Index n = v.channels();
      const Value m = weights_.apply(*taken, q_, taken->conv.outputs / widths[which].full * n);
      v = v * view(m, 0, n);
      return m.channels() == n ? v : v + view(m, n, n);
    };

    const Value mixed = film(kPostMixin, weights_.apply(mixin, film(kPreMixin, q_), z.slim));
    // The term that waits for the layer before comes last.
    const Value sums =
        film(kPreAct, mixed + film(kPostConv, weights_.apply(conv, film(kPreConv, x_), z.slim)));
    const Value primary = view(sums, 0, b.slim);
    Value a = activated(own(config["activation"]), primary, b.full);
    if (gating != Gating::none) {
      const std::optional<Json> second = mode ? config.find("secondary_activation") : std::nullopt;
      const Value secondary = view(sums, b.slim, b.slim);
      const Value gate = second ? activated(own(*second), secondary, b.full)
                                : activate(ActivationKind::sigmoid, secondary);
      a = gating == Gating::gated ? a * gate : gate * (a - primary) + primary;
    }
    a = film(kPostAct, a);
    const Value share = to_skip ? film(kPostHead, weights_.apply(*to_skip, a, s.slim)) : a;
    skip_ = skip_.builder != nullptr ? skip_ + share : share;
    if (!to_residual) return;
    // NeuralAmpModelerCore, which defines how a file sounds, applies this FiLM only when it blends.
    const Value change = weights_.apply(*to_residual, a, c.slim);
    const Value modulated = film(kPost1x1, change);
    x_ = x_ + (gating == Gating::blended ? modulated : change);
  }

  Value read_head(const Array& array, const Array* next) {
    const Json& config = array.config;
    const std::optional<Json> head = config.find("head");
    if (head) head->allow_only({"out_channels", "kernel_size", "bias", "head_dilation"});
    const Json width = head ? (*head)["out_channels"] : config["head_size"];
    const Conv conv = {array.skip.full,
                       next != nullptr ? width.whole(next->skip.full, next->skip.full)
                                       : width.whole(1, kMostChannels),
                       (head ? (*head)["bias"] : config["head_bias"]).flag(),
                       1,
                       head ? (*head)["kernel_size"].whole(1, graph::kMostNodes) : 1,
                       head ? head->count("head_dilation", graph::kLongestLookBack, 1) : 1};
    if (head && is_slimmed_ && conv.taps != 1)
      (*head)["kernel_size"].refuse({"1, as the model is slimmed"});
    if (next == nullptr) return weights_.convolve(skip_, conv, width);
    if (next->channels.slim != next->channels.full && next->channels.slim != next->skip.slim) {
      next->config["slimmable"].refuse({"a size whose skip sum is as wide as its ",
                                        next->channels.slim, " channels, not ", next->skip.slim});
    }
    return weights_.apply(weights_.take(conv, width), skip_, next->skip.slim);
  }

  Weights& weights_;
  Value x_;
  Value q_;
  Value skip_;
  bool is_slimmed_;
};

Value read_final_head(const Json& head, Weights& weights, Value y) {
  head.allow_only({"in_channels", "channels", "out_channels", "kernel_sizes", "activation"});
  if (const std::optional<Json> inputs = head.find("in_channels"))
    inputs->whole(y.channels(), y.channels());
  const Index channels = head["channels"].whole(1, kMostChannels);
  const Index outputs = head["out_channels"].whole(1, kMostChannels);
  const Json sizes = head["kernel_sizes"];
  for (Index i = 0, count = sizes.size(1); i < count; ++i) {
    const Conv conv = {y.channels(), i + 1 < count ? channels : outputs, true, 1,
                       sizes.at(i).whole(1, graph::kMostNodes)};
    y = weights.convolve(activated(head["activation"], y, y.channels()), conv, head);
  }
  return y;
}

}  // namespace

Value read_wavenet(const Json& config, Weights& weights, Value x, double size, AudioFacts& facts) {
  config.allow_only({"layers", "head_scale", "head", "in_channels", "condition_dsp"});
  config["head_scale"].number();  // the last weight is the one that counts
  Value q = x;
  if (const std::optional<Json> model = config.find("condition_dsp")) {
    AudioFacts inner;
    q = read_inner_model(*model, x, inner, facts);
    facts.weights += inner.weights;
  }
  const Json list = config["layers"];
  std::vector<Array> arrays;
  for (Index i = 0, count = list.size(1); i < count; ++i)
    arrays.push_back(read_widths(list.at(i), size));

  const auto is_slimmed = [](const Array& a) { return a.channels.slim != a.channels.full; };
  WaveNetReader reader(weights, x, q, std::ranges::any_of(arrays, is_slimmed));
  Value y;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    y = reader.read_array(arrays[i], i == 0 ? x.channels() : arrays[i - 1].channels.full,
                          i + 1 < arrays.size() ? &arrays[i + 1] : nullptr);
  }
  y = weights.last() * y;
  if (const std::optional<Json> head = config.find("head")) y = read_final_head(*head, weights, y);
  weights.take(1, config["head_scale"]);
  facts.sizes = sizes_of(arrays);
  return y;
}

}  // namespace turnpike::detail::formats::nam
