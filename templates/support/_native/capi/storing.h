/* Keeps the arguments that a call may have stored. See `_runtime/objects/storing.py`. */
#pragma once
#include "classes.h"

static int has_word(uintptr_t start, size_t size, uintptr_t word) {
  return word && memmem((void*)start, size, &word, sizeof word) != NULL;
}

/* Keeps each item under a key of its own, so that none is kept twice. */
static int keep_each(bindgen_hold* hold, PyObject* items) {
  for (Py_ssize_t place = 0; place < Py_SIZE(items); place++) {
    PyObject* item = PyList_GetItem(items, place);
    if (!keep_new(hold, PyLong_FromVoidPtr(item), Py_BuildValue("[O]", item))) return 0;
  }
  return 1;
}

/* The list under `key` has each stored address, followed by what that needs. The addresses that are
   no longer among the `size` bytes at `start` are dropped, and so is `word`, which comes last. */
static PyObject* still_stored(bindgen_hold* hold, PyObject* key, uintptr_t start, size_t size,
                              uintptr_t word) {
  PyObject* earlier = hold->needs && size ? PyDict_GetItem(hold->needs, key) : NULL;
  PyObject* items = PyList_New(0);
  int stays = 0;
  for (Py_ssize_t place = 0; items && earlier && place < Py_SIZE(earlier); place++) {
    PyObject* item = PyList_GetItem(earlier, place);
    if (PyLong_CheckExact(item)) {
      uintptr_t stored = (uintptr_t)PyLong_AsVoidPtr(item);
      stays = stored != word && has_word(start, size, stored);
    }
    if (stays && PyList_Append(items, item) < 0) Py_CLEAR(items);
  }
  return items;
}

/* What keeps `value` from being collected, but lets the program close or resize it. */
static PyObject* bare_reference(PyObject* value, PyObject* kept) {
  int is_copied =
      PyUnicode_Check(value) || PyBytes_Check(value) || PyList_Check(value) || PyTuple_Check(value);
  return is_copied ? Py_NewRef(kept) : Py_BuildValue("[O]", value);
}

static int append_all(PyObject* list, PyObject* items) {
  return items && PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, items) == 0;
}

/* For any keeping but BINDGEN_ALL. The holder's object has `size` bytes from `start`. */
BINDGEN_APART int keep_last(bindgen_object* holder, uintptr_t start, size_t size,
                            const bindgen_parameter* parameter, uintptr_t word, PyObject* value,
                            PyObject* kept) {
  bindgen_hold* hold = holder_of(holder);
  PyObject* key = !hold ? NULL
                  : holder && holder->hold == hold
                      ? PyLong_FromVoidPtr((void*)parameter)
                      : Py_BuildValue("(kk)", holder ? holder->pointer : 0, (uintptr_t)parameter);
  if (!key) return 0;
  if (parameter->keeping == BINDGEN_LAST) return keep_new(hold, key, Py_NewRef(kept));
  if (parameter->keeping != BINDGEN_WHILE_STORED || !holder) size = 0;
  int is_stored = has_word(start, size, word);
  PyObject *items = still_stored(hold, key, start, size, word),
           *address = PyLong_FromSize_t(is_stored ? word : 0);
  PyObject* needed = is_stored ? Py_NewRef(kept) : bare_reference(value, kept);
  if (items && (!address || PyList_Append(items, address) < 0 || !append_all(items, needed)))
    Py_CLEAR(items);
  Py_XDECREF(address);
  Py_XDECREF(needed);
  return keep_new(hold, key, items);
}

/* What a copy of `source` needs, each once. With `of_roots`, also the Holds of what it points into.
 */
BINDGEN_APART PyObject* needs_of(bindgen_object* source, int of_roots) {
  if (!source->hold && !source->roots) return PyList_New(0);
  bindgen_hold* hold = holder_of(source);
  PyObject *unique = hold ? PyDict_New() : NULL, *all = unique ? PyList_New(0) : NULL, *key, *items;
  for (Py_ssize_t at = 0; all && hold != (bindgen_hold*)runtime.forever && hold->needs &&
                          PyDict_Next(hold->needs, &at, &key, &items);) {
    if (key != Py_None && !append_all(all, items)) Py_CLEAR(all);
  }
  for (Py_ssize_t at = 0; all && of_roots && source->roots && at < Py_SIZE(source->roots); at++) {
    PyObject* root = PyTuple_GetItem(source->roots, at);
    if (is_wrapper(root) && !add_holds(all, (bindgen_object*)root)) Py_CLEAR(all);
  }
  for (Py_ssize_t place = 0; all && place < Py_SIZE(all); place++) {
    PyObject* item = PyList_GetItem(all, place);
    if (PyLong_CheckExact(item)) continue;
    if (!(key = PyLong_FromVoidPtr(item)) || PyDict_SetItem(unique, key, item) < 0) Py_CLEAR(all);
    Py_XDECREF(key);
  }
  PyObject* needs = all ? PyDict_Values(unique) : NULL;
  Py_XDECREF(all);
  Py_XDECREF(unique);
  return needs;
}

/* Makes a new object depend on the Holds in `items` that `source` depends on. */
static int depend_alike(bindgen_object* made, const bindgen_object* source, PyObject* items) {
  PyObject* key = PyLong_FromVoidPtr(source->hold);
  for (Py_ssize_t place = 0; key && place < Py_SIZE(items); place++) {
    bindgen_hold* hold = (bindgen_hold*)PyList_GetItem(items, place);
    if (is_hold((PyObject*)hold) && hold->dependants && PyDict_GetItem(hold->dependants, key) &&
        !add_follower(&hold->dependants, made))
      Py_CLEAR(key);
  }
  return succeeded(key);
}

/* A new object points where `source` does. With `of_roots`, that is not only at what Python keeps.
 */
BINDGEN_APART int inherit(bindgen_object* made, bindgen_object* source, int of_roots) {
  if (!source->roots && !(source->hold && source->hold->needs) &&
      (!source->kind || !source->kind->copies_as_bytes ||
       (source->hold ? source->hold->trivial : source->trivial)))
    return 1;
  bindgen_hold* holder = holder_of(source);
  if (!holder) return 0;
  /* Copied as bytes, a struct shares whatever its source's `free` function releases. */
  if (kind_of(source) && source->kind->copies_as_bytes && !holder->trivial)
    return borrow(made, &(bindgen_lenders){(PyObject**)&source, 1});
  PyObject* needs = needs_of(source, 0);
  int done = needs && (!Py_SIZE(needs) || (ensure_hold(made) && keep_each(holder_of(made), needs) &&
                                           depend_alike(made, source, needs)));
  Py_XDECREF(needs);
  if (!done || !of_roots || !source->roots) return done;
  PyObject* roots[Py_SIZE(source->roots) + 1];
  bindgen_lenders lenders = {roots};
  for (Py_ssize_t place = 0; place < Py_SIZE(source->roots); place++) {
    bindgen_object* root = (bindgen_object*)PyTuple_GetItem(source->roots, place);
    /* The call itself may have changed the container, as `erase` does. */
    if (Py_TYPE((PyObject*)root) != runtime.watch || is_unchanged(root))
      roots[lenders.count++] = (PyObject*)root;
  }
  return borrow(made, &lenders);
}
