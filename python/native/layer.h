// The ops without a state: Dense, Conv and Pool. Each turns an *item* of one fixed shape into an
// item of another, and the *outer* axes of an array count the items.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "array.h"
#include "gil.h"
#include "settings.h"
#include "turnpike/conv.h"
#include "turnpike/dense.h"
#include "turnpike/pool.h"

namespace turnpike::python {

class Layer {
 public:
  static Layer dense(py::handle settings) {
    DenseDesc desc;
    read(settings, "input_size", desc.input_size);
    read(settings, "output_size", desc.output_size);
    read(settings, "activation", desc.activation);
    read(settings, "storage", desc.storage);
    Weights held;
    DenseWeights weights = {.matrix = held.borrow(settings, "weight"),
                            .bias = held.borrow(settings, "bias")};
    read(settings, "order", weights.order);
    const Options options = read_options(settings);

    Layer layer(checked(without_gil([&] { return Dense::create(desc, weights, options); })));
    layer.input_ = {static_cast<Py_ssize_t>(desc.input_size)};
    layer.output_ = {static_cast<Py_ssize_t>(desc.output_size)};
    layer.most_outer_ = std::numeric_limits<std::ptrdiff_t>::max();
    return layer;
  }

  static Layer conv(py::handle settings) {
    ConvDesc desc;
    read(settings, "layout", desc.layout);
    read(settings, "input_channels", desc.input_channels);
    read(settings, "output_channels", desc.output_channels);
    read(settings, "groups", desc.groups);
    read(settings, "padding", desc.padding);
    read(settings, "transposed", desc.transposed);
    read(settings, "activation", desc.activation);
    read(settings, "storage", desc.storage);
    const std::vector<std::int64_t> sizes = read_axes(settings, desc);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      read(axis_of(settings, i), "output_padding", desc.axes[i].output_padding);
    }
    Weights held;
    ConvWeights weights = {.kernel = held.borrow(settings, "weight"),
                           .bias = held.borrow(settings, "bias")};
    read(settings, "format", weights.format);
    const Options options = read_options(settings);

    const Conv plan = checked(without_gil([&] { return Conv::create(desc, weights, options); }));
    const ConvShape shape = plan.shape();
    Layer layer(plan);
    layer.input_ = item(desc.layout, desc.input_channels, sizes);
    layer.output_ = item(desc.layout, desc.output_channels, {shape.output.data(), shape.rank});
    return layer;
  }

  static Layer pool(py::handle settings) {
    PoolDesc desc;
    read(settings, "kind", desc.kind);
    read(settings, "layout", desc.layout);
    read(settings, "channels", desc.channels);
    read(settings, "padding", desc.padding);
    read(settings, "ceil_mode", desc.ceil_mode);
    read(settings, "count_padding", desc.count_padding);
    read(settings, "p", desc.p);
    read(settings, "indices", desc.indices);
    const std::vector<std::int64_t> sizes = read_axes(settings, desc);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      read(axis_of(settings, i), "adaptive", desc.adaptive[i]);
    }
    const Options options = read_options(settings);

    const Pool plan = checked(without_gil([&] { return Pool::create(desc, options); }));
    const PoolShape shape = plan.shape();
    Layer layer(plan);
    layer.input_ = item(desc.layout, desc.channels, sizes);
    layer.output_ = item(desc.layout, desc.channels, {shape.output.data(), shape.rank});
    layer.fewest_outer_ = 1;
    layer.has_indices_ = desc.indices != PoolIndices::none;
    return layer;
  }

  [[nodiscard]] const Plan& plan() const {
    return std::visit([](const Plan& any) -> const Plan& { return any; }, plan_);
  }

  [[nodiscard]] py::object run(py::handle input) const {
    Array x;
    if (!x.borrow(input)) return py::none();
    const std::ptrdiff_t outer = std::ssize(x.shape()) - std::ssize(input_);
    if (outer < fewest_outer_ || outer > most_outer_ ||
        !std::ranges::equal(x.shape().last(input_.size()), input_)) {
      return py::none();
    }
    const py::object shape = to_shape(x.shape().first(static_cast<std::size_t>(outer)), output_);
    Array y, indices;
    py::object output = y.create(shape);
    if (has_indices_) output = py::make_tuple(output, indices.create(shape, ElementType::int64));
    check(without_gil([&] { return compute(x.values(), y.values(), indices); }));
    return output;
  }

 private:
  using AnyPlan = std::variant<Dense, Conv, Pool>;

  explicit Layer(AnyPlan plan) : plan_(std::move(plan)) {}

  static py::object axis_of(py::handle settings, std::size_t index) {
    return py::list(settings["axes"])[index];
  }

  // Reads the fields that ConvAxis and PoolAxis share, and returns the input's sizes.
  template <typename Desc>
  static std::vector<std::int64_t> read_axes(py::handle settings, Desc& desc) {
    std::vector<std::int64_t> sizes(std::min(py::len(settings["axes"]), std::size(desc.axes)));
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const py::object axis = axis_of(settings, i);
      read(axis, "size", desc.axes[i].size);
      read(axis, "kernel", desc.axes[i].kernel);
      read(axis, "stride", desc.axes[i].stride);
      read(axis, "dilation", desc.axes[i].dilation);
      read(axis, "pad_before", desc.axes[i].pad_before);
      read(axis, "pad_after", desc.axes[i].pad_after);
      sizes[i] = desc.axes[i].size;
    }
    return sizes;
  }

  static std::vector<Py_ssize_t> item(Layout layout, std::int64_t channels,
                                      std::span<const std::int64_t> sizes) {
    std::vector<Py_ssize_t> shape(sizes.begin(), sizes.end());
    shape.insert(layout == Layout::channels_first ? shape.begin() : shape.end(),
                 static_cast<Py_ssize_t>(channels));
    return shape;
  }

  Status compute(std::span<const float> x, std::span<float> y, const Array& indices) const {
    if (const auto* plan = std::get_if<Dense>(&plan_)) return plan->run(x, y);
    if (const auto* plan = std::get_if<Pool>(&plan_)) {
      return has_indices_ ? plan->run(x, y, indices.values<std::int64_t>()) : plan->run(x, y);
    }
    // With scratch for each call, threads can share a layer without a lock.
    const Conv& plan = std::get<Conv>(plan_);
    const std::size_t size = plan.shape().scratch_values;
    const std::unique_ptr<float[]> scratch(new float[size]);
    return plan.run(x, y, {scratch.get(), size});
  }

  AnyPlan plan_;
  std::vector<Py_ssize_t> input_;  // the shapes of one item
  std::vector<Py_ssize_t> output_;
  std::ptrdiff_t fewest_outer_ = 0;
  std::ptrdiff_t most_outer_ = 1;
  bool has_indices_ = false;
};

}  // namespace turnpike::python
