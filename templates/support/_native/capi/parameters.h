/* Makes the words of a call, one parameter at a time. `templates/python/calls.j2` prints the same
   steps for a Python wrapper. */
#pragma once
#include "direct.h"
#include "overrides.h"
#include "transfer.h"

/* What a call knows of one of its parameters. */
typedef struct {
  /* Its items in the frame. */
  Py_ssize_t start, end;
  /* Its argument, after any implicit conversion; or the object that an `out` rule made. */
  PyObject* value;
  /* Of its gate, and of the views of a struct that is to be filled, before the call. */
  uint64_t fingerprint, views;
} bindgen_progress;

/* A call in progress. */
typedef struct {
  const bindgen_entry* entry;
  const bindgen_call* call;
  PyObject** arguments;
  /* By word, as are the element counts of buffers. */
  bindgen_word* words;
  int64_t* counts;
  bindgen_progress* progress;
  /* How many of the defaults that C++ evaluates were given after all. */
  int given_count;
  bindgen_token* link;
  bindgen_failure* failure;
  /* Null, or the structs that were reopened to be filled: see `filling.h`. */
  PyObject* ended;
  uint64_t room[BINDGEN_ROOM / sizeof(uint64_t)];
  bindgen_frame frame;
} bindgen_state;

/* Makes the error that is set say where it arose. */
BINDGEN_COLD void name_argument(const bindgen_state* state, const bindgen_parameter* parameter) {
  if (parameter->role == BINDGEN_LENGTH_OF)
    parameter = parameter_of_word(state->call, parameter->partner);
  const char* name = state->call->field ? NULL : parameter->name;
  PyObject* error = fetch_error();
  PyObject* arguments = Py_BuildValue("(Osz)", error, state->entry->qualified, name);
  if (!succeeded(call_helper("calls.steps", "name_argument", arguments))) drop_error();
  restore_error(error);
}

/* Raises, and names the argument, if one of the objects so far is closed. */
static int secure(bindgen_state* state, int counts) {
  Py_ssize_t failed = -1;
  if (BINDGEN_LIKELY(secure_frame(&state->frame, counts, &failed))) return 1;
  for (int place = 0; failed >= 0; place++) {
    if (failed >= state->progress[place].end) continue;
    name_argument(state, &state->call->parameters[place]);
    break;
  }
  return 0;
}

static int check_same_length(const bindgen_state* state, const bindgen_parameter* parameter) {
  long long first = state->counts[parameter->same_as], second = state->counts[parameter->word];
  return !parameter->same_as || first == second ||
         succeeded(
             call_helper("calls.steps", "check_same_length", Py_BuildValue("(LL)", first, second)));
}

/* The room that a result buffer is to have. */
BINDGEN_APART PyObject* capacity_of(bindgen_state* state, const bindgen_parameter* parameter,
                                    PyObject* argument) {
  const bindgen_capacity* capacity = parameter->capacity;
  if (argument) return PyNumber_Index(argument);
  if (!capacity->shim.function) return PyLong_FromLongLong(capacity->count);
  if (!secure_frame(&state->frame, 0, &(Py_ssize_t){0})) return NULL;
  bindgen_word words[1 + capacity->word_count];
  for (int place = 0; place < capacity->word_count; place++)
    words[1 + place] = state->words[capacity->words[place]];
  capacity->shim.invoke(capacity->shim.function, words);
  PyObject* error = is_any_error_parked() ? unpark_error() : NULL;
  return error ? raise_error(error) : PyLong_FromLongLong(words[0].integer);
}

BINDGEN_APART int open_result_buffer(bindgen_state* state, const bindgen_parameter* parameter,
                                     PyObject* argument) {
  PyObject* capacity = capacity_of(state, parameter, argument);
  if (!capacity) return 0;
  int64_t count;
  void* memory = NULL;
  if (fit_integer(&(bindgen_form){.high = INT64_MAX / 32}, capacity, &count)) {
    memory = allocate_zeros(&state->frame, count * element_size(parameter->form));
  } else if (succeeded(lower_in_python(parameter->form, "allocate", capacity, &state->frame))) {
    PyErr_NoMemory();
  }
  Py_DECREF(capacity);
  state->counts[parameter->word] = count;
  return (state->words[parameter->word].pointer = memory) && check_same_length(state, parameter);
}

