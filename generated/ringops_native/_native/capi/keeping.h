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

/* One that keeps nothing. */
static PyObject* new_bare_anchor(int role) {
  bindgen_object* anchor = PyObject_GC_New(bindgen_object, runtime.storage);
  if (anchor) clear_fields(anchor, sizeof *anchor), anchor->pointer = 1, anchor->role = role;
  return (PyObject*)anchor;
}

static PyObject* anchor_of(PyObject* kept) {
  PyObject* anchor = new_anchor(new_hold(NULL, 0, 1, NULL));
  if (anchor && !keep(((bindgen_object*)anchor)->hold, Py_None, kept)) Py_CLEAR(anchor);
  return anchor;
}

/* A root for a result that may point at what `hold` keeps, which gets that once it is displaced.
   None if nothing could be. */
static PyObject* anchor_for_loans(bindgen_hold* hold, PyObject* nothing) {
  if (!hold->item_count) Py_RETURN_NONE;
  PyObject* anchor = hold->loans ? PyWeakref_GetObject(hold->loans) : Py_None;
  if (anchor != Py_None) return Py_NewRef(anchor);
  Py_CLEAR(hold->loans);
  if ((anchor = new_bare_anchor(BINDGEN_FOR_DISPLACED)) &&
      !(hold->loans = PyWeakref_NewRef(anchor, NULL)))
    Py_CLEAR(anchor);
  if (anchor) ((bindgen_object*)anchor)->target = (uintptr_t)hold;
  return anchor;
}

static inline int is_for_displaced(PyObject* root) {
  return Py_TYPE(root) == runtime.storage && ((bindgen_object*)root)->role == BINDGEN_FOR_DISPLACED;
}

/* Each anchor would keep the last if it took what leads to that: a loan that was stored back. */
static int spare_items(bindgen_hold* spare, const bindgen_hold* hold, PyObject* items) {
  PyObject* needed = PyList_New(0);
  for (Py_ssize_t place = 0; needed && place < Py_SIZE(items); place++) {
    PyObject* item = PyList_GetItem(items, place);
    const bindgen_object* object = is_wrapper(item) ? (bindgen_object*)item : NULL;
    int is_loan = object && (is_for_displaced(item) ? object->target == (uintptr_t)hold
                                                    : !is_owner(object) && object->roots);
    if (PyList_Append(needed, is_loan ? Py_None : item) < 0) Py_CLEAR(needed);
  }
  return keep_new(spare, PyLong_FromSsize_t(spare->item_count), needed);
}

/* Once the anchor has as much as the Hold, it takes the rest too, and so needs nothing later. */
BINDGEN_APART int spare_for_loans(bindgen_hold* hold, PyObject* displaced) {
  bindgen_object* anchor = (bindgen_object*)PyWeakref_GetObject(hold->loans);
  if ((PyObject*)anchor == Py_None) return 1;
  Py_INCREF((PyObject*)anchor);
  bindgen_hold* spare =
      anchor->hold ? (bindgen_hold*)Py_NewRef((PyObject*)anchor->hold) : new_hold(NULL, 0, 1, NULL);
  if (spare) set_reference(anchor, &anchor->hold, (PyObject*)spare);
  int done = spare && spare_items(spare, hold, displaced);
  if (done && spare->item_count + BINDGEN_FEW_POINTERS >= hold->item_count) {
    PyObject *key, *items;
    for (Py_ssize_t at = 0; done && PyDict_Next(hold->needs, &at, &key, &items);)
      done = key == Py_None || items == displaced || spare_items(spare, hold, items);
    Py_CLEAR(hold->loans);
  }
  Py_XDECREF((PyObject*)spare);
  Py_DECREF((PyObject*)anchor);
  return done;
}

static inline int is_root(const bindgen_object* lender) {
  return is_owner(lender) || !lender->pointer || lender->link || lender->role;
}

static int add_root(PyObject* roots, PyObject* root) {
  for (Py_ssize_t place = 0; place < Py_SIZE(roots); place++) {
    if (PyList_GetItem(roots, place) == root) return 1;
  }
  return root && PyList_Append(roots, root) == 0;
}

static inline int is_smart_pointer(const bindgen_object* wrapper) {
  return wrapper->kind && wrapper->kind->is_pointer && wrapper->pointer;
}

