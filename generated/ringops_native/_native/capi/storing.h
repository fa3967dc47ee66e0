/* Keeps the arguments that a call may have stored. See `_runtime/objects/storing.py`. */
#pragma once
#include "searching.h"

/* Keeps each item under a key of its own, so that none is kept twice. */
static int keep_each(bindgen_hold* hold, PyObject* items) {
  for (Py_ssize_t place = 0; place < Py_SIZE(items); place++) {
    PyObject* item = PyList_GetItem(items, place);
    if (!keep_new(hold, PyLong_FromVoidPtr(item), list_of(item))) return 0;
  }
  return 1;
}

static int keep_for_good(bindgen_object* holder, const bindgen_parameter* parameter,
                         const bindgen_stored* stored) {
  if (!Py_SIZE(stored->kept)) return 1;
  bindgen_hold* hold = holder_of(holder);
  if (hold && parameter->only_targets) return keep_each(hold, stored->kept);
  PyObject* first = PyList_GetItem(stored->kept, 0);
  return hold &&
         (Py_SIZE(stored->kept) == 1 && is_hold(first)
              ? keep_hold(hold, (bindgen_hold*)first)
              : keep_new(hold, PyLong_FromSize_t(stored->word), Py_NewRef(stored->kept))) &&
         (!parameter->closes_first || !holder || !holder->hold || depend_on(holder, stored->kept));
}

/* Keeps what a struct needs for each of its pointers, as if that had been the argument. */
static int keep_pointers(bindgen_object* holder, uintptr_t start, PyObject* name,
                         const bindgen_tracking* tracking, const bindgen_stored* source) {
  PyObject* nothing = PyTuple_New(0);
  int done = nothing != NULL;
  for (const bindgen_part* part = tracking->pointers; part->shape && Py_SIZE(source->kept);
       part++) {
    uintptr_t words = source->word + part->offset;
    int is_view = part->shape == BINDGEN_TEXT_VIEW;
    for (size_t place = is_view; done && place < part->size / sizeof start; place++) {
      const bindgen_stored stored = {word_at(words, place), is_view ? word_at(words, 0) : 1,
                                     nothing, source->kept};
      done = !stored.word || keep_stored(holder, start, name, tracking->layout, &stored);
    }
  }
  Py_XDECREF(nothing);
  return done;
}

extern const bindgen_codec bindgen_File __attribute__((visibility("hidden")));

/* A program that drops a `FILE*` of the library's means it to be closed. */
static int is_native_file(const bindgen_parameter* parameter, const bindgen_stored* stored) {
  return parameter->form && parameter->form->codec == &bindgen_File && is_wrapper(stored->value);
}

/* `start` is the address of the holder, if that is an argument. */
BINDGEN_APART int keep_as_planned(bindgen_object* holder, uintptr_t start,
                                  const bindgen_parameter* parameter, int keeping,
                                  const bindgen_stored* stored) {
  /* An element of a vector may take the place of the one that the last call was for. */
  if (keeping == BINDGEN_ALL || (keeping == BINDGEN_LAST && holder && vector_around(holder)))
    return keep_for_good(holder, parameter, stored);
  PyObject* name = PyLong_FromVoidPtr((char*)parameter + keeping);
  bindgen_hold* hold = name ? holder_of(holder) : NULL;
  int done = hold != NULL;
  if (done && keeping == BINDGEN_WHILE_STORED) {
    done = parameter->tracking->pointers
               ? keep_pointers(holder, start, name, parameter->tracking, stored)
               : keep_stored(holder, start, name, parameter->tracking->layout, stored);
  } else if (done && keeping == BINDGEN_LAST_REFERENCE && is_native_file(parameter, stored)) {
    done = keep_new(hold, key_for(holder, hold, name), PyList_New(0));
  } else if (done) {
    int is_needed = keeping == BINDGEN_LAST || parameter->only_targets;
    done =
        keep_new(hold, key_for(holder, hold, name),
                 is_needed ? Py_NewRef(stored->kept) : bare_reference(stored->value, stored->kept));
  }
  Py_XDECREF(name);
  return done;
}

/* A field keeps only its last value, so even nothing replaces that. */
static int keep_in_field(bindgen_object* holder, PyObject* field,
                         const bindgen_parameter* parameter, const bindgen_stored* stored) {
  if (holder && holder->destroy && !Py_SIZE(stored->kept)) return 1;
  if (holder && vector_around(holder))
    return stored->extent ? keep_stored(holder, 0, field, NULL, stored)
                          : keep_for_good(holder, parameter, stored);
  return keep_new(holder_of(holder), field_key(holder, field, 0), Py_NewRef(stored->kept));
}

/* What a copy of `source` needs, each once. With `of_roots`, also the Holds of what it points into.
 */
BINDGEN_APART PyObject* needs_of(bindgen_object* source, int of_roots) {
  if (!source->hold && !source->roots) return PyList_New(0);
  bindgen_hold* hold = holder_of(source);
  PyObject *unique = hold && gather_needs(hold) ? PyDict_New() : NULL,
           *all = unique ? PyList_New(0) : NULL, *key, *items;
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
  if (!source->roots && !(source->hold && has_needs(source->hold)) &&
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

/* The Holds of all that some words of an object point at, or None if one is not Python's. */
BINDGEN_APART PyObject* owners_of(const bindgen_part* part, uintptr_t start) {
  PyObject* owners = PyList_New(0);
  for (; owners && part->shape; part++) {
    for (size_t place = 0; owners && place < part->size / sizeof start; place++) {
      uintptr_t word = word_at(start + part->offset, place);
      PyObject* owner = word ? (PyObject*)hold_at(word) : NULL;
      if (word && !owner) return Py_DECREF(owners), Py_NewRef(Py_None);
      if (word && PyList_Append(owners, owner) < 0) Py_CLEAR(owners);
    }
  }
  return owners;
}

/* The call may have copied pointers from one object into the other, which is at `start`. */
BINDGEN_APART int take_needs(bindgen_object* taker, bindgen_object* giver, uintptr_t start,
                             const bindgen_part* pointers) {
  if (giver->destroy && !giver->roots) return 1;
  bindgen_hold *hold = holder_of(taker), *other = hold ? holder_of(giver) : NULL;
  if (!other || hold == other) return other != NULL;
  PyObject* needs = pointers && is_owner(taker) ? owners_of(pointers, start) : Py_NewRef(Py_None);
  if (needs != Py_None) return keep_new(hold, PyLong_FromVoidPtr((void*)pointers), needs);
  Py_DECREF(needs);
  int done = (needs = needs_of(giver, 1)) && keep_each(hold, needs);
  Py_XDECREF(needs);
  return done;
}
