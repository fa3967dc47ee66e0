/* Who keeps whom alive. See `_runtime/objects/keeping.py`, which has the same functions. */
#pragma once
#include "objects.h"

/* What a result may point into: wrappers, lists of what other arguments keep, or None. */
typedef struct {
  PyObject* const* items;
  int count;
  /* Their roots, once something has asked. */
  PyObject* roots;
} bindgen_lenders;

static PyObject* tuple_of(PyObject* const* items, Py_ssize_t count) {
  PyObject* tuple = PyTuple_New(count);
  for (Py_ssize_t place = 0; tuple && place < count; place++)
    PyTuple_SetItem(tuple, place, Py_NewRef(items[place]));
  return tuple;
}

/* Takes over the reference to `hold`, which may be null. */
static PyObject* new_anchor(bindgen_hold* hold) {
  bindgen_object* anchor = hold ? (bindgen_object*)PyType_GenericAlloc(runtime.storage, 0) : NULL;
  if (!anchor) return Py_XDECREF((PyObject*)hold), NULL;
  anchor->pointer = 1;
  anchor->hold = hold;
  return (PyObject*)anchor;
}

static PyObject* anchor_of(PyObject* kept) {
  PyObject* anchor = new_anchor(new_hold(NULL, 0, 1, NULL));
  if (anchor && !keep(((bindgen_object*)anchor)->hold, Py_None, kept)) Py_CLEAR(anchor);
  return anchor;
}

static inline int is_root(const bindgen_object* lender) {
  return is_owner(lender) || !lender->pointer || lender->link;
}

static int add_root(PyObject* roots, PyObject* root) {
  for (Py_ssize_t place = 0; place < Py_SIZE(roots); place++) {
    if (PyList_GetItem(roots, place) == root) return 1;
  }
  return root && PyList_Append(roots, root) == 0;
}

static int add_roots(PyObject* roots, PyObject* lender) {
  if (PyList_CheckExact(lender)) {
    PyObject* anchor = Py_SIZE(lender) ? anchor_of(lender) : Py_NewRef(Py_None);
    int added = anchor == Py_None || add_root(roots, anchor);
    Py_XDECREF(anchor);
    return added;
  }
  if (lender == Py_None) return 1;
  /* Only a root can be an exception. */
  if (!is_wrapper(lender)) return add_root(roots, lender);
  bindgen_object* wrapper = (bindgen_object*)lender;
  int added = !is_root(wrapper) || (wrapper->has_lent = 1, add_root(roots, lender));
  for (Py_ssize_t place = 0; added && wrapper->roots && place < Py_SIZE(wrapper->roots); place++)
    added = add_root(roots, PyTuple_GetItem(wrapper->roots, place));
  return added;
}

BINDGEN_APART PyObject* find_roots(PyObject* const* lenders, Py_ssize_t count) {
  if (count == 1 && is_wrapper(lenders[0])) {
    bindgen_object* lender = (bindgen_object*)lenders[0];
    if (!is_root(lender)) return lender->roots ? Py_NewRef(lender->roots) : PyTuple_New(0);
    lender->has_lent = 1;
    if (!lender->roots) return PyTuple_Pack(1, lender);
  }
  if (!count) return PyTuple_New(0);
  PyObject* roots = PyList_New(0);
  for (Py_ssize_t place = 0; roots && place < count; place++) {
    if (!add_roots(roots, lenders[place])) Py_CLEAR(roots);
  }
  PyObject* tuple = roots ? PyList_AsTuple(roots) : NULL;
  Py_XDECREF(roots);
  return tuple;
}

/* The reference is borrowed from `lenders`. */
static PyObject* roots_of(bindgen_lenders* lenders) {
  if (!lenders->roots) lenders->roots = find_roots(lenders->items, lenders->count);
  return lenders->roots;
}

static int set_roots_from(bindgen_object* wrapper, bindgen_lenders* lenders) {
  if (!lenders->count) return 1;
  PyObject* roots = roots_of(lenders);
  if (roots && Py_SIZE(roots)) set_reference(wrapper, &wrapper->roots, roots);
  return roots != NULL;
}