static PyObject* pointee_watch(PyObject* module, PyObject* pointer);

/* An element comes after the watch that closes it, and a watch after the owners that it reads. */
static inline int follows_its_roots(const bindgen_object* root) {
  return root->role >= BINDGEN_IS_ELEMENT || root->role == BINDGEN_FOR_ELEMENTS;
}

static int add_own_roots(PyObject* roots, PyObject* lender) {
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
  int is_late = follows_its_roots(wrapper);
  int added = is_late || !is_root(wrapper) || (wrapper->has_lent = 1, add_root(roots, lender));
  for (Py_ssize_t place = 0; added && wrapper->roots && place < Py_SIZE(wrapper->roots); place++)
    added = add_root(roots, PyTuple_GetItem(wrapper->roots, place));
  return added && (!is_late || add_root(roots, lender));
}

/* What is lent through a smart pointer ends when that points elsewhere. */
static int add_roots(PyObject* roots, PyObject* lender) {
  if (!add_own_roots(roots, lender)) return 0;
  if (!is_wrapper(lender) || !is_smart_pointer((bindgen_object*)lender)) return 1;
  PyObject* watch = pointee_watch(NULL, lender);
  return add_root(roots, watch) & succeeded(watch);
}

BINDGEN_APART PyObject* find_roots(PyObject* const* lenders, Py_ssize_t count) {
  if (count == 1 && is_wrapper(lenders[0]) && !is_smart_pointer((bindgen_object*)lenders[0])) {
    bindgen_object* lender = (bindgen_object*)lenders[0];
    if (!is_root(lender)) return lender->roots ? Py_NewRef(lender->roots) : PyTuple_New(0);
    lender->has_lent = 1;
    PyObject* own = PyTuple_Pack(1, lender);
    if (!own || !lender->roots) return own;
    PyObject* all = follows_its_roots(lender) ? PySequence_Concat(lender->roots, own)
                                              : PySequence_Concat(own, lender->roots);
    Py_DECREF(own);
    return all;
  }
  if (!count) return PyTuple_New(0);
  /* The usual pair is an owner with its watch, or with the anchor for what it keeps. */
  if (count == 2 && is_wrapper(lenders[0]) &&
      (Py_TYPE(lenders[1]) == runtime.watch || is_for_displaced(lenders[1]))) {
    bindgen_object *owner = (bindgen_object*)lenders[0], *anchor = (bindgen_object*)lenders[1];
    PyObject* above = anchor->roots;
    if (is_owner(owner) && !owner->roots && !is_smart_pointer(owner) &&
        (!above || (Py_SIZE(above) == 1 && PyTuple_GetItem(above, 0) == lenders[0])))
      return owner->has_lent = 1, PyTuple_Pack(2, owner, anchor);
  }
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

/* An anchor that keeps the Hold of a loan's own object, and so need take over nothing later. */
static PyObject* anchor_for_owner(bindgen_hold* owner) {
  Py_INCREF((PyObject*)owner);
  bindgen_object* anchor = (bindgen_object*)new_anchor(new_hold(NULL, 0, 1, NULL));
  if (anchor) anchor->role = BINDGEN_FOR_DISPLACED, keep_hold(anchor->hold, owner);
  Py_DECREF((PyObject*)owner);
  return (PyObject*)anchor;
}

/* The roots of a loan whose own Hold is known, and so takes the place of what its lenders kept. */
BINDGEN_APART PyObject* roots_with_owner(PyObject* roots, bindgen_hold* owner) {
  PyObject* anchor = anchor_for_owner(owner);
  PyObject* all = anchor ? list_of(anchor) : NULL;
  Py_XDECREF(anchor);
  for (Py_ssize_t place = 0; all && place < Py_SIZE(roots); place++) {
    PyObject* root = PyTuple_GetItem(roots, place);
    if (!is_for_displaced(root) && PyList_Append(all, root) < 0) Py_CLEAR(all);
  }
  PyObject* tuple = all ? PyList_AsTuple(all) : NULL;
  Py_XDECREF(all);
  return tuple;
}

/* The Hold that decides how long `wrapper` exists; it may be null, for none. Null on failure. */
static bindgen_hold* holder_of(bindgen_object* wrapper) {
  bindgen_hold* owner = wrapper && !is_owner(wrapper) ? hold_at(wrapper->pointer) : NULL;
  if (owner) return owner;
  Py_ssize_t count = !wrapper ? -1 : wrapper->roots ? Py_SIZE(wrapper->roots) : 0;
  for (Py_ssize_t place = -1; place < count; place++) {
    PyObject* each = place < 0 ? (PyObject*)wrapper : PyTuple_GetItem(wrapper->roots, place);
    if (Py_TYPE(each) == runtime.storage || Py_TYPE(each) == runtime.watch || !is_wrapper(each))
      continue;
    bindgen_object* candidate = (bindgen_object*)each;
    if (!ensure_hold(candidate)) return NULL;
    if (candidate->hold) return candidate->hold;
  }
  return (bindgen_hold*)runtime.forever;
}

/* Whether native code may own its object too, or one that it is lent from. */
static inline int may_be_shared(const bindgen_object* wrapper) {
  return wrapper->roots || (wrapper->hold ? wrapper->hold->shared : wrapper->shared) ||
         (wrapper->kind && wrapper->kind->is_pointer);
}

/* See `co_owning.py`. An object that a `shared_ptr` owns is noted once. */
BINDGEN_APART int note_store(bindgen_object* holder, PyObject* owner) {
  int is_noted = holder->hold && holder->hold->on_end && holder->hold->shared && owner == Py_None;
  return is_noted || !kind_of(holder) || !may_be_shared(holder) ||
         succeeded(call_helper("objects.co_owning", "note_store", PyTuple_Pack(2, holder, owner)));
}

/* `anchor_for_loans` for the Hold of any lender, or with none, for that of static objects. */
static inline PyObject* displaced_by(bindgen_object* wrapper) {
  if (wrapper && BINDGEN_RARELY(may_be_shared(wrapper)) && PyDict_Size(runtime.survivors) &&
      !succeeded(call_helper("objects.co_owning", "take_over", PyTuple_Pack(1, wrapper))))
    return NULL;
  if (wrapper && wrapper->destroy) Py_RETURN_NONE;
  bindgen_hold* hold = holder_of(wrapper);
  return hold ? anchor_for_loans(hold, NULL) : NULL;
}

/* The same for a result with this word, which saves a step if that is an object of Python's. */
static inline PyObject* displaced_for(bindgen_object* lender, const bindgen_form* result,
                                      uintptr_t word) {
  int may_displace = lender && !lender->roots && lender->hold && lender->hold->item_count;
  bindgen_hold* owner = may_displace && result && result->kind ? hold_at(word) : NULL;
  return owner ? anchor_for_owner(owner) : displaced_by(lender);
}

/* Appends the Holds of a wrapper and of its roots to a list. */
static int add_holds(PyObject* list, bindgen_object* wrapper) {
  Py_ssize_t count = wrapper->roots ? Py_SIZE(wrapper->roots) : 0;
  for (Py_ssize_t place = -1; place < count; place++) {
    PyObject* each = place < 0 ? (PyObject*)wrapper : PyTuple_GetItem(wrapper->roots, place);
    bindgen_object* owner = (bindgen_object*)each;
    if (!ensure_hold(owner)) return 0;
    PyObject* needed = owner->role == BINDGEN_FOR_DISPLACED ? each : (PyObject*)owner->hold;
    if (needed && PyList_Append(list, needed) < 0) return 0;
  }
  /* The C++ half of a Python subclass is of no use without the Python half. */
  return !wrapper->link || PyList_Append(list, (PyObject*)wrapper) == 0;
}

/* Lists a wrapper among those that are closed before some Hold's. */
static int add_follower(PyObject** followers, bindgen_object* follower) {
  if (!*followers && !(*followers = PyDict_New())) return 0;
  PyObject* key = PyLong_FromVoidPtr(follower->hold);
  PyObject* reference = key ? PyWeakref_NewRef((PyObject*)follower, NULL) : NULL;
  int added = reference && PyDict_SetItem(*followers, key, reference) == 0;
  Py_XDECREF(key);
  Py_XDECREF(reference);
  return added;
}

/* A new object, which has its Hold, is to be closed before any object that it keeps. */
static int depend_on(bindgen_object* wrapper, PyObject* kept) {
  for (Py_ssize_t place = 0; place < Py_SIZE(kept); place++) {
    bindgen_hold* hold = (bindgen_hold*)PyList_GetItem(kept, place);
    if (is_hold((PyObject*)hold) && hold != wrapper->hold &&
        !add_follower(&hold->dependants, wrapper))
      return 0;
  }
  return 1;
}

/* A smart pointer's object is the caller's, but what it points at may be in what made it. */
BINDGEN_APART int keep_makers(bindgen_object* wrapper, const bindgen_lenders* lenders) {
  for (int place = 0; place < lenders->count; place++) {
    PyObject* maker = lenders->items[place];
    int is_list = PyList_CheckExact(maker);
    if (!is_list && !(is_wrapper(maker) && is_open((bindgen_object*)maker))) continue;
    PyObject* kept = is_list ? Py_NewRef(maker) : PyList_New(0);
    int done = kept && (is_list || add_holds(kept, (bindgen_object*)maker)) &&
               keep_new(holder_of(wrapper), PyLong_FromLong(-1 - place), Py_NewRef(kept)) &&
               depend_on(wrapper, kept);
    Py_XDECREF(kept);
    if (!done) return 0;
  }
  return 1;
}

/* With `of_contents`, that of the anchor for what the field owns. */
static PyObject* field_key(const bindgen_object* wrapper, PyObject* field, int of_contents) {
  unsigned long address = wrapper ? wrapper->pointer : 0;
  return of_contents ? Py_BuildValue("((kO)O)", address, field, Py_None)
                     : Py_BuildValue("(kO)", address, field);
}

/* An anchor that lasts until the field is assigned. */
BINDGEN_APART PyObject* contents_lender(bindgen_object* wrapper, PyObject* field) {
  bindgen_hold* hold = holder_of(wrapper);
  PyObject* key = hold ? field_key(wrapper, field, 1) : NULL;
  if (!key) return NULL;
  PyObject* kept = hold->needs ? PyDict_GetItem(hold->needs, key) : NULL;
  PyObject* lender =
      kept ? Py_NewRef(PyList_GetItem(kept, 0)) : new_anchor(new_hold(NULL, 0, 1, NULL));
  if (!kept && lender && !keep_new(hold, Py_NewRef(key), list_of(lender))) Py_CLEAR(lender);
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
    hold->item_count--;
  }
  return succeeded(key);
}

