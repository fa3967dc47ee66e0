/* `Token`, a Python object that native code knows by its address. See `_runtime/objects/holds.py`.

   A token is *retained* while it has shares: one for each claim by native code, and one for the
   call that made it. Only the first and the last of those need the GIL. */
#pragma once
#include "objects.h"

typedef struct bindgen_token {
  PyObject ob_base;
  atomic_long shares;
  int role;
  /* `signature` is set by Python code, and `form` by C. A hand-over has its adopter there. */
  PyObject *target, *signature, *bypassed;
  bindgen_form* form;
  /* For a link, the class whose virtual methods it serves. */
  bindgen_class* kind;
  bindgen_hold* hold;
  uintptr_t address;
  /* Set while it counts as a live callback of that package. */
  bindgen_package* package;
  /* For a function pointer: what frees it, and the parked error that it last failed with. */
  void (*free_trampoline)(uintptr_t);
  const void* failed_with;
  struct bindgen_token *next, **link_to_it;
} bindgen_token;

static inline int is_token(PyObject* value) { return Py_TYPE(value) == runtime.token; }

static bindgen_token* new_token(int role, PyObject* target) {
  bindgen_token* token = PyObject_GC_New(bindgen_token, runtime.token);
  if (!token) return NULL;
  clear_fields(token, sizeof *token);
  token->role = role;
  token->target = Py_XNewRef(target);
  PyObject_GC_Track(token);
  return token;
}

static bindgen_hold* hold_of_token(bindgen_token* token) {
  if (!token->hold) token->hold = new_hold(NULL, 0, 1, NULL);
  return token->hold;
}

/* While a package has a live callback, a native thread may need the GIL, so calls release it. */
static void count_token(bindgen_token* token) {
  if (!token->package) count_callbacks(token->package = &bindgen_this_package, 1);
}

static void uncount_token(bindgen_token* token) {
  if (token->package) count_callbacks(token->package, -1);
  token->package = NULL;
}

/* Takes the first share. */
static void retain_token(bindgen_token* token) {
  bindgen_token** first = &runtime.state->retained;
  atomic_store_explicit(&token->shares, 1, memory_order_relaxed);
  Py_INCREF((PyObject*)token);
  if ((token->next = *first)) token->next->link_to_it = &token->next;
  token->link_to_it = first;
  *first = token;
}

/* Native code is destroying the object, so Python must not. */
BINDGEN_APART void end_link(bindgen_token* link) {
  bindgen_outer_errors outer = set_errors_aside();
  PyObject* key = PyLong_FromSize_t(link->address);
  if (key && PyDict_GetItem(runtime.overriding, key)) PyDict_DelItem(runtime.overriding, key);
  Py_XDECREF(key);
  PyObject* python = PyObject_CallNoArgs(link->target);
  if (python && is_wrapper(python)) {
    bindgen_object* wrapper = (bindgen_object*)python;
    if (wrapper->link == (PyObject*)link) {
      wrapper->destroy = NULL;
      if (wrapper->hold) wrapper->hold->destroy = NULL;
      close_wrapper(wrapper);
    }
  } else if (python && python != Py_None) {
    succeeded(call_helper("calls.hooks", "end_link", PyTuple_Pack(1, link)));
  }
  Py_XDECREF(python);
  if (PyErr_Occurred()) PyErr_WriteUnraisable(NULL);
  restore_errors(outer);
}

/* Runs when the last share is gone. */
static void release_token(bindgen_token* token) {
  if ((*token->link_to_it = token->next)) token->next->link_to_it = token->link_to_it;
  token->link_to_it = NULL;
  if (token->role == BINDGEN_LINK) end_link(token);
  uncount_token(token);
  if (token->hold) close_hold(token->hold);
  Py_DECREF((PyObject*)token);
}

/* Gives up the call lock, or reopens the object of a hand-over that native code did not take. */
static void end_reservation(bindgen_token* token) {
  bindgen_object* wrapper = (bindgen_object*)token->target;
  if (token->role == BINDGEN_LOCK)
    restore_lock(process->this_thread(), token->address);
  else if (token->address && wrapper->hold == token->hold)
    wrapper->pointer = token->address;
  token->address = 0;
}

/* Holds the call lock until the uses in `kept` end. */
static PyObject* reserve_lock(PyObject* module, PyObject* kept) {
  bindgen_token* token = new_token(BINDGEN_LOCK, NULL);
  int added = token && PyList_Append(kept, (PyObject*)token) == 0;
  if (added) token->address = take_lock_early();
  Py_XDECREF((PyObject*)token);
  return added ? Py_NewRef(Py_None) : NULL;
}

