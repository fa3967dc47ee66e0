/* Standard containers and vocabulary types. */
#pragma once
#include "strings.h"

/* The flag by which `match` knows a mapping, which the limited API does not name. */
#define BINDGEN_IS_MAPPING (1UL << 6)

static inline int is_list_or_tuple(PyObject* value) {
  return PyList_CheckExact(value) || PyTuple_CheckExact(value);
}

/* Converting an item may run code that changes a list, so the reference is the caller's. */
BINDGEN_INLINE PyObject* item_at(PyObject* items, Py_ssize_t place) {
  return Py_XNewRef(PyList_CheckExact(items) ? PyList_GetItem(items, place)
                                             : PyTuple_GetItem(items, place));
}

/* False only for what is certainly no collection, iterator or array. */
static int may_have_items(PyObject* value) {
  if (is_scalar(value) || PyUnicode_Check(value) || PyDict_Check(value)) return 0;
  return has_slot(value, Py_sq_contains) || PyIter_Check(value) || may_be_array(value);
}

/* The worst rank in a list or tuple: of each item as `form`, or else as one of `forms`. */
static int worst_rank(PyObject* items, bindgen_form* form, bindgen_form* const* forms,
                      bindgen_ranking* ranking) {
  int worst = BINDGEN_EXACT;
  for (Py_ssize_t place = 0; worst >= 0 && place < Py_SIZE(items) && (form || forms[place]);
       place++) {
    PyObject* item = item_at(items, place);
    int rank = rank_value(form ? form : forms[place], item, ranking);
    Py_DECREF(item);
    if (rank < 0 || rank > worst) worst = rank;
  }
  return worst;
}

/* Whether it is a flat array whose memory a sequence of `item` can copy. */
static int has_layout_of(const bindgen_form* item, const bindgen_array* array) {
  const bindgen_tensor* tensor = &array->tensor;
  return is_on_host(tensor) && tensor->ndim == 1 && dense_length(array) >= 0 &&
         tensor->code == code_of(item) && tensor->bits == 8 * size_of(item);
}

static inline int fits_length(const bindgen_form* form, Py_ssize_t count) {
  return !form->has_length || count == form->length;
}

static int rank_items(bindgen_form* form, PyObject* value, bindgen_ranking* ranking,
                      PyTypeObject* exact) {
  int cost = Py_TYPE(value) == exact ? BINDGEN_EXACT : BINDGEN_PROMOTED;
  if (is_list_or_tuple(value) || PyAnySet_CheckExact(value)) {
    PyObject* items = is_list_or_tuple(value) ? Py_NewRef(value) : PySequence_List(value);
    if (!items) return RANK_FAILED;
    int rank =
        fits_length(form, Py_SIZE(items)) ? worst_rank(items, form->item, NULL, ranking) : NO_MATCH;
    Py_DECREF(items);
    return plus(rank, cost);
  }
  if (!may_have_items(value)) return NO_MATCH;
  bindgen_array array;
  if (form->item->codec->is_number && PyObject_CheckBuffer(value) && open_array(value, &array)) {
    int fits = has_layout_of(form->item, &array) && fits_length(form, array.shape[0]);
    close_array(&array);
    if (fits) return BINDGEN_PROMOTED;
  }
  drop_error();
  return rank_in_python(form, value, ranking);
}

static int rank_sequence(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return rank_items(form, value, ranking, &PyList_Type);
}

static int rank_set(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return rank_items(form, value, ranking, &PySet_Type);
}

static int write_sequence(bindgen_form* form, PyObject* value, bindgen_writer* out);

