// An object's `run` as a plain built-in function. pybind11's way to call a method, with its search
// for overloads and types, takes as long as the rest of a small call.
//
// Every `run` returns None, and does nothing, unless its argument has just the type, layout and
// shape that it needs. The Python class then converts the argument, or says what is wrong with it.
#pragma once

#include <pybind11/pybind11.h>

#include <new>

#include "errors.h"

namespace turnpike::python {

template <typename T>
PyObject* call_run(PyObject* capsule, PyObject* argument) {
  try {
    return static_cast<T*>(PyCapsule_GetPointer(capsule, nullptr))->run(argument).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// The function keeps `self` alive.
template <typename T>
py::object make_runner(py::handle self) {
  static PyMethodDef method = {"run", call_run<T>, METH_O, nullptr};
  const py::object capsule = owned(PyCapsule_New(&self.cast<T&>(), nullptr, [](PyObject* dying) {
    Py_XDECREF(static_cast<PyObject*>(PyCapsule_GetContext(dying)));
  }));
  PyCapsule_SetContext(capsule.ptr(), self.inc_ref().ptr());
  return owned(PyCFunction_New(&method, capsule.ptr()));
}

}  // namespace turnpike::python
