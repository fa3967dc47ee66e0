/* Makes the simplest calls with no frame: those whose numbers, text and objects run no Python
   code. For any other value it gives `undecided`, with nothing done, and `call.h` takes over. */
#pragma once
#include "lengths.h"
#include "storing.h"

/* This is no object: only its address is used. */
static PyObject undecided;

enum { DIRECT_INTEGER, DIRECT_REAL, DIRECT_BOOL, DIRECT_ENUM, DIRECT_OBJECT, DIRECT_NEW };
enum { DIRECT_STRING = DIRECT_NEW + 1, DIRECT_C_STRING };
/* These take no argument. */
enum { DIRECT_ROOM = DIRECT_C_STRING + 1, DIRECT_CELL, DIRECT_NOTHING, NOT_DIRECT };
enum { MOST_DIRECT_WORDS = 12 };

BINDGEN_COLD int step_of(const bindgen_parameter* parameter) {
  const bindgen_codec* codec = parameter->form ? parameter->form->codec : NULL;
  switch (parameter->role) {
    case BINDGEN_RESULT_ROOM:
      return DIRECT_ROOM;
    case BINDGEN_NEW_OBJECT:
      return DIRECT_NEW;
    case BINDGEN_FIELD_VALUE:
      return DIRECT_NOTHING;
    case BINDGEN_FAILURE_CELL:
    case BINDGEN_SCRATCH:
      return DIRECT_CELL;
    case BINDGEN_OUT:
      return !parameter->position && codec->open_cell == open_number_cell ? DIRECT_CELL
                                                                          : NOT_DIRECT;
  }
  if (parameter->role != BINDGEN_IN || parameter->capacity ||
      (parameter->lends && !parameter->is_object))
    return NOT_DIRECT;
  if (codec->write == write_integer) return DIRECT_INTEGER;
  if (codec->write == write_reference || codec == &bindgen_Pointer || codec == &bindgen_Filled)
    return DIRECT_OBJECT;
  return codec == &bindgen_Float     ? DIRECT_REAL
         : codec == &bindgen_String  ? DIRECT_STRING
         : codec == &bindgen_CString ? DIRECT_C_STRING
         : codec == &bindgen_Bool    ? DIRECT_BOOL
         : codec == &bindgen_Enum    ? DIRECT_ENUM
                                     : NOT_DIRECT;
}

BINDGEN_COLD void prepare_steps(const bindgen_call* call, bindgen_prepared* prepared) {
  int keeps_simply =
      prepared->holding &&
      !(prepared->made || prepared->field || prepared->has_cells || prepared->has_gates ||
        prepared->exchanges || call->outputs_hold || call->status_of);
  prepared->is_direct =
      !(call->blocking || call->deprecation || prepared->inherits || call->ends_contents ||
        call->borrows != BINDGEN_ARGUMENTS_LEND || prepared->counts_uses || prepared->fills ||
        (prepared->keeps && !keeps_simply) || prepared->word_count > MOST_DIRECT_WORDS ||
        (prepared->made && prepared->has_cells));
  prepared->steps = prepared->last_step =
      (bindgen_step*)&prepared->arguments[call->parameter_count];
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    int step = step_of(parameter);
    prepared->is_direct &=
        step != NOT_DIRECT && !(parameter->lends && prepared->lender) &&
        !BINDGEN_TRACKING(parameter, watch) && !BINDGEN_TRACKING(parameter, back_pointers) &&
        !parameter->kept_by_result && !parameter->only_targets && !parameter->sharing &&
        (!parameter->kept || (step >= DIRECT_OBJECT && step <= DIRECT_C_STRING));
    if (parameter->lends) prepared->lender = parameter->position;
    if (parameter->role == BINDGEN_FAILURE_CELL) prepared->failure = parameter->word;
    *prepared->last_step++ =
        (bindgen_step){step, parameter->word, parameter->position - 1, parameter->form};
  }
}

/* For the steps before DIRECT_OBJECT. Gives 0, with no exception, for an unusual value. */
BINDGEN_INLINE int take_number(const bindgen_step* step, PyObject* value, bindgen_word* word) {
  const bindgen_form* form = step->form;
  static const bindgen_form any_integer = {.low = INT64_MIN, .high = INT64_MAX};
  int64_t whole;
  if (BINDGEN_LIKELY(step->step == DIRECT_INTEGER))
    return PyLong_CheckExact(value) && fit_integer(form, value, &word->integer);
  if (step->step == DIRECT_BOOL) return word->integer = value == Py_True, PyBool_Check(value);
  if (step->step == DIRECT_ENUM)
    return ((PyObject*)Py_TYPE(value) == form->found[0] || PyLong_CheckExact(value)) &&
           fit_integer(form, value, &word->integer);
  if (PyFloat_CheckExact(value)) return fit_real(form, PyFloat_AsDouble(value), word);
  return PyLong_CheckExact(value) && fit_integer(&any_integer, value, &whole) &&
         fit_real(form, whole, word);
}

