/* Turns the plain case of each argument into its word. Nothing here has an effect or raises an
   error of its own: a function that returns 0 sends the whole call to the Python wrapper. */
#pragma once
#include <math.h>

#include "bindgen_tensors.h"

/* In the order of `Takes` in `_runtime/forms.py`. */
enum {
  TAKES_INTEGER,
  TAKES_DOUBLE,
  TAKES_OBJECT,
  TAKES_FLOAT,
  TAKES_BOOL,
  TAKES_ENUM,
  TAKES_CHARACTER,
  TAKES_C_STRING,
  TAKES_STRING,
  TAKES_BUFFER,
  TAKES_SPAN,
  TAKES_TENSOR,
  TAKES_NUMBERS,
};

/* MAX_WORDS is also in `plan/plain.py`. */
enum { MAX_WORDS = 16, MAX_ARRAYS = 8, MAX_PINS = 32 };

typedef struct {
  int takes, argument, word, count_word, nullable, writable;
  /* The range of a number, or of a buffer's length. */
  long long low;
  unsigned long long high;
  /* A buffer's element; any, counted in bytes, if `bits` is 0. */
  int code, bits;
  /* How many numbers a list must have, or -1. */
  Py_ssize_t length;
  PyTypeObject* members;
  bindgen_class* kind;
} bindgen_parameter;

/* The arguments of a call, with `self` first if there is one. */
typedef struct {
  PyObject* self;
  PyObject* const* others;
  Py_ssize_t count;
} bindgen_values;

BINDGEN_INLINE PyObject* value_at(const bindgen_values* values, Py_ssize_t place) {
  return !values->self ? values->others[place] : place ? values->others[place - 1] : values->self;
}

static PyObject* tuple_of(const bindgen_values* values) {
  PyObject* tuple = PyTuple_New(values->count);
  for (Py_ssize_t place = 0; tuple && place < values->count; place++) {
    PyTuple_SetItem(tuple, place, Py_NewRef(value_at(values, place)));
  }
  return tuple;
}

/* What the words of one call point at. */
typedef struct {
  int array_count, pin_count;
  /* Whether other Python code can run during the call, and so close an object that it uses. */
  int exposed;
  bindgen_word words[1 + MAX_WORDS];
  uint64_t messages[1 + MAX_WORDS][2];
  PyObject* pins[MAX_PINS];
  bindgen_array arrays[MAX_ARRAYS];
} bindgen_frame;

BINDGEN_APART void close_frame(bindgen_frame* frame) {
  while (frame->array_count) close_array(&frame->arrays[--frame->array_count]);
  while (frame->pin_count) Py_DECREF(frame->pins[--frame->pin_count]);
}

BINDGEN_INLINE int take_integer(const bindgen_parameter* parameter, PyObject* value,
                                bindgen_word* word) {
  int overflow;
  long long number = word->integer = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (BINDGEN_RARELY(number == -1)) {
    if (overflow > 0 && parameter->high == UINT64_MAX && PyLong_Check(value)) {
      word->integer = PyLong_AsUnsignedLongLong(value);
      return !PyErr_Occurred();
    }
    if (overflow || PyErr_Occurred()) return 0;
  }
  return number >= parameter->low && (number < 0 || (unsigned long long)number <= parameter->high);
}

static inline int take_real(PyObject* value, bindgen_word* word) {
  word->real = PyFloat_AsDouble(value);
  return word->real != -1.0 || !PyErr_Occurred();
}

static inline const char* text_of(PyObject* value, Py_ssize_t* size) {
  char* data = NULL;
  if (PyUnicode_CheckExact(value)) return PyUnicode_AsUTF8AndSize(value, size);
  if (PyBytes_CheckExact(value)) PyBytes_AsStringAndSize(value, &data, size);
  return data;
}

BINDGEN_APART bindgen_array* take_array(const bindgen_parameter* parameter, PyObject* value,
                                        bindgen_frame* frame) {
  bindgen_array* array = &frame->arrays[frame->array_count];
  if (frame->array_count == MAX_ARRAYS || !open_array(value, array)) return NULL;
  frame->array_count++;
  return parameter->writable && array->readonly ? NULL : array;
}

