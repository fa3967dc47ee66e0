/* `Hold`, which owns one native object and counts its uses. See `_runtime/objects/holds.py`. */
#pragma once
#include "runtime.h"

typedef struct bindgen_hold {
  PyObject ob_base;
  bindgen_destructor destroy;
  uintptr_t target;
  Py_ssize_t uses;
  PyObject *needs, *borrowers;
  /* Null if Python code made it. */
  bindgen_package* package;
  struct bindgen_hold* next_ready;
  char trivial, shared, closed;
} bindgen_hold;

static inline int is_hold(PyObject* value) { return Py_TYPE(value) == runtime.hold; }

/* The collector is told of a Hold only once it keeps something. */
static bindgen_hold* new_hold(bindgen_destructor destroy, uintptr_t target, int trivial,
                              bindgen_package* package) {
  bindgen_hold* hold = PyObject_GC_New(bindgen_hold, runtime.hold);
  if (!hold) return NULL;
  *hold = (bindgen_hold){hold->ob_base, destroy, target, .package = package, .trivial = trivial};
  return hold;
}

/* A destructor may wait for a thread that calls back. Its error is reported, and hides no other. */
BINDGEN_APART void run_destructor(bindgen_destructor destroy, uintptr_t target,
                                  bindgen_package* package) {
  bindgen_outer_errors outer = set_errors_aside();
  PyThreadState* state = !package || package->live_callbacks ? PyEval_SaveThread() : NULL;
  destroy(target);
  if (state) PyEval_RestoreThread(state);
  PyObject* error = is_any_error_parked() ? unpark_error() : NULL;
  if (error) {
    restore_error(error);
    PyErr_WriteUnraisable(NULL);
  }
  restore_errors(outer);
}

BINDGEN_COLD void forget_borrower(bindgen_hold* owner, bindgen_hold* borrower) {
  bindgen_outer_errors outer = set_errors_aside();
  PyObject* key = PyLong_FromVoidPtr(borrower);
  if (key && PyDict_GetItem(owner->borrowers, key)) PyDict_DelItem(owner->borrowers, key);
  Py_XDECREF(key);
  PyErr_Clear();
  restore_errors(outer);
}

/* Adds the Holds that were waiting only for this one to `ready`, with a reference to each. */
static void drop_needs(bindgen_hold* hold, bindgen_hold** ready) {
  PyObject *needs = hold->needs, *items;
  hold->needs = NULL;
  for (Py_ssize_t position = 0; PyDict_Next(needs, &position, NULL, &items);) {
    for (Py_ssize_t place = 0; place < Py_SIZE(items); place++) {
      bindgen_hold* needed = (bindgen_hold*)PyList_GetItem(items, place);
      if (!is_hold((PyObject*)needed)) continue;
      if (needed->borrowers && needed->borrowers != Py_None) forget_borrower(needed, hold);
      if (--needed->uses || !needed->closed) continue;
      needed->next_ready = *ready;
      *ready = (bindgen_hold*)Py_NewRef((PyObject*)needed);
    }
  }
  Py_DECREF(needs);
}

static void destroy_held(bindgen_hold* hold, bindgen_hold** ready) {
  bindgen_destructor destroy = hold->destroy;
  hold->destroy = NULL;
  if (destroy && hold->trivial) destroy(hold->target);
  if (destroy && !hold->trivial) run_destructor(destroy, hold->target, hold->package);
  if (hold->needs) drop_needs(hold, ready);
}

/* A loop, since a chain of objects may be longer than the stack. */
static void release_ready(bindgen_hold* ready) {
  while (ready) {
    bindgen_hold* hold = ready;
    ready = hold->next_ready;
    destroy_held(hold, &ready);
    Py_DECREF(hold);
  }
}

BINDGEN_APART void release_hold(bindgen_hold* hold) {
  bindgen_hold* ready = NULL;
  destroy_held(hold, &ready);
  release_ready(ready);
}

static inline void end_use(bindgen_hold* hold) {
  if (!--hold->uses && hold->closed) release_hold(hold);
}

static void close_hold(bindgen_hold* hold) {
  hold->closed = 1;
  if (!hold->uses) release_hold(hold);
}

/* Keeps the items of a list for as long as the object lives, in place of the last under `key`. */
BINDGEN_APART int keep(bindgen_hold* hold, PyObject* key, PyObject* items) {
  PyObject* kept = PyList_GetSlice(items, 0, Py_SIZE(items));
  for (Py_ssize_t place = Py_SIZE(items); kept && place--;) {
    if (PyList_GetItem(kept, place) == (PyObject*)hold && PySequence_DelItem(kept, place) < 0)
      Py_CLEAR(kept);
  }
  if (kept && !hold->needs && !(hold->needs = PyDict_New())) Py_CLEAR(kept);
  if (!kept) return 0;
  if (!PyObject_GC_IsTracked((PyObject*)hold)) PyObject_GC_Track(hold);
  PyObject* replaced =
      PyDict_Size(hold->needs) ? Py_XNewRef(PyDict_GetItem(hold->needs, key)) : NULL;
  int stored = PyDict_SetItem(hold->needs, key, kept) == 0;
  for (Py_ssize_t place = 0; stored && place < Py_SIZE(kept); place++) {
    PyObject* item = PyList_GetItem(kept, place);
    if (is_hold(item)) ((bindgen_hold*)item)->uses++;
  }
  for (Py_ssize_t place = 0; stored && replaced && place < Py_SIZE(replaced); place++) {
    PyObject* item = PyList_GetItem(replaced, place);
    if (is_hold(item)) end_use((bindgen_hold*)item);
  }
  Py_XDECREF(replaced);
  Py_DECREF(kept);
  return stored;
}

