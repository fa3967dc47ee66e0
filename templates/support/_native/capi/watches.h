/* `Watch`, the root that ends a container's elements when it changes. See
 * `_runtime/objects/watches.py`. */
#pragma once
#include "keeping.h"
#include "plans.h"

typedef struct {
  bindgen_object anchor;
  /* It is listed under the address of the container's owner. */
  bindgen_known known;
  const bindgen_watch_plan* plan;
  /* The address of the owner as the class that the plan describes. */
  uintptr_t start;
  uint64_t digest;
  /* How often it has accepted new words. */
  unsigned long renewals;
  /* What its containers had as a call that may change them began. */
  size_t count;
  uint64_t first_members;
  /* Null, or weak references to the wrappers that it follows. */
  PyObject* elements;
  Py_ssize_t tidy_at;
  char is_changing, has_removals;
  /* Whether some of those may be further down a tree. */
  char has_descendants;
  /* Null, or the smart pointer that it was made through, and ends with. It is only compared. */
  const void* of_pointer;
  /* Zero, or the one element of the vector at `start` that it serves. */
  uintptr_t element;
  /* Zero, or the address of the smart pointer that owns the object at `start`. */
  uintptr_t owning_word;
  /* Set only for an offer. */
  PyObject* owner;
} bindgen_watch;

/* No object has this address, under which the offers are listed. */
enum { OFFERS = 1 };

static inline uint64_t digest_of(const bindgen_watch* watch) {
  const uint64_t* words = (uint64_t*)(watch->start + watch->plan->offset);
  uint64_t digest = 0;
  for (uint64_t mask = watch->plan->mask; mask; mask &= mask - 1)
    digest = mixed(digest, words[__builtin_ctzll(mask)]);
  return digest;
}

static bindgen_object* element_at(const bindgen_watch* watch, Py_ssize_t place) {
  PyObject* element = PyWeakref_GetObject(PyList_GetItem(watch->elements, place));
  return element != Py_None && ((bindgen_object*)element)->pointer ? (void*)element : NULL;
}

/* Closes the elements that are no longer in the containers. Returns 0 if it cannot tell. */
BINDGEN_APART int close_removed(bindgen_watch* watch) {
  size_t count = 0, most = watch->elements ? Py_SIZE(watch->elements) : 0;
  bindgen_extent* extents = watch->is_changing ? NULL : PyMem_Malloc(most * sizeof *extents);
  if (!extents) return 0;
  for (size_t place = 0; place < most; place++) {
    bindgen_object* element = element_at(watch, place);
    if (element) extents[count++] = (bindgen_extent){element->pointer, element->pointer, place};
  }
  if (count) mark_reached(watch->plan->members, watch->start, extents, count);
  size_t missing = 0;
  for (size_t place = 0; place < count; place++) missing += !extents[place].is_reached;
  if (missing && watch->plan->below)
    mark_below(watch->plan->members, watch->plan->below, watch->start, extents, count);
  while (count--) {
    if (extents[count].is_reached) continue;
    bindgen_object* element = element_at(watch, extents[count].place);
    element->role = BINDGEN_WAS_ELEMENT, missing--;
    mark_closed((PyObject*)element);
  }
  PyMem_Free(extents);
  watch->has_removals = 0, watch->has_descendants = missing != 0;
  return 1;
}

static inline int is_in_vector(uintptr_t vector, uintptr_t address) {
  return word_at(vector, VECTOR_BEGIN) <= address && address < word_at(vector, VECTOR_END);
}

/* Whether it is in one of some vectors and strings, or just past one. */
static int is_in_extents(const bindgen_part* part, uintptr_t start, uintptr_t address) {
  for (; address && part->shape; part++) {
    uintptr_t first = word_at(start + part->offset, 0), second = word_at(start + part->offset, 1);
    if (address - first <= (part->shape == BINDGEN_VECTOR ? second - first : second)) return 1;
  }
  return 0;
}