/* A destructor may follow the pointers, so it has to run before those of the owners. */
static int precede_roots(bindgen_object* wrapper) {
  PyObject* holds = ensure_hold(wrapper) ? PyList_New(0) : NULL;
  for (Py_ssize_t place = 0; holds && place < Py_SIZE(wrapper->roots); place++) {
    PyObject* root = PyTuple_GetItem(wrapper->roots, place);
    PyObject* hold = is_wrapper(root) ? get_hold((bindgen_object*)root, NULL)
                                      : PyObject_GetAttrString(root, "_bg_hold");
    if (!hold || (hold != Py_None && (PyList_Append(holds, hold) < 0 ||
                                      !add_follower(&((bindgen_hold*)hold)->borrowers, wrapper))))
      Py_CLEAR(holds);
    Py_XDECREF(hold);
  }
  return keep_new(wrapper->hold, Py_NewRef(Py_None), holds);
}

/* Makes a new owned value depend on the owners of the pointers that it holds. */
BINDGEN_APART int borrow(bindgen_object* wrapper, const bindgen_lenders* lenders) {
  PyObject* roots = find_roots(lenders->items, lenders->count);
  if (roots && wrapper->roots) {
    PyObject* both = PySequence_Concat(wrapper->roots, roots);
    PyObject* each = both ? PyList_New(0) : NULL;
    for (Py_ssize_t place = 0; each && place < Py_SIZE(both); place++) {
      if (!add_root(each, PyTuple_GetItem(both, place))) Py_CLEAR(each);
    }
    Py_DECREF(roots);
    roots = each ? PyList_AsTuple(each) : NULL;
    Py_XDECREF(both);
    Py_XDECREF(each);
  }
  if (roots && Py_SIZE(roots)) set_reference(wrapper, &wrapper->roots, roots);
  int trivial = wrapper->hold ? wrapper->hold->trivial : wrapper->trivial;
  return succeeded(roots) && (trivial || !wrapper->roots || precede_roots(wrapper));
}
