// Descriptors come from Python as dicts by field name. turnpike/_options.py has checked the types,
// and has turned each choice into the value of its enum.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "array.h"
#include "gil.h"
#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike::python {

template <typename T>
void read(py::handle settings, const char* field, T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(settings[field].cast<int>());
  } else {
    value = settings[field].cast<T>();
  }
}

inline void read(py::handle settings, const char* field, Activation& activation) {
  const py::object parts = settings[field];
  read(parts, "kind", activation.kind);
  read(parts, "alpha", activation.alpha);
  read(parts, "beta", activation.beta);
}

inline Options read_options(py::handle settings) {
  Options options;
  read(settings, "backend", options.backend);
  if (!settings["max_isa"].is_none()) read(settings, "max_isa", options.max_isa.emplace());
  return options;
}

// Holds the arrays of weights while a plan is made from them.
class Weights {
 public:
  // A field that is absent is empty.
  std::span<const float> borrow(py::handle settings, const char* field) {
    if (!settings.contains(field)) return {};
    arrays_.emplace_back().require(settings[field]);
    return arrays_.back().values();
  }

 private:
  std::deque<Array> arrays_;
};

// Calls `load` with a path or with bytes, whichever the source is.
template <typename Load>
auto from_file(py::handle source, const Load& load) {
  if (py::isinstance<py::bytes>(source)) {
    const auto content = source.cast<std::string_view>();
    return checked(without_gil([&] { return load(std::as_bytes(std::span(content))); }));
  }
  const auto path = source.cast<std::filesystem::path>();
  return checked(without_gil([&] { return load(path); }));
}

}  // namespace turnpike::python