static inline int has_same_digest(bindgen_watch* watch) {
  if (!watch->anchor.pointer) return 0;
  if (BINDGEN_RARELY(watch->element))
    return watch->anchor.pointer = is_in_vector(watch->start, watch->element);
  if (BINDGEN_RARELY(watch->owning_word) && word_at(watch->owning_word, 0) != watch->start)
    return watch->anchor.pointer = 0;
  if (digest_of(watch) != watch->digest) watch->anchor.pointer = 0;
  return watch->anchor.pointer != 0;
}

/* Its own roots must be open. Among an element's roots, they come before it. */
static int has_same_words(bindgen_object* anchor) {
  bindgen_watch* watch = (bindgen_watch*)anchor;
  if (has_same_digest(watch) && BINDGEN_RARELY(watch->has_removals) && !close_removed(watch))
    anchor->pointer = 0;
  return anchor->pointer != 0;
}

static int is_unchanged(bindgen_object* anchor) {
  if (!is_open(anchor)) anchor->pointer = 0;
  return has_same_words(anchor);
}

/* The same, where nothing has asked for an element yet, and so a long search does not pay. */
static int is_worth_keeping(bindgen_watch* watch) {
  size_t followed = watch->elements ? Py_SIZE(watch->elements) : 0;
  if (watch->has_removals && watch->count > BINDGEN_SHORT_SEARCH + 8 * followed)
    watch->anchor.pointer = 0;
  return is_unchanged(&watch->anchor);
}

/* Makes a wrapper that has `watch` among its roots the root of what it lends in turn. */
BINDGEN_APART int follow(bindgen_watch* watch, bindgen_object* element) {
  if (!watch->elements && !(watch->elements = PyList_New(0))) return 0;
  if (Py_SIZE(watch->elements) > watch->tidy_at + 8) {
    Py_ssize_t count = 0;
    for (Py_ssize_t place = 0; place < Py_SIZE(watch->elements); place++) {
      if (element_at(watch, place))
        PyList_SetItem(watch->elements, count++, Py_NewRef(PyList_GetItem(watch->elements, place)));
    }
    if (PyList_SetSlice(watch->elements, count, PY_SSIZE_T_MAX, NULL) < 0) return 0;
    watch->tidy_at = 2 * count;
  }
  element->role = BINDGEN_IS_ELEMENT, watch->has_descendants = 1;
  PyObject* reference = PyWeakref_NewRef((PyObject*)element, NULL);
  int added = reference && PyList_Append(watch->elements, reference) == 0;
  Py_XDECREF(reference);
  return added;
}

static inline int follows(PyObject* lender) {
  return Py_TYPE(lender) == runtime.watch && ((bindgen_watch*)lender)->plan->follows;
}

/* The next in a chain of the table that watches the object at `address`. */
static inline bindgen_watch* watch_from(bindgen_known* each, uintptr_t address) {
  while (each && (each->address != address || Py_TYPE(each->wrapper) != runtime.watch))
    each = each->next;
  return each ? (bindgen_watch*)each->wrapper : NULL;
}

static bindgen_watch* make_watch(uintptr_t start, const bindgen_watch_plan* plan) {
  bindgen_watch* watch = PyObject_GC_New(bindgen_watch, runtime.watch);
  if (!watch) return NULL;
  clear_fields(watch, sizeof *watch);
  watch->anchor.pointer = 1, watch->anchor.role = BINDGEN_FOR_ELEMENTS;
  watch->plan = plan, watch->start = start;
  return watch;
}

static bindgen_watch* list_watch(uintptr_t address, uintptr_t start,
                                 const bindgen_watch_plan* plan) {
  bindgen_watch* watch = make_watch(start, plan);
  if (!watch) return NULL;
  add_known(&watch->known, (PyObject*)watch, address);
  runtime.state->watch_count++;
  return watch;
}

/* Takes over the reference to `roots`, which is null after a failure. */
static PyObject* start_watch(uintptr_t listed, uintptr_t start, const bindgen_watch_plan* plan,
                             const void* pointer, PyObject* roots) {
  bindgen_watch* watch = roots ? list_watch(listed, start, plan) : NULL;
  if (watch) {
    watch->digest = digest_of(watch), watch->of_pointer = pointer;
    set_reference(&watch->anchor, &watch->anchor.roots, roots);
  }
  Py_XDECREF(roots);
  return (PyObject*)watch;
}

