/* What follows a shim: its result, the other outputs, and what is to be kept alive. */
#pragma once
#include "filling.h"

static PyObject* kept_by(bindgen_state* state, int place) {
  return kept_between(&state->frame, state->progress[place].start, state->progress[place].end);
}

/* A wrapper, or the list of what another argument keeps. The frame has the reference. */
static PyObject* lender_at(bindgen_state* state, int place) {
  PyObject* value = state->progress[place].value;
  if (state->call->parameters[place].is_object && is_wrapper(value)) return value;
  PyObject* kept = kept_by(state, place);
  return add_new(&state->frame, kept) ? kept : NULL;
}

/* A smart pointer's object that has no pointer to its maker needs only what that keeps. */
static PyObject* maker_at(bindgen_state* state, int place) {
  const bindgen_part* pointers = BINDGEN_TRACKING(&state->call->parameters[place], back_pointers);
  PyObject* maker = lender_at(state, place);
  uintptr_t message = state->words[0].address, made = pointers && message ? word_at(message, 1) : 0;
  if (!made || !maker || !is_wrapper(maker) || fingerprint_of(pointers, made, SIZE_MAX))
    return maker;
  PyObject* needs = needs_of((bindgen_object*)maker, is_owner((bindgen_object*)maker));
  return add_new(&state->frame, needs) ? needs : NULL;
}

/* Takes over the reference. Returns the new count, or -1. */
static int add_lender(bindgen_state* state, PyObject** found, int count, PyObject* lender) {
  if (lender == Py_None || count < 0) return Py_XDECREF(lender), count;
  return add_new(&state->frame, found[count] = lender) ? count + 1 : -1;
}

/* An argument, its watches, and the anchor for what it keeps. */
enum { LENDERS_OF_ONE = 2 + BINDGEN_MOST_WATCHES };

/* Fills `found` with the lenders of the result or of the cells. Returns how many, or -1. */
BINDGEN_APART int find_lenders(bindgen_state* state, int of_cells, PyObject** found) {
  const bindgen_call* call = state->call;
  int count = 0;
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    if ((of_cells ? parameter->lends_to_cells : parameter->lends) &&
        !(found[count++] = of_cells ? lender_at(state, place) : maker_at(state, place)))
      return -1;
  }
  if (!of_cells && call->borrows != BINDGEN_ARGUMENTS_LEND) {
    bindgen_object* owner = count && is_wrapper(found[0]) ? (bindgen_object*)found[0] : NULL;
    count = add_lender(state, found, count,
                       call->borrows == BINDGEN_FIELD_CONTENTS
                           ? contents_lender(owner, call->prepared->field)
                           : displaced_for(owner, call->result, state->words[0].address));
  }
  for (int place = 0; count >= 0 && place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    const bindgen_watch_plan* plan =
        of_cells ? BINDGEN_TRACKING(parameter, cell_watch) : BINDGEN_TRACKING(parameter, watch);
    PyObject* value = state->progress[place].value;
    uintptr_t start = state->words[parameter->word].address;
    uintptr_t result = of_cells ? 0 : state->words[0].address;
    for (; plan; plan = plan->also)
      count = add_lender(state, found, count, planned_watch(value, start, plan, result));
    if ((of_cells ? parameter->lends_to_cells : parameter->shares) && value && is_wrapper(value))
      count = add_lender(state, found, count, displaced_by((bindgen_object*)value));
  }
  return count;
}

/* Copies what the call changed into Refs and lists, and sees to filled structs and `out` rules. */
BINDGEN_APART int settle_all(bindgen_state* state, PyObject** outputs) {
  const bindgen_call* call = state->call;
  PyObject* found[LENDERS_OF_ONE * call->parameter_count + 1];
  bindgen_lenders lenders = {found, find_lenders(state, 1, found)};
  int settled = lenders.count >= 0 && (!call->prepared->fills || fill_structs(state, &lenders));
  for (int place = 0; settled && place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    PyObject* value = state->progress[place].value;
    bindgen_form* form = parameter->form;
    uintptr_t word = state->words[parameter->word].address;
    if (parameter->settles) settled = form->codec->settle(form, value, word, &lenders);
    if (!settled || !parameter->output) continue;
    PyObject** output = &outputs[parameter->output - 1];
    if (parameter->role == BINDGEN_OUT_OBJECT) *output = Py_NewRef(value);
    if (parameter->role == BINDGEN_OUT || parameter->role == BINDGEN_LENGTH_OF)
      settled = (*output = form->codec->read_cell(form, word, value, &lenders)) != NULL;
  }
  Py_XDECREF(lenders.roots);
  return settled;
}

/* How many elements of a buffer the call says that it filled. */
static int64_t filled_count(const bindgen_state* state, const bindgen_parameter* parameter) {
  if (!parameter->partner) return state->counts[parameter->word];
  const bindgen_form* form = state->call->result;
  uint64_t word = state->words[0].address;
  if (parameter->partner > 0) {
    form = parameter_of_word(state->call, parameter->partner)->form->item;
    word = *(uint64_t*)state->words[parameter->partner].pointer;
  }
  int unused_bits = 64 - 8 * size_of(form);
  if (form->low < 0) return (int64_t)(word << unused_bits) >> unused_bits;
  word = word << unused_bits >> unused_bits;
  return word > INT64_MAX ? INT64_MAX : (int64_t)word;
}

