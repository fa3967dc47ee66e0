/* Finds the call that an entry's arguments ask for, or hands them to its Python wrapper.

   Python alone ranks overloads. An entry remembers the choice for each list of argument types. */
#pragma once
#include "bindgen_call.h"

enum { MAX_CHOICES = 16, MAX_KEYED = 8 };

typedef struct {
  int count;
  /* Null if these arguments always go to the wrapper. */
  const bindgen_call* call;
  struct {
    PyObject* type;
    /* What else Python's ranking saw of the value, if anything. */
    int (*examine)(PyObject*);
    int finding;
  } arguments[MAX_KEYED];
} bindgen_choice;

typedef struct {
  /* Set once it is prepared, unless it has overloads. */
  const bindgen_call* call;
  int has_self, choice_count;
  bindgen_choice* choices;
  PyObject *wrapper, *plan;
  PyMethodDef definition;
} bindgen_entry;

static bindgen_entry* entries;
/* `_runtime.entries.prepare` */
static PyObject* prepare;

static int examine_wrapper(PyObject* value) { return ((bindgen_object*)value)->is_const; }

static int examine_array(PyObject* value) {
  bindgen_array array;
  if (!open_array(value, &array)) return PyErr_Clear(), -1;
  const bindgen_tensor* tensor = &array.tensor;
  int finding = tensor->bits << 8 | tensor->code << 4 | (tensor->ndim > 0) << 3 |
                (dense_length(&array) >= 0) << 2 | is_aligned(tensor) << 1 | !!array.readonly;
  close_array(&array);
  return finding;
}

static inline int fits(const bindgen_choice* choice, const bindgen_values* given) {
  for (int place = 0; place < choice->count; place++) {
    PyObject* value = value_at(given, place);
    if ((PyObject*)Py_TYPE(value) != choice->arguments[place].type) return 0;
    int (*examine)(PyObject*) = choice->arguments[place].examine;
    if (examine && examine(value) != choice->arguments[place].finding) return 0;
  }
  return 1;
}

static void replace_choice(bindgen_choice* slot, bindgen_choice choice) {
  bindgen_choice earlier = *slot;
  *slot = choice;
  for (int place = 0; place < earlier.count; place++) Py_DECREF(earlier.arguments[place].type);
}

static void remember(bindgen_entry* entry, const bindgen_call* call, PyObject* values) {
  bindgen_choice made = {PyTuple_Size(values), call};
  for (int place = 0; place < made.count; place++) {
    PyObject* value = PyTuple_GetItem(values, place);
    made.arguments[place].type = Py_NewRef((PyObject*)Py_TYPE(value));
    if (is_wrapper(value)) {
      made.arguments[place].examine = examine_wrapper;
    } else if (PyObject_CheckBuffer(value) && !PyBytes_CheckExact(value) && !PyFloat_Check(value)) {
      made.arguments[place].examine = examine_array;
    } else {
      continue;
    }
    made.arguments[place].finding = made.arguments[place].examine(value);
  }
  if (!entry->choices && !(entry->choices = calloc(MAX_CHOICES, sizeof made))) return;
  bindgen_choice* slot = &entry->choices[entry->choice_count % MAX_CHOICES];

  entry->choice_count =
      entry->choice_count + 1 == 2 * MAX_CHOICES ? MAX_CHOICES : entry->choice_count + 1;
  replace_choice(slot, made);
}

/* Python answers with the call's address or 0, and whether it has overloads. */
BINDGEN_APART const bindgen_call* ask_python(bindgen_entry* entry, const bindgen_values* given) {
  PyObject* values = tuple_of(given);
  PyObject* answer =
      values ? PyObject_CallFunctionObjArgs(prepare, entry->wrapper, entry->plan, values, NULL)
             : NULL;
  unsigned long long address = 0;
  int overloaded;
  if (answer && PyArg_ParseTuple(answer, "Kp", &address, &overloaded)) {
    if (overloaded) {
      if (PyTuple_Size(values) <= MAX_KEYED) remember(entry, (bindgen_call*)address, values);
    } else {
      entry->call = (bindgen_call*)address;
    }
  }
  Py_XDECREF(answer);
  Py_XDECREF(values);
  return (bindgen_call*)address;
}

BINDGEN_APART const bindgen_call* choose(bindgen_entry* entry, const bindgen_values* given,
                                         PyObject* keywords) {
  if (entry->choices) {
    if (keywords || given->count > MAX_KEYED) return NULL;
    for (int place = 0; place < entry->choice_count && place < MAX_CHOICES; place++) {
      const bindgen_choice* choice = &entry->choices[place];
      const bindgen_call* call = choice->call;
      if (choice->count == given->count && fits(choice, given)) return call;
    }
  }
  const bindgen_call* call = ask_python(entry, given);
  return keywords && !entry->call ? NULL : call;
}

BINDGEN_APART PyObject* hand_over(PyObject* wrapper, const bindgen_values* given,
                                  PyObject* keywords) {
  PyObject* positional = tuple_of(given);
  PyObject* named = keywords && positional ? PyDict_New() : NULL;
  for (Py_ssize_t place = 0; named && place < Py_SIZE(keywords); place++) {
    if (PyDict_SetItem(named, PyTuple_GetItem(keywords, place),
                       value_at(given, given->count + place)) < 0)
      Py_CLEAR(named);
  }
  PyObject* result = PyErr_Occurred() ? NULL : PyObject_Call(wrapper, positional, named);
  Py_XDECREF(positional);
  Py_XDECREF(named);
  return result;
}

BINDGEN_INLINE PyObject* enter(bindgen_entry* entry, const bindgen_values* given,
                               PyObject* keywords) {
  const bindgen_call* call = entry->call;
  if (BINDGEN_RARELY(!call) && !(call = choose(entry, given, keywords)) && PyErr_Occurred())
    return NULL;
  PyObject* result = call ? make_call(call, given, keywords) : &not_plain;
  return BINDGEN_LIKELY(result != &not_plain) ? result : hand_over(entry->wrapper, given, keywords);
}

PyObject* bindgen_enter(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords,
                        int number) {
  bindgen_entry* entry = &entries[number];
  /* Each branch is compiled knowing whether there is a `self`. */
  if (entry->has_self && self)
    return enter(entry, &(const bindgen_values){self, args, count + 1}, keywords);
  return enter(entry, &(const bindgen_values){NULL, args, count}, keywords);
}