/* Where the watches of an object are listed: for a smart pointer, those of its pointee. */
static inline uintptr_t watched_address(const bindgen_object* wrapper) {
  if (BINDGEN_LIKELY(!is_smart_pointer(wrapper))) return wrapper->pointer;
  for (int place = 0; place < wrapper->kind->base_count && is_open(wrapper); place++) {
    if (wrapper->kind->bases[place].is_pointee)
      return wrapper->kind->bases[place].up(wrapper->pointer);
  }
  return 0;
}

/* It compares the word that has the pointee's address, or else the first. It is listed just after
   the pointer's own address, where it hears of no call. */
BINDGEN_APART PyObject* pointee_watch(PyObject* module, PyObject* value) {
  static const bindgen_watch_plan plan = {BINDGEN_WORDS_CHANGE, .mask = 1};
  bindgen_object* pointer = (bindgen_object*)value;
  uintptr_t listed = pointer->pointer + 1, start = pointer->pointer;
  bindgen_watch* watch = watch_from(*bucket_of(listed), listed);
  for (; watch; watch = watch_from(watch->known.next, listed)) {
    if (watch->of_pointer == value && is_unchanged(&watch->anchor))
      return Py_NewRef((PyObject*)watch);
  }
  if (!is_open(pointer)) return Py_NewRef(value);
  uintptr_t pointee = kind_of(pointer) ? watched_address(pointer) : 0;
  size_t words = pointee && pointer->kind->size ? pointer->kind->size(0) / sizeof start : 0;
  while (words && word_at(pointer->pointer, --words) != pointee) continue;
  PyObject *own = PyList_New(0),
           *roots = own && add_own_roots(own, value) ? PyList_AsTuple(own) : NULL;
  Py_XDECREF(own);
  return start_watch(listed, start + words * sizeof start, &plan, value, roots);
}

static inline bindgen_watch* listed_watch(uintptr_t listed, uintptr_t start,
                                          const bindgen_watch_plan* plan, const void* pointer) {
  bindgen_watch* watch = watch_from(*bucket_of(listed), listed);
  while (watch && !(watch->plan == plan && watch->start == start && watch->of_pointer == pointer &&
                    is_worth_keeping(watch)))
    watch = watch_from(watch->known.next, listed);
  return watch;
}

BINDGEN_APART PyObject* watch_over(bindgen_object* owner, uintptr_t start,
                                   const bindgen_watch_plan* plan) {
  uintptr_t listed = watched_address(owner);
  const void* pointer = is_smart_pointer(owner) ? owner : NULL;
  bindgen_watch* watch = listed_watch(listed, start, plan, pointer);
  return watch ? Py_NewRef((PyObject*)watch)
               : start_watch(listed, start, plan, pointer, find_roots((PyObject**)&owner, 1));
}

/* Null if the call's result is in none of the containers, such as in the owner's own bytes. */
static inline const bindgen_watch_plan* plan_for(const bindgen_watch_plan* plan, uintptr_t start,
                                                 uintptr_t result) {
  while (plan && plan->is_tested &&
         !(plan->extents ? is_in_extents(plan->extents, start, result)
                         : is_in_vector(start + plan->offset, result)))
    plan = plan->otherwise;
  return plan && result - start >= plan->size ? plan : NULL;
}

/* None if the call's result is no element. */
static PyObject* watch_for(PyObject* owner, uintptr_t start, const bindgen_watch_plan* plan,
                           uintptr_t result) {
  if (!is_wrapper(owner) || !((bindgen_object*)owner)->pointer) Py_RETURN_NONE;
  if (!(plan = plan_for(plan, start, result))) Py_RETURN_NONE;
  return watch_over((bindgen_object*)owner, start, plan);
}

/* The watch of the vector whose element has this wrapper's object in it, or null. */
static bindgen_watch* vector_around(const bindgen_object* wrapper) {
  for (Py_ssize_t place = 0; wrapper->roots && place < Py_SIZE(wrapper->roots); place++) {
    bindgen_watch* watch = (bindgen_watch*)PyTuple_GetItem(wrapper->roots, place);
    if (Py_TYPE((PyObject*)watch) == runtime.watch && watch->plan->is_vector &&
        is_unchanged(&watch->anchor) &&
        is_in_vector(watch->start + watch->plan->offset, wrapper->pointer))
      return watch;
  }
  return NULL;
}