/* The Hold that decides how long `wrapper` exists; it may be null, for none. Null on failure. */
static bindgen_hold* holder_of(bindgen_object* wrapper) {
  Py_ssize_t count = !wrapper ? -1 : wrapper->roots ? Py_SIZE(wrapper->roots) : 0;
  for (Py_ssize_t place = -1; place < count; place++) {
    PyObject* each = place < 0 ? (PyObject*)wrapper : PyTuple_GetItem(wrapper->roots, place);
    if (Py_TYPE(each) == runtime.storage || !is_wrapper(each)) continue;
    bindgen_object* candidate = (bindgen_object*)each;
    if (!ensure_hold(candidate)) return NULL;
    if (candidate->hold) return candidate->hold;
  }
  return (bindgen_hold*)runtime.forever;
}

/* Appends the Holds of a wrapper and of its roots to a list. */
static int add_holds(PyObject* list, bindgen_object* wrapper) {
  Py_ssize_t count = wrapper->roots ? Py_SIZE(wrapper->roots) : 0;
  for (Py_ssize_t place = -1; place < count; place++) {
    PyObject* each = place < 0 ? (PyObject*)wrapper : PyTuple_GetItem(wrapper->roots, place);
    bindgen_object* owner = (bindgen_object*)each;
    if (!ensure_hold(owner) || (owner->hold && PyList_Append(list, (PyObject*)owner->hold) < 0))
      return 0;
  }
  /* The C++ half of a Python subclass is of no use without the Python half. */
  return !wrapper->link || PyList_Append(list, (PyObject*)wrapper) == 0;
}

/* A smart pointer's object is the caller's, but what it points at may be in what made it. */
BINDGEN_APART int keep_makers(bindgen_object* wrapper, const bindgen_lenders* lenders) {
  for (int place = 0; place < lenders->count; place++) {
    bindgen_object* maker = (bindgen_object*)lenders->items[place];
    if (!is_wrapper((PyObject*)maker) || Py_TYPE((PyObject*)maker) == Py_TYPE((PyObject*)wrapper) ||
        !is_open(maker))
      continue;
    PyObject* kept = PyList_New(0);
    if (kept && !add_holds(kept, maker)) Py_CLEAR(kept);
    if (!keep_new(kept ? holder_of(wrapper) : NULL, PyLong_FromSize_t(maker->pointer), kept))
      return 0;
  }
  return 1;
}

/* With `of_contents`, that of the anchor for what the field owns. */
static PyObject* field_key(const bindgen_object* wrapper, PyObject* field, int of_contents) {
  unsigned long address = wrapper ? wrapper->pointer : 0;
  return of_contents ? Py_BuildValue("((kO)O)", address, field, Py_None)
                     : Py_BuildValue("(kO)", address, field);
}

/* What a field's pointer was set to, or an anchor that lasts until the field is assigned. */
BINDGEN_APART PyObject* field_lender(bindgen_object* wrapper, PyObject* field, int of_contents) {
  bindgen_hold* hold = holder_of(wrapper);
  if (hold && !hold->needs && !of_contents) return Py_NewRef(Py_None);
  PyObject* key = hold ? field_key(wrapper, field, of_contents) : NULL;
  if (!key) return NULL;
  PyObject* kept = hold->needs ? PyDict_GetItem(hold->needs, key) : NULL;
  PyObject* lender = Py_NewRef(!kept ? Py_None : of_contents ? PyList_GetItem(kept, 0) : kept);
  if (!kept && of_contents) {
    Py_DECREF(lender);
    lender = new_anchor(new_hold(NULL, 0, 1, NULL));
    if (lender && !keep_new(hold, Py_NewRef(key), Py_BuildValue("[O]", lender))) Py_CLEAR(lender);
  }
  Py_DECREF(key);
  return lender;
}

/* A field is about to be assigned, which destroys what it owned. */
BINDGEN_APART int end_contents(bindgen_object* wrapper, PyObject* field) {
  bindgen_hold* hold = holder_of(wrapper);
  if (!hold || !hold->needs) return hold != NULL;
  PyObject* key = field_key(wrapper, field, 1);
  PyObject* kept = key ? PyDict_GetItem(hold->needs, key) : NULL;
  if (kept) {
    ((bindgen_object*)PyList_GetItem(kept, 0))->pointer = 0;
    PyDict_DelItem(hold->needs, key);
  }
  return succeeded(key);
}

