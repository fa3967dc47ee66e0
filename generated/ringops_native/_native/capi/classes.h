/* Casts among classes, and the making of wrappers. See `_runtime/objects/classes.py`. */
#pragma once
#include "offers.h"

/* What the metaclass adds to each class. */
typedef struct {
  /* The vectorcall protocol, which the limited API names from 3.12 on, and 3.11 has alike. Null
     for `type.__call__`, as in any subclass that Python code defines. */
  PyObject* (*call)(PyObject*, PyObject* const*, size_t, PyObject*);
  bindgen_entry* constructor;
  bindgen_class* kind;
} bindgen_type_data;

static inline bindgen_type_data* data_of(void* type) {
  return (bindgen_type_data*)((char*)type + runtime.type_size);
}

BINDGEN_COLD bindgen_class* find_kind(PyTypeObject* type) {
  PyObject* order = PyObject_GetAttrString((PyObject*)type, "__mro__");
  int is_bound = 0;
  for (Py_ssize_t place = 0; order && !is_bound && place < Py_SIZE(order); place++) {
    PyObject* base = PyTuple_GetItem(order, place);
    PyObject* members = PyObject_GetAttrString(base, "__dict__");
    is_bound = members && PyMapping_HasKeyString(members, "_bg_package");
    if (is_bound) data_of(type)->kind = data_of(base)->kind;
    Py_XDECREF(members);
  }
  Py_XDECREF(order);
  drop_error();
  return data_of(type)->kind;
}

/* Null if the class has no table, as when its package was imported a second time. */
static inline bindgen_class* kind_of(bindgen_object* wrapper) {
  PyTypeObject* type = Py_TYPE((PyObject*)wrapper);
  if (BINDGEN_LIKELY(wrapper->kind) ||
      !PyObject_TypeCheck((PyObject*)type, runtime.state->metaclass))
    return wrapper->kind;
  return wrapper->kind = data_of(type)->kind ? data_of(type)->kind : find_kind(type);
}

static inline const bindgen_base* find_base(const bindgen_class* kind, const bindgen_class* base) {
  for (int place = 0; place < kind->base_count; place++) {
    if (*kind->bases[place].kind == base) return &kind->bases[place];
  }
  return NULL;
}

/* A const smart pointer may point at what can be changed. */
static inline int is_const_as(const bindgen_object* wrapper, const bindgen_base* base) {
  return base && base->is_pointee ? wrapper->kind->points_at_const : wrapper->is_const;
}

/* The address of a wrapper's object as a `kind`, or 0 if Python has to say what is wrong. */
BINDGEN_APART uintptr_t address_as(const bindgen_class* kind, PyObject* value, int is_const) {
  bindgen_object* wrapper = (bindgen_object*)value;
  if (!is_wrapper(value) || !kind_of(wrapper) || !is_open(wrapper)) return 0;
  if (wrapper->kind == kind) return wrapper->is_const > is_const ? 0 : wrapper->pointer;
  const bindgen_base* base = find_base(wrapper->kind, kind);
  if (!base || is_const_as(wrapper, base) > is_const) return 0;
  return base->up ? base->up(wrapper->pointer) : wrapper->pointer;
}

BINDGEN_INLINE uintptr_t object_address(const bindgen_class* kind, PyObject* value, int is_const) {
  const bindgen_object* wrapper = (bindgen_object*)value;
  int is_usual = Py_TYPE(value) == kind->python && !kind->is_error && !wrapper->roots;
  if (BINDGEN_LIKELY(is_usual && wrapper->is_const <= is_const)) return wrapper->pointer;
  return is_of_plain_type(value) ? 0 : address_as(kind, value, is_const);
}

struct bindgen_subclass {
  bindgen_class* kind;
  const bindgen_base* base;
};

struct bindgen_vtable {
  uintptr_t address;
  bindgen_class* kind;
  ptrdiff_t offset;
};