static inline uint64_t first_members(const bindgen_watch* watch) {
  return fingerprint_of(watch->plan->members, watch->start, BINDGEN_FIRST_MEMBERS);
}

/* These two return whether the watch is still open. */
static int begin_change(bindgen_watch* watch, int change) {
  const bindgen_watch_plan* plan = watch->plan;
  int least = plan->ending == BINDGEN_ANY_CHANGE    ? BINDGEN_ADDS
              : plan->ending == BINDGEN_ANY_REMOVAL ? BINDGEN_REMOVES
                                                    : BINDGEN_REPLACES;
  /* A new element could get the address of one that was removed. */
  int may_add = change != BINDGEN_REMOVES;
  if (change >= least ||
      !(may_add ? is_worth_keeping(watch) : is_open(&watch->anchor) && has_same_digest(watch)))
    return 0;
  watch->renewals += plan->ending == BINDGEN_ANY_REMOVAL && change == BINDGEN_ADDS;
  if (!plan->members) return 1;
  watch->count = bindgen_count_elements(plan->members, watch->start);
  if (change <= BINDGEN_ADDS) watch->first_members = first_members(watch);
  return watch->is_changing = 1;
}

static int end_change(bindgen_watch* watch, int change) {
  const bindgen_watch_plan* plan = watch->plan;
  int was_changing = watch->is_changing, adds = change <= BINDGEN_ADDS;
  watch->is_changing = 0;
  if (!is_open(&watch->anchor)) return 0;
  if (plan->ending != BINDGEN_SEEN_REMOVAL) return 1;
  uint64_t digest = digest_of(watch);
  int is_same = digest == watch->digest;
  watch->renewals += !is_same;
  watch->digest = digest;
  if (!was_changing) return is_same || (adds && !plan->members);
  size_t earlier = watch->count;
  watch->count = bindgen_count_elements(plan->members, watch->start);
  if (watch->count == earlier)
    return is_same && (!adds || first_members(watch) == watch->first_members);
  if (watch->count > earlier) return adds;
  watch->has_removals = 1;
  return plan->follows && (change == BINDGEN_REMOVES || watch->count + 1 == earlier);
}

static int has_root(const bindgen_object* wrapper, const void* root) {
  for (Py_ssize_t place = 0; place < Py_SIZE(wrapper->roots); place++) {
    if (PyTuple_GetItem(wrapper->roots, place) == root) return 1;
  }
  return 0;
}

/* For a change to `changed`, which is below the watch's owner. Returns whether it is still open. */
static int hear_from_below(bindgen_watch* watch, const bindgen_object* changed, int change,
                           int is_done) {
  if (!watch->plan->below)
    return is_done || has_root(changed, watch) || begin_change(watch, change);
  if (change < BINDGEN_REMOVES) return is_done || !watch->has_removals || is_worth_keeping(watch);
  watch->has_removals |= is_done && watch->has_descendants;
  /* What replaces an element could get its address. */
  return change == BINDGEN_REMOVES || !watch->has_descendants || has_root(changed, watch);
}

static void end_watch(bindgen_watch* watch) {
  /* Its elements may linger, but later calls need not look at it. */
  watch->anchor.pointer = 0;
  forget_known(&watch->known), runtime.state->watch_count--;
}

/* A watch among the roots stands for its owner, which need not be a root itself. */
static void announce_above(const bindgen_object* changed, int change, uint64_t contains,
                           int is_done) {
  for (Py_ssize_t place = 0; place < Py_SIZE(changed->roots); place++) {
    bindgen_object* root = (bindgen_object*)PyTuple_GetItem(changed->roots, place);
    uintptr_t address = Py_TYPE((PyObject*)root) == runtime.watch
                            ? ((bindgen_watch*)root)->known.address
                        : is_wrapper((PyObject*)root) ? watched_address(root)
                                                      : 0;
    bindgen_watch *watch = address > OFFERS ? watch_from(*bucket_of(address), address) : NULL,
                  *next;
    for (; watch; watch = next) {
      next = watch_from(watch->known.next, address);
      runtime.state->closings++;
      if (watch->plan->nested & contains && !hear_from_below(watch, changed, change, is_done))
        end_watch(watch);
    }
  }
}

