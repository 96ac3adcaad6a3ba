// NumPy arrays, through the buffer protocol and numpy.empty. Unlike py::array, these do not depend
// on NumPy's C ABI, so one build serves NumPy 1 and 2.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "errors.h"
#include "turnpike/network.h"

namespace turnpike::python {

using Sizes = std::span<const Py_ssize_t>;

// The references are never given back, since a static destructor runs after Python has gone.
struct NumPy {
  py::handle ndarray;
  py::handle empty;
  std::array<py::handle, 3> dtypes;  // by ElementType

  void import() {
    const py::module_ module = py::module_::import("numpy");
    ndarray = py::object(module.attr("ndarray")).release();
    empty = py::object(module.attr("empty")).release();
    const auto named = [&](const char* name) { return module.attr("dtype")(name).release(); };
    dtypes = {named("float32"), named("int64"), named("bool")};
  }
  [[nodiscard]] py::handle dtype(ElementType type) const {
    return dtypes[static_cast<std::size_t>(type)];
  }
};
inline NumPy numpy;

inline py::object to_shape(Sizes outer, Sizes inner = {}) {
  py::object shape = owned(PyTuple_New(std::ssize(outer) + std::ssize(inner)));
  Py_ssize_t axis = 0;
  for (const Sizes part : {outer, inner}) {
    for (const Py_ssize_t size : part) {
      PyTuple_SET_ITEM(shape.ptr(), axis++, owned(PyLong_FromSsize_t(size)).release().ptr());
    }
  }
  return shape;
}

// Keeps one array's memory alive. Only its accessors may be used without the GIL.
class Array {
 public:
  Array() = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { PyBuffer_Release(&view_); }

  // False unless the library can read the object's memory as it is.
  [[nodiscard]] bool borrow(py::handle object, ElementType type = ElementType::float32) {
    if (!py::type::handle_of(object).is(numpy.ndarray)) return false;
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return false;
    }
    type_ = type;
    return has_type() &&
           (view_.len == 0 || std::bit_cast<std::uintptr_t>(view_.buf) % element_bytes() == 0);
  }

  // For an array that the package's Python code has converted.
  void require(py::handle object, ElementType type = ElementType::float32) {
    if (!borrow(object, type)) throw py::type_error("expected a converted array");
  }

  py::object create(py::handle shape, ElementType type = ElementType::float32) {
    PyObject* const arguments[] = {shape.ptr(), numpy.dtype(type).ptr()};
    py::object array = owned(PyObject_Vectorcall(numpy.empty.ptr(), arguments, 2, nullptr));
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_WRITABLE) != 0) throw py::error_already_set();
    type_ = type;
    return array;
  }

  // Of a borrowed array.
  [[nodiscard]] Sizes shape() const { return {view_.shape, static_cast<std::size_t>(view_.ndim)}; }

  template <typename T = float>
  [[nodiscard]] std::span<T> values() const {
    return {static_cast<T*>(view_.buf), static_cast<std::size_t>(view_.len) / sizeof(T)};
  }
  [[nodiscard]] InputBuffer as_input() const { return {type_, view_.buf, size()}; }
  [[nodiscard]] OutputBuffer as_output() const { return {type_, view_.buf, size()}; }

 private:
  [[nodiscard]] std::size_t element_bytes() const {
    return type_ == ElementType::float32 ? 4 : type_ == ElementType::int64 ? 8 : 1;
  }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(view_.len) / element_bytes();
  }

  // The format is that of Python's struct module: a byte order, if any, and a letter.
  [[nodiscard]] bool has_type() const {
    constexpr char kOwnOrder = std::endian::native == std::endian::little ? '<' : '>';
    std::string_view format = view_.format;
    if (format.starts_with('=') || format.starts_with(kOwnOrder)) format.remove_prefix(1);
    if (type_ == ElementType::int64) return view_.itemsize == 8 && (format == "l" || format == "q");
    return format == (type_ == ElementType::float32 ? "f" : "?");
  }

  Py_buffer view_ = {};
  ElementType type_ = ElementType::float32;
};

}  // namespace turnpike::python
