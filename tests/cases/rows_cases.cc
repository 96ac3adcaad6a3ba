#include <numeric>

#include "cases/case.h"
#include "reference/pool.h"

namespace test {
namespace {

Index product(std::span<const Index> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies());
}

struct Axis {
  Index size;
  Index inner;  // the product of the later sizes
};

Axis read_axis(Case& c, const safetensors::Tensor& x) {
  const Index rank = std::ssize(x.shape);
  const auto given = c.attribute<Index>("axis", -1);
  if (given < -rank || given >= rank)
    throw std::runtime_error("axis " + std::to_string(given) + " is out of range");
  const auto axis = static_cast<std::size_t>(given < 0 ? given + rank : given);
  return {x.shape[axis], product(std::span(x.shape).subspan(axis + 1))};
}

void run_softmax(Case& c) {
  const safetensors::Tensor& x = c.input("X", 1);
  const Axis axis = read_axis(c, x);
  const tp::SoftmaxDesc desc = {axis.size, axis.inner, c.op() == "torch.log_softmax"};
  Floats y(x.floats.size(), NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::Softmax::create(desc, c.options())).run(x.floats, y));
    c.expect("Y", y);
  });
}

void run_layer_norm(Case& c) {
  const safetensors::Tensor& x = c.input("X", 1);
  const Axis axis = read_axis(c, x);
  const float epsilon = c.op().starts_with("keras.") ? 1e-3f : 1e-5f;
  const tp::LayerNormDesc desc = {axis.size * axis.inner, c.attribute("epsilon", epsilon),
                                  c.op() == "torch.rms_norm"};
  const tp::LayerNormWeights weights = {c.optional_input("Scale").floats,
                                        c.optional_input("B").floats};
  Floats y(x.floats.size(), NAN);
  Floats mean(std::ssize(y) / std::max<Index>(desc.size, 1), NAN);
  Floats inverse_deviation = mean;
  c.attempt([&] {
    Case::ok(c.plan(tp::LayerNorm::create(desc, weights, c.options()))
                 .run(x.floats, y, mean, inverse_deviation));
    c.expect("Y", y);
    c.expect("Mean", mean);
    c.expect("InvStdDev", inverse_deviation);
  });
}

template <tp::ReductionOp op, typename Output = float>
void run_reduction(Case& c) {
  const safetensors::Tensor& x = c.input("X", 1);
  const Axis axis = read_axis(c, x);
  const tp::ReductionDesc desc = {op, axis.size, c.attribute<Index>("stride", 1), axis.inner};
  std::vector<Output> y(std::ssize(x.floats) / std::max<Index>(axis.size, 1), -77);
  c.attempt([&] {
    const tp::Reduction plan = c.plan(tp::Reduction::create(desc, c.options()));
    if constexpr (std::is_same_v<Output, float>) {
      Case::ok(plan.run(x.floats, y));
    } else {
      Case::ok(plan.run_positions(x.floats, y));
    }
    c.expect("Y", y);
  });
}

void run_strided_scale(Case& c) {
  const safetensors::Tensor& x = c.input("X", 2);
  const tp::StridedScaleDesc desc = {x.shape[1], c.attribute<Index>("stride", 1)};
  const auto a = c.attribute<float>("a", NAN);
  Floats y(x.floats.size(), NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::StridedScale::create(desc, c.options())).run(a, x.floats, y));
    c.expect("Y", y);
  });
}

void run_channel_scale(Case& c) {
  const safetensors::Tensor& x = c.input("X", 3);
  const Floats& scales = c.input("scales").floats;
  const Index channels = x.shape[1];
  const Index plane = product(std::span(x.shape).subspan(2));
  for (const tp::Layout layout : {tp::Layout::channels_first, tp::Layout::channels_last,
                                  tp::Layout::blocked8, tp::Layout::blocked16}) {
    c.attempt([&] {
      const auto plan = c.plan(tp::ChannelScale::create({layout, channels, plane}, c.options()));
      const Floats input = reference::to_layout(layout, channels, plane, x.floats);
      Floats y(input.size(), NAN);
      Case::ok(plan.run(input, scales, y));
      c.expect("Y", reference::from_layout(layout, channels, plane, y),
               " of " + std::string(plan.describe()));
    });
  }
}

