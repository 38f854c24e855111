// Between NumPy and the core's views. Python's _inputs module has already cleaned each array.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <utility>

#include "gil.hpp"

namespace ivbandit::bindings {

// Checking a handle by hand costs a fraction of what a typed argument does.
template <typename T>
py::array checked(py::handle object) {
  if (!py::isinstance<py::array_t<T, py::array::c_style>>(object)) {
    throw py::type_error(
        "the core takes C-contiguous NumPy arrays of float64, or of int64 for ids");
  }
  return py::reinterpret_borrow<py::array>(object);
}

// The last axis gives the columns and all the others the rows. None is an empty table.
inline MatrixView table(py::handle object) {
  if (object.is_none()) return {};
  const py::array array = checked<double>(object);
  Index rows = 1;
  for (Index axis = 0; axis + 1 < array.ndim(); ++axis) rows *= array.shape(axis);
  return {static_cast<const double*>(array.data()), rows,
          array.ndim() == 0 ? 1 : array.shape(array.ndim() - 1)};
}

template <typename T = double>
Span<T> span(py::handle object) {
  if (object.is_none()) return {};
  const py::array array = checked<T>(object);
  return {static_cast<const T*>(array.data()), array.size()};
}

template <typename T>
py::array_t<T> to_array(Span<T> values) {
  py::array_t<T> array(values.size());
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

inline py::array_t<double> to_array(const Vector& values) { return to_array<double>(values); }

inline py::array_t<double> to_table(MatrixView values) {
  py::array_t<double> array({values.rows(), values.cols()});
  std::copy(values.values().begin(), values.values().end(), array.mutable_data());
  return array;
}

// Every class is local to its module, so that it cannot clash with a user's own bindings.
template <typename... Types>
py::class_<Types...> bind_class(py::module_& module, const char* name) {
  return py::class_<Types...>(module, name, py::module_local());
}

}  // namespace ivbandit::bindings
