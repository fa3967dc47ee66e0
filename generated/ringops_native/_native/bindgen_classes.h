/* Lets `Class(...)` go straight to the entry of its `__init__`, past `type.__call__`.

   The metaclass adds a vectorcall pointer to each class. The limited API names that protocol from
   3.12 on, and 3.11 has the very same. */
#pragma once
#include "bindgen_dispatch.h"

#define BINDGEN_HAVE_VECTORCALL (1UL << 11)
#define BINDGEN_ARGUMENT_COUNT(flagged) ((Py_ssize_t)((flagged) & (SIZE_MAX >> 1)))

typedef struct {
  /* Null for `type.__call__`, as in any subclass that Python code defines. */
  PyObject* (*call)(PyObject*, PyObject* const*, size_t, PyObject*);
  int entry;
  bindgen_class* kind;
} bindgen_constructor;

/* The size of `type`'s own instances, after which that struct lies. */
static Py_ssize_t constructor_offset;

static inline bindgen_constructor* constructor_of(PyObject* python) {
  return (bindgen_constructor*)((char*)python + constructor_offset);
}

static int find_constructor_offset(void) {
  PyObject* size = PyObject_GetAttrString((PyObject*)&PyType_Type, "__basicsize__");
  constructor_offset = size ? PyLong_AsSsize_t(size) : -1;
  Py_XDECREF(size);
  return constructor_offset < 0 ? -1 : 0;
}

static PyObject* construct(PyObject* python, PyObject* const* args, size_t count,
                           PyObject* keywords) {
  bindgen_constructor* constructor = constructor_of(python);
  if (!constructor->kind && !(constructor->kind = find_class(python))) return NULL;
  PyObject* self = (PyObject*)new_wrapper(constructor->kind);
  if (!self) return NULL;
  const bindgen_values given = {self, args, BINDGEN_ARGUMENT_COUNT(count) + 1};
  PyObject* nothing = enter(&entries[constructor->entry], &given, keywords);
  if (!nothing) Py_CLEAR(self);
  Py_XDECREF(nothing);
  return self;
}

static PyObject* call_as_usual(PyObject* python, PyObject* nothing) {
  constructor_of(python)->call = NULL;
  return Py_NewRef(Py_None);
}

static PyObject* make_metaclass(PyObject* module, PyObject* base) {
  static PyMethodDef methods[] = {{"_call_as_usual", call_as_usual, METH_NOARGS}, {NULL}};
  PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, constructor_offset, READONLY},
                           {NULL}};
  PyType_Slot slots[] = {{Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {Py_tp_call, PyType_GetSlot(&PyType_Type, Py_tp_call)},
                         {0}};
  PyType_Spec spec = {"bindgen.Metaclass", constructor_offset + sizeof(bindgen_constructor), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | BINDGEN_HAVE_VECTORCALL, slots};
  return PyType_FromSpecWithBases(&spec, base);
}
