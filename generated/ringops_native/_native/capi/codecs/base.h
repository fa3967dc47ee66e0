/* How one value crosses the boundary. `_runtime/codecs/` has the same codecs in Python.

   A C codec knows the usual values of its form. It hands any other value to its Python twin, which
   converts it or raises. So C words no error of its own, and the two paths cannot disagree on one.
*/
#pragma once
#include "../frame.h"

/* What a rank is if the value has the wrong type, and if ranking it raised. */
enum { NO_MATCH = -1, RANK_FAILED = -2 };

typedef struct {
  /* Whether a value may have been refused for its size. An operator then raises. */
  int may_overflow;
} bindgen_ranking;

struct bindgen_codec {
  bindgen_package* package;
  /* Whether the word is the address of a message. Otherwise it is what `write` writes. */
  int is_message;
  int (*rank)(bindgen_form*, PyObject* value, bindgen_ranking*);
  /* It returns 0 on failure, as do the others that return an int. */
  int (*write)(bindgen_form*, PyObject* value, bindgen_writer*);
  PyObject* (*read)(bindgen_form*, bindgen_reader*);
  /* For a number: DLPack's code, and the size unless the form gives it. */
  char is_number, code, size;
  /* For what an `out` rule or a Ref answers through. A `start` of null is none. */
  uintptr_t (*open_cell)(bindgen_form*, PyObject* start, bindgen_frame*);
  PyObject* (*read_cell)(bindgen_form*, uintptr_t cell, PyObject* start, bindgen_lenders*);
  /* Runs after the call, to copy what it changed back into `value`. */
  int (*settle)(bindgen_form*, PyObject* value, uintptr_t word, bindgen_lenders*);
};

#define BINDGEN_CODEC(name, ...)        \
  __attribute__((visibility("hidden"))) \
  const bindgen_codec bindgen_##name = {&bindgen_this_package, __VA_ARGS__}

enum { AS_WORD, AS_MESSAGE };

/* The reference is borrowed. */
static PyObject* python_codec(bindgen_form* form) {
  if (!form->python) form->python = from_wrappers(form->codec->package, form->name);
  return form->python;
}

BINDGEN_COLD int rank_in_python(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  PyObject* cost = call_and_drop(attribute(python_codec(form), "rank"), PyTuple_Pack(1, value));
  int rank = !cost ? RANK_FAILED : cost == Py_None ? NO_MATCH : PyLong_AsLong(cost);
  ranking->may_overflow |= rank == NO_MATCH;
  Py_XDECREF(cost);
  return rank;
}

/* Calls a method that takes `kept` last, and gives the frame what that gets. */
BINDGEN_COLD PyObject* lower_in_python(bindgen_form* form, const char* method, PyObject* value,
                                       bindgen_frame* frame) {
  PyObject* kept = python_codec(form) ? PyList_New(0) : NULL;
  PyObject* result =
      kept ? call_and_drop(attribute(form->python, method), PyTuple_Pack(2, value, kept)) : NULL;
  if (kept && !add_kept(frame, kept)) Py_CLEAR(result);
  Py_XDECREF(kept);
  return result;
}

/* An error from C's own attempt is dropped, unless it is one that the program must see. */
BINDGEN_COLD int write_in_python(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return 0;
  drop_error();
  PyObject* packed = lower_in_python(form, "pack", value, out->frame);
  int written = packed && put_bytes(out, PyBytes_AsString(packed), Py_SIZE(packed));
  Py_XDECREF(packed);
  return written;
}

BINDGEN_COLD PyObject* read_in_python(bindgen_form* form, bindgen_reader* in) {
  PyObject* lenders = python_codec(form) ? tuple_of(in->lenders->items, in->lenders->count) : NULL;
  PyObject* pair = lenders ? PyObject_CallMethod(form->python, "unpack", "knN", (uintptr_t)in->next,
                                                 in->end - in->next, lenders)
                           : NULL;
  if (!pair) return NULL;
  in->next += PyLong_AsSsize_t(PyTuple_GetItem(pair, 1));
  PyObject* value = Py_NewRef(PyTuple_GetItem(pair, 0));
  Py_DECREF(pair);
  return value;
}