/* Whether `__init__` can simply give it an object of this class. */
BINDGEN_INLINE int is_blank(PyObject* self, const bindgen_class* kind) {
  bindgen_object* wrapper = (bindgen_object*)self;
  return kind_of(wrapper) == kind && !(wrapper->pointer | wrapper->has_lent) && !wrapper->roots &&
         !wrapper->link && !wrapper->is_const;
}

BINDGEN_INLINE void run_shim(const bindgen_call* call, bindgen_word* words) {
  if (call->uses_errno) cffi.restore_errno();
  call->shim.invoke(call->shim.function, words);
  if (call->uses_errno) cffi.save_errno();
}

/* A result that was made before a callback failed must not leak. Takes over both references. */
BINDGEN_COLD PyObject* abandon(PyObject* result, PyObject* error) {
  drop_error();
  Py_XDECREF(result);
  return raise_error(error);
}

static inline int has_jumped(const bindgen_failure* failure) {
  return failure && failure->bindgen_code_source == BINDGEN_CODE_JUMP;
}

/* Frees the failure. With no `result` it raises nothing. */
BINDGEN_COLD void raise_status(const bindgen_call* call, bindgen_failure* failure,
                               PyObject* result) {
  const char* text = failure->bindgen_text ? failure->bindgen_text : "";
  PyObject* message = result ? PyUnicode_DecodeUTF8(text, strlen(text), "surrogateescape") : NULL;
  PyObject* error =
      message ? call_helper("calls.failures", "status_error",
                            Py_BuildValue("((NLii)Os)", message, failure->bindgen_code,
                                          failure->bindgen_code_source,
                                          failure->bindgen_error_number, result, call->status_of))
              : NULL;
  free(failure->bindgen_text);
  free(failure);
  if (error) raise_error(error);
}

static inline bindgen_failure* failure_in(const bindgen_call* call, const bindgen_word* words) {
  int word = call->prepared->failure;
  return word ? *(bindgen_failure**)words[word].pointer : NULL;
}

/* The outputs of a call under `out` or `raises` rules. Takes over the reference to its result. */
static inline PyObject* outputs_of(const bindgen_call* call, const bindgen_word* words,
                                   PyObject* result) {
  bindgen_failure* failure = failure_in(call, words);
  if (BINDGEN_RARELY(failure || !result)) {
    if (failure) raise_status(call, failure, result);
    return Py_XDECREF(result), NULL;
  }
  if (call->returns_self || (call->returns_result && call->output_count == 1)) return result;
  PyObject* outputs = call->output_count > 1 ? PyTuple_New(call->output_count) : Py_NewRef(Py_None);
  if (outputs && call->returns_result) PyTuple_SetItem(outputs, 0, Py_NewRef(result));
  Py_DECREF(result);
  for (int place = 0; outputs && place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    if (!parameter->output) continue;
    PyObject* output = read_number_cell(parameter->form, words[parameter->word].address, NULL,
                                        &(bindgen_lenders){0});
    if (!output || call->output_count == 1) return Py_DECREF(outputs), output;
    PyTuple_SetItem(outputs, parameter->output - 1, output);
  }
  return outputs;
}

/* Each argument that is kept is an object or text. */
BINDGEN_APART int keep_directly(const bindgen_call* call, const bindgen_given* given,
                                const bindgen_word* words) {
  const bindgen_parameter* holding = call->prepared->holding;
  bindgen_object* holder = (bindgen_object*)given_at(given, holding->position - 1);
  for (const bindgen_parameter* each = call->parameters;
       each < call->parameters + call->parameter_count; each++) {
    if (!each->kept) continue;
    PyObject* value = given_at(given, each->position - 1);
    bindgen_object* object = each->is_object ? (bindgen_object*)value : NULL;
    if (object && each->keeping == BINDGEN_ALL && !each->closes_first && is_owner(object) &&
        !object->roots && !object->link) {
      bindgen_hold* hold = holder_of(holder);
      if (!hold || !ensure_hold(object) || (object->hold && !keep_hold(hold, object->hold)))
        return 0;
      continue;
    }
    const bindgen_stored stored = {words[each->word].address, each->extent, value,
                                   object ? PyList_New(0) : list_of(value)};
    int done = stored.kept && (!object || add_holds(stored.kept, object)) &&
               keep_as_planned(holder, words[holding->word].address, each, each->keeping, &stored);
    Py_XDECREF(stored.kept);
    if (!done) return 0;
  }
  return 1;
}

