/* Keeps an argument for as long as a search of its holder finds a pointer into it. See
 * `_runtime/objects/searching.py`, which describes the list. */
#pragma once
#include "classes.h"

static int append_all(PyObject* list, PyObject* items) {
  return items && PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, items) == 0;
}

static int append_number(PyObject* list, size_t number) {
  PyObject* item = PyLong_FromSize_t(number);
  int added = item && PyList_Append(list, item) == 0;
  Py_XDECREF(item);
  return added;
}

/* What keeps `value` from being collected, but lets the program close or resize it. */
static PyObject* bare_reference(PyObject* value, PyObject* kept) {
  int is_copied = !value || PyUnicode_Check(value) || PyBytes_Check(value) || PyList_Check(value) ||
                  PyTuple_Check(value);
  return is_copied ? Py_NewRef(kept) : Py_BuildValue("[O]", value);
}

/* An argument that a call may have stored, and what that needs. */
typedef struct {
  uintptr_t word;
  long extent;
  PyObject *value, *kept;
} bindgen_stored;

/* The two numbers that begin its entry. */
static void describe(const bindgen_stored* stored, size_t* numbers) {
  uintptr_t start = stored->word;
  size_t size = stored->extent > 0 && start ? stored->extent : 0;
  int is_object = !is_of_plain_type(stored->value) && is_wrapper(stored->value);
  int is_text = !is_object && (PyUnicode_Check(stored->value) || PyBytes_Check(stored->value));
  if (stored->extent == BINDGEN_TEXT_EXTENT && is_text) size = strlen((char*)start);
  if (stored->extent == BINDGEN_MESSAGE_EXTENT && start) {
    size = word_at(start, 0) & ~BINDGEN_TEXT_ELSEWHERE;
    start = size != word_at(start, 0) ? word_at(start, 1) : start + sizeof start;
  }
  numbers[0] = start;
  numbers[1] = 2 * size + (is_text || (is_object && is_owner((bindgen_object*)stored->value)));
}

/* A list of `count` numbers, and then the `items`. */
static PyObject* new_entry(const size_t* numbers, int count, PyObject* items) {
  PyObject* list = PyList_New(count + Py_SIZE(items));
  for (Py_ssize_t place = 0; list && place < Py_SIZE(list); place++) {
    PyObject* item = place < count ? PyLong_FromSize_t(numbers[place])
                                   : Py_NewRef(PyList_GetItem(items, place - count));
    if (!item || PyList_SetItem(list, place, item) < 0) Py_CLEAR(list);
  }
  return list;
}

static inline size_t number_at(PyObject* list, Py_ssize_t place) {
  return PyLong_AsSize_t(PyList_GetItem(list, place));
}

static Py_ssize_t end_of_entry(PyObject* list, Py_ssize_t place) {
  for (place += 2; place < Py_SIZE(list); place++) {
    if (PyLong_CheckExact(PyList_GetItem(list, place))) break;
  }
  return place;
}

/* The list that is to replace `all`, whose entry at `newest` is that of `stored`. */
static PyObject* reached_entries(PyObject* all, Py_ssize_t newest, const bindgen_stored* stored,
                                 const bindgen_part* layout, uintptr_t start) {
  bindgen_extent* extents = PyMem_Malloc(Py_SIZE(all) / 2 * sizeof *extents);
  if (!extents) return PyErr_NoMemory();
  size_t count = 0, reached = 0;
  for (Py_ssize_t place = 1; place < Py_SIZE(all); place = end_of_entry(all, place)) {
    uintptr_t first = number_at(all, place);
    extents[count++] = (bindgen_extent){first, first + number_at(all, place + 1) / 2, place};
  }
  size_t visited = mark_reached(layout, start, extents, count);
  PyObject* list = PyList_New(0);
  int done = list && PyList_Append(list, Py_None) == 0, is_stored = 0;
  for (bindgen_extent* each = extents; done && each < extents + count; each++) {
    /* Of the entries for one extent, the first that lasts serves, or else the newest. */
    Py_ssize_t place = each->place;
    int is_reached = each->is_reached;
    for (; each + 1 < extents + count && each[1].start == each->start && each[1].end == each->end;
         is_reached |= each->is_reached) {
      each++;
      if (number_at(all, place + 1) % 2 == 0) place = each->place;
    }
    if (!is_reached) continue;
    reached++, is_stored |= each->place == newest;
    for (Py_ssize_t end = end_of_entry(all, place); done && place < end; place++)
      done = PyList_Append(list, PyList_GetItem(all, place)) == 0;
  }
  PyMem_Free(extents);
  if (done && !is_stored) {
    PyObject* bare = bare_reference(stored->value, stored->kept);
    done = append_number(list, 0) && append_number(list, 0) && append_all(list, bare);
    Py_XDECREF(bare);
  }
  int is_short = visited <= BINDGEN_FEW_POINTERS && reached <= BINDGEN_FEW_POINTERS;
  PyObject* limit = done ? PyLong_FromSize_t(is_short ? 0 : 2 * Py_SIZE(list) + visited) : NULL;
  if (!limit || PyList_SetItem(list, 0, limit) < 0) Py_CLEAR(list);
  return list;
}