/* As `keep`, but takes over the references to `key` and `items`, either of which may be null. */
static int keep_new(bindgen_hold* hold, PyObject* key, PyObject* items) {
  int kept = hold && key && items && keep(hold, key, items);
  Py_XDECREF(key);
  Py_XDECREF(items);
  return kept;
}

/* The Holds that the collector has finalised while others still used them. */
static PyObject* waiting_holds;

/* Objects that all use each other have no safe order: the youngest ends first. */
BINDGEN_COLD PyObject* release_cycles(PyObject* self, PyObject* args) {
  PyObject* waiting = waiting_holds;
  if (!waiting || PyUnicode_CompareWithASCIIString(PyTuple_GetItem(args, 0), "stop"))
    Py_RETURN_NONE;
  waiting_holds = NULL;
  for (int has_needs = 1; has_needs >= 0; has_needs--) {
    for (Py_ssize_t place = Py_SIZE(waiting); place--;) {
      bindgen_hold* hold = (bindgen_hold*)PyList_GetItem(waiting, place);
      if (hold->needs || !has_needs) release_hold(hold);
    }
  }
  Py_DECREF(waiting);
  Py_RETURN_NONE;
}

static PyObject* gc_callbacks;

BINDGEN_COLD int wait_for_users(bindgen_hold* hold) {
  static PyMethodDef definition = {"_release_cycles", release_cycles, METH_VARARGS};
  static PyObject* callback;
  if (!callback && !(callback = PyCFunction_New(&definition, NULL))) return 0;
  if (!PySequence_Contains(gc_callbacks, callback) && PyList_Append(gc_callbacks, callback) < 0)
    return 0;
  if (!waiting_holds && !(waiting_holds = PyList_New(0))) return 0;
  return PyList_Append(waiting_holds, (PyObject*)hold) == 0;
}

/* The collector finalises in any order, so the users of this one may yet need it. */
BINDGEN_COLD void finalise_hold(bindgen_hold* hold) {
  close_hold(hold);
  if (!hold->uses) return;
  bindgen_outer_errors outer = set_errors_aside();
  if (!wait_for_users(hold)) PyErr_WriteUnraisable(NULL);
  restore_errors(outer);
  bindgen_hold* ready = NULL;
  if (hold->trivial && hold->needs) drop_needs(hold, &ready);
  release_ready(ready);
}

static void free_hold(bindgen_hold* hold) {
  PyTypeObject* type = Py_TYPE((PyObject*)hold);
  PyObject_GC_UnTrack(hold);
  if (hold->destroy || hold->needs) release_hold(hold);
  Py_XDECREF(hold->borrowers);
  PyObject_GC_Del(hold);
  Py_DECREF((PyObject*)type);
}

static int traverse_hold(bindgen_hold* hold, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE((PyObject*)hold));
  Py_VISIT(hold->needs);
  return 0;
}

BINDGEN_COLD PyObject* hold_new(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  unsigned long long destroy = 0, target = 0;
  int trivial = 1, shared = 0;
  if (!PyArg_ParseTuple(args, "|KKpp", &destroy, &target, &trivial, &shared)) return NULL;
  bindgen_hold* hold = new_hold((bindgen_destructor)destroy, target, trivial, NULL);
  if (hold) hold->shared = shared;
  return (PyObject*)hold;
}

BINDGEN_COLD PyObject* hold_use_count(bindgen_hold* hold, PyObject* nothing) {
  return PyLong_FromSsize_t(hold->uses);
}

BINDGEN_COLD PyObject* hold_begin_use(bindgen_hold* hold, PyObject* nothing) {
  hold->uses++;
  Py_RETURN_NONE;
}

BINDGEN_COLD PyObject* hold_end_use(bindgen_hold* hold, PyObject* nothing) {
  end_use(hold);
  Py_RETURN_NONE;
}

BINDGEN_COLD PyObject* hold_close(bindgen_hold* hold, PyObject* nothing) {
  close_hold(hold);
  Py_RETURN_NONE;
}

BINDGEN_COLD PyObject* hold_keep(bindgen_hold* hold, PyObject* args) {
  PyObject *key, *items;
  if (!PyArg_ParseTuple(args, "OO", &key, &items)) return NULL;
  return keep_new(hold, Py_NewRef(key), PySequence_List(items)) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef hold_methods[] = {
    {"use_count", (PyCFunction)hold_use_count, METH_NOARGS},
    {"begin_use", (PyCFunction)hold_begin_use, METH_NOARGS},
    {"end_use", (PyCFunction)hold_end_use, METH_NOARGS},
    {"close", (PyCFunction)hold_close, METH_NOARGS},
    {"keep", (PyCFunction)hold_keep, METH_VARARGS},
    {NULL},
};

static PyMemberDef hold_members[] = {
    {"destroy", T_ULONG, offsetof(bindgen_hold, destroy)},
    {"target", T_ULONG, offsetof(bindgen_hold, target), READONLY},
    {"trivial", T_BOOL, offsetof(bindgen_hold, trivial), READONLY},
    {"shared", T_BOOL, offsetof(bindgen_hold, shared), READONLY},
    {"needs", T_OBJECT, offsetof(bindgen_hold, needs), READONLY},
    {"borrowers", T_OBJECT, offsetof(bindgen_hold, borrowers)},
    {NULL},
};

static PyType_Slot hold_slots[] = {
    {Py_tp_new, hold_new},
    {Py_tp_methods, hold_methods},
    {Py_tp_members, hold_members},
    {Py_tp_traverse, traverse_hold},
    {Py_tp_finalize, finalise_hold},
    {Py_tp_dealloc, free_hold},
    {0},
};

static PyType_Spec hold_spec = {"bindgen.Hold", sizeof(bindgen_hold), 0,
                                Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, hold_slots};
