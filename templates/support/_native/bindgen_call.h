/* Makes one plain call: binds its arguments, converts them, and runs the shim. */
#pragma once
#include "bindgen_arguments.h"
#include "bindgen_results.h"

/* Made by `prepare_call` from what `_runtime/forms.py` says. It lasts until exit. */
typedef struct {
  bindgen_shim shim;
  /* The wrapper's arguments, `self` among them. Those from `required` on have defaults. */
  int count, required;
  PyObject *names, *defaults;
  /* How many defaults C++ evaluates, and the word that tells it how many were given. */
  int optional, given_word;
  int blocking, uses_errno, sets_fields;
  bindgen_result result;
  /* Objects come last: converting anything else could close one. */
  const bindgen_parameter *first_object, *end;
  bindgen_parameter parameters[];
} bindgen_call;

/* What a call returns, with no reference, to be handed to the Python wrapper. */
static PyObject not_plain;

static void (*restore_errno)(void), (*save_errno)(void);

static int place_of_keyword(const bindgen_call* call, PyObject* keyword) {
  for (int place = 0; place < call->count; place++) {
    if (PyTuple_GetItem(call->names, place) == keyword) return place;
  }
  return -1;
}

/* Puts each argument in its place in `bound`. Returns how many are left to C++, or -1. */
BINDGEN_APART int bind(const bindgen_call* call, const bindgen_values* given, PyObject* keywords,
                       PyObject** bound) {
  if (given->count > call->count) return -1;
  for (int place = 0; place < call->count; place++)
    bound[place] = place < given->count ? value_at(given, place) : NULL;
  for (Py_ssize_t number = 0; keywords && number < Py_SIZE(keywords); number++) {
    int place = place_of_keyword(call, PyTuple_GetItem(keywords, number));
    if (place < given->count) return -1;
    bound[place] = value_at(given, given->count + number);
  }
  int omitted = 0;
  for (int place = 0; place < call->count; place++) {
    if (bound[place]) {
      /* C++ can leave out only the last arguments. */
      if ((omitted || bound[place] == runtime.omitted) && !call->sets_fields) return -1;
    } else if (place < call->required) {
      return -1;
    } else {
      bound[place] = PyTuple_GetItem(call->defaults, place - call->required);
      omitted += bound[place] == runtime.omitted;
    }
  }
  return omitted;
}

BINDGEN_INLINE int is_blank(const bindgen_call* call, PyObject* self) {
  bindgen_object* object = (bindgen_object*)self;
  const bindgen_class* kind = call->result.kind;
  return (Py_TYPE(self) == kind->python || class_of(object) == kind) && !object->is_used;
}

/* With `omitted`, some values stand for defaults that C++ supplies. */
BINDGEN_INLINE int take_all(const bindgen_call* call, const bindgen_values* values, int omitted,
                            bindgen_frame* frame) {
  const bindgen_parameter* parameter = call->parameters;
  for (; parameter < call->first_object; parameter++) {
    PyObject* value = value_at(values, parameter->argument);
    bindgen_word* word = &frame->words[parameter->word];
    if (omitted && value == runtime.omitted) {
      word->integer = 0;
    } else if (!(parameter->takes == TAKES_INTEGER  ? take_integer(parameter, value, word)
                 : parameter->takes == TAKES_DOUBLE ? take_real(value, word)
                                                    : take_value(parameter, value, frame))) {
      return 0;
    }
  }
  frame->exposed = call->blocking || Py_SIZE(runtime.callbacks);
  for (; parameter < call->end; parameter++) {
    PyObject* value = value_at(values, parameter->argument);
    if (omitted && value == runtime.omitted) {
      frame->words[parameter->word].integer = 0;
    } else if (!take_object(parameter, value, frame)) {
      return 0;
    }
  }
  return 1;
}

BINDGEN_APART void run_with_care(const bindgen_call* call, bindgen_frame* frame) {
  PyThreadState* state = frame->exposed ? PyEval_SaveThread() : NULL;
  if (call->uses_errno) restore_errno();
  call->shim.invoke(call->shim.function, frame->words);
  if (call->uses_errno) save_errno();
  if (state) PyEval_RestoreThread(state);
}

BINDGEN_INLINE PyObject* call_with(const bindgen_call* call, const bindgen_values* values,
                                   int omitted) {
  bindgen_frame frame;
  frame.array_count = frame.pin_count = 0;
  if (BINDGEN_RARELY(
          (call->result.gives == GIVES_NEW_SELF && !is_blank(call, value_at(values, 0))) ||
          !take_all(call, values, omitted, &frame))) {
    PyErr_Clear();
    close_frame(&frame);
    return &not_plain;
  }
  frame.words[call->given_word].integer = call->optional - omitted;
  if (BINDGEN_RARELY(frame.exposed | call->uses_errno)) {
    run_with_care(call, &frame);
  } else {
    call->shim.invoke(call->shim.function, frame.words);
  }
  PyObject* result = BINDGEN_RARELY(has_pending_error())
                         ? give_or_raise(&call->result, frame.words[0], values)
                         : give(&call->result, frame.words[0], values);
  if (BINDGEN_RARELY(frame.array_count | frame.pin_count)) close_frame(&frame);
  return result;
}

BINDGEN_APART PyObject* bind_and_call(const bindgen_call* call, const bindgen_values* given,
                                      PyObject* keywords) {
  PyObject* bound[MAX_WORDS];
  int omitted = bind(call, given, keywords, bound);
  if (omitted < 0) return &not_plain;
  PyObject* result = call_with(call, &(bindgen_values){NULL, bound, call->count}, omitted);
  /* An aggregate's constructor assigns the fields that it was given. */
  for (int place = 1; call->sets_fields && place < call->count && result == Py_None; place++) {
    if (bound[place] != runtime.omitted &&
        PyObject_SetAttr(bound[0], PyTuple_GetItem(call->names, place), bound[place]) < 0) {
      Py_CLEAR(result);
    }
  }
  return result;
}

BINDGEN_INLINE PyObject* make_call(const bindgen_call* call, const bindgen_values* values,
                                   PyObject* keywords) {
  if (BINDGEN_RARELY(keywords || values->count != call->count || call->sets_fields))
    return bind_and_call(call, values, keywords);
  return call_with(call, values, 0);
}