BINDGEN_APART PyObject* finish_directly(const bindgen_call* call, const bindgen_given* given,
                                        const bindgen_word* words, int may_have_failed,
                                        void* room) {
  const bindgen_prepared* prepared = call->prepared;
  PyObject *error = BINDGEN_RARELY(may_have_failed) ? unpark_error() : NULL, *result = NULL;
  bindgen_word word = words[0];
  bindgen_failure* failure = failure_in(call, words);
  int has_no_result = has_jumped(failure) || (error && !word.address);
  if (BINDGEN_RARELY(error && failure)) raise_status(call, failure, NULL);
  if (BINDGEN_RARELY(has_no_result)) {
    result = Py_NewRef(Py_None);
  } else if (prepared->made) {
    bindgen_object* self = (bindgen_object*)given_at(given, 0);
    if (word.address) own_new(self, prepared->made, word.address, NULL);
    result = word.address ? Py_NewRef(Py_None) : PyErr_NoMemory();
  } else if (call->result) {
    PyObject* lender = prepared->lender ? given_at(given, prepared->lender - 1) : NULL;
    PyObject* displaced = prepared->shares
                              ? displaced_for((bindgen_object*)lender, call->result, word.address)
                              : NULL;
    bindgen_lenders lenders = {(PyObject*[]){lender, displaced},
                               (lender != NULL) + (displaced && displaced != Py_None)};
    result = displaced || !prepared->shares ? lift(call->result, word, &lenders, room) : NULL;
    Py_XDECREF(displaced);
    Py_XDECREF(lenders.roots);
  } else {
    result = Py_NewRef(call->returns_self ? given_at(given, 0) : Py_None);
  }
  if (prepared->keeps && result && !keep_directly(call, given, words)) Py_CLEAR(result);
  if (BINDGEN_RARELY(error)) return abandon(result, error);
  return prepared->ends_simply || prepared->made ? result : outputs_of(call, words, result);
}

/* `given` has every argument, by position. */
BINDGEN_INLINE PyObject* call_directly(const bindgen_call* call, const bindgen_given* given) {
  const bindgen_prepared* prepared = call->prepared;
  if (!prepared->is_direct || BINDGEN_RARELY(bindgen_this_package.live_callbacks) ||
      (prepared->changes && runtime.state->watch_count))
    return &undecided;
  bindgen_word words[1 + MOST_DIRECT_WORDS];
  /* By word: a text's message, or a cell. */
  uint64_t memory[1 + MOST_DIRECT_WORDS][2], room[BINDGEN_ROOM / sizeof(uint64_t)];
  for (const bindgen_step* step = prepared->steps; step < prepared->last_step; step++) {
    bindgen_word* word = &words[step->word];
    uint64_t* pair = memory[step->word];
    if (step->step >= DIRECT_ROOM) {
      pair[0] = pair[1] = 0;
      word->pointer = step->step == DIRECT_ROOM ? room : pair;
      continue;
    }
    PyObject* value = given_at(given, step->argument);
    Py_ssize_t size;
    int taken;
    if (step->step < DIRECT_OBJECT) {
      taken = take_number(step, value, word);
    } else if (step->step == DIRECT_OBJECT) {
      taken = (word->address = object_address(*step->form->kind, value, step->form->is_const)) != 0;
      if (BINDGEN_RARELY(step->form->release) && taken) arm(step->form, (bindgen_object*)value);
    } else if (step->step == DIRECT_NEW) {
      taken = is_blank(value, prepared->made);
    } else {
      const char* text = text_of(value, &size);
      if (!text) return drop_error(), &undecided;
      pair[0] = size | BINDGEN_TEXT_ELSEWHERE;
      pair[1] = (uintptr_t)text;
      word->pointer = step->step == DIRECT_STRING ? (void*)pair : (void*)text;
      taken = step->step == DIRECT_STRING || strlen(text) == (size_t)size;
    }
    if (BINDGEN_RARELY(!taken)) return &undecided;
  }
  if (BINDGEN_RARELY(prepared->checks_lengths) && find_doubtful_length(call, given, words, 0) >= 0)
    return &undecided;
  run_shim(call, words);
  int may_have_failed = is_any_error_parked();
  if (BINDGEN_LIKELY(!may_have_failed)) {
    if (prepared->ends_simply && call->result && call->result->codec == &bindgen_Integer)
      return integer_of(call->result, words[0].address);
    if (prepared->made && words[0].address) {
      bindgen_object* self = (bindgen_object*)given_at(given, 0);
      own_new(self, prepared->made, words[0].address, NULL);
      Py_RETURN_NONE;
    }
  }
  return finish_directly(call, given, words, may_have_failed, room);
}
