/* Watches of containers that an object only points into. See `_runtime/objects/targets.py`. */
#pragma once
#include "watches.h"

/* What keeps an object alive: a Hold, a wrapper, or just that one's roots. With none, it may be
   gone. */
typedef struct {
  bindgen_hold* hold;
  bindgen_object* wrapper;
  int by_roots;
} bindgen_keeper;

static int has_in_bytes(PyObject* value, uintptr_t address) {
  bindgen_object* wrapper = value && is_wrapper(value) ? (bindgen_object*)value : NULL;
  return wrapper && wrapper->pointer && wrapper->kind && wrapper->kind->size &&
         address - wrapper->pointer < wrapper->kind->size(0);
}

static int is_in_watched_vector(PyObject* root, uintptr_t address) {
  const bindgen_watch* watch = Py_TYPE(root) == runtime.watch ? (bindgen_watch*)root : NULL;
  return watch && (watch->plan->is_vector || watch->element) &&
         is_in_vector(watch->start + watch->plan->offset, address);
}

/* The Hold, among the first few that `hold` keeps, whose object has this address in it. */
static bindgen_hold* need_around(const bindgen_hold* hold, uintptr_t address) {
  if (hold->first_need && has_in_bytes(hold->first_need->known.wrapper, address))
    return hold->first_need;
  PyObject* items;
  int left = BINDGEN_FEW_POINTERS;
  for (Py_ssize_t at = 0; left-- && hold->needs && PyDict_Next(hold->needs, &at, NULL, &items);) {
    for (Py_ssize_t place = 0; place < Py_MIN(Py_SIZE(items), BINDGEN_FEW_POINTERS); place++) {
      bindgen_hold* needed = (bindgen_hold*)PyList_GetItem(items, place);
      if (is_hold((PyObject*)needed) && has_in_bytes(needed->known.wrapper, address)) return needed;
    }
  }
  return NULL;
}

/* For an address that was read from the object which `from` keeps. */
static bindgen_keeper keeper_at(bindgen_keeper from, uintptr_t address) {
  bindgen_object* lender = from.wrapper;
  for (Py_ssize_t place = 0; lender && lender->roots && place < Py_SIZE(lender->roots); place++) {
    PyObject* root = PyTuple_GetItem(lender->roots, place);
    if (has_in_bytes(root, address)) return (bindgen_keeper){NULL, (bindgen_object*)root};
    if (is_in_watched_vector(root, address)) return (bindgen_keeper){NULL, lender, 1};
  }
  bindgen_hold *owner = hold_at(address), *hold = lender ? lender->hold : from.hold;
  return (bindgen_keeper){owner || !hold ? owner : need_around(hold, address)};
}

static PyObject* watch_with(bindgen_keeper keeper, uintptr_t start,
                            const bindgen_watch_plan* plan) {
  if (keeper.wrapper && !keeper.by_roots) return watch_over(keeper.wrapper, start, plan);
  uintptr_t listed = keeper.hold ? keeper.hold->known.address : start;
  bindgen_watch* watch = listed_watch(listed, start, plan, NULL);
  if (watch) return Py_NewRef((PyObject*)watch);
  PyObject* roots = keeper.hold ? Py_BuildValue("(N)", anchor_for_owner(keeper.hold))
                                : Py_NewRef(keeper.wrapper->roots);
  return start_watch(listed, start, plan, NULL, roots);
}

/* As `watch_for`, for a plan that goes `through` some pointers. */
BINDGEN_APART PyObject* watch_target(PyObject* lender, uintptr_t start,
                                     const bindgen_watch_plan* plan, uintptr_t result) {
  if (!is_wrapper(lender) || !is_open((bindgen_object*)lender)) Py_RETURN_NONE;
  bindgen_keeper keeper = {NULL, (bindgen_object*)lender};
  uintptr_t owning_word = 0;
  for (const bindgen_part* pointer = plan->through; pointer->shape; pointer++) {
    if (pointer->shape == BINDGEN_POINTEE) owning_word = start + pointer->offset;
    if (!(start = word_at(start + pointer->offset, 0))) Py_RETURN_NONE;
    if (!owning_word) keeper = keeper_at(keeper, start);
    if (!keeper.hold && !keeper.wrapper) Py_RETURN_NONE;
  }
  if (!(plan = plan_for(plan, start, result))) Py_RETURN_NONE;
  bindgen_watch* watch = (bindgen_watch*)watch_with(keeper, start, plan);
  if (watch && !watch->owning_word) watch->owning_word = owning_word;
  return (PyObject*)watch;
}

static inline PyObject* planned_watch(PyObject* lender, uintptr_t start,
                                      const bindgen_watch_plan* plan, uintptr_t result) {
  return plan->through ? watch_target(lender, start, plan, result)
                       : watch_for(lender, start, plan, result);
}

/* False for a watch with extents into which no word of a new object points. */
static inline int is_needed_by(PyObject* lender, uintptr_t object, bindgen_cast size) {
  bindgen_watch* watch = Py_TYPE(lender) == runtime.watch ? (bindgen_watch*)lender : NULL;
  if (!(watch && watch->plan->extents && size && is_unchanged(&watch->anchor))) return 1;
  for (size_t place = size(0) / sizeof object; place--;) {
    if (is_in_extents(watch->plan->extents, watch->start, word_at(object, place))) return 1;
  }
  return 0;
}

/* `borrow`, for a result by value. */
BINDGEN_APART int borrow_needed(bindgen_object* made, const bindgen_lenders* lenders) {
  PyObject* items[lenders->count];
  bindgen_lenders needed = {items};
  for (int place = 0; place < lenders->count; place++) {
    if (is_needed_by(lenders->items[place], made->pointer, made->kind->size))
      items[needed.count++] = lenders->items[place];
  }
  return borrow(made, &needed);
}

/* A new object that points at an element of a vector ends once the vector has no such address. */
BINDGEN_APART int end_with_move(bindgen_object* made, bindgen_object* element) {
  static const bindgen_watch_plan plan = {BINDGEN_WORDS_CHANGE};
  bindgen_watch* vector = vector_around(element);
  if (!vector) return 1;
  PyObject* roots = vector->anchor.roots;
  /* An outer container's watch may end while the element stays where it is. */
  for (Py_ssize_t place = 0; roots && place < Py_SIZE(roots); place++) {
    if (Py_TYPE(PyTuple_GetItem(roots, place)) == runtime.watch) return 1;
  }
  PyObject* watch = (PyObject*)make_watch(vector->start + vector->plan->offset, &plan);
  if (!watch) return 0;
  ((bindgen_watch*)watch)->element = element->pointer;
  set_roots((bindgen_object*)watch, roots, NULL);
  int borrows = borrow(made, &(bindgen_lenders){&watch, 1});
  Py_DECREF(watch);
  return borrows;
}

/* The functions from here on serve the Python wrappers. */
static PyObject* is_needed(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  return PyBool_FromLong(is_needed_by(args[0], word_of(args[1]), (bindgen_cast)word_of(args[2])));
}

static PyObject* new_target_watch(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  const bindgen_watch_plan* plan = watch_plan_of(args[2]);
  return plan ? watch_target(args[0], word_of(args[1]), plan, word_of(args[3])) : NULL;
}

static PyObject* end_with_element(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  if (!is_wrapper(args[0]) || !is_wrapper(args[1])) Py_RETURN_NONE;
  return end_with_move((bindgen_object*)args[0], (bindgen_object*)args[1]) ? Py_NewRef(Py_None)
                                                                           : NULL;
}