BINDGEN_COLD int settle_in_python(bindgen_form* form, PyObject* value, uintptr_t word,
                                  bindgen_lenders* lenders) {
  PyObject* tuple = python_codec(form) ? tuple_of(lenders->items, lenders->count) : NULL;
  return tuple && succeeded(PyObject_CallMethod(form->python, "settle", "OkN", value, word, tuple));
}

/* For a form that is too rare to have C code. */
#define BINDGEN_PYTHON_CODEC(name, travels) \
  BINDGEN_CODEC(name, travels, rank_in_python, write_in_python, read_in_python)

BINDGEN_INLINE int rank_value(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return form->codec->rank(form, value, ranking);
}

BINDGEN_INLINE int write_value(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  return form->codec->write(form, value, out);
}

BINDGEN_INLINE PyObject* read_value(bindgen_form* form, bindgen_reader* in) {
  return form->codec->read(form, in);
}

static inline int plus(int rank, int cost) { return rank < 0 ? rank : rank + cost; }

/* Whether it is of a type that no codec takes for anything but what it is. */
static inline int is_scalar(PyObject* value) {
  return PyLong_Check(value) || PyFloat_CheckExact(value) || value == Py_None;
}

static inline int is_builtin_container(PyObject* value) {
  return PyList_CheckExact(value) || PyTuple_CheckExact(value) || PyDict_CheckExact(value) ||
         PyAnySet_CheckExact(value);
}

static int may_be_array(PyObject* value) {
  if (is_scalar(value) || PyUnicode_CheckExact(value) || is_builtin_container(value)) return 0;
  return PyObject_CheckBuffer(value) || PyCapsule_CheckExact(value) ||
         PyObject_HasAttr(value, runtime.dlpack);
}

/* Writes a value that takes at most two words. */
static inline int write_words(bindgen_form* form, PyObject* value, bindgen_frame* frame,
                              uint64_t words[2]) {
  volatile uint64_t space[3] = {0};
  bindgen_writer out = {(char*)space, (char*)space, (char*)(space + 3), frame};
  int written = write_value(form, value, &out);
  /* Read as one, the two could not be forwarded from their stores. */
  words[0] = space[0], words[1] = space[1];
  return written;
}

enum { FIRST_MESSAGE_SIZE = 256 };

BINDGEN_APART char* copy_message(const bindgen_writer* out) {
  char* copy = allocate(out->frame, out->next - out->start);
  return copy ? memcpy(copy, out->start, out->next - out->start) : NULL;
}

/* The address of a value's message, in the frame's memory, or null. */
static inline char* pack(bindgen_form* form, PyObject* value, bindgen_frame* frame) {
  char* start = allocate_for_call(frame, FIRST_MESSAGE_SIZE);
  bindgen_writer out = {start, start, start + FIRST_MESSAGE_SIZE, frame};
  int written = start && write_value(form, value, &out);
  end_message(&out);
  return !written ? NULL : BINDGEN_RARELY(frame->is_keeping) ? copy_message(&out) : out.start;
}

static inline int lower(bindgen_form* form, PyObject* value, bindgen_frame* frame,
                        bindgen_word* word) {
  if (form->codec->is_message) return (word->pointer = pack(form, value, frame)) != NULL;
  uint64_t words[2];
  int written = write_words(form, value, frame, words);
  word->address = words[0];
  return written;
}

/* A message from native code starts with its length. */
static inline bindgen_reader reader_of(const char* message, bindgen_lenders* lenders) {
  const char* start = message + sizeof(uint64_t);
  return (bindgen_reader){start, start + *(const uint64_t*)message, lenders};
}

/* Frees the message, unless it is in the `room` that the caller offered. */
static PyObject* unpack(bindgen_form* form, char* message, bindgen_lenders* lenders, void* room) {
  if (BINDGEN_RARELY(!message)) return PyErr_NoMemory();
  bindgen_reader in = reader_of(message, lenders);
  PyObject* value = read_value(form, &in);
  if (message != room) free(message);
  return value;
}

static inline PyObject* lift(bindgen_form* form, bindgen_word word, bindgen_lenders* lenders,
                             void* room) {
  if (form->codec->is_message) return unpack(form, word.pointer, lenders, room);
  return read_value(form, &(bindgen_reader){(char*)&word, (char*)(&word + 1), lenders});
}
