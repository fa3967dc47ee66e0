// Binds rich_calls.hpp. Parameters are named only where a case passes keywords, since nanobind
// dispatches faster without names. A lambda stands in for each feature that nanobind lacks.
#include <nanobind/make_iterator.h>
#include <nanobind/nanobind.h>
#include <nanobind/operators.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <nanobind/trampoline.h>

#include "rich_calls.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace {

struct PythonShape : Shape {
  NB_TRAMPOLINE(Shape);
  int corners() const override { NB_OVERRIDE(corners); }
};

// A C function pointer carries no state, so its Python callable waits here during the call.
thread_local nb::handle current_callback;

int call_python_pointer(nb::callable function, int value) {
  current_callback = function;
  return call_pointer([](int each) { return nb::cast<int>(current_callback(each)); }, value);
}

int checked_item(const Numbers& numbers, Py_ssize_t index) {
  if (index < 0) index += numbers.size();
  if (size_t(index) >= numbers.size()) throw nb::index_error();
  return numbers[index];
}

void bind_values(nb::module_& m) {
  nb::class_<Point>(m, "Point")
      .def(nb::init<double, double>(), "x"_a = 0.0, "y"_a = 0.0)
      .def_rw("x", &Point::x)
      .def_rw("y", &Point::y)
      .def(nb::self + nb::self);
  nb::enum_<Side>(m, "Side", nb::is_arithmetic())
      .value("left", Side::left)
      .value("right", Side::right);
  m.def("opposite", &opposite);
  nb::class_<Metres>(m, "Metres").def(nb::init_implicit<double>());
  m.def("centimetres", &centimetres);
  m.def("area", nb::overload_cast<int>(&area), "side"_a);
  m.def("area", nb::overload_cast<int, int>(&area), "width"_a, "height"_a);
}

void bind_containers(nb::module_& m) {
  m.def("count_characters", &count_characters);
  m.def("make_words", &make_words);
  m.def("sum_x", &sum_x);
  m.def("make_points", &make_points);
  m.def("sum_values", &sum_values);
  m.def("make_map", &make_map);
  m.def("sum_rows", &sum_rows);
  m.def("make_rows", &make_rows);
  m.def("successor", &successor);
  m.def("swapped", &swapped);
  m.def("echo", &echo);
  nb::class_<Numbers>(m, "Numbers")
      .def(nb::init<>())
      .def("__len__", &Numbers::size)
      .def("__getitem__", &checked_item)
      .def(
          "__iter__",
          [](const Numbers& numbers) {
            return nb::make_iterator(nb::type<Numbers>(), "Iterator", numbers.begin(),
                                     numbers.end());
          },
          nb::keep_alive<0, 1>());
}

void bind_ownership(nb::module_& m) {
  nb::class_<Shared>(m, "Shared").def_rw("value", &Shared::value);
  m.def("share", &share);
  m.def("read_shared", &read_shared);
  nb::class_<Unique>(m, "Unique").def_rw("value", &Unique::value);
  m.def("create", &create);
  m.def("consume", &consume);
  nb::class_<Observer>(m, "Observer")
      .def(nb::init<>())
      .def("watch", &Observer::watch, nb::keep_alive<1, 2>());
  nb::class_<Owner>(m, "Owner")
      .def(nb::init<>())
      .def("counter", &Owner::counter, nb::rv_policy::reference_internal);
}

void bind_callables(nb::module_& m) {
  m.def("call_function", &call_function);
  m.def("call_pointer", &call_python_pointer);
  m.def("make_adder", &make_adder);
  nb::class_<Shape, PythonShape>(m, "Shape").def(nb::init<>()).def("corners", &Shape::corners);
  m.def("count_corners", &count_corners);
}

void bind_results(nb::module_& m) {
  m.def("halve", [](int value) {
    int half;
    halve(value, &half);
    return half;
  });
  m.def("negate", [](int value) {
    negate(value);
    return value;
  });
  m.def("reverse_text", [](std::string text) {
    reverse_text(text);
    return text;
  });
  m.def("read_bytes", [](size_t capacity) {
    std::vector<unsigned char> data(capacity);
    size_t used = read_bytes(data.data(), capacity);
    return nb::make_tuple(used, nb::bytes(data.data(), used));
  });
  m.def("validate", [](int value) {
    if (int status = validate(value)) throw std::runtime_error(std::to_string(status));
  });
  m.def("require_positive", &require_positive);
}

}  // namespace

void bind_rich_calls(nb::module_& m) {
  bind_values(m);
  bind_containers(m);
  bind_ownership(m);
  bind_callables(m);
  bind_results(m);
}
