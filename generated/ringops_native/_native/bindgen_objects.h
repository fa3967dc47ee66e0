/* The storage of a wrapper, which fast entries read directly and `_runtime` through attributes.

   Most objects are only ever made, used and dropped, so one that an entry makes starts as the
   `sole` owner, with no Hold. Reading `_bg_address` makes the Hold, and from then on that decides.
 */
#pragma once
#include <structmember.h>

#include "bindgen_entries.h"

#define BINDGEN_LIKELY(test) __builtin_expect(!!(test), 1)
#define BINDGEN_RARELY(test) __builtin_expect(!!(test), 0)
/* These two keep the path of a simple call in one short function. */
#define BINDGEN_INLINE static inline __attribute__((always_inline))
#define BINDGEN_APART static __attribute__((noinline))

/* What `_runtime/storage.py` gives each package. */
static struct {
  PyTypeObject *storage, *hold;
  PyObject *pending, *raise_pending, *set_aside, *restore, *omitted;
  /* A list with an item for each live callback of this package or one related to it. */
  PyObject* callbacks;
} runtime;

typedef struct bindgen_class bindgen_class;

typedef struct {
  bindgen_class* base;
  uintptr_t (*cast)(uintptr_t);
} bindgen_upcast;

/* The parts of a `Class` that entries need. It lasts until exit. */
struct bindgen_class {
  /* Null for an exception class. */
  PyTypeObject* python;
  PyObject *described, *subclasses, *by_vtable, *overriding, *callbacks;
  uintptr_t (*share)(uintptr_t);
  /* Takes the object, or for a shared class its owner. */
  void (*destroy)(uintptr_t);
  int trivial;
  /* Whether its wrappers hold nothing but this storage, and a dead one, which still has its type.
   */
  int is_bare;
  PyObject* spare;
  Py_ssize_t upcast_count;
  bindgen_upcast upcasts[];
};

typedef struct {
  PyObject_HEAD
      /* Zero once it is closed. */
      uintptr_t pointer;
  /* What to destroy, for as long as this is the sole owner. */
  uintptr_t sole;
  /* Each of these may be null: not yet needed, or none. */
  bindgen_class* kind;
  PyObject *address, *roots, *overrides, *hash, *weak_references;
  char is_const;
  /* Whether it has ever had an object. */
  char is_used;
} bindgen_object;

static inline int is_wrapper(PyObject* value) {
  return PyType_IsSubtype(Py_TYPE(value), runtime.storage);
}

static inline int has_pending_error(void) { return PyDict_Size(runtime.pending) != 0; }

/* Returns -1, with the exception set, if this thread has one parked. */
static int raise_pending(void) {
  PyObject* nothing = PyObject_CallNoArgs(runtime.raise_pending);
  Py_XDECREF(nothing);
  return nothing ? 0 : -1;
}

/* Of a wrapper or its class. Runs Python code. */
BINDGEN_APART bindgen_class* find_class(PyObject* bound) {
  PyObject* described = PyObject_GetAttrString(bound, "_native_class");
  PyObject* address = described ? PyObject_CallMethod(described, "for_entries", NULL) : NULL;
  bindgen_class* kind = address ? PyLong_AsVoidPtr(address) : NULL;
  Py_XDECREF(address);
  Py_XDECREF(described);
  return kind;
}

static bindgen_class* class_of(bindgen_object* self) {
  if (!self->kind) self->kind = find_class((PyObject*)self);
  return self->kind;
}

/* A bare one can be in no cycle until it refers to something, so the collector is not told of it.
 */
BINDGEN_INLINE bindgen_object* new_wrapper(bindgen_class* kind) {
  bindgen_object* wrapper = (bindgen_object*)kind->spare;
  if (BINDGEN_LIKELY(wrapper)) {
    kind->spare = NULL;
    Py_SET_REFCNT((PyObject*)wrapper, 1);
  } else if (kind->is_bare) {
    wrapper = PyObject_GC_New(bindgen_object, kind->python);
  } else {
    wrapper = kind->python ? (bindgen_object*)PyType_GenericAlloc(kind->python, 0) : NULL;
  }
  if (!wrapper) return NULL;
  memset(&wrapper->pointer, 0, sizeof *wrapper - offsetof(bindgen_object, pointer));
  wrapper->kind = kind;
  return wrapper;
}

static void replace(bindgen_object* self, PyObject** field, PyObject* value) {
  PyObject* earlier = *field;
  *field = Py_XNewRef(value);
  if (value && !PyObject_GC_IsTracked((PyObject*)self)) PyObject_GC_Track(self);
  Py_XDECREF(earlier);
}

BINDGEN_INLINE void become_owner(bindgen_object* self, bindgen_class* kind, uintptr_t pointer) {
  self->is_used = 1;
  self->kind = kind;
  self->sole = kind->share ? kind->share(pointer) : pointer;
  self->pointer = pointer;
}

