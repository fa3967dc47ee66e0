/* Makes a call of any kind, given the overload and its arguments. */
#pragma once
#include "results.h"

BINDGEN_COLD bindgen_prepared* prepare(bindgen_call* call) {
  bindgen_prepared* prepared = prepare_arguments(call);
  if (!prepared) return NULL;
  prepared->has_lenders = call->borrows >= BINDGEN_FIELD_POINTER;
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    prepared->has_lenders |= parameter->lends || BINDGEN_TRACKING(parameter, watch);
    prepared->inherits |= parameter->inherited || parameter->is_fixed;
    prepared->watches |= BINDGEN_TRACKING(parameter, watch) != NULL;
    prepared->offers |= BINDGEN_TRACKING(parameter, callback_watch) != NULL;
    prepared->watches |= BINDGEN_TRACKING(parameter, cell_watch) != NULL;
    prepared->fills |= parameter->is_filled;
    prepared->has_gates |= BINDGEN_TRACKING(parameter, gate) != NULL;
    prepared->exchanges |= parameter->takes;
    prepared->shares |= parameter->shares;
    if (parameter->holds && !prepared->holding) prepared->holding = parameter;
    prepared->changes |= parameter->change != 0;
    if (parameter->role == BINDGEN_NEW_OBJECT) prepared->made = *parameter->form->kind;
  }
  prepared->ends_simply =
      !(prepared->made || prepared->settles || prepared->has_cells || prepared->keeps ||
        prepared->inherits || call->status_of || call->returns_self);
  prepare_steps(call, prepared);
  return call->prepared = prepared;
}

static PyObject* call_bound(const bindgen_entry* entry, bindgen_call* call, PyObject** bound);

/* C++ can leave out only the last arguments, so this evaluates the defaults of any before them.
   Returns 0 with no exception if one of them cannot be evaluated. */
BINDGEN_APART int fetch_skipped_defaults(bindgen_state* state) {
  const bindgen_prepared* prepared = state->call->prepared;
  int is_needed = 0;
  for (int word = prepared->word_count; word; word--) {
    const bindgen_parameter* parameter = parameter_of_word(state->call, word);
    if (parameter->role >= BINDGEN_GIVEN_COUNT) continue;
    const bindgen_argument* argument =
        parameter->position ? &prepared->arguments[parameter->position - 1] : NULL;
    PyObject** value = argument ? &state->arguments[parameter->position - 1] : NULL;
    if (!argument || argument->default_value != Py_Ellipsis) {
      is_needed |= !argument || *value != argument->default_value;
      continue;
    }
    if (*value == Py_Ellipsis && is_needed) {
      bindgen_entry* fetch = parameter->default_value->fetch;
      if (!fetch || !(fetch->calls->prepared || prepare(fetch->calls)) ||
          !add_new(&state->frame, *value = call_bound(fetch, fetch->calls, NULL)))
        return 0;
    }
    is_needed |= *value != Py_Ellipsis;
    state->given_count += is_needed;
  }
  return 1;
}

/* The link of the object whose virtual method this calls, if it is of a Python subclass. */
static inline bindgen_token* link_of_receiver(const bindgen_state* state) {
  if (!state->call->virtual_name && !state->call->refuses_slicing) return NULL;
  bindgen_object* receiver = first_wrapper(state->arguments, 1);
  return receiver ? (bindgen_token*)receiver->link : NULL;
}

static void announce_changes(const bindgen_state* state, int is_done) {
  for (int place = 0; runtime.state->watch_count && place < state->call->parameter_count; place++) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    if (parameter->change)
      announce_change(state->progress[place].value, parameter->change,
                      BINDGEN_TRACKING(parameter, contains), is_done);
  }
}

BINDGEN_APART int offer_all(bindgen_state* state) {
  for (int place = 0; place < state->call->parameter_count; place++) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    const bindgen_watch_plan* plan = BINDGEN_TRACKING(parameter, callback_watch);
    for (; plan; plan = plan->also) {
      if (!add_new(&state->frame, offer_elements(state->progress[place].value,
                                                 state->words[parameter->word].address, plan)))
        return 0;
    }
  }
  return 1;
}

static void invoke_with_errno(bindgen_function call, bindgen_word* words) {
  run_shim((const bindgen_call*)call, words);
}