/* Anything but a list or a tuple. */
BINDGEN_APART int write_iterable(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (form->item->codec->is_number && may_be_array(value)) {
    bindgen_array array;
    if (!open_array(value, &array)) return write_in_python(form, value, out);
    int written = -1;
    if (has_layout_of(form->item, &array) && fits_length(form, array.shape[0])) {
      written = put_word(out, array.shape[0]) &&
                put_bytes(out, (void*)array.tensor.data, array.shape[0] * size_of(form->item));
    }
    close_array(&array);
    if (written >= 0) return written;
  }
  if (PyUnicode_Check(value) || PyBytes_Check(value) || PyByteArray_Check(value) ||
      PyType_GetFlags(Py_TYPE(value)) & BINDGEN_IS_MAPPING || !has_slot(value, Py_tp_iter))
    return write_in_python(form, value, out);
  PyObject* items = PySequence_List(value);
  int written = items ? write_sequence(form, items, out) : 0;
  Py_XDECREF(items);
  return written;
}

/* The count comes first, but is known only once the items are written. */
static inline void put_count(bindgen_writer* out, size_t offset, uint64_t count) {
  memcpy(out->start + offset, &count, sizeof count);
}

extern const bindgen_codec bindgen_Value __attribute__((visibility("hidden")));

enum { PREFETCHED_ITEMS = 16 };

/* Copies plain structs into the message, so that the frame need not hold each. Returns how many of
   the first items it has written. */
BINDGEN_APART Py_ssize_t write_structs(const bindgen_form* item, PyObject* items,
                                       bindgen_writer* out) {
  const bindgen_class* kind = *item->kind;
  size_t size = kind->copies_as_bytes && kind->size && !item->borrows ? kind->size(0) : SIZE_MAX;
  if (size > BINDGEN_ROOM) return 0;
  if (!reserve(out, Py_SIZE(items) * (sizeof(uint64_t) + size))) return drop_error(), 0;
  PyObject* (*get)(PyObject*, Py_ssize_t) =
      PyList_CheckExact(items) ? PyList_GetItem : PyTuple_GetItem;
  Py_ssize_t place = 0, count = Py_SIZE(items);
  char* next = out->next;
  /* Each item is fetched early, so that its wrapper is in the cache when its turn comes. */
  PyObject* ahead[PREFETCHED_ITEMS];
  for (Py_ssize_t first = 0; first < count && first < PREFETCHED_ITEMS; first++)
    ahead[first] = get(items, first);
  for (; place < count; place++, next += sizeof(uint64_t) + size) {
    PyObject** slot = &ahead[(size_t)place % PREFETCHED_ITEMS];
    const char* object = (const char*)object_address(kind, *slot, 1);
    if (place + PREFETCHED_ITEMS < count)
      __builtin_prefetch((char*)(*slot = get(items, place + PREFETCHED_ITEMS)) + sizeof(PyObject));
    if (!object) break;
    memcpy(next, &(uint64_t){BINDGEN_BYTES_FOLLOW}, sizeof(uint64_t));
    /* A copy of a constant size needs no call. */
    size == 8    ? memcpy(next + sizeof(uint64_t), object, 8)
    : size == 16 ? memcpy(next + sizeof(uint64_t), object, 16)
                 : memcpy(next + sizeof(uint64_t), object, size);
  }
  out->next = next;
  return place;
}

static int write_sequence(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (!is_list_or_tuple(value)) return write_iterable(form, value, out);
  Py_ssize_t count = Py_SIZE(value);
  if (!fits_length(form, count)) return write_in_python(form, value, out);
  int written = put_word(out, count);
  Py_ssize_t place =
      written && form->item->codec == &bindgen_Value ? write_structs(form->item, value, out) : 0;
  for (; written && place < count; place++) {
    PyObject* item = item_at(value, place);
    written = item && write_value(form->item, item, out);
    Py_XDECREF(item);
  }
  return written;
}

/* Takes over the reference, and gives a copy that refuses changes. */
BINDGEN_APART PyObject* snapshot_of(bindgen_form* form, PyObject* container) {
  if (!form->found[0]) {
    PyObject* classes = python_helper("codecs.snapshots", "SNAPSHOTS");
    form->found[0] = classes ? PyObject_GetItem(classes, (PyObject*)Py_TYPE(container)) : NULL;
    Py_XDECREF(classes);
  }
  PyObject* snapshot =
      form->found[0] ? PyObject_CallFunctionObjArgs(form->found[0], container, NULL) : NULL;
  Py_DECREF(container);
  return snapshot;
}