/* `end_uses` of the Python wrappers, for any number of lists. */
static PyObject* end_uses(PyObject* module, PyObject* const* lists, Py_ssize_t count) {
  while (count--) {
    PyObject* kept = lists[count];
    for (Py_ssize_t place = Py_SIZE(kept); place--;) {
      PyObject* item = PyList_GetItem(kept, place);
      if (is_hold(item)) end_use((bindgen_hold*)item);
      int role = is_token(item) ? ((bindgen_token*)item)->role : BINDGEN_KEEPER;
      if (role == BINDGEN_HAND_OVER || role == BINDGEN_LOCK) end_reservation((bindgen_token*)item);
    }
    PyList_SetSlice(kept, 0, PY_SSIZE_T_MAX, NULL);
  }
  Py_RETURN_NONE;
}

static int visit_contents(bindgen_token* token, visitproc visit, void* arg) {
  Py_VISIT(token->target);
  Py_VISIT(token->hold);
  return 0;
}

static int traverse_token(bindgen_token* token, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE((PyObject*)token));
  Py_VISIT(token->signature);
  int failed =
      token->link_to_it && runtime.state->is_exiting ? 0 : visit_contents(token, visit, arg);
  bindgen_token* each = token->role == BINDGEN_AT_EXIT ? runtime.state->retained : NULL;
  for (; each && !failed; each = each->next) failed = visit_contents(each, visit, arg);
  return failed;
}

/* From now on, the references of all retained tokens count as those of the one that this gives. */
BINDGEN_COLD PyObject* begin_exit(PyObject* module, PyObject* owner) {
  runtime.state->is_exiting = BINDGEN_EXITING;
  return (PyObject*)new_token(BINDGEN_AT_EXIT, owner);
}

static void free_token(bindgen_token* token) {
  PyTypeObject* type = Py_TYPE((PyObject*)token);
  PyObject_GC_UnTrack(token);
  if (token->free_trampoline) token->free_trampoline(token->address);
  uncount_token(token);
  Py_XDECREF(token->target);
  Py_XDECREF(token->signature);
  Py_XDECREF(token->bypassed);
  Py_XDECREF((PyObject*)token->hold);
  PyObject_GC_Del(token);
  Py_DECREF((PyObject*)type);
}

BINDGEN_COLD PyObject* token_new(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  int role;
  PyObject *target = NULL, *signature = NULL;
  if (!PyArg_ParseTuple(args, "i|OO", &role, &target, &signature)) return NULL;
  bindgen_token* token = new_token(role, target);
  if (token) token->signature = Py_XNewRef(signature);
  return (PyObject*)token;
}

BINDGEN_COLD PyObject* token_retain(bindgen_token* token, PyObject* nothing) {
  retain_token(token);
  Py_RETURN_NONE;
}

BINDGEN_COLD PyObject* get_number(bindgen_token* token, void* unused) {
  return PyLong_FromVoidPtr(token);
}

BINDGEN_COLD PyObject* get_token_hold(bindgen_token* token, void* unused) {
  return Py_XNewRef((PyObject*)hold_of_token(token));
}

static PyObject* get_bypassed(bindgen_token* token, void* unused) {
  if (!token->bypassed) token->bypassed = PyDict_New();
  return Py_XNewRef(token->bypassed);
}

static PyObject* token_open_closure(bindgen_token* token, PyObject* adapt);
static PyObject* token_reserve(bindgen_token* token, PyObject* nothing);

static PyMethodDef token_methods[] = {
    {"open_closure", (PyCFunction)token_open_closure, METH_O},
    {"reserve", (PyCFunction)token_reserve, METH_NOARGS},
    {"retain", (PyCFunction)token_retain, METH_NOARGS},
    {NULL},
};

static PyGetSetDef token_attributes[] = {
    {"number", (getter)get_number},
    {"hold", (getter)get_token_hold},
    {"bypassed", (getter)get_bypassed},
    {NULL},
};

static PyMemberDef token_members[] = {
    {"role", T_INT, offsetof(bindgen_token, role), READONLY},
    {"target", T_OBJECT, offsetof(bindgen_token, target)},
    {"signature", T_OBJECT, offsetof(bindgen_token, signature)},
    {"address", T_ULONG, offsetof(bindgen_token, address)},
    {NULL},
};

static PyType_Slot token_slots[] = {
    {Py_tp_new, token_new},
    {Py_tp_methods, token_methods},
    {Py_tp_members, token_members},
    {Py_tp_getset, token_attributes},
    {Py_tp_traverse, traverse_token},
    {Py_tp_dealloc, free_token},
    {0},
};

static PyType_Spec token_spec = {"bindgen.Token", sizeof(bindgen_token), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, token_slots};