static inline int run(bindgen_state* state) {
  const bindgen_call* call = state->call;
  const bindgen_prepared* prepared = call->prepared;
  int releases_gil = call->blocking || bindgen_this_package.live_callbacks;
  if (state->frame.count && !secure(state, releases_gil | prepared->counts_uses)) return 0;
  if (prepared->counts_uses && !check_transfers(state)) return 0;
  if (call->ends_contents &&
      !end_contents(first_wrapper(state->arguments, prepared->count - 1), prepared->field))
    return 0;
  if (releases_gil && prepared->offers && !offer_all(state)) return 0;
  for (int place = 0; prepared->has_gates && place < call->parameter_count; place++)
    state->progress[place].fingerprint = gate_fingerprint(state, place);
  for (int place = 0; prepared->fills && place < call->parameter_count; place++)
    state->progress[place].views = views_fingerprint(state, place);
  bindgen_token* link = link_of_receiver(state);
  if (link && call->refuses_slicing)
    return succeeded(
        call_helper("calls.overrides", "refuse_slicing", tuple_of(state->arguments, 1)));
  if (link && !bypass(link, prepared->virtual_name)) return 0;
  Py_XINCREF((PyObject*)link);
  if (prepared->changes) announce_changes(state, 0);
  if (releases_gil) {
    uint64_t flags = call->blocking * BINDGEN_BLOCKING | call->is_noexcept * BINDGEN_NOEXCEPT;
    bindgen_shim with_errno = {(bindgen_function)call, invoke_with_errno};
    call_without_gil(&bindgen_this_package, flags, call->uses_errno ? with_errno : call->shim,
                     state->words);
  } else {
    run_shim(call, state->words);
  }
  if (prepared->changes) announce_changes(state, 1);
  if (link) end_bypass(link, NULL);
  Py_XDECREF((PyObject*)link);
  return 1;
}

/* Gives `undecided`, with nothing done, for what only the Python wrapper can do or refuse. */
BINDGEN_APART PyObject* call_in_frame(const bindgen_entry* entry, const bindgen_call* call,
                                      PyObject** arguments) {
  const bindgen_prepared* prepared = call->prepared;
  if (prepared->made && !is_blank(arguments[0], prepared->made)) return &undecided;
  if (BINDGEN_RARELY(call->deprecation) &&
      PyErr_WarnEx(PyExc_DeprecationWarning, call->deprecation, 1) < 0)
    return NULL;
  bindgen_word words[1 + prepared->word_count];
  int64_t counts[1 + prepared->word_count];
  bindgen_progress progress[1 + call->parameter_count];
  bindgen_state state;
  state.entry = entry, state.call = call, state.arguments = arguments;
  state.words = words, state.counts = counts, state.progress = progress;
  state.given_count = counts[0] = 0, state.link = NULL, state.failure = NULL, state.ended = NULL;
  open_frame(&state.frame);
  int has_elements = runtime.state->watch_count || prepared->watches || prepared->offers;
  int lock = bindgen_this_package.live_callbacks && has_elements && !call->blocking
                 ? take_lock_early()
                 : 0;
  PyObject* result = NULL;
  if (prepared->has_native_defaults && !fetch_skipped_defaults(&state)) {
    result = PyErr_Occurred() ? NULL : &undecided;
  } else if ((!prepared->fills || reopen_structs(&state)) && lower_all(&state) && run(&state)) {
    int is_simple = prepared->ends_simply && !prepared->has_lenders && !is_any_error_parked();
    result = !is_simple     ? finish(&state)
             : call->result ? lift(call->result, words[0], &(bindgen_lenders){0}, state.room)
                            : Py_NewRef(Py_None);
  }
  if (BINDGEN_RARELY(state.ended)) end_again(state.ended);
  if (lock) restore_lock(process->this_thread(), lock);
  close_frame(&state.frame);
  return result;
}

/* An aggregate's constructor assigns the fields that it was given. */
BINDGEN_APART PyObject* set_fields(const bindgen_prepared* prepared, PyObject** arguments) {
  for (int place = 1; place < prepared->count; place++) {
    const bindgen_argument* argument = &prepared->arguments[place];
    if (arguments[place] == Py_Ellipsis) {
      bindgen_entry* initialise = argument->parameter->default_value->initialise;
      if (initialise && !succeeded(bindgen_enter(arguments[0], NULL, 0, NULL, initialise)))
        return NULL;
      continue;
    }
    /* A const field has a hidden setter. */
    bindgen_entry* setter = argument->parameter->default_value->fetch;
    if (setter ? !succeeded(bindgen_enter(arguments[0], &arguments[place], 1, NULL, setter))
               : PyObject_SetAttr(arguments[0], argument->name, arguments[place]) < 0)
      return NULL;
  }
  Py_RETURN_NONE;
}

/* `bound` has null for each argument that was left out. */
static PyObject* call_bound(const bindgen_entry* entry, bindgen_call* call, PyObject** bound) {
  const bindgen_prepared* prepared = call->prepared;
  for (int place = prepared->required; place < prepared->count; place++) {
    if (!bound[place]) bound[place] = prepared->arguments[place].default_value;
  }
  PyObject* result = call_directly(call, &(bindgen_given){NULL, bound, prepared->count});
  if (result == &undecided) result = call_in_frame(entry, call, bound);
  if (result != Py_None || !prepared->sets_fields) return result;
  Py_DECREF(result);
  return set_fields(prepared, bound);
}