/* Runs before a call that may change `value`, and again after it. `contains` has the classes in
   its containers. */
BINDGEN_APART void announce_change(PyObject* value, int change, uint64_t contains, int is_done) {
  const bindgen_object* changed = is_wrapper(value) ? (bindgen_object*)value : NULL;
  bindgen_watch *watch, *next;
  /* A smart pointer that was cleared could later get the same address again. */
  if (changed && BINDGEN_RARELY(is_smart_pointer(changed)) && is_done) {
    uintptr_t listed = changed->pointer + 1;
    watch = watch_from(*bucket_of(listed), listed);
    for (; watch; watch = watch_from(watch->known.next, listed)) is_unchanged(&watch->anchor);
    runtime.state->closings++;
  }
  uintptr_t address = changed ? watched_address(changed) : 0;
  watch = watch_from(*bucket_of(address), address);
  for (runtime.state->closings += watch != NULL; watch; watch = next) {
    next = watch_from(watch->known.next, address);
    if (!(is_done ? end_change(watch, change) : begin_change(watch, change))) end_watch(watch);
  }
  if (contains && changed && changed->roots) announce_above(changed, change, contains, is_done);
}

/* The functions from here on serve the Python wrappers. */
static PyObject* note_change(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  if (!runtime.state->watch_count) Py_RETURN_NONE;
  int lock = take_lock_early();
  announce_change(args[0], PyLong_AsLong(args[1]), word_of(args[2]), args[3] == Py_True);
  restore_lock(process->this_thread(), lock);
  Py_RETURN_NONE;
}

static PyObject* new_watch(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  const bindgen_watch_plan* plan = watch_plan_of(args[2]);
  return plan ? watch_for(args[0], word_of(args[1]), plan, word_of(args[3])) : NULL;
}

static PyObject* is_in_a_vector(PyObject* module, PyObject* wrapper) {
  return PyBool_FromLong(is_wrapper(wrapper) && vector_around((bindgen_object*)wrapper));
}

static PyObject* renew_watch(bindgen_watch* watch, PyObject* owner) {
  return is_wrapper(owner) ? watch_over((bindgen_object*)owner, watch->start, watch->plan)
                           : Py_NewRef(Py_None);
}

static PyObject* follow_element(bindgen_watch* watch, PyObject* element) {
  if (watch->plan->follows && is_wrapper(element) && !follow(watch, (bindgen_object*)element))
    return NULL;
  Py_RETURN_NONE;
}

static void free_watch(bindgen_watch* watch) {
  PyObject *elements = watch->elements, *owner = watch->owner;
  runtime.state->watch_count -= watch->known.wrapper != NULL;
  forget_known(&watch->known);
  free_object(&watch->anchor);
  Py_XDECREF(elements);
  Py_XDECREF(owner);
}

static PyMethodDef watch_methods[] = {
    {"renewed", (PyCFunction)renew_watch, METH_O},
    {"follow", (PyCFunction)follow_element, METH_O},
    {NULL},
};

static PyObject* is_for_loop(bindgen_watch* watch, void* unused) {
  return PyBool_FromLong(watch->plan->is_for_loop);
}

static PyGetSetDef watch_attributes[] = {{"is_for_loop", (getter)is_for_loop}, {NULL}};

static PyMemberDef watch_members[] = {
    {"renewals", T_ULONG, offsetof(bindgen_watch, renewals), READONLY},
    {NULL},
};

static PyType_Slot watch_slots[] = {
    {Py_tp_members, watch_members},
    {Py_tp_methods, watch_methods},
    {Py_tp_traverse, traverse_object},
    {Py_tp_clear, clear_object},
    {Py_tp_dealloc, free_watch},
    {Py_tp_getset, watch_attributes},
    {0},
};

static PyType_Spec watch_spec = {
    "bindgen.Watch", sizeof(bindgen_watch), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, watch_slots};
