/* Python subclasses that override virtual methods. See `_runtime/calls/overrides.py`. */
#pragma once
#include "codecs/base.h"

static PyObject* name_of_virtual(bindgen_virtual* method) {
  if (!method->interned) method->interned = PyUnicode_InternFromString(method->name);
  return method->interned;
}

static PyObject* member_of_class(void* python, PyObject* name) {
  PyObject* member = PyObject_HasAttr(python, name) ? PyObject_GetAttr(python, name) : NULL;
  Py_XDECREF(member);
  return member;
}

/* A "1" for each slot that Python overrides, in the frame's memory. */
BINDGEN_APART char* overridden_slots(PyObject* wrapper, bindgen_class* kind, bindgen_frame* frame) {
  char* slots = allocate_zeros(frame, kind->virtual_count + 1);
  int is_usual = 1;
  for (int slot = 0; slots && slot < kind->virtual_count; slot++) {
    bindgen_virtual* method = &kind->virtuals[slot];
    PyObject* name = name_of_virtual(method);
    if (!name) return NULL;
    int is_overridden =
        member_of_class(Py_TYPE(wrapper), name) != member_of_class(kind->python, name);
    slots[slot] = is_overridden ? '1' : '0';
    is_usual &= is_overridden ? method->signature != NULL : !method->pure;
  }
  if (!slots || is_usual) return slots;
  /* Python raises, unless another overload of the name can be overridden. */
  PyObject* described = call_helper("objects.base", "class_of", PyTuple_Pack(1, kind->python));
  PyObject* arguments = described ? Py_BuildValue("(ON)", wrapper, described) : NULL;
  return succeeded(call_helper("calls.overrides", "overridden_slots", arguments)) ? slots : NULL;
}

/* The frame has the reference. */
BINDGEN_APART bindgen_token* new_link(PyObject* wrapper, bindgen_frame* frame) {
  PyObject* reference = PyWeakref_NewRef(wrapper, NULL);
  bindgen_token* link = reference ? new_token(BINDGEN_LINK, reference) : NULL;
  Py_XDECREF(reference);
  if (link) count_token(link);
  return add_new(frame, link) ? link : NULL;
}

/* The C++ half has been made, and has a share of the link. */
BINDGEN_APART int attach_link(bindgen_object* wrapper, bindgen_token* link) {
  link->address = wrapper->pointer;
  link->kind = wrapper->kind;
  retain_token(link);
  set_reference(wrapper, &wrapper->link, (PyObject*)link);
  PyObject* key = PyLong_FromSize_t(link->address);
  int attached = key && PyDict_SetItem(runtime.overriding, key, link->target) == 0;
  Py_XDECREF(key);
  return attached;
}

/* A call of the bound method, as by `super()`, has passed over the override. */
BINDGEN_APART int bypass(bindgen_token* link, PyObject* name) {
  PyObject* key = succeeded(get_bypassed(link, NULL)) ? thread_key() : NULL;
  int done = key && PyDict_SetItem(link->bypassed, key, name) == 0;
  Py_XDECREF(key);
  return done;
}

/* Ends this thread's request for the C++ implementation, if it is of `name` or that is null. */
static int end_bypass(bindgen_token* link, PyObject* name) {
  if (BINDGEN_LIKELY(!link->bypassed || !PyDict_Size(link->bypassed))) return 0;
  PyObject* key = thread_key();
  PyObject* requested = key ? PyDict_GetItem(link->bypassed, key) : NULL;
  int ends = requested && (!name || requested == name || !PyUnicode_Compare(requested, name));
  if (ends) PyDict_DelItem(link->bypassed, key);
  Py_XDECREF(key);
  return ends;
}
