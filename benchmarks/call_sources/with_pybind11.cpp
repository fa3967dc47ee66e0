#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "calls.hpp"

namespace py = pybind11;

PYBIND11_MODULE(with_pybind11, m) {
  m.def("add", &add);
  py::class_<Counter>(m, "Counter").def(py::init<int>()).def("get", &Counter::get);
  m.def("length", &length);
  m.def("total", [](const py::array_t<double, py::array::c_style>& values) {
    return total(values.data(), values.size());
  });
  m.def("pick", py::overload_cast<const Counter&>(&pick));
  m.def("pick", py::overload_cast<const std::string&>(&pick));
  m.def("pick", py::overload_cast<double>(&pick));
}