BINDGEN_INLINE PyObject* read_items(bindgen_form* form, bindgen_reader* in, int as_tuple) {
  Py_ssize_t count = take_word(in);
  PyObject* items = as_tuple ? PyTuple_New(count) : PyList_New(count);
  for (Py_ssize_t place = 0; items && place < count; place++) {
    PyObject* item = read_value(form->item, in);
    if (!item || (as_tuple ? PyTuple_SetItem : PyList_SetItem)(items, place, item) < 0)
      Py_CLEAR(items);
  }
  return items;
}

static PyObject* read_sequence(bindgen_form* form, bindgen_reader* in) {
  if (form->hashable) return read_items(form, in, 1);
  PyObject* list = read_items(form, in, 0);
  return list && form->frozen ? snapshot_of(form, list) : list;
}

static PyObject* read_set(bindgen_form* form, bindgen_reader* in) {
  PyObject* set = form->hashable ? PyFrozenSet_New(NULL) : PySet_New(NULL);
  for (uint64_t count = take_word(in); set && count; count--) {
    PyObject* item = read_value(form->item, in);
    if (!item || PySet_Add(set, item) < 0) Py_CLEAR(set);
    Py_XDECREF(item);
  }
  return set && form->frozen && !form->hashable ? snapshot_of(form, set) : set;
}

BINDGEN_CODEC(Sequence, AS_MESSAGE, rank_sequence, write_sequence, read_sequence);
BINDGEN_CODEC(Set, AS_MESSAGE, rank_set, write_sequence, read_set);

static int rank_tuple(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (!is_list_or_tuple(value))
    return may_have_items(value) ? rank_in_python(form, value, ranking) : NO_MATCH;
  if (Py_SIZE(value) != form->item_count) return NO_MATCH;
  int rank = form->item_count ? worst_rank(value, NULL, form->items, ranking) : BINDGEN_EXACT;
  return plus(rank, PyTuple_CheckExact(value) ? BINDGEN_EXACT : BINDGEN_PROMOTED);
}

static int write_tuple(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (!(PyTuple_Check(value) || PyList_CheckExact(value)) || Py_SIZE(value) != form->item_count)
    return write_in_python(form, value, out);
  int written = 1;
  for (int place = 0; written && place < form->item_count; place++) {
    PyObject* item = item_at(value, place);
    written = item && write_value(form->items[place], item, out);
    Py_XDECREF(item);
  }
  return written;
}