static int inherit_needs(bindgen_object* wrapper, bindgen_object* sibling) {
  if (!sibling->hold || !sibling->hold->needs) return 1;
  PyObject* needs = ensure_hold(wrapper) ? PyDict_Items(sibling->hold->needs) : NULL;
  for (Py_ssize_t place = 0; needs && place < Py_SIZE(needs); place++) {
    PyObject *pair = PyList_GetItem(needs, place), *key = PyTuple_GetItem(pair, 0);
    if (key != Py_None && !keep(wrapper->hold, key, PyTuple_GetItem(pair, 1))) Py_CLEAR(needs);
  }
  return succeeded(needs);
}

static int add_borrower(bindgen_hold* owner, bindgen_object* borrower) {
  if (!owner->borrowers && !(owner->borrowers = PyDict_New())) return 0;
  PyObject* key = PyLong_FromVoidPtr(borrower->hold);
  PyObject* reference = key ? PyWeakref_NewRef((PyObject*)borrower, NULL) : NULL;
  int added = reference && PyDict_SetItem(owner->borrowers, key, reference) == 0;
  Py_XDECREF(key);
  Py_XDECREF(reference);
  return added;
}

/* A destructor may follow the pointers, so it has to run before those of the owners. */
static int precede_roots(bindgen_object* wrapper) {
  PyObject* holds = ensure_hold(wrapper) ? PyList_New(0) : NULL;
  for (Py_ssize_t place = 0; holds && place < Py_SIZE(wrapper->roots); place++) {
    PyObject* root = PyTuple_GetItem(wrapper->roots, place);
    PyObject* hold = is_wrapper(root) ? get_hold((bindgen_object*)root, NULL)
                                      : PyObject_GetAttrString(root, "_bg_hold");
    if (!hold || (hold != Py_None &&
                  (PyList_Append(holds, hold) < 0 || !add_borrower((bindgen_hold*)hold, wrapper))))
      Py_CLEAR(holds);
    Py_XDECREF(hold);
  }
  return keep_new(wrapper->hold, Py_NewRef(Py_None), holds);
}

/* Makes a new owned value depend on the owners of the pointers that it holds. */
BINDGEN_APART int borrow(bindgen_object* wrapper, const bindgen_lenders* lenders, int siblings) {
  PyObject* owners = PyList_New(0);
  for (int place = 0; owners && place < lenders->count; place++) {
    PyObject* lender = lenders->items[place];
    bindgen_object* other = (bindgen_object*)lender;
    /* A cursor made from a cursor points where that one did: chains must not pile up. */
    int is_sibling = siblings || (Py_TYPE(lender) == Py_TYPE((PyObject*)wrapper) && other->roots);
    int added = is_sibling ? inherit_needs(wrapper, other) : add_roots(owners, lender);
    for (Py_ssize_t at = 0; added && is_sibling && other->roots && at < Py_SIZE(other->roots); at++)
      added = add_roots(owners, PyTuple_GetItem(other->roots, at));
    if (!added) Py_CLEAR(owners);
  }
  PyObject* roots = owners ? PyList_AsTuple(owners) : NULL;
  Py_XDECREF(owners);
  if (roots && Py_SIZE(roots)) set_reference(wrapper, &wrapper->roots, roots);
  int trivial = wrapper->hold ? wrapper->hold->trivial : wrapper->trivial;
  return succeeded(roots) && (trivial || !wrapper->roots || precede_roots(wrapper));
}

/* A copy points where its source does, so it needs what its source needs. */
BINDGEN_APART int copied(bindgen_object* copy, bindgen_object* source) {
  bindgen_hold* holder = holder_of(source);
  if (!holder) return 0;
  /* Copied as bytes, a struct shares whatever its source's `free` function releases. */
  int shallow = copy->kind->copies_as_bytes && !holder->trivial;
  return borrow(copy, &(bindgen_lenders){(PyObject**)&source, 1}, !shallow);
}
