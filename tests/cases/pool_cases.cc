// Runs each pooling case in every layout.
#include <utility>

#include "cases/attributes.h"
#include "cases/case.h"
#include "reference/pool.h"
#include "support/index_type.h"

namespace test {
namespace {

void read_onnx(Case& c, tp::PoolDesc& desc, std::size_t rank) {
  desc.global = c.op().starts_with("onnx.Global");
  if (desc.kind == tp::PoolKind::lp) desc.p = c.attribute<Index>("p", 2);
  if (desc.global) return;
  const List kernel = per_axis(c, "kernel_shape", rank, {});
  const List stride = per_axis(c, "strides", rank, {1});
  const List dilation = per_axis(c, "dilations", rank, {1});
  const List pads = per_axis(c, "pads", 2 * rank, {0});
  for (std::size_t i = 0; i < rank; ++i)
    desc.axes[i] = {desc.axes[i].size, kernel[i], stride[i], dilation[i], pads[i], pads[rank + i]};
  desc.padding = onnx_padding(c);
  desc.ceil_mode = c.flag("ceil_mode", false);
  if (desc.kind == tp::PoolKind::average) desc.count_padding = c.flag("count_include_pad", false);
  if (desc.kind != tp::PoolKind::max) return;
  const bool column_major = c.flag("storage_order", false);
  if (c.has_output("Indices"))
    desc.indices = column_major ? tp::PoolIndices::tensor_column_major : tp::PoolIndices::tensor;
}

void read_torch(Case& c, tp::PoolDesc& desc, std::size_t rank) {
  const bool is_max = desc.kind == tp::PoolKind::max;
  if (is_max) desc.indices = tp::PoolIndices::plane;
  if (desc.kind == tp::PoolKind::lp) desc.p = c.attribute<Index>("norm_type", 0);
  if (c.op().starts_with("torch.adaptive")) {
    const List outputs = per_axis(c, "output_size", rank, {});
    desc.global = outputs == List(rank, 1);
    if (!desc.global) std::ranges::copy(outputs, desc.adaptive);
    return;
  }
  const List kernel = per_axis(c, "kernel_size", rank, {});
  const List stride = per_axis(c, "stride", rank, kernel);
  const List pad = per_axis(c, "padding", rank, {0});
  const List dilation = is_max ? per_axis(c, "dilation", rank, {1}) : List(rank, 1);
  for (std::size_t i = 0; i < rank; ++i)
    desc.axes[i] = {desc.axes[i].size, kernel[i], stride[i], dilation[i], pad[i], pad[i]};
  desc.ceil_mode = c.flag("ceil_mode", false);
  desc.count_padding = desc.kind == tp::PoolKind::average && c.flag("count_include_pad", true);
}

void read_keras(Case& c, tp::PoolDesc& desc, std::size_t rank) {
  if (c.attribute<std::string>("data_format", "") != "channels_first")
    throw std::runtime_error("data_format is not channels_first");
  const List kernel = per_axis(c, "pool_size", rank, {});
  const List stride = per_axis(c, "strides", rank, kernel);
  for (std::size_t i = 0; i < rank; ++i) desc.axes[i] = {desc.axes[i].size, kernel[i], stride[i]};
  desc.padding = c.choice<tp::Padding>(
      "padding", {{"valid", tp::Padding::as_given}, {"same", tp::Padding::same_upper}}, "valid");
}

// How a framework describes a pooling, and what it calls the tensors.
struct Framework {
  void (*read)(Case&, tp::PoolDesc&, std::size_t rank);
  const char* x;
  const char* y;
  const char* indices;
};

Framework framework_of(const Case& c) {
  if (c.op().starts_with("torch.")) return {read_torch, "input", "output", "indices"};
  if (c.op().starts_with("keras.")) return {read_keras, "inputs", "outputs", ""};
  return {read_onnx, "X", "Y", "Indices"};
}

void run_once(Case& c, const tp::PoolDesc& desc, const safetensors::Tensor& x, const Floats& dy) {
  const Framework framework = framework_of(c);
  const auto forward = c.plan(tp::Pool::create(desc, c.options()));
  const tp::PoolShape shape = forward.shape();
  safetensors::Shape y_shape = {x.shape[0], desc.channels};
  y_shape.insert(y_shape.end(), shape.output.begin(),
                 shape.output.begin() + static_cast<int>(shape.rank));
  c.expect_shape(framework.y, y_shape);

  Index in = 1;
  for (std::size_t i = 0; i < shape.rank; ++i) in *= desc.axes[i].size;
  const Index out = shape.output[0] * shape.output[1] * shape.output[2];
  const auto plain = [&](Index plane, const auto& values) {
    return reference::from_layout(desc.layout, desc.channels, plane, values);
  };
  const std::string where = " of " + std::string(forward.describe());
  const Floats input = reference::to_layout(desc.layout, desc.channels, in, x.floats);
  Floats y(x.shape[0] * shape.output_values, NAN);
  with_index_type(shape.index_bytes, [&]<typename Code>(Code) {
    std::vector<Code> indices(y.size());
    Case::ok(shape.index_bytes == 0 ? forward.run(input, y) : forward.run(input, y, indices));
    c.expect(framework.y, plain(out, y), where);
    if constexpr (std::is_same_v<Code, Index>)
      c.expect(framework.indices, plain(out, indices), where);
    if (dy.empty() || (desc.kind == tp::PoolKind::max && shape.index_bytes == 0)) return;

    const auto backward = c.plan(tp::PoolBackward::create(desc, c.options()));
    const Floats gradient = reference::to_layout(desc.layout, desc.channels, out, dy);
    Floats dx(input.size(), NAN);
    Case::ok(shape.index_bytes == 0 ? backward.run(gradient, dx)
                                    : backward.run(gradient, indices, dx));
    c.expect("grad_input", plain(in, dx), where);
  });
}

// Each layout is made from the one before, so that each but the last is read as well as written.
void run_reorder(Case& c) {
  const safetensors::Tensor& x = c.input("X", 3);
  tp::ReorderDesc desc = {
      .to = tp::Layout::channels_first, .channels = x.shape[1], .plane_size = x.shape[2]};
  Floats values = x.floats;
  c.attempt([&] {
    for (const auto& [name, layout] : {std::pair{"blocked8", tp::Layout::blocked8},
                                       {"channels_last", tp::Layout::channels_last},
                                       {"blocked16", tp::Layout::blocked16}}) {
      desc.from = std::exchange(desc.to, layout);
      Floats y(reference::to_layout(layout, desc.channels, desc.plane_size, x.floats).size(), NAN);
      Case::ok(c.plan(tp::Reorder::create(desc, c.options())).run(values, y));
      c.expect(name, y);
      values = y;
    }
  });
}

}  // namespace

bool run_pool_case(Case& c) {
  if (c.op() == "torch.reorder") {
    run_reorder(c);
    return true;
  }
  using Kind = tp::PoolKind;
  const std::map<std::string, Kind> kinds = {{"onnx.MaxPool", Kind::max},
                                             {"onnx.GlobalMaxPool", Kind::max},
                                             {"torch.max_pool", Kind::max},
                                             {"torch.adaptive_max_pool", Kind::max},
                                             {"keras.MaxPooling", Kind::max},
                                             {"onnx.AveragePool", Kind::average},
                                             {"onnx.GlobalAveragePool", Kind::average},
                                             {"torch.avg_pool", Kind::average},
                                             {"torch.adaptive_avg_pool", Kind::average},
                                             {"keras.AveragePooling", Kind::average},
                                             {"torch.lp_pool", Kind::lp},
                                             {"onnx.LpPool", Kind::lp},
                                             {"onnx.GlobalLpPool", Kind::lp}};
  if (!kinds.contains(c.op())) return false;
  const Framework framework = framework_of(c);
  const safetensors::Tensor& x = c.input(framework.x, 3);
  const Floats& dy = c.optional_input("grad_output").floats;
  const std::size_t rank = x.shape.size() - 2;
  if (rank > 3) throw std::runtime_error("the input has more than 3 spatial axes");
  tp::PoolDesc desc = {.kind = kinds.at(c.op()), .channels = x.shape[1]};
  for (std::size_t i = 0; i < rank; ++i) desc.axes[i].size = x.shape[i + 2];
  framework.read(c, desc, rank);

  std::set forms = {desc.indices};
  if (desc.kind == Kind::max) forms.insert({tp::PoolIndices::none, tp::PoolIndices::window});
  for (const tp::Layout layout : {tp::Layout::channels_first, tp::Layout::channels_last,
                                  tp::Layout::blocked8, tp::Layout::blocked16}) {
    for (const tp::PoolIndices form : forms) {
      desc.layout = layout;
      desc.indices = form;
      c.attempt([&] { run_once(c, desc, x, dy); });
    }
  }
  return true;
}

}  // namespace test