/* They are kept with the most derived first. */
BINDGEN_COLD int add_subclass(bindgen_class* kind, const bindgen_base* base) {
  bindgen_class* parent = *base->kind;
  struct bindgen_subclass* all =
      realloc(parent->subclasses, (parent->subclass_count + 1) * sizeof *all);
  if (!all) return PyErr_NoMemory(), 0;
  int place = parent->subclass_count++;
  for (; place && all[place - 1].kind->base_count < kind->base_count; place--)
    all[place] = all[place - 1];
  all[place] = (struct bindgen_subclass){kind, base};
  parent->subclasses = all;
  parent->vtable_count = 0;
  return 1;
}

BINDGEN_COLD struct bindgen_vtable study_vtable(bindgen_class* kind, uintptr_t pointer) {
  struct bindgen_vtable found = {*(uintptr_t*)pointer, kind, 0};
  for (int place = 0; place < kind->subclass_count && found.kind == kind; place++) {
    const struct bindgen_subclass* subclass = &kind->subclasses[place];
    uintptr_t derived = subclass->base->down(pointer);
    /* With a repeated base, a derived wrapper could stand for the wrong copy of it. */
    if (derived && subclass->base->up(derived) == pointer)
      found = (struct bindgen_vtable){found.address, subclass->kind, derived - pointer};
  }
  struct bindgen_vtable* all = realloc(kind->vtables, (kind->vtable_count + 1) * sizeof *all);
  if (all) (kind->vtables = all)[kind->vtable_count++] = found;
  return found;
}

/* In the Itanium ABI the first word names both the complete type and the place in it. */
static bindgen_class* most_derived(bindgen_class* kind, uintptr_t* pointer) {
  if (!kind->subclass_count) return kind;
  int place = 0;
  while (place < kind->vtable_count && kind->vtables[place].address != *(uintptr_t*)*pointer)
    place++;
  struct bindgen_vtable found =
      place < kind->vtable_count ? kind->vtables[place] : study_vtable(kind, *pointer);
  *pointer += found.offset;
  return found.kind;
}

/* The object of a Python subclass that is at this address, or null. The reference is borrowed. */
static PyObject* python_object(const bindgen_class* kind, uintptr_t pointer) {
  if (BINDGEN_LIKELY(!kind->virtual_count || !PyDict_Size(runtime.overriding)))
    return find_known(pointer, kind->python, 1);
  PyObject* key = PyLong_FromSize_t(pointer);
  PyObject* reference = key ? PyDict_GetItem(runtime.overriding, key) : NULL;
  PyObject* wrapper = reference ? PyWeakref_GetObject(reference) : NULL;
  Py_XDECREF(key);
  return wrapper && PyObject_TypeCheck(wrapper, kind->python)
             ? wrapper
             : find_known(pointer, kind->python, 1);
}

static PyObject* wrap_lent(bindgen_class* kind, uintptr_t pointer, bindgen_lenders* lenders,
                           int is_const) {
  bindgen_object* wrapper = new_wrapper(kind, pointer);
  if (wrapper) wrapper->is_const = is_const;
  if (wrapper && !set_roots_from(wrapper, lenders)) Py_CLEAR(wrapper);
  bindgen_hold* owner;
  for (int place = 0; wrapper && lenders->count > 1 && place < lenders->count; place++) {
    PyObject* lender = lenders->items[place];
    if (follows(lender) && !follow((bindgen_watch*)lender, wrapper)) Py_CLEAR(wrapper);
    /* Only an anchor for all that some Hold keeps has a target. */
    if (!is_for_displaced(lender) || !((bindgen_object*)lender)->target ||
        !(owner = hold_at(pointer)))
      continue;
    PyObject* roots = roots_with_owner(wrapper->roots, owner);
    if (roots) set_reference(wrapper, &wrapper->roots, roots);
    if (!succeeded(roots)) Py_CLEAR(wrapper);
  }
  return (PyObject*)wrapper;
}

static inline int stands_for(PyObject* lender, const bindgen_class* kind, uintptr_t pointer) {
  return PyObject_TypeCheck(lender, kind->python) && ((bindgen_object*)lender)->pointer == pointer;
}