/* Returns its length, or -1. */
BINDGEN_APART int64_t take_buffer(const bindgen_parameter* parameter, PyObject* value,
                                  bindgen_frame* frame) {
  frame->words[parameter->word].integer = 0;
  if (value == Py_None) return parameter->nullable ? 0 : -1;
  const bindgen_array* array = take_array(parameter, value, frame);
  if (!array || array->tensor.device_type != BINDGEN_CPU) return -1;
  const bindgen_tensor* tensor = &array->tensor;
  int64_t length = dense_length(array);
  if (!parameter->bits) {
    length *= tensor->bits / 8;
  } else if (tensor->code != parameter->code || tensor->bits != parameter->bits ||
             !is_aligned(tensor)) {
    return -1;
  }
  frame->words[parameter->word].integer = tensor->data;
  return length >= parameter->low && (uint64_t)length <= parameter->high ? length : -1;
}

static inline int take_float(PyObject* value, bindgen_word* word) {
  return take_real(value, word) && !isinf((float)word->real) == !isinf(word->real);
}

/* Runs no Python code, so the list cannot change meanwhile. */
static inline int pack_number(const bindgen_parameter* parameter, PyObject* item, char* to) {
  bindgen_word word;
  if (!PyLong_CheckExact(item) && !(parameter->code == BINDGEN_FLOAT && PyFloat_CheckExact(item)))
    return 0;
  if (parameter->code != BINDGEN_FLOAT) {
    if (!take_integer(parameter, item, &word)) return 0;
  } else if (parameter->bits == 32) {
    if (!take_float(item, &word)) return 0;
    memcpy(&word, &(float){word.real}, sizeof(float));
  } else if (!take_real(item, &word)) {
    return 0;
  }
  /* The low bytes come first. The message has room for the rest after its last item. */
  memcpy(to, &word, sizeof word);
  return 1;
}

/* A message with a count, then the numbers of a list, a tuple or a flat array. */
BINDGEN_APART int take_numbers(const bindgen_parameter* parameter, PyObject* value,
                               bindgen_frame* frame) {
  const bindgen_array* array = NULL;
  if (!PyList_CheckExact(value) && !PyTuple_CheckExact(value)) {
    if (!(array = take_array(parameter, value, frame))) return 0;
    const bindgen_tensor* tensor = &array->tensor;
    if (tensor->device_type != BINDGEN_CPU || tensor->ndim != 1 || dense_length(array) < 0 ||
        tensor->code != parameter->code || tensor->bits != parameter->bits)
      return 0;
  }
  Py_ssize_t count = array ? array->shape[0] : Py_SIZE(value), size = parameter->bits / 8;
  if ((parameter->length >= 0 && count != parameter->length) || frame->pin_count == MAX_PINS)
    return 0;
  PyObject* message = PyBytes_FromStringAndSize(NULL, count * size + 2 * sizeof(uint64_t));
  if (!message) return 0;
  frame->pins[frame->pin_count++] = message;
  char* to = frame->words[parameter->word].pointer = PyBytes_AsString(message);
  to = (char*)memcpy(to, &(uint64_t){count}, sizeof(uint64_t)) + sizeof(uint64_t);
  if (array && count) memcpy(to, (const void*)array->tensor.data, count * size);
  for (Py_ssize_t place = 0; !array && place < count; place++) {
    PyObject* item =
        PyList_CheckExact(value) ? PyList_GetItem(value, place) : PyTuple_GetItem(value, place);
    if (!pack_number(parameter, item, to + place * size)) return 0;
  }
  return 1;
}

