/* Puts the arguments of a Python call in the order of one overload's parameters. */
#pragma once
#include "codecs/buffers.h"

/* The arguments as they came, with `self` first if there is one. */
typedef struct {
  PyObject* self;
  PyObject* const* others;
  Py_ssize_t count;
  /* The names of the values after the first `count`, or null. */
  PyObject* keywords;
} bindgen_given;

BINDGEN_INLINE PyObject* given_at(const bindgen_given* given, Py_ssize_t place) {
  return !given->self ? given->others[place] : place ? given->others[place - 1] : given->self;
}

typedef struct {
  const bindgen_parameter* parameter;
  /* Ellipsis for a default that C++ evaluates, and null for none. */
  PyObject *name, *default_value;
  /* Null if it takes anything. */
  bindgen_form* ranked;
} bindgen_argument;

/* How one word is made of the usual values. See `direct.h`. */
typedef struct {
  short step, word, argument;
  bindgen_form* form;
} bindgen_step;

/* What is worked out of a call's table when it is first made. It lasts until exit. */
typedef struct bindgen_prepared {
  int count, required, word_count;
  /* Whether other arguments could be using an object that this call keeps, frees or hands over. */
  int counts_uses;
  int checks_lengths;
  int has_native_defaults, has_cells, has_lenders, inherits, changes, watches, settles, keeps,
      sets_fields, has_gates, offers, exchanges, shares, fills;
  /* Whether it needs no frame, and whether nothing follows the shim but lifting its result. */
  int is_direct, ends_simply;
  /* The class of which a constructor makes an object. */
  bindgen_class* made;
  /* One for each parameter. */
  bindgen_step *steps, *last_step;
  /* For a direct call: the argument that lends, from 1, and the word of its failure cell. */
  int lender, failure;
  /* The first parameter that holds, or null. */
  const bindgen_parameter* holding;
  PyObject *field, *virtual_name;
  bindgen_argument arguments[];
} bindgen_prepared;

BINDGEN_COLD PyObject* make_default(const bindgen_default* literal) {
  switch (literal->kind) {
    case BINDGEN_NONE:
      return Py_NewRef(Py_None);
    case BINDGEN_BOOLEAN:
      return PyBool_FromLong(*literal->text == '1');
    case BINDGEN_INTEGER:
      return PyLong_FromString(literal->text, NULL, 10);
    case BINDGEN_REAL:
      return PyFloat_FromDouble(PyOS_string_to_double(literal->text, NULL, NULL));
    case BINDGEN_TEXT:
      return PyUnicode_DecodeUTF8(literal->text, literal->size, "surrogateescape");
  }
  return Py_NewRef(Py_Ellipsis);
}

BINDGEN_COLD int prepare_argument(bindgen_prepared* prepared, const bindgen_parameter* parameter) {
  int takes_anything =
      parameter->role == BINDGEN_NEW_OBJECT || parameter->role == BINDGEN_BUFFER_OUT;
  bindgen_argument* argument = &prepared->arguments[parameter->position - 1];
  argument->parameter = parameter;
  argument->ranked = takes_anything      ? NULL
                     : parameter->ranked ? parameter->ranked
                                         : parameter->form;
  prepared->required += !parameter->default_value;
  if (parameter->default_value &&
      !(argument->default_value = make_default(parameter->default_value)))
    return 0;
  prepared->has_native_defaults |= argument->default_value == Py_Ellipsis && parameter->word;
  return (argument->name = PyUnicode_InternFromString(parameter->name)) != NULL;
}

BINDGEN_COLD bindgen_prepared* prepare_arguments(const bindgen_call* call) {
  size_t size = call->parameter_count * (sizeof(bindgen_argument) + sizeof(bindgen_step));
  bindgen_prepared* prepared = calloc(1, sizeof *prepared + size + 1);
  if (!prepared) return (void*)PyErr_NoMemory();
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    prepared->count += parameter->position != 0;
    prepared->word_count += parameter->word != 0;
    prepared->counts_uses |= parameter->hands_over | parameter->releases;
    prepared->checks_lengths |= parameter->counted_by || has_min_length(parameter);
    prepared->has_cells |= parameter->output || parameter->role == BINDGEN_OUT;
    prepared->settles |= parameter->settles | parameter->releases | parameter->is_filled;
    prepared->keeps |= parameter->kept | parameter->kept_by_result | parameter->takes;
    prepared->sets_fields |= parameter->role == BINDGEN_FIELD_VALUE;
    if (parameter->position && !prepare_argument(prepared, parameter)) return free(prepared), NULL;
  }
  if (call->field) prepared->field = PyUnicode_InternFromString(call->field);
  if (call->virtual_name) prepared->virtual_name = PyUnicode_InternFromString(call->virtual_name);
  return PyErr_Occurred() ? (free(prepared), NULL) : prepared;
}

static int place_of_keyword(const bindgen_prepared* prepared, PyObject* keyword) {
  for (int place = 0; place < prepared->count; place++) {
    if (prepared->arguments[place].name == keyword) return place;
  }
  /* A name that was put together as the program ran is not interned. */
  for (int place = 0; place < prepared->count; place++) {
    PyObject* name = prepared->arguments[place].name;
    if (PyUnicode_GetLength(name) == PyUnicode_GetLength(keyword) &&
        !PyUnicode_Compare(name, keyword))
      return place;
  }
  return -1;
}

/* Leaves null in `bound` for what was left out. Returns 0, with no exception, if they do not fit.
 */
static inline int bind(const bindgen_prepared* prepared, const bindgen_given* given,
                       PyObject** bound) {
  Py_ssize_t named = given->keywords ? Py_SIZE(given->keywords) : 0;
  if (given->count + named > prepared->count || given->count + named < prepared->required) return 0;
  for (int place = 0; place < prepared->count; place++)
    bound[place] = place < given->count ? given_at(given, place) : NULL;
  for (Py_ssize_t number = 0; number < named; number++) {
    int place = place_of_keyword(prepared, PyTuple_GetItem(given->keywords, number));
    if (place < given->count) return 0;
    bound[place] = given_at(given, given->count + number);
  }
  for (int place = given->count; place < prepared->required; place++) {
    if (!bound[place]) return 0;
  }
  return 1;
}

/* The cost of an overload for its first `count` arguments, or NO_MATCH once that reaches `limit`.
 */
BINDGEN_INLINE int cost_of(const bindgen_prepared* prepared, PyObject* const* bound, int count,
                           int limit, bindgen_ranking* ranking) {
  int total = 0;
  for (int place = 0; place < count; place++) {
    bindgen_form* form = prepared->arguments[place].ranked;
    int rank = bound[place] && form ? rank_value(form, bound[place], ranking) : BINDGEN_EXACT;
    if (rank < 0) return rank;
    if ((total += rank) >= limit) return NO_MATCH;
  }
  return total;
}
