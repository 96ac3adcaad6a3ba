// NetworkInfo as plain Python values.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>
#include <string_view>
#include <vector>

#include "array.h"
#include "settings.h"
#include "turnpike/network.h"

namespace turnpike::python {

// A name must find its way back to the file's bytes, even if they are not UTF-8.
inline py::object to_name(std::string_view name) { return to_text(name, "surrogateescape"); }

inline py::list to_python(const std::vector<TensorInfo>& tensors) {
  py::list all;
  for (const TensorInfo& tensor : tensors) {
    py::list axis_names;
    for (const std::string& axis : tensor.axis_names) axis_names.append(to_name(axis));
    py::dict fields;
    fields["name"] = to_name(tensor.name);
    fields["dtype"] = numpy.dtype(tensor.type);
    fields["shape"] = py::tuple(py::cast(tensor.shape));
    fields["axis_names"] = py::tuple(axis_names);
    fields["has_shape"] = tensor.has_shape;
    all.append(fields);
  }
  return all;
}

inline py::dict to_python(const NetworkInfo& info) {
  py::dict operators, metadata, fields;
  py::list unsupported;
  for (const NetworkInfo::Operator& entry : info.operators) {
    operators[to_text(entry.name)] = entry.count;
    if (!entry.is_supported) unsupported.append(to_text(entry.name));
  }
  for (const auto& [key, value] : info.metadata) metadata[to_text(key)] = to_text(value);
  fields["inputs"] = to_python(info.inputs);
  fields["outputs"] = to_python(info.outputs);
  fields["carried"] = to_python(info.carried);
  fields["producer"] = to_text(info.producer);
  fields["opset"] = info.opset;
  fields["weights"] = info.weights;
  fields["operators"] = operators;
  fields["unsupported"] = py::tuple(unsupported);
  fields["metadata"] = metadata;
  return fields;
}

inline py::dict inspect(py::handle source) {
  return to_python(from_file(source, [](const auto& file) { return Network::inspect(file); }));
}

}  // namespace turnpike::python