static PyObject* read_tuple(bindgen_form* form, bindgen_reader* in) {
  PyObject* tuple = PyTuple_New(form->item_count);
  for (int place = 0; tuple && place < form->item_count; place++) {
    PyObject* item = read_value(form->items[place], in);
    if (!item || PyTuple_SetItem(tuple, place, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

BINDGEN_CODEC(Tuple, AS_MESSAGE, rank_tuple, write_tuple, read_tuple);

static inline int may_be_mapping(PyObject* value) {
  return (PyType_GetFlags(Py_TYPE(value)) & BINDGEN_IS_MAPPING) ||
         (has_slot(value, Py_mp_subscript) && !PySequence_Check(value));
}

static int rank_mapping(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (!PyDict_CheckExact(value))
    return may_be_mapping(value) ? rank_in_python(form, value, ranking) : NO_MATCH;
  int worst = BINDGEN_EXACT;
  PyObject* pair[2];
  for (Py_ssize_t position = 0; worst >= 0 && PyDict_Next(value, &position, pair, pair + 1);) {
    Py_INCREF(pair[0]), Py_INCREF(pair[1]);
    for (int side = 0; worst >= 0 && side < 2; side++) {
      int rank = rank_value(side ? form->item : form->key, pair[side], ranking);
      if (rank < 0 || rank > worst) worst = rank;
    }
    Py_DECREF(pair[0]), Py_DECREF(pair[1]);
  }
  return worst;
}

static int write_mapping(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (!PyDict_CheckExact(value)) {
    /* An OrderedDict's own order may not be that of the dict under it. */
    PyObject* copy = PyDict_Check(value) ? PyDict_New() : NULL;
    int written = copy && PyDict_Update(copy, value) == 0 ? write_mapping(form, copy, out)
                                                          : write_in_python(form, value, out);
    Py_XDECREF(copy);
    return written;
  }
  size_t offset = out->next - out->start, count = 0;
  int written = put_word(out, 0);
  PyObject *key, *item;
  for (Py_ssize_t position = 0; written && PyDict_Next(value, &position, &key, &item); count++) {
    Py_INCREF(key), Py_INCREF(item);
    written = write_value(form->key, key, out) && write_value(form->item, item, out);
    Py_DECREF(key), Py_DECREF(item);
  }
  if (written) put_count(out, offset, count);
  return written;
}

static PyObject* read_mapping(bindgen_form* form, bindgen_reader* in) {
  PyObject* dict = PyDict_New();
  for (uint64_t count = take_word(in); dict && count; count--) {
    PyObject* key = read_value(form->key, in);
    PyObject* item = key ? read_value(form->item, in) : NULL;
    if (!item || PyDict_SetItem(dict, key, item) < 0) Py_CLEAR(dict);
    Py_XDECREF(key);
    Py_XDECREF(item);
  }
  return dict && form->frozen ? snapshot_of(form, dict) : dict;
}

BINDGEN_CODEC(Mapping, AS_MESSAGE, rank_mapping, write_mapping, read_mapping);

static int rank_nothing(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return value == Py_None ? BINDGEN_EXACT : NO_MATCH;
}

static int write_nothing(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  return value == Py_None || write_in_python(form, value, out);
}

static PyObject* read_nothing(bindgen_form* form, bindgen_reader* in) { Py_RETURN_NONE; }

BINDGEN_CODEC(Nothing, AS_MESSAGE, rank_nothing, write_nothing, read_nothing);

static int rank_optional(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return value == Py_None ? BINDGEN_EXACT : plus(rank_value(form->item, value, ranking), 1);
}

static int write_optional(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  return put_word(out, value != Py_None) &&
         (value == Py_None || write_value(form->item, value, out));
}

static PyObject* read_optional(bindgen_form* form, bindgen_reader* in) {
  return take_word(in) ? read_value(form->item, in) : Py_NewRef(Py_None);
}

BINDGEN_CODEC(Optional, AS_MESSAGE, rank_optional, write_optional, read_optional);

extern const bindgen_codec bindgen_Converted __attribute__((visibility("hidden")));

static inline int is_list(const bindgen_form* form) {
  while (form->codec == &bindgen_Converted) form = form->item;
  return form->codec == &bindgen_Sequence;
}

/* The rank of the best alternative, whose place goes in `chosen`. */
static int best_alternative(bindgen_form* form, PyObject* value, bindgen_ranking* ranking,
                            int* chosen) {
  int best = NO_MATCH;
  for (int place = 0; place < form->item_count && best != BINDGEN_EXACT; place++) {
    /* Only a list could do better as a sequence, and ranking an array's rows is slow. */
    if (best >= 0 && best <= BINDGEN_PROMOTED && !PyList_Check(value) &&
        is_list(form->items[place]))
      continue;
    int rank = rank_value(form->items[place], value, ranking);
    if (rank == RANK_FAILED) return rank;
    if (rank >= 0 && (best < 0 || rank < best)) best = rank, *chosen = place;
  }
  return best;
}

static int rank_variant(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  return plus(best_alternative(form, value, ranking, &(int){0}), 1);
}

static int write_variant(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  int chosen, rank = best_alternative(form, value, &(bindgen_ranking){0}, &chosen);
  if (rank < 0) return rank == NO_MATCH && write_in_python(form, value, out);
  return put_word(out, chosen) && write_value(form->items[chosen], value, out);
}

static PyObject* read_variant(bindgen_form* form, bindgen_reader* in) {
  return read_value(form->items[take_word(in)], in);
}

BINDGEN_CODEC(Variant, AS_MESSAGE, rank_variant, write_variant, read_variant);