static int lower_length(bindgen_state* state, const bindgen_parameter* parameter) {
  bindgen_word* word = &state->words[parameter->word];
  bindgen_form* form = parameter->form;
  word->integer = state->counts[parameter->partner];
  if (!parameter->by_address && word->address <= form->high) return 1;
  PyObject* count = PyLong_FromLongLong(word->integer);
  int lowered =
      count && (parameter->by_address
                    ? (word->address = form->codec->open_cell(form, count, &state->frame)) != 0
                    : lower(form, count, &state->frame, word));
  Py_XDECREF(count);
  return lowered;
}

BINDGEN_APART int lower_arena(bindgen_state* state, bindgen_word* word) {
  const bindgen_cpp_table* cpp = bindgen_this_package.cpp;
  bindgen_hold* hold = new_hold(cpp->delete_arena, 0, 0, &bindgen_this_package);
  if (hold) word->address = hold->target = cpp->new_arena(0);
  return add_new(&state->frame, hold);
}

static inline int lower_argument(bindgen_state* state, const bindgen_parameter* parameter,
                                 PyObject** value, bindgen_word* word) {
  bindgen_form* form = parameter->form;
  if (*value == Py_Ellipsis && parameter->default_value) return 1;
  /* A result may point into what an implicit constructor makes. */
  if (BINDGEN_RARELY(form->converts &&
                     (parameter->lends | parameter->lends_to_cells | parameter->holds |
                      parameter->kept | parameter->inherited)) &&
      !(*value = coerce(form, *value, &state->frame)))
    return 0;
  return lower(form, *value, &state->frame, word);
}

/* Any but the commonest role. */
BINDGEN_APART int lower_other(bindgen_state* state, const bindgen_parameter* parameter,
                              PyObject** value, bindgen_word* word) {
  bindgen_form* form = parameter->form;
  bindgen_frame* frame = &state->frame;
  uint64_t span[2];
  switch (parameter->role) {
    case BINDGEN_OUT:
      return (word->address = form->codec->open_cell(form, *value, frame)) != 0;
    case BINDGEN_OUT_OBJECT:
      if (!*value &&
          !add_new(frame, *value = PyObject_CallNoArgs((PyObject*)(*form->kind)->python)))
        return 0;
      return lower(form, *value, frame, word);
    case BINDGEN_BUFFER_IN:
      if (!write_words(form, *value, frame, span)) return 0;
      word->address = span[0];
      state->counts[parameter->word] = span[1];
      return check_same_length(state, parameter);
    case BINDGEN_BUFFER_OUT:
      return open_result_buffer(state, parameter, *value);
    case BINDGEN_BUFFER_RECEIVED:
      state->counts[parameter->word] = 0;
      return (word->address = open_pointer_cell(form, NULL, frame)) != 0;
    case BINDGEN_LENGTH_OF:
      return lower_length(state, parameter);
    case BINDGEN_SCRATCH:
      return (word->pointer = allocate_zeros(frame, 2 * sizeof(uint64_t))) != NULL;
    case BINDGEN_GIVEN_COUNT:
      word->integer = state->given_count;
      return 1;
    case BINDGEN_ARENA:
      return lower_arena(state, word);
    case BINDGEN_OVERRIDDEN_SLOTS:
      return (word->pointer = overridden_slots(state->arguments[0], *form->kind, frame)) != NULL;
    case BINDGEN_LINK_TOKEN:
      if (Py_TYPE(state->arguments[0]) == (*form->kind)->python) return 1;
      return (word->pointer = state->link = new_link(state->arguments[0], frame)) != NULL;
    case BINDGEN_FAILURE_CELL:
      word->pointer = &state->failure;
      return 1;
  }
  return 1;
}