/* Frees what the library handed out, even after a failure. */
BINDGEN_APART int collect_buffers(bindgen_state* state, PyObject** outputs, int succeeding) {
  for (int place = 0; place < state->call->parameter_count; place++) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    int is_received = parameter->role == BINDGEN_BUFFER_RECEIVED;
    if (!is_received && parameter->role != BINDGEN_BUFFER_OUT) continue;
    bindgen_form* form = is_received ? parameter->form->item : parameter->form;
    char* start = state->words[parameter->word].pointer;
    int64_t count = filled_count(state, parameter), capacity = state->counts[parameter->word];
    uintptr_t received = is_received ? *(uintptr_t*)start : 0;
    if (is_received) start = unboxed(form, received);
    if (succeeding) {
      bindgen_form* buffer = form->release ? form->item : form;
      PyObject* items =
          !start ? Py_NewRef(Py_None)
                 : copy_out(buffer, start, is_received || count < capacity ? count : capacity);
      succeeding = (outputs[parameter->output - 1] = items) != NULL;
    }
    release_word(form, received);
  }
  return succeeding;
}

static bindgen_object* first_wrapper(PyObject** values, int count) {
  for (int place = 0; place < count; place++) {
    if (values[place] && is_wrapper(values[place])) return (bindgen_object*)values[place];
  }
  return NULL;
}

/* Zero if the parameter has no gate, or the holder cannot be read. */
static uint64_t gate_fingerprint(const bindgen_state* state, int place) {
  const bindgen_parameter* holding = state->call->prepared->holding;
  const bindgen_part* gate = BINDGEN_TRACKING(&state->call->parameters[place], gate);
  PyObject* holder = gate ? state->progress[holding - state->call->parameters].value : NULL;
  if (!holder || !is_wrapper(holder) || !is_open((bindgen_object*)holder)) return 0;
  return fingerprint_of(gate, state->words[holding->word].address, SIZE_MAX) | 1;
}

/* `holding` is the parameter of the holder, if that is an argument. */
static int keep_argument(bindgen_state* state, int place, bindgen_object* holder,
                         const bindgen_parameter* holding) {
  const bindgen_parameter* parameter = &state->call->parameters[place];
  const bindgen_prepared* prepared = state->call->prepared;
  PyObject* value = state->progress[place].value;
  if (parameter->sharing && holder &&
      !note_store(holder, parameter->sharing == BINDGEN_MAY_OWN ? value : Py_None))
    return 0;
  int of_targets = parameter->only_targets && is_wrapper(value);
  uint64_t earlier = prepared->has_gates ? state->progress[place].fingerprint : 0;
  uint64_t later = earlier ? gate_fingerprint(state, place) : 0;
  int is_unstored = later && later == earlier;
  /* All that a struct needs may be far more than what was copied out of it. */
  PyObject* kept = of_targets && later && !is_unstored && holding
                       ? owners_of(parameter->tracking->gate, state->words[holding->word].address)
                       : Py_NewRef(Py_None);
  if (kept == Py_None) {
    Py_DECREF(kept);
    kept = of_targets ? needs_of((bindgen_object*)value, 1) : kept_by(state, place);
  }
  if (!kept) return 0;
  const bindgen_stored stored = {state->words[parameter->word].address, parameter->extent, value,
                                 kept};
  int done =
      prepared->field
          ? keep_in_field(holder, prepared->field, parameter, &stored)
          : keep_as_planned(holder, holding ? state->words[holding->word].address : 0, parameter,
                            is_unstored ? BINDGEN_LAST_REFERENCE : parameter->keeping, &stored);
  Py_DECREF(kept);
  return done;
}

/* It comes before the holder's own keeping, which may displace what the holder gave. */
BINDGEN_APART int exchange_needs(bindgen_state* state) {
  const bindgen_call* call = state->call;
  for (int place = 0; place < call->parameter_count; place++) {
    PyObject* value = state->progress[place].value;
    /* What it stops keeping may be about to be kept by the other. */
    if (BINDGEN_TRACKING(&call->parameters[place], own_pointers) && is_wrapper(value) &&
        ((bindgen_object*)value)->hold) {
      PyObject* needs = needs_of((bindgen_object*)value, 0);
      int added = needs && add_new(&state->frame, anchor_of(needs));
      Py_XDECREF(needs);
      if (!added) return 0;
    }
    for (int other = 0; call->parameters[place].takes && other < call->parameter_count; other++) {
      PyObject *taker = state->progress[place].value, *giver = state->progress[other].value;
      if (call->parameters[other].gives && is_wrapper(taker) && is_wrapper(giver) &&
          !take_needs((bindgen_object*)taker, (bindgen_object*)giver,
                      state->words[call->parameters[place].word].address,
                      BINDGEN_TRACKING(&call->parameters[place], own_pointers)))
        return 0;
    }
  }
  return 1;
}

