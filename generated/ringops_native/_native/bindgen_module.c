/* The extension's second module, `_capi`: what needs Python's C API, and so is beyond cffi. */
#include "capi/tables.h"
#include "cffi/files.h"
#include "cffi/layouts.h"
#include "cffi/python_hooks.h"
#include "cffi/trampolines.h"
#include "cffi/variadic.h"
#include "linking/exports.h"
#include "linking/pins.h"

#ifndef PYPY_VERSION
#include "capi/install.h"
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

static PyObject* pin_functions(PyObject* module, PyObject* nothing) {
  return Py_BuildValue("(kkk)", (uintptr_t)add_pin, (uintptr_t)remove_pin, (uintptr_t)is_freed);
}

static PyMethodDef functions[] = {
    {"buffer_address", buffer_address, METH_O},
    {"capsule_address", capsule_address, METH_VARARGS},
    {"keep_forever", keep_forever, METH_O},
    {"pin_functions", pin_functions, METH_NOARGS},
#ifndef PYPY_VERSION
    {"begin_exit", begin_exit, METH_O},
    {"count_callback", count_callback, METH_O},
    {"create_runtime", create_runtime, METH_VARARGS},
    {"end_uses", (PyCFunction)(bindgen_function)end_uses, METH_FASTCALL},
    {"end_with_element", (PyCFunction)(bindgen_function)end_with_element, METH_FASTCALL},
    {"find_owner", (PyCFunction)(bindgen_function)find_owner, METH_FASTCALL},
    {"forget_types", forget_types, METH_NOARGS},
    {"get_ref_value", get_ref_value, METH_O},
    {"install", install, METH_VARARGS},
    {"is_in_a_vector", is_in_a_vector, METH_O},
    {"is_needed", (PyCFunction)(bindgen_function)is_needed, METH_FASTCALL},
    {"join_family", join_family, METH_O},
    {"join_runtime", join_runtime, METH_O},
    {"keep_while_stored", (PyCFunction)(bindgen_function)keep_while_stored, METH_FASTCALL},
    {"map_file", map_file, METH_O},
    {"make_exporter", make_exporter, METH_O},
    {"make_item_method", make_item_method, METH_NOARGS},
    {"make_metaclass", make_metaclass, METH_O},
    {"make_pointer_base", make_pointer_base, METH_NOARGS},
    {"make_view_base", make_view_base, METH_NOARGS},
    {"new_offer", (PyCFunction)(bindgen_function)new_offer, METH_FASTCALL},
    {"new_target_watch", (PyCFunction)(bindgen_function)new_target_watch, METH_FASTCALL},
    {"new_watch", (PyCFunction)(bindgen_function)new_watch, METH_FASTCALL},
    {"note_change", (PyCFunction)(bindgen_function)note_change, METH_FASTCALL},
    {"offered_lenders", offered_lenders, METH_O},
    {"package_address", package_address, METH_NOARGS},
    {"pointee_watch", pointee_watch, METH_O},
    {"release_waiting", release_waiting, METH_NOARGS},
    {"reserve_lock", reserve_lock, METH_O},
    {"retained_tokens", retained_tokens, METH_NOARGS},
    {"runtime_objects", runtime_objects, METH_NOARGS},
#endif
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_capi", NULL, 0, functions};

PyMODINIT_FUNC PyInit__capi(void) { return PyModuleDef_Init(&definition); }
