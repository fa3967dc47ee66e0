%module with_swig
%{
#include "calls.hpp"
%}
%include <std_string.i>

%typemap(in) (const double* values, size_t count) (Py_buffer view = {}) {
  if (PyObject_GetBuffer($input, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) SWIG_fail;
  if (strcmp(view.format, "d")) SWIG_exception_fail(SWIG_TypeError, "expected doubles");
  $1 = (double*)view.buf;
  $2 = view.len / sizeof(double);
}
%typemap(freearg) (const double* values, size_t count) { PyBuffer_Release(&view$argnum); }

%include "calls.hpp"
