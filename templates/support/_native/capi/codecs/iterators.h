/* Iteration over a C++ range. */
#pragma once
#include "base.h"

typedef struct {
  PyObject ob_base;
  bindgen_form* form;
  uintptr_t cursor;
  /* The range, and an anchor that owns the cursor. Both are null after the last item. */
  PyObject* lenders[2];
  /* Their roots, which all lent items share. */
  PyObject* roots;
} bindgen_iterator;

static int clear_iterator(bindgen_iterator* self) {
  Py_CLEAR(self->roots);
  /* The cursor's destructor may use the range. */
  Py_CLEAR(self->lenders[1]);
  Py_CLEAR(self->lenders[0]);
  return 0;
}

static PyObject* next_item(bindgen_iterator* self) {
  bindgen_object* range = (bindgen_object*)self->lenders[0];
  if (!range || !(is_open(range) || check_open(range))) return NULL;
  PyObject* lenders[2] = {Py_NewRef(self->lenders[0]), Py_NewRef(self->lenders[1])};
  uint64_t room[BINDGEN_ROOM / sizeof(uint64_t)];
  bindgen_frame frame;
  open_frame(&frame);
  PyObject *item = NULL, *error;
  char* message = NULL;
  int releases_gil = self->form->codec->package->live_callbacks && is_open(range);
  if (!releases_gil || (add_wrapper(&frame, lenders[0]) && begin_uses(&frame))) {
    PyThreadState* state = releases_gil ? PyEval_SaveThread() : NULL;
    message = (char*)((uintptr_t (*)(uintptr_t, uintptr_t))self->form->step)(self->cursor,
                                                                             (uintptr_t)room);
    if (state) PyEval_RestoreThread(state);
  }
  if (message) {
    bindgen_lenders lent = {lenders, 2, Py_XNewRef(self->roots)};
    bindgen_reader in = reader_of(message, &lent);
    in.is_const = self->form->follows_const && range->is_const;
    item = read_value(self->form->item, &in);
    if (message != (char*)room) free(message);
    if (!self->roots) self->roots = Py_XNewRef(lent.roots);
    Py_XDECREF(lent.roots);
  }
  if (is_any_error_parked() && (error = unpark_error())) {
    Py_CLEAR(item);
    raise_error(error);
  }
  close_frame(&frame);
  if (!item) clear_iterator(self);
  Py_DECREF(lenders[1]), Py_DECREF(lenders[0]);
  return item;
}

static int traverse_iterator(bindgen_iterator* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE((PyObject*)self));
  Py_VISIT(self->lenders[0]);
  Py_VISIT(self->lenders[1]);
  Py_VISIT(self->roots);
  return 0;
}

static void free_iterator(bindgen_iterator* self) {
  PyTypeObject* type = Py_TYPE((PyObject*)self);
  PyObject_GC_UnTrack(self);
  clear_iterator(self);
  PyObject_GC_Del(self);
  Py_DECREF((PyObject*)type);
}

static PyType_Slot iterator_slots[] = {
    {Py_tp_iter, PyObject_SelfIter},     {Py_tp_iternext, next_item},
    {Py_tp_traverse, traverse_iterator}, {Py_tp_clear, clear_iterator},
    {Py_tp_dealloc, free_iterator},      {0},
};

static PyType_Spec iterator_spec = {
    "bindgen.Iterator", sizeof(bindgen_iterator), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, iterator_slots};

static PyObject* read_iterator(bindgen_form* form, bindgen_reader* in) {
  if (!in->lenders->count || !is_wrapper(in->lenders->items[0])) return read_in_python(form, in);
  bindgen_package* package = form->codec->package;
  uintptr_t cursor = take_word(in);
  PyObject* anchor = new_anchor(new_hold(package->cpp->release_shared, cursor, 0, package));
  bindgen_iterator* self =
      anchor ? (bindgen_iterator*)PyType_GenericAlloc(runtime.iterator, 0) : NULL;
  if (!self) return Py_XDECREF(anchor), NULL;
  self->form = form;
  self->cursor = cursor;
  self->lenders[0] = Py_NewRef(in->lenders->items[0]);
  self->lenders[1] = anchor;
  return (PyObject*)self;
}

BINDGEN_CODEC(Iterator, AS_WORD, rank_in_python, write_in_python, read_iterator);
