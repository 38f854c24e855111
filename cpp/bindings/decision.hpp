// A decision, as Python's public named tuple.
#pragma once

#include "convert.hpp"
#include "ivbandit/policies/decisions.hpp"

namespace ivbandit::bindings {

// labels: a tuple with one for each arm, or an empty one.
inline py::object to_python(const Decision& made, py::handle type, py::handle labels) {
  const py::handle label = PyTuple_GET_SIZE(labels.ptr()) > made.arm
                               ? PyTuple_GET_ITEM(labels.ptr(), made.arm)
                               : Py_None;
  const py::tuple arguments = py::make_tuple(
      py::make_tuple(made.id, made.arm, made.probability, to_array(made.probabilities), label));
  // This is tuple.__new__(type, fields), without the lookups.
  return python_call([&] {
    return PyTuple_Type.tp_new(reinterpret_cast<PyTypeObject*>(type.ptr()), arguments.ptr(),
                               nullptr);
  });
}

}  // namespace ivbandit::bindings
