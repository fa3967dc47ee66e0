#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "calls.hpp"

namespace nb = nanobind;

void bind_rich_calls(nb::module_& m);

NB_MODULE(with_nanobind, m) {
  m.def("add", &add);
  nb::class_<Counter>(m, "Counter").def(nb::init<int>()).def("get", &Counter::get);
  m.def("length", &length);
  m.def("total", [](nb::ndarray<const double, nb::c_contig, nb::device::cpu> values) {
    return total(values.data(), values.size());
  });
  m.def("pick", nb::overload_cast<const Counter&>(&pick));
  m.def("pick", nb::overload_cast<const std::string&>(&pick));
  m.def("pick", nb::overload_cast<double>(&pick));
  bind_rich_calls(m);
}