static int has_containers(const bindgen_part* layout) {
  while (layout->shape == BINDGEN_WORDS) layout++;
  return layout->shape != 0;
}

/* Adds the entry of `stored` to the list under `key`. With no `layout`, nothing is dropped. */
static int add_entry(bindgen_hold* hold, PyObject* key, const bindgen_stored* stored,
                     const bindgen_part* layout, uintptr_t start) {
  size_t numbers[3] = {0};
  describe(stored, &numbers[1]);
  /* A single pointer that points at what lasts needs nothing earlier. */
  if (layout && layout->shape == BINDGEN_WORDS && layout->size == sizeof start &&
      !layout[1].shape && numbers[2] % 2 && word_at(start + layout->offset, 0) == numbers[1])
    return keep_new(hold, Py_NewRef(key), new_entry(numbers, 3, stored->kept));
  PyObject* earlier = hold->needs ? Py_XNewRef(PyDict_GetItem(hold->needs, key)) : NULL;
  PyObject* entry = new_entry(numbers + (earlier != NULL), 3 - (earlier != NULL), stored->kept);
  int done = entry != NULL;
  if (done && layout && (!earlier || (size_t)Py_SIZE(earlier) >= number_at(earlier, 0))) {
    Py_ssize_t newest = earlier ? Py_SIZE(earlier) : 1;
    PyObject* all = earlier ? PySequence_Concat(earlier, entry) : Py_NewRef(entry);
    done =
        all && keep_new(hold, Py_NewRef(key), reached_entries(all, newest, stored, layout, start));
    Py_XDECREF(all);
  } else if (done) {
    done = keep_more(hold, key, entry);
  }
  Py_XDECREF(entry);
  Py_XDECREF(earlier);
  return done;
}

/* The key of what one parameter or field of `holder` keeps. */
static PyObject* key_for(const bindgen_object* holder, const bindgen_hold* hold, PyObject* name) {
  return holder && holder->hold == hold ? Py_NewRef(name)
                                        : Py_BuildValue("(kO)", holder ? holder->pointer : 0, name);
}

/* `start` is the holder's address as the class that `layout` describes. A field has no layout. */
BINDGEN_APART int keep_stored(bindgen_object* holder, uintptr_t start, PyObject* name,
                              const bindgen_part* layout, const bindgen_stored* stored) {
  static const bindgen_part each_word[] = {{BINDGEN_VECTOR, 0, 8, 1}, {BINDGEN_WORDS, 0, 8}, {0}};
  bindgen_hold* hold = holder_of(holder);
  if (!hold) return 0;
  bindgen_watch* vector = holder ? vector_around(holder) : NULL;
  if (vector && (!vector->plan->is_sole || (layout && has_containers(layout))))
    return keep_new(hold, PyLong_FromSize_t(stored->word), Py_NewRef(stored->kept));
  /* An element of a vector may take another's place, so all of them are searched. */
  if (vector) layout = each_word, start = vector->start + vector->plan->offset;
  if (!holder || (holder->roots && !is_open(holder))) layout = NULL;
  int lock = LOCK_NOT_TAKEN;
  if (layout && has_containers(layout)) {
    /* A call in progress may have taken the pointers out, to call back with each. */
    int is_busy = process->callbacks_running && (hold->uses > 1 || hold == (void*)runtime.forever);
    lock = is_busy ? LOCK_NOT_TAKEN : try_lock(process->this_thread());
    if (lock == LOCK_NOT_TAKEN || lock == LOCK_MUST_WAIT) layout = NULL;
  }
  PyObject* key =
      vector ? Py_BuildValue("(kOO)", start, name, Py_None) : key_for(holder, hold, name);
  int done = key && add_entry(hold, key, stored, layout, start);
  if (lock) restore_lock(process->this_thread(), lock);
  Py_XDECREF(key);
  return done;
}

/* For a Python wrapper. */
static PyObject* keep_while_stored(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  const bindgen_part* layout = layout_of(args[3]);
  const bindgen_stored stored = {word_of(args[4]), PyLong_AsLong(args[5]), args[6], args[7]};
  bindgen_object* holder = is_wrapper(args[0]) ? (bindgen_object*)args[0] : NULL;
  return layout && keep_stored(holder, word_of(args[1]), args[2], layout, &stored)
             ? Py_NewRef(Py_None)
             : NULL;
}