/* The root of a lender that stands for this object, such as a child's parent; or null. */
static PyObject* root_at(const bindgen_class* kind, uintptr_t pointer, PyObject* lender) {
  PyObject* roots = is_wrapper(lender) ? ((bindgen_object*)lender)->roots : NULL;
  for (Py_ssize_t place = 0; roots && place < Py_SIZE(roots); place++) {
    if (stands_for(PyTuple_GetItem(roots, place), kind, pointer))
      return PyTuple_GetItem(roots, place);
  }
  return NULL;
}

/* For an argument of a callback that Python does not own. */
BINDGEN_APART PyObject* lend_to_callback(bindgen_class* kind, uintptr_t pointer,
                                         bindgen_lenders* lenders, int is_const) {
  PyObject* found[3] = {lenders->items[0]};
  if (!(found[2] = offered_watch(pointer, &found[1]))) return NULL;
  bindgen_lenders all = {found, 3};
  PyObject* lent = wrap_lent(kind, pointer, found[2] == Py_None ? lenders : &all, is_const);
  Py_XDECREF(all.roots);
  Py_DECREF(found[2]);
  return lent;
}

/* `kind` is the most derived class. */
static PyObject* lend(bindgen_class* kind, uintptr_t pointer, bindgen_lenders* lenders,
                      int is_const) {
  PyObject* known = python_object(kind, pointer);
  for (int place = 0; !known && place < lenders->count; place++) {
    PyObject* lender = lenders->items[place];
    if (stands_for(lender, kind, pointer) && ((bindgen_object*)lender)->is_const == is_const)
      known = lender;
  }
  if (known) return Py_NewRef(known);
  if (!lenders->count) return wrap_lent(kind, pointer, lenders, is_const);
  PyObject* first = lenders->items[0];
  if (Py_TYPE(first) == runtime.storage && ((bindgen_object*)first)->role == BINDGEN_FOR_CALLBACK) {
    /* A callback's argument lives on if Python owns it. */
    if (!(known = find_known(pointer, kind->python, 0)))
      return runtime.state->watch_count ? lend_to_callback(kind, pointer, lenders, is_const)
                                        : wrap_lent(kind, pointer, lenders, is_const);
  } else if (!(known = root_at(kind, pointer, first))) {
    return wrap_lent(kind, pointer, lenders, is_const);
  }
  bindgen_lenders owner = {&known, 1};
  PyObject* lent = lend(kind, pointer, &owner, is_const);
  Py_XDECREF(owner.roots);
  return lent;
}

/* `owner` is one share of a `shared_ptr`. */
static inline void own_share(bindgen_object* wrapper, uintptr_t owner, int is_of_object) {
  wrapper->destroy = wrapper->kind->package->cpp->release_shared;
  wrapper->target = owner;
  wrapper->trivial = 0;
  wrapper->shared = is_of_object;
}

/* Takes ownership of an object that was made as a `kind`, and which `release` frees, if given. */
BINDGEN_INLINE void own(bindgen_object* wrapper, const bindgen_class* kind, uintptr_t pointer,
                        bindgen_destructor release) {
  if (BINDGEN_RARELY(kind->share && !release)) return own_share(wrapper, kind->share(pointer), 1);
  wrapper->destroy = release ? release : kind->destroy;
  wrapper->target = pointer;
  wrapper->trivial = kind->trivial && !release;
  wrapper->shared = 0;
}

/* Finishes `__init__`. An object of a Python subclass gets its Hold, so that it can be found. */
BINDGEN_INLINE void own_new(bindgen_object* wrapper, const bindgen_class* kind, uintptr_t pointer,
                            bindgen_destructor release) {
  own(wrapper, kind, wrapper->pointer = pointer, release);
  if (BINDGEN_RARELY(Py_TYPE((PyObject*)wrapper) != kind->python) && !ensure_hold(wrapper))
    drop_error();
}
