// turnpike._native, which the package's Python classes are built on. It is one translation unit,
// since each would spend most of its time on pybind11's headers.
#include <pybind11/pybind11.h>

#include "array.h"
#include "audio_stream.h"
#include "layer.h"
#include "network_info.h"
#include "network_stream.h"
#include "recurrent_stream.h"
#include "runner.h"

namespace turnpike::python {
namespace {

template <typename T>
py::class_<T> bind_plan(py::module_& module, const char* class_name) {
  // Local, so that another module can bind types of the same names.
  return py::class_<T>(module, class_name, py::module_local())
      .def("runner", &make_runner<T>)
      .def("describe", [](const T& self) { return to_text(self.plan().describe()); })
      .def("backend", [](const T& self) { return name(self.plan().backend()); })
      .def("isa", [](const T& self) { return name(self.plan().isa()); });
}

void bind(py::module_& module) {
  numpy.import();
  bind_plan<AudioStream>(module, "AudioStream")
      .def("info", &AudioStream::info)
      .def("reset", &AudioStream::reset)
      .def("copy", &AudioStream::copy);
  bind_plan<NetworkStream>(module, "NetworkStream")
      .def("info", &NetworkStream::info)
      .def("get", &NetworkStream::get)
      .def("set", &NetworkStream::set)
      .def("reset", &NetworkStream::reset)
      .def("copy", &NetworkStream::copy);
  bind_plan<RecurrentStream>(module, "RecurrentStream")
      .def("run_with_lengths", &RecurrentStream::run_with_lengths)
      .def("get", &RecurrentStream::get)
      .def("set", &RecurrentStream::set)
      .def("reset", &RecurrentStream::reset)
      .def("copy", &RecurrentStream::copy);
  bind_plan<Layer>(module, "Layer");

  module.def("version", &version)
      .def("audio_model", &AudioStream::load)
      .def("network", &NetworkStream::load)
      .def("inspect", &inspect)
      .def("recurrent", &RecurrentStream::create)
      .def("dense", &Layer::dense)
      .def("conv", &Layer::conv)
      .def("pool", &Layer::pool);
}

}  // namespace
}  // namespace turnpike::python

PYBIND11_MODULE(_native, module) { turnpike::python::bind(module); }
