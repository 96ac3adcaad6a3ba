// A network with one state.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "array.h"
#include "gil.h"
#include "network_info.h"
#include "settings.h"
#include "turnpike/network.h"

namespace turnpike::python {

class NetworkStream {
 public:
  explicit NetworkStream(const Network& network)
      : network_(network),
        state_(checked(without_gil([&] { return network.make_state(); }))),
        inputs_(ports(network.info().inputs)),
        outputs_(ports(network.info().outputs)),
        carried_(ports(network.info().carried)) {}

  static std::unique_ptr<NetworkStream> load(py::handle source, py::handle settings) {
    NetworkDesc desc;
    for (const auto& [name, sizes] : py::dict(settings["shapes"])) {
      desc.shapes.push_back({name.cast<std::string>(), sizes.cast<std::vector<std::int64_t>>()});
    }
    for (const auto& [name, values] : py::dict(settings["constants"])) {
      desc.constants.emplace_back(name.cast<std::string>(), values.cast<std::vector<double>>());
    }
    for (const auto& [output, input] : py::dict(settings["carry"])) {
      desc.carry.push_back({output.cast<std::string>(), input.cast<std::string>()});
    }
    read(settings, "storage", desc.storage);
    const Options options = read_options(settings);
    return std::make_unique<NetworkStream>(
        from_file(source, [&](const auto& file) { return Network::load(file, desc, options); }));
  }

  [[nodiscard]] const Plan& plan() const { return network_; }
  [[nodiscard]] py::dict info() const { return to_python(network_.info()); }

  py::object run(py::handle given) {
    if (!PyDict_CheckExact(given.ptr()) || PyDict_Size(given.ptr()) != std::ssize(inputs_)) {
      return py::none();
    }
    std::vector<Array> arrays(inputs_.size() + outputs_.size());
    auto array = arrays.begin();

    std::vector<InputBuffer> inputs;
    inputs.reserve(inputs_.size());
    for (const Port& port : inputs_) {
      PyObject* const value = PyDict_GetItem(given.ptr(), port.name.ptr());
      if (value == nullptr || !array->borrow(value, port.info->type) ||
          !std::ranges::equal(array->shape(), port.info->shape)) {
        return py::none();
      }
      inputs.push_back(array++->as_input());
    }

    py::object results = py::dict();
    std::vector<OutputBuffer> outputs;
    outputs.reserve(outputs_.size());
    for (const Port& port : outputs_) {
      const py::object value = array->create(port.shape, port.info->type);
      if (PyDict_SetItem(results.ptr(), port.name.ptr(), value.ptr()) != 0) {
        throw py::error_already_set();
      }
      outputs.push_back(array++->as_output());
    }
    check(without_gil(mutex_, [&] { return network_.run(inputs, outputs, state_); }));
    return results;
  }

  // Both take a position in info().carried.
  py::object get(std::size_t index) {
    const Port& port = carried_.at(index);
    Array array;
    py::object values = array.create(port.shape, port.info->type);
    check(without_gil(mutex_, [&] { return state_.get(port.info->name, array.as_output()); }));
    return values;
  }
  void set(std::size_t index, py::handle values) {
    const Port& port = carried_.at(index);
    Array array;
    array.require(values, port.info->type);
    check(without_gil(mutex_, [&] { return state_.set(port.info->name, array.as_input()); }));
  }

  void reset() {
    check(without_gil(mutex_, [&] {
      state_.reset();
      return Status();
    }));
  }

  std::unique_ptr<NetworkStream> copy() {
    auto other = std::make_unique<NetworkStream>(network_);
    check(without_gil(mutex_, [&] { return other->state_.copy_from(state_); }));
    return other;
  }

 private:
  // A tensor, with the Python objects that each call would otherwise make again.
  struct Port {
    const TensorInfo* info;
    py::object name;
    py::object shape;
  };

  static std::vector<Port> ports(const std::vector<TensorInfo>& tensors) {
    std::vector<Port> all;
    for (const TensorInfo& tensor : tensors) {
      // A literal in the caller's code is then the same object, and is found without comparing.
      PyObject* name = to_name(tensor.name).release().ptr();
      PyUnicode_InternInPlace(&name);
      all.push_back({&tensor, owned(name), py::tuple(py::cast(tensor.shape))});
    }
    return all;
  }

  Network network_;
  NetworkState state_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Port> carried_;
  std::mutex mutex_;
};

}  // namespace turnpike::python