/* After a failure there are no `outputs`, but the other holders may have stored something. */
BINDGEN_APART int keep_all(bindgen_state* state, PyObject** outputs) {
  const bindgen_call* call = state->call;
  bindgen_object* result = outputs ? first_wrapper(outputs, call->output_count) : NULL;
  bindgen_object* holder = call->outputs_hold ? result : NULL;
  const bindgen_parameter* holding = NULL;
  if (call->prepared->exchanges && !exchange_needs(state)) return 0;
  for (int place = 0; !holder && place < call->parameter_count; place++) {
    if (call->parameters[place].holds && (holder = first_wrapper(&state->progress[place].value, 1)))
      holding = &call->parameters[place];
  }
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    if ((parameter->kept || (parameter->kept_by_result && outputs)) &&
        !keep_argument(state, place, parameter->kept ? holder : result, holding))
      return 0;
  }
  return 1;
}

BINDGEN_APART PyObject* lift_result(bindgen_state* state) {
  PyObject* found[LENDERS_OF_ONE * state->call->parameter_count + 1];
  bindgen_lenders lenders = {
      found, state->call->prepared->has_lenders ? find_lenders(state, 0, found) : 0};
  PyObject* result =
      lenders.count < 0 ? NULL : lift(state->call->result, state->words[0], &lenders, state->room);
  Py_XDECREF(lenders.roots);
  return result;
}

/* Gives the wrapper of `__init__` its object. */
static PyObject* initialise(bindgen_state* state, bindgen_class* kind) {
  bindgen_object* self = (bindgen_object*)state->arguments[0];
  uintptr_t pointer = state->words[0].address;
  if (!pointer) return PyErr_NoMemory();
  /* An argument's conversion may have initialised it meanwhile. */
  if (BINDGEN_RARELY(self->pointer) && !close_wrapper(self)) return NULL;
  own_new(self, kind, pointer, state->link ? kind->destroy_subclass : NULL);
  return !state->link || attach_link(self, state->link) ? Py_NewRef(Py_None) : NULL;
}

static int inherit_all(bindgen_state* state, PyObject* made) {
  for (int place = 0; is_wrapper(made) && place < state->call->parameter_count; place++) {
    int inherited = state->call->parameters[place].inherited;
    PyObject* source = state->progress[place].value;
    if (inherited && source != made && is_wrapper(source) && is_owner((bindgen_object*)made) &&
        !inherit((bindgen_object*)made, (bindgen_object*)source, inherited == 2))
      return 0;
    if (state->call->parameters[place].is_fixed && is_wrapper(source) &&
        !end_with_move((bindgen_object*)made, (bindgen_object*)source))
      return 0;
  }
  return 1;
}

BINDGEN_APART PyObject* finish(bindgen_state* state) {
  const bindgen_call* call = state->call;
  const bindgen_prepared* prepared = call->prepared;
  PyObject* error = BINDGEN_RARELY(is_any_error_parked()) ? unpark_error() : NULL;
  PyObject* outputs[call->output_count + 1];
  /* `volatile` keeps this from becoming a call of `memset`. */
  for (int place = 0; place < call->output_count; place++)
    *(PyObject* volatile*)&outputs[place] = NULL;
  int ok = !(prepared->settles | prepared->has_cells) || settle_all(state, outputs);
  PyObject* result = NULL;
  if (BINDGEN_RARELY(has_jumped(state->failure))) {
    result = Py_NewRef(Py_None);
  } else if (ok && (!error || state->words[0].address)) {
    result = prepared->made ? initialise(state, prepared->made)
             : call->result ? lift_result(state)
                            : Py_NewRef(call->returns_self ? state->arguments[0] : Py_None);
  }
  PyObject* heir = prepared->made ? state->arguments[0] : result;
  if (prepared->inherits && heir && !is_wrapper(heir))
    heir = (PyObject*)first_wrapper(outputs, call->output_count);
  ok = result && (!prepared->inherits || !heir || inherit_all(state, heir));
  /* A new object may use its arguments even if a callback failed while it was made. */
  int keeps = ok && prepared->keeps && (!error || prepared->made);
  if (BINDGEN_RARELY(state->failure)) {
    raise_status(call, state->failure, ok && !error ? result : NULL);
    ok = keeps = 0;
  }
  if (ok && call->returns_result) outputs[0] = Py_NewRef(result);
  if (prepared->has_cells) ok = collect_buffers(state, outputs, ok && !error) || (ok && error);
  if (ok && keeps) ok = keep_all(state, outputs);
  if (error && prepared->keeps && !(prepared->made || call->outputs_hold)) keep_all(state, NULL);
  if (!ok) {
    Py_CLEAR(result);
  } else if (!error && (call->output_count > call->returns_result || call->status_of) &&
             !call->returns_self && !prepared->made) {
    Py_DECREF(result);
    result = call->output_count > 1 ? tuple_of(outputs, call->output_count)
                                    : Py_NewRef(call->output_count ? outputs[0] : Py_None);
  }
  for (int place = 0; place < call->output_count; place++) Py_XDECREF(outputs[place]);
  return BINDGEN_RARELY(error) ? abandon(result, error) : result;
}