void run_sequence_pool(Case& c) {
  using Kind = tp::SequencePoolKind;
  const safetensors::Tensor& x = c.input("X", 2);
  const Kind kind = c.choice<Kind>(
      "kind", {{"sum", Kind::sum}, {"average", Kind::average}, {"sqrt", Kind::sqrt}}, "sum");
  Floats y(x.shape[1], NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::SequencePool::create({kind, x.shape[1]}, c.options())).run(x.floats, y));
    c.expect("Y", y);
  });
}

void run_bags_with_offsets(Case& c, const std::vector<Index>& offsets) {
  using Kind = tp::EmbeddingBagKind;
  const safetensors::Tensor& table = c.input("weight", 2);
  const std::vector<Index>& indices = c.integer_input("input").integers;
  const Floats& weights = c.optional_input("per_sample_weights").floats;
  const Kind kind = c.choice<Kind>(
      "mode", {{"sum", Kind::sum}, {"mean", Kind::mean}, {"max", Kind::max}}, "mean");
  const Index bags = std::ssize(offsets) - (c.flag("include_last_offset", false) ? 1 : 0);
  Floats y(bags * table.shape[1], NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::EmbeddingBag::create({kind, table.shape[1]}, c.options()))
                 .run(table.floats, indices, offsets, weights, y));
    c.expect("output", y);
  });
}

// Without offsets, PyTorch has a bag in each row of the indices, and EmbeddingPool in each column.
void run_embedding_bag(Case& c) {
  const std::vector<Index>& offsets = c.integer_input("offsets").integers;
  if (!offsets.empty()) return run_bags_with_offsets(c, offsets);
  const safetensors::Tensor& table = c.input("weight", 2);
  const safetensors::Tensor& bags = c.integer_input("input");
  if (bags.shape.size() != 2) throw std::runtime_error("the input is not a matrix of indices");
  const std::vector<Index> indices =
      reference::to_layout(tp::Layout::channels_last, bags.shape[0], bags.shape[1], bags.integers);
  Floats y(bags.shape[0] * table.shape[1], NAN);
  c.attempt([&] {
    Case::ok(c.plan(tp::EmbeddingPool::create({table.shape[1], bags.shape[0]}, c.options()))
                 .run(table.floats, indices, y));
    c.expect("output", y);
  });
}

}  // namespace

bool run_rows_case(Case& c) {
  const std::map<std::string, void (*)(Case&)> runners = {
      {"onnx.Softmax", run_softmax},
      {"torch.softmax", run_softmax},
      {"torch.log_softmax", run_softmax},
      {"torch.rms_norm", run_layer_norm},
      {"onnx.LayerNormalization", run_layer_norm},
      {"torch.layer_norm", run_layer_norm},
      {"keras.LayerNormalization", run_layer_norm},
      {"torch.sum", run_reduction<tp::ReductionOp::sum>},
      {"torch.amax", run_reduction<tp::ReductionOp::max>},
      {"torch.mean", run_reduction<tp::ReductionOp::mean>},
      {"torch.amin", run_reduction<tp::ReductionOp::min>},
      {"torch.argmax", run_reduction<tp::ReductionOp::argmax, Index>},
      {"torch.argmin", run_reduction<tp::ReductionOp::argmin, Index>},
      {"torch.abs_sum", run_reduction<tp::ReductionOp::abs_sum>},
      {"torch.strided_scale", run_strided_scale},
      {"torch.channel_scale", run_channel_scale},
      {"torch.sequence_pool", run_sequence_pool},
      {"torch.embedding_bag", run_embedding_bag}};
  if (!runners.contains(c.op())) return false;
  runners.at(c.op())(c);
  return true;
}

}  // namespace test
