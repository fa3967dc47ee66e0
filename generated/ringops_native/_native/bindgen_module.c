/* The extension's second module, `_capi`: what needs Python's C API, and so is beyond cffi. */
#include "bindgen_entries.h"

#ifndef PYPY_VERSION
#include "bindgen_setup.h"
#endif

/* `ffi.from_buffer` takes only a contiguous one. */
static PyObject* buffer_address(PyObject* module, PyObject* buffer) {
  Py_buffer view;
  if (PyObject_GetBuffer(buffer, &view, PyBUF_FULL_RO) < 0) return NULL;
  PyObject* address = PyLong_FromVoidPtr(view.buf);
  PyBuffer_Release(&view);
  return address;
}

/* Zero if it is no capsule of that name. */
static PyObject* capsule_address(PyObject* module, PyObject* args) {
  PyObject* capsule;
  const char* name;
  if (!PyArg_ParseTuple(args, "Os", &capsule, &name)) return NULL;
  return PyLong_FromVoidPtr(PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name)
                                                             : NULL);
}

static PyObject* keep_forever(PyObject* module, PyObject* object) {
  Py_INCREF(object);
  Py_INCREF(Py_None);
  return Py_None;
}

static PyMethodDef functions[] = {
    {"buffer_address", buffer_address, METH_O},
    {"capsule_address", capsule_address, METH_VARARGS},
    {"keep_forever", keep_forever, METH_O},
#ifndef PYPY_VERSION
    {"forget_types", forget_types, METH_NOARGS},
    {"join_runtime", join_runtime, METH_VARARGS},
    {"make_metaclass", make_metaclass, METH_O},
    {"reserve_entries", reserve_entries, METH_VARARGS},
    {"make_entry", make_entry, METH_VARARGS},
    {"prepare_class", prepare_class, METH_VARARGS},
    {"prepare_call", prepare_call, METH_VARARGS},
#endif
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_capi", NULL, 0, functions};

PyMODINIT_FUNC PyInit__capi(void) { return PyModuleDef_Init(&definition); }