static int check_min_length(bindgen_state* state, const bindgen_parameter* parameter,
                            PyObject* value) {
  static const bindgen_form counter = {.size = 8, .low = INT64_MIN, .high = INT64_MAX};
  PyObject* least = capacity_of(state, parameter, NULL);
  if (!least) return 0;
  bindgen_word word = {.integer = PyLong_AsLongLong(least)};
  Py_DECREF(least);
  bindgen_word own = state->words[parameter->word];
  if (parameter->form->codec == &bindgen_Integer)
    return own.address <= word.address ||
           succeeded(call_helper("codecs.lengths", "check_growth",
                                 Py_BuildValue("(NL)", integer_of(parameter->form, own.address),
                                               (long long)word.integer)));
  if (has_room(parameter, value, &counter, word, state->words)) return 1;
  return python_codec(parameter->form) &&
         succeeded(call_helper(
             "codecs.lengths", "check_min_length",
             Py_BuildValue("(OOL)", parameter->form->python, value, (long long)word.integer)));
}

BINDGEN_APART int check_lengths(bindgen_state* state) {
  const bindgen_call* call = state->call;
  const bindgen_given given = {NULL, state->arguments, call->prepared->count};
  for (int place = -1;
       (place = find_doubtful_length(call, &given, state->words, place + 1)) >= 0;) {
    const bindgen_parameter* parameter = &call->parameters[place];
    if (!check_length_in_python(call, parameter, state->progress[place].value, state->words))
      return name_argument(state, parameter), 0;
  }
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    if (has_min_length(parameter) &&
        !check_min_length(state, parameter, state->progress[place].value))
      return name_argument(state, parameter), 0;
  }
  return 1;
}

static inline int lower_all(bindgen_state* state) {
  const bindgen_call* call = state->call;
  bindgen_frame* frame = &state->frame;
  for (int place = 0; place < call->parameter_count; place++) {
    const bindgen_parameter* parameter = &call->parameters[place];
    bindgen_progress* progress = &state->progress[place];
    bindgen_word* word = &state->words[parameter->word];
    word->address = 0;
    progress->start = frame->count;
    progress->value = parameter->position ? state->arguments[parameter->position - 1] : NULL;
    const bindgen_step* step = &call->prepared->steps[place];
    progress->end = frame->count;
    if (step->step < DIRECT_OBJECT && take_number(step, progress->value, word)) continue;
    if (step->step == DIRECT_ROOM && (word->pointer = state->room)) continue;
    frame->is_keeping = parameter->kept | parameter->lends | parameter->lends_to_cells;
    int lowered = parameter->role == BINDGEN_IN
                      ? lower_argument(state, parameter, &progress->value, word)
                      : lower_other(state, parameter, &progress->value, word);
    progress->end = frame->count;
    if (BINDGEN_RARELY(!lowered)) return name_argument(state, parameter), 0;
  }
  return !call->prepared->checks_lengths || check_lengths(state);
}

/* Runs once all uses have begun, since any argument may be using the object. The last comes first,
   as a child that is freed along with its parent follows it. */
BINDGEN_APART int check_transfers(bindgen_state* state) {
  PyObject* adopter = NULL;
  for (int place = 0; place < state->call->parameter_count; place++)
    if (state->call->parameters[place].is_adopter) adopter = state->progress[place].value;
  for (int place = state->call->parameter_count; place--;) {
    const bindgen_parameter* parameter = &state->call->parameters[place];
    const bindgen_progress* progress = &state->progress[place];
    if ((parameter->hands_over &&
         !check_hand_overs(&state->frame, progress->start, progress->end, adopter)) ||
        (parameter->releases && !release_argument(progress->value, parameter->form->takes_value)))
      return name_argument(state, parameter), 0;
  }
  return 1;
}