/* Anything but an object. May run Python code, such as an `__index__`. */
BINDGEN_APART int take_value(const bindgen_parameter* parameter, PyObject* value,
                             bindgen_frame* frame) {
  bindgen_word* word = &frame->words[parameter->word];
  uint64_t* message = frame->messages[parameter->word];
  Py_ssize_t size;
  switch (parameter->takes) {
    case TAKES_FLOAT:
      return take_float(value, word);
    case TAKES_NUMBERS:
      return take_numbers(parameter, value, frame);
    case TAKES_BOOL:
      word->integer = value == Py_True;
      return value == Py_True || value == Py_False ||
             (PyLong_CheckExact(value) && take_integer(parameter, value, word));
    case TAKES_ENUM:
      return (Py_TYPE(value) == parameter->members || PyLong_CheckExact(value)) &&
             take_integer(parameter, value, word);
    case TAKES_CHARACTER: {
      const char* text = text_of(value, &size);
      if (!text || size != 1) return 0;
      word->integer = (unsigned char)*text;
      return 1;
    }
    case TAKES_C_STRING:
      word->pointer = value == Py_None ? NULL : (char*)text_of(value, &size);
      if (!word->pointer) return value == Py_None && parameter->nullable;
      return strlen(word->pointer) == (size_t)size;
    case TAKES_STRING:
      message[1] = (uintptr_t)text_of(value, &size);
      if (!message[1]) return 0;
      message[0] = (uint64_t)size | BINDGEN_TEXT_ELSEWHERE;
      word->pointer = message;
      return 1;
    case TAKES_BUFFER: {
      int64_t length = take_buffer(parameter, value, frame);
      if (parameter->count_word) frame->words[parameter->count_word].integer = length;
      return length >= 0;
    }
    case TAKES_SPAN: {
      int64_t length = take_buffer(parameter, value, frame);
      message[0] = word->integer;
      message[1] = length;
      word->pointer = message;
      return length >= 0;
    }
    case TAKES_TENSOR: {
      bindgen_array* array = value == Py_None ? NULL : take_array(parameter, value, frame);
      word->pointer = array ? &array->tensor : NULL;
      return array || (value == Py_None && parameter->nullable);
    }
  }
  return 0;
}

static int pin(bindgen_object* object, bindgen_frame* frame) {
  if (frame->pin_count == MAX_PINS || (object->sole && make_hold(object) < 0)) return 0;
  if (object->address) frame->pins[frame->pin_count++] = Py_NewRef(object->address);
  return object->pointer != 0;
}

/* Whether an object and its owners are all open. In an exposed call, pins them. */
static int secure(bindgen_object* object, bindgen_frame* frame) {
  PyObject* roots = Py_XNewRef(object->roots);
  int open = object->pointer != 0;
  for (Py_ssize_t place = 0; open && roots && place < Py_SIZE(roots); place++) {
    bindgen_object* root = (bindgen_object*)PyTuple_GetItem(roots, place);
    open = is_wrapper((PyObject*)root) && (frame->exposed ? pin(root, frame) : root->pointer != 0);
  }
  Py_XDECREF(roots);
  return open && (!frame->exposed || pin(object, frame));
}

BINDGEN_APART int take_other_object(const bindgen_parameter* parameter, PyObject* value,
                                    bindgen_frame* frame) {
  bindgen_word* word = &frame->words[parameter->word];
  word->integer = 0;
  if (value == Py_None) return parameter->nullable;
  bindgen_object* object = (bindgen_object*)value;
  const bindgen_class* kind = parameter->kind;
  if (Py_TYPE(value) != kind->python) {
    if (!is_wrapper(value) || object->overrides) return 0;
    /* Finding it runs Python code, which earlier objects are not yet safe from: next time. */
    if (!(kind = object->kind)) return class_of(object), 0;
  }
  if ((parameter->writable && object->is_const) || !secure(object, frame)) return 0;
  word->integer = object->pointer;
  for (Py_ssize_t place = 0; place < kind->upcast_count; place++) {
    if (kind->upcasts[place].base == parameter->kind) {
      word->integer =
          kind->upcasts[place].cast ? kind->upcasts[place].cast(object->pointer) : object->pointer;
      return 1;
    }
  }
  return kind == parameter->kind;
}

/* Unless the call is exposed, this runs no Python code, so no object is closed before the call. */
BINDGEN_INLINE int take_object(const bindgen_parameter* parameter, PyObject* value,
                               bindgen_frame* frame) {
  const bindgen_object* object = (bindgen_object*)value;
  if (BINDGEN_LIKELY(Py_TYPE(value) == parameter->kind->python && object->pointer &&
                     !object->roots &&
                     !(frame->exposed | (parameter->writable & object->is_const)))) {
    frame->words[parameter->word].integer = object->pointer;
    return 1;
  }
  return take_other_object(parameter, value, frame);
}
