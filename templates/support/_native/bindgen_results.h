/* Turns a shim's word into a Python value. A function that returns null with no exception set
   leaves that to the codec's `lift`. */
#pragma once
#include "bindgen_arguments.h"

/* In the order of `Gives` in `_runtime/forms.py`. */
enum {
  GIVES_NOTHING,
  GIVES_SIGNED,
  GIVES_UNSIGNED,
  GIVES_REAL,
  GIVES_BOOL,
  GIVES_ENUM,
  GIVES_C_STRING,
  GIVES_STRING,
  GIVES_OPTIONAL_STRING,
  GIVES_VALUE,
  GIVES_LENT,
  GIVES_MEMBER,
  GIVES_SELF,
  GIVES_NEW_SELF,
  GIVES_NUMBERS,
  GIVES_CHARACTER,
  GIVES_LIFTED,
};

typedef struct {
  int gives, as_bytes, is_const;
  /* The element of a list of numbers. */
  int code, bits;
  /* The argument that a lent object belongs to, or -1. */
  int lender;
  bindgen_class* kind;
  /* An enum's members by value. */
  PyObject* members;
  /* Takes the word and the arguments. */
  PyObject* lift;
} bindgen_result;

static PyObject* give_text(const bindgen_result* result, const char* data, size_t size) {
  if (result->as_bytes) return PyBytes_FromStringAndSize(data, size);
  return PyUnicode_DecodeUTF8(data, size, "surrogateescape");
}

/* After its own length, the message has a flag if the text is optional, a size and the bytes. */
static PyObject* give_string(const bindgen_result* result, uint64_t* message) {
  int optional = result->gives == GIVES_OPTIONAL_STRING;
  const uint64_t* size = message + 1 + optional;
  PyObject* text =
      optional && !message[1] ? Py_NewRef(Py_None) : give_text(result, (char*)(size + 1), *size);
  free(message);
  return text;
}

static PyObject* unpack_number(const bindgen_result* result, const char* from) {
  if (result->code == BINDGEN_FLOAT) {
    return PyFloat_FromDouble(result->bits == 32 ? *(const float*)from : *(const double*)from);
  }
  uint64_t bits = 0;
  memcpy(&bits, from, result->bits / 8);
  if (result->code == BINDGEN_UINT) return PyLong_FromUnsignedLongLong(bits);
  return PyLong_FromLongLong((int64_t)(bits << (64 - result->bits)) >> (64 - result->bits));
}

/* After its own length, the message has a count and the numbers. */
static PyObject* give_numbers(const bindgen_result* result, uint64_t* message) {
  PyObject* list = PyList_New(message[1]);
  for (uint64_t place = 0; list && place < message[1]; place++) {
    PyObject* item = unpack_number(result, (char*)(message + 2) + place * (result->bits / 8));
    if (!item || PyList_SetItem(list, place, item) < 0) Py_CLEAR(list);
  }
  free(message);
  return list;
}

static PyObject* give_value(const bindgen_result* result, uintptr_t pointer) {
  bindgen_object* wrapper = new_wrapper(result->kind);
  if (!wrapper) return NULL;
  wrapper->is_const = result->is_const;
  become_owner(wrapper, result->kind, pointer);
  return (PyObject*)wrapper;
}

/* As `Class.most_derived`, for a vtable that it has seen. */
static bindgen_class* most_derived(bindgen_class* kind, uintptr_t* pointer) {
  if (!Py_SIZE(kind->subclasses)) return kind;
  PyObject* vtable = PyLong_FromSize_t(*(uintptr_t*)*pointer);
  PyObject* found = vtable ? PyDict_GetItem(kind->by_vtable, vtable) : NULL;
  Py_XDECREF(vtable);
  if (!found) return NULL;
  *pointer += PyLong_AsSsize_t(PyTuple_GetItem(found, 1));
  return PyLong_AsVoidPtr(PyTuple_GetItem(found, 2));
}

