/* Structs that a call fills with views. See `_runtime/objects/filling.py`. */
#pragma once
#include "parameters.h"

BINDGEN_APART int reopen_structs(bindgen_state* state) {
  for (int place = 0; place < state->call->parameter_count; place++) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    if (!parameter->is_filled || !parameter->position) continue;
    PyObject* value = state->arguments[parameter->position - 1];
    if (is_wrapper(value) ? is_open((bindgen_object*)value) : !PyList_CheckExact(value)) continue;
    if (!(state->ended || (state->ended = PyDict_New())) ||
        !succeeded(call_helper("objects.filling", "reopen", PyTuple_Pack(2, value, state->ended))))
      return 0;
  }
  return 1;
}

/* It runs no Python code, so Ctrl-C cannot leave a struct open. */
BINDGEN_COLD void end_again(PyObject* ended) {
  PyObject* pair;
  for (Py_ssize_t at = 0; PyDict_Next(ended, &at, NULL, &pair);)
    set_roots((bindgen_object*)PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1), NULL);
  Py_DECREF(ended);
}

/* Zero if its pointers cannot be read. */
static uint64_t views_fingerprint(const bindgen_state* state, int place) {
  const bindgen_parameter* parameter = &state->call->parameters[place];
  const bindgen_part* views = BINDGEN_TRACKING(parameter, views);
  PyObject* value = views ? state->progress[place].value : NULL;
  if (!value || !is_wrapper(value) || !is_open((bindgen_object*)value)) return 0;
  return fingerprint_of(views, state->words[parameter->word].address, SIZE_MAX) | 1;
}

/* New contents may be at the address of the old, so a reopened struct goes by the result. */
static int was_filled(const bindgen_state* state, int place) {
  const bindgen_form* result = state->call->result;
  uint64_t earlier = state->progress[place].views;
  if (!earlier || earlier != views_fingerprint(state, place)) return 1;
  return state->ended &&
         !(result && result->codec == &bindgen_Bool && !(state->words[0].address & 0xff));
}

static int has_same_roots(const bindgen_object* wrapper, PyObject* roots) {
  int is_same = wrapper->roots && Py_SIZE(wrapper->roots) == Py_SIZE(roots);
  for (Py_ssize_t place = 0; is_same && place < Py_SIZE(roots); place++)
    is_same = PyTuple_GetItem(wrapper->roots, place) == PyTuple_GetItem(roots, place);
  return is_same;
}

BINDGEN_APART int fill_structs(bindgen_state* state, bindgen_lenders* lenders) {
  for (int place = 0; place < state->call->parameter_count; place++) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    PyObject* value = state->progress[place].value;
    if (!parameter->is_filled || value == Py_None || !was_filled(state, place)) continue;
    PyObject* roots = roots_of(lenders);
    if (!roots) return 0;
    if (is_wrapper(value) && is_owner((bindgen_object*)value) &&
        has_same_roots((bindgen_object*)value, roots))
      continue;
    if (!state->ended && !(state->ended = PyDict_New())) return 0;
    PyObject* name = BINDGEN_TRACKING(parameter, views) ? PyLong_FromVoidPtr((void*)parameter)
                                                        : Py_NewRef(Py_None);
    if (!succeeded(call_helper("objects.filling", "fill",
                               Py_BuildValue("(ONOO)", value, name, roots, state->ended))))
      return 0;
  }
  return 1;
}
