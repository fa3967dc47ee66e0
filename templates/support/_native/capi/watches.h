/* `Watch`, the root that ends a container's elements when it changes. See
 * `_runtime/objects/watches.py`. */
#pragma once
#include "keeping.h"

typedef struct {
  bindgen_object anchor;
  /* It is listed under the address of the container's owner. */
  bindgen_known known;
  const uint64_t* words;
  uint64_t mask, digest;
  /* How often it has accepted new words. */
  unsigned long renewals;
  int ending;
} bindgen_watch;

static inline uint64_t digest_of(const bindgen_watch* watch) {
  uint64_t digest = 0;
  for (uint64_t mask = watch->mask; mask; mask &= mask - 1) {
    digest = (digest ^ watch->words[__builtin_ctzll(mask)]) * 0x9e3779b97f4a7c15;
    digest ^= digest >> 29;
  }
  return digest;
}

/* Its own roots must be open. Among an element's roots, they come before it. */
static int has_same_words(bindgen_object* anchor) {
  bindgen_watch* watch = (bindgen_watch*)anchor;
  if (anchor->pointer && digest_of(watch) != watch->digest) anchor->pointer = 0;
  return anchor->pointer != 0;
}

static int is_unchanged(bindgen_object* anchor) {
  if (!is_open(anchor)) anchor->pointer = 0;
  return has_same_words(anchor);
}

/* The next in a chain of the table that watches the object at `address`. */
static inline bindgen_watch* watch_from(bindgen_known* each, uintptr_t address) {
  while (each && (each->address != address || Py_TYPE(each->wrapper) != runtime.watch))
    each = each->next;
  return each ? (bindgen_watch*)each->wrapper : NULL;
}

/* `start` is the address of the owner as the class that `plan` describes. */
BINDGEN_APART PyObject* watch_over(bindgen_object* owner, uintptr_t start,
                                   const bindgen_watch_plan* plan) {
  const uint64_t* words = (uint64_t*)(start + plan->offset);
  bindgen_watch* watch = watch_from(*bucket_of(owner->pointer), owner->pointer);
  for (; watch; watch = watch_from(watch->known.next, owner->pointer)) {
    if (watch->words == words && watch->mask == plan->mask && watch->ending == plan->ending &&
        is_unchanged(&watch->anchor))
      return Py_NewRef((PyObject*)watch);
  }
  PyObject* roots = find_roots((PyObject**)&owner, 1);
  if (!roots || !(watch = PyObject_GC_New(bindgen_watch, runtime.watch)))
    return Py_XDECREF(roots), NULL;
  clear_fields(watch, sizeof *watch);
  watch->anchor.pointer = 1, watch->anchor.role = BINDGEN_FOR_ELEMENTS;
  watch->words = words, watch->mask = plan->mask, watch->ending = plan->ending;
  watch->digest = digest_of(watch);
  set_reference(&watch->anchor, &watch->anchor.roots, roots);
  Py_DECREF(roots);
  add_known(&watch->known, (PyObject*)watch, owner->pointer);
  runtime.state->watch_count++;
  return (PyObject*)watch;
}

/* None if the call's result is in the owner's own bytes, and so is no element. */
static PyObject* watch_for(PyObject* owner, uintptr_t start, const bindgen_watch_plan* plan,
                           uintptr_t result) {
  if (!is_wrapper(owner) || !((bindgen_object*)owner)->pointer || result - start < plan->size)
    Py_RETURN_NONE;
  return watch_over((bindgen_object*)owner, start, plan);
}

static void hear_of_change(bindgen_watch* watch, int change, int is_done) {
  int ending = watch->ending;
  if (!is_done) {
    int least = ending == BINDGEN_ANY_CHANGE    ? BINDGEN_ADDS
                : ending == BINDGEN_ANY_REMOVAL ? BINDGEN_REMOVES
                                                : BINDGEN_REPLACES;
    if (is_unchanged(&watch->anchor) && change >= least) watch->anchor.pointer = 0;
    watch->renewals += ending == BINDGEN_ANY_REMOVAL && change == BINDGEN_ADDS;
  } else if (ending == BINDGEN_SEEN_REMOVAL && watch->anchor.pointer && is_open(&watch->anchor)) {
    uint64_t digest = digest_of(watch);
    watch->renewals += digest != watch->digest;
    watch->digest = digest;
  }
}

/* Runs before a call that may change `value`, and again after one that at most adds to it. */
BINDGEN_APART void announce_change(PyObject* value, int change, int is_done) {
  uintptr_t address = is_wrapper(value) ? ((bindgen_object*)value)->pointer : 0;
  bindgen_watch *watch = watch_from(*bucket_of(address), address), *next;
  for (runtime.state->closings += watch != NULL; watch; watch = next) {
    next = watch_from(watch->known.next, address);
    hear_of_change(watch, change, is_done);
    /* Its elements may linger, but later calls need not look at it. */
    if (!watch->anchor.pointer) forget_known(&watch->known), runtime.state->watch_count--;
  }
}

static PyObject* note_change(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  if (runtime.state->watch_count)
    announce_change(args[0], PyLong_AsLong(args[1]), args[2] == Py_True);
  Py_RETURN_NONE;
}

static PyObject* new_watch(PyObject* module, PyObject* args) {
  PyObject *owner, *result;
  unsigned long start;
  bindgen_watch_plan plan;
  if (!PyArg_ParseTuple(args, "Ok(ikkK)O", &owner, &start, &plan.ending, &plan.size, &plan.offset,
                        &plan.mask, &result))
    return NULL;
  return watch_for(owner, start, &plan,
                   PyLong_Check(result) ? PyLong_AsUnsignedLongMask(result) : 0);
}

static void free_watch(bindgen_watch* watch) {
  runtime.state->watch_count -= watch->known.wrapper != NULL;
  forget_known(&watch->known);
  free_object(&watch->anchor);
}

static PyObject* renew_watch(bindgen_watch* watch, PyObject* owner) {
  return watch_for(owner, (uintptr_t)watch->words,
                   &(bindgen_watch_plan){watch->ending, .mask = watch->mask}, 0);
}

static PyMethodDef watch_methods[] = {{"renewed", (PyCFunction)renew_watch, METH_O}, {NULL}};

static PyMemberDef watch_members[] = {
    {"renewals", T_ULONG, offsetof(bindgen_watch, renewals), READONLY},
    {NULL},
};

static PyType_Slot watch_slots[] = {
    {Py_tp_members, watch_members},    {Py_tp_methods, watch_methods},
    {Py_tp_traverse, traverse_object}, {Py_tp_clear, clear_object},
    {Py_tp_dealloc, free_watch},       {0},
};

static PyType_Spec watch_spec = {
    "bindgen.Watch", sizeof(bindgen_watch), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, watch_slots};