/* As `Class.lend`, for at most one lender. */
static PyObject* give_lent(const bindgen_result* result, uintptr_t pointer,
                           const bindgen_values* values) {
  if (!pointer) return Py_NewRef(Py_None);
  bindgen_object* lender =
      result->lender < 0 ? NULL : (bindgen_object*)value_at(values, result->lender);
  if ((PyObject*)lender == Py_None || (PyObject*)lender == runtime.omitted) lender = NULL;
  bindgen_class* kind = result->kind;
  int is_const = result->gives == GIVES_MEMBER ? lender->is_const : result->is_const;
  if (result->gives == GIVES_LENT) {
    if (!(kind = most_derived(kind, &pointer)) || !kind->python) return NULL;
    if (Py_SIZE(kind->callbacks) && PyObject_IsTrue(kind->overriding)) return NULL;
    if (lender && lender->pointer == pointer && lender->is_const == is_const &&
        PyType_IsSubtype(Py_TYPE((PyObject*)lender), kind->python)) {
      return Py_NewRef((PyObject*)lender);
    }
  }
  int is_root = lender && (lender->sole || !lender->pointer || lender->overrides ||
                           (lender->address && PyObject_TypeCheck(lender->address, runtime.hold)));
  if (is_root && lender->roots) return NULL;
  bindgen_object* wrapper = new_wrapper(kind);
  if (!wrapper) return NULL;
  wrapper->pointer = pointer;
  wrapper->is_used = 1;
  wrapper->is_const = is_const;
  PyObject* roots = is_root ? PyTuple_Pack(1, lender) : Py_XNewRef(lender ? lender->roots : NULL);
  replace(wrapper, &wrapper->roots, roots);
  if (is_root && !roots) Py_CLEAR(wrapper);
  Py_XDECREF(roots);
  return (PyObject*)wrapper;
}

static PyObject* give_unlifted(const bindgen_result* result, bindgen_word word,
                               const bindgen_values* values) {
  switch (result->gives) {
    case GIVES_UNSIGNED:
      return PyLong_FromUnsignedLongLong(word.integer);
    case GIVES_REAL:
      return PyFloat_FromDouble(word.real);
    case GIVES_BOOL:
      return Py_NewRef(word.integer ? Py_True : Py_False);
    case GIVES_ENUM: {
      PyObject* number = word.integer < 0 ? NULL : PyLong_FromLongLong(word.integer);
      PyObject* member = number ? PyDict_GetItem(result->members, number) : NULL;
      Py_XDECREF(number);
      return Py_XNewRef(member);
    }
    case GIVES_C_STRING:
      return word.pointer ? give_text(result, word.pointer, strlen(word.pointer))
                          : Py_NewRef(Py_None);
    case GIVES_STRING:
    case GIVES_OPTIONAL_STRING:
      return give_string(result, word.pointer);
    case GIVES_CHARACTER:
      return word.integer < 128 ? PyUnicode_FromOrdinal(word.integer) : NULL;
    case GIVES_NUMBERS:
      return give_numbers(result, word.pointer);
    case GIVES_VALUE:
      return word.integer ? give_value(result, word.integer) : PyErr_NoMemory();
    case GIVES_LENT:
    case GIVES_MEMBER:
      return give_lent(result, word.integer, values);
    case GIVES_SELF:
      return Py_NewRef(value_at(values, 0));
  }
  return NULL;
}

BINDGEN_APART PyObject* give_other(const bindgen_result* result, bindgen_word word,
                                   const bindgen_values* values) {
  PyObject* value = give_unlifted(result, word, values);
  if (value || PyErr_Occurred()) return value;
  return PyObject_CallFunction(result->lift, "LN", (long long)word.integer, tuple_of(values));
}

BINDGEN_INLINE PyObject* give(const bindgen_result* result, bindgen_word word,
                              const bindgen_values* values) {
  if (result->gives == GIVES_SIGNED) return PyLong_FromLongLong(word.integer);
  if (result->gives == GIVES_NOTHING) return Py_NewRef(Py_None);
  if (result->gives == GIVES_NEW_SELF) {
    if (!word.integer) return PyErr_NoMemory();
    become_owner((bindgen_object*)value_at(values, 0), result->kind, word.integer);
    return Py_NewRef(Py_None);
  }
  return give_other(result, word, values);
}

/* Some thread has an error parked. If it is this one, a result that was made must not leak. */
BINDGEN_APART PyObject* give_or_raise(const bindgen_result* result, bindgen_word word,
                                      const bindgen_values* values) {
  if (raise_pending() == 0) return give(result, word, values);
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  if (word.integer) Py_XDECREF(give(result, word, values));
  PyErr_Restore(type, error, traceback);
  return NULL;
}
