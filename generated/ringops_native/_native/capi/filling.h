/* Structs that a call fills with views. See `_runtime/objects/filling.py`. */
#pragma once
#include "parameters.h"

static PyObject* struct_to_fill(const bindgen_state* state) {
  int position = state->call->prepared->holding->position;
  return position ? state->arguments[position - 1] : Py_None;
}

BINDGEN_APART int reopen_struct(bindgen_state* state) {
  PyObject* value = struct_to_fill(state);
  if (!is_wrapper(value) || is_open((bindgen_object*)value)) return 1;
  return (state->ended = PyList_New(0)) &&
         succeeded(call_helper("objects.filling", "reopen", PyTuple_Pack(2, value, state->ended)));
}

/* It runs no Python code, so Ctrl-C cannot leave the struct open. */
BINDGEN_COLD void end_again(PyObject* ended) {
  if (Py_SIZE(ended)) set_roots((void*)PyList_GetItem(ended, 0), PyList_GetItem(ended, 1), NULL);
  Py_DECREF(ended);
}

/* Zero if the parameter has no gate, or the holder cannot be read. */
static uint64_t gate_fingerprint(const bindgen_state* state, int place) {
  const bindgen_parameter* holding = state->call->prepared->holding;
  const bindgen_part* gate = BINDGEN_TRACKING(&state->call->parameters[place], gate);
  PyObject* holder = gate ? state->progress[holding - state->call->parameters].value : NULL;
  if (!holder || !is_wrapper(holder) || !is_open((bindgen_object*)holder)) return 0;
  return fingerprint_of(gate, state->words[holding->word].address, SIZE_MAX) | 1;
}

/* New contents may be at the address of the old, so a reopened struct goes by the result. */
static int has_filled(const bindgen_state* state, int place) {
  const bindgen_call* call = state->call;
  uint64_t earlier = call->prepared->has_gates ? state->progress[place].fingerprint : 0;
  if (!earlier || earlier != gate_fingerprint(state, place)) return 1;
  int is_false =
      call->result && call->result->codec == &bindgen_Bool && !(state->words[0].address & 0xff);
  return state->ended && !is_false;
}

BINDGEN_APART int watch_fillers(bindgen_state* state) {
  const bindgen_call* call = state->call;
  PyObject* value = state->progress[call->prepared->holding - call->parameters].value;
  const bindgen_object* filled = is_wrapper(value) ? (bindgen_object*)value : NULL;
  if (!filled || !is_owner(filled)) return 1;
  PyObject* arguments[2 + 2 * call->parameter_count];
  int count = 2, is_news = 0;
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    const bindgen_watch_plan* plan = BINDGEN_TRACKING(parameter, filled_watch);
    if (!plan || !has_filled(state, place)) continue;
    PyObject* owner = state->progress[place].value;
    PyObject* watch = watch_for(owner, state->words[parameter->word].address, plan, 0);
    if (!add_new(&state->frame, watch)) return 0;
    if (watch == Py_None) continue;
    is_news |= !filled->roots || !has_root(filled, watch);
    arguments[count++] = owner, arguments[count++] = watch;
  }
  if (!is_news) return 1;
  arguments[0] = value;
  if (!(arguments[1] = state->ended ? state->ended : (state->ended = PyList_New(0)))) return 0;
  return succeeded(call_helper("objects.filling", "watch_fillers", tuple_of(arguments, count)));
}
