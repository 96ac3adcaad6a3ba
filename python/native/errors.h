// From the library's statuses to turnpike.Error.
#pragma once

#include <pybind11/pybind11.h>

#include <string_view>
#include <utility>

#include "turnpike/status.h"

namespace turnpike::python {

namespace py = pybind11;

// Takes the result of a function of Python's C API that returns a new reference.
inline py::object owned(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// A file can hold any bytes, and a long message can be cut inside a character.
inline py::object to_text(std::string_view text, const char* errors = "backslashreplace") {
  return owned(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors));
}

inline const char* code_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::ok: break;
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::size_mismatch: return "size_mismatch";
    case ErrorCode::overlap: return "overlap";
    case ErrorCode::out_of_range: return "out_of_range";
    case ErrorCode::limit_exceeded: return "limit_exceeded";
    case ErrorCode::out_of_memory: return "out_of_memory";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::unreadable: return "unreadable";
    case ErrorCode::not_finite: return "not_finite";
  }
  return "ok";
}

inline void check(const Status& status) {
  if (status) return;
  const py::object error = py::module_::import("turnpike._errors")
                               .attr("error")(code_name(status.code()), to_text(status.message()));
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  throw py::error_already_set();
}

template <typename T>
T checked(Result<T> result) {
  check(result.error());
  return *std::move(result);
}

}  // namespace turnpike::python