/* As `Hold.release` does: a destructor's error is reported, and hides no other. */
BINDGEN_APART void destroy_with_care(bindgen_class* kind, uintptr_t target) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject* outer = has_pending_error() ? PyObject_CallNoArgs(runtime.set_aside) : NULL;
  PyErr_Clear();
  PyThreadState* state = Py_SIZE(kind->callbacks) ? PyEval_SaveThread() : NULL;
  kind->destroy(target);
  if (state) PyEval_RestoreThread(state);
  if (has_pending_error() && raise_pending() < 0) PyErr_WriteUnraisable((PyObject*)kind->python);
  if (outer) Py_XDECREF(PyObject_CallFunctionObjArgs(runtime.restore, outer, NULL));
  Py_XDECREF(outer);
  PyErr_Restore(type, value, traceback);
}

static inline void destroy(bindgen_class* kind, uintptr_t target) {
  kind->trivial ? kind->destroy(target) : destroy_with_care(kind, target);
}

static int make_hold(bindgen_object* self) {
  /* Another thread may get here while Python makes it, so it is armed only once it is in place. */
  uintptr_t target = self->sole;
  PyObject* made =
      PyObject_CallMethod(self->kind->described, "unarmed_hold", "KK",
                          (unsigned long long)self->pointer, (unsigned long long)target);
  if (!made) return -1;
  int failed = 0;
  if (self->sole == target) {
    PyObject* hold = PyTuple_GetItem(made, 0);
    failed = PyObject_SetAttrString(hold, "destroy", PyTuple_GetItem(made, 1));
    if (!failed) {
      self->sole = 0;
      replace(self, &self->address, hold);
    }
  }
  Py_DECREF(made);
  return failed;
}

static PyObject* get_address(bindgen_object* self, void* unused) {
  if (self->sole && make_hold(self) < 0) return NULL;
  if (self->address) return Py_NewRef(self->address);
  return self->pointer ? PyLong_FromSize_t(self->pointer) : Py_NewRef(Py_None);
}

static int set_address(bindgen_object* self, PyObject* address, void* unused) {
  if (address == Py_None) address = NULL;
  uintptr_t pointer = address ? (uintptr_t)PyLong_AsVoidPtr(address) : 0;
  if (!pointer && PyErr_Occurred()) return -1;
  uintptr_t sole = self->sole;
  self->pointer = pointer;
  self->sole = 0;
  replace(self, &self->address, address);
  if (sole) destroy(self->kind, sole);
  return 0;
}

static PyObject* get_roots(bindgen_object* self, void* unused) {
  if (!self->is_used) return PyErr_Format(PyExc_AttributeError, "_bg_roots");
  return self->roots ? Py_NewRef(self->roots) : PyTuple_New(0);
}

static int set_roots(bindgen_object* self, PyObject* roots, void* unused) {
  Py_ssize_t count = roots ? PyTuple_Size(roots) : 0;
  self->is_used = 1;
  if (count >= 0) replace(self, &self->roots, count ? roots : NULL);
  return count < 0 ? -1 : 0;
}

static PyObject* get_overrides(bindgen_object* self, void* unused) {
  return Py_NewRef(self->overrides ? self->overrides : Py_None);
}

static int set_overrides(bindgen_object* self, PyObject* link, void* unused) {
  replace(self, &self->overrides, link == Py_None ? NULL : link);
  return 0;
}

static int traverse_object(bindgen_object* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE((PyObject*)self));
  Py_VISIT(self->address);
  Py_VISIT(self->roots);
  Py_VISIT(self->overrides);
  return 0;
}

static int clear_object(bindgen_object* self) {
  if (self->address) set_address(self, NULL, NULL);
  Py_CLEAR(self->roots);
  Py_CLEAR(self->overrides);
  return 0;
}

static void free_object(bindgen_object* self) {
  PyTypeObject* type = Py_TYPE((PyObject*)self);
  PyObject_GC_UnTrack(self);
  if (self->weak_references) PyObject_ClearWeakRefs((PyObject*)self);
  if (self->sole) destroy(self->kind, self->sole);
  if (self->address || self->roots || self->overrides) clear_object(self);
  Py_XDECREF(self->hash);
  bindgen_class* kind = self->kind;
  /* Memory that is marked as finalised would keep the next wrapper's `__del__` from running. */
  if (kind && kind->python == type && kind->is_bare && !kind->spare &&
      !PyObject_GC_IsFinalized((PyObject*)self)) {
    kind->spare = (PyObject*)self;
  } else {
    PyObject_GC_Del(self);
    Py_DECREF((PyObject*)type);
  }
}

static PyGetSetDef object_attributes[] = {
    {"_bg_address", (getter)get_address, (setter)set_address},
    {"_bg_roots", (getter)get_roots, (setter)set_roots},
    {"_bg_overrides", (getter)get_overrides, (setter)set_overrides},
    {NULL},
};

static PyMemberDef object_members[] = {
    {"_bg_const", T_BOOL, offsetof(bindgen_object, is_const)},
    {"_bg_hash", T_OBJECT_EX, offsetof(bindgen_object, hash)},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(bindgen_object, weak_references), READONLY},
    {NULL},
};

static PyType_Slot object_slots[] = {
    {Py_tp_getset, object_attributes}, {Py_tp_members, object_members},
    {Py_tp_traverse, traverse_object}, {Py_tp_clear, clear_object},
    {Py_tp_dealloc, free_object},      {0},
};

static PyType_Spec object_spec = {"bindgen.Storage", sizeof(bindgen_object), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                                  object_slots};
