/* The layouts and watch plans that a Python wrapper gives as tuples, and searches of layouts. */
#pragma once
#include "../cffi/layouts.h"
#include "runtime.h"

/* Zero for what is no integer. */
static inline uintptr_t word_of(PyObject* value) {
  return PyLong_Check(value) ? PyLong_AsUnsignedLongMask(value) : 0;
}

/* Each tuple is a constant of a wrapper, so its table lasts until exit. */
static void* table_of(PyObject* tuple, void* (*make)(PyObject*)) {
  static PyObject* tables;
  if (!tables && !(tables = PyDict_New())) return NULL;
  PyObject* address = PyDict_GetItem(tables, tuple);
  if (address) return PyLong_AsVoidPtr(address);
  void* table = make(tuple);
  int is_listed =
      table && (address = PyLong_FromVoidPtr(table)) && PyDict_SetItem(tables, tuple, address) == 0;
  Py_XDECREF(address);
  return is_listed ? table : NULL;
}

/* The memory of a new bytearray, which is never dropped. */
BINDGEN_COLD void* lasting_zeros(size_t size) {
  PyObject* memory = PyByteArray_FromStringAndSize(NULL, size);
  return memory ? memset(PyByteArray_AsString(memory), 0, size) : NULL;
}

BINDGEN_COLD void* make_layout(PyObject* rows) {
  bindgen_part *layout = lasting_zeros((Py_SIZE(rows) + 1) * sizeof *layout), *part = layout;
  for (Py_ssize_t place = 0; layout && place < Py_SIZE(rows); place++, part++) {
    if (!PyArg_ParseTuple(PyTuple_GetItem(rows, place), "IIII", &part->shape, &part->offset,
                          &part->size, &part->inner))
      return NULL;
  }
  return layout;
}

BINDGEN_COLD void* make_watch_plan(PyObject* row) {
  bindgen_watch_plan* plan = lasting_zeros(sizeof *plan);
  PyObject *members, *otherwise, *below, *extents, *through;
  if (!plan || !PyArg_ParseTuple(row, "ikkKObbbbbOKOOO", &plan->ending, &plan->size, &plan->offset,
                                 &plan->mask, &members, &plan->follows, &plan->is_vector,
                                 &plan->is_sole, &plan->is_tested, &plan->is_for_loop, &otherwise,
                                 &plan->nested, &below, &extents, &through))
    return NULL;
  if (Py_SIZE(members) && !(plan->members = make_layout(members))) return NULL;
  if (Py_SIZE(below) && !(plan->below = make_layout(below))) return NULL;
  if (Py_SIZE(extents) && !(plan->extents = make_layout(extents))) return NULL;
  if (Py_SIZE(through) && !(plan->through = make_layout(through))) return NULL;
  return otherwise == Py_None || (plan->otherwise = make_watch_plan(otherwise)) ? plan : NULL;
}

static inline const bindgen_part* layout_of(PyObject* rows) { return table_of(rows, make_layout); }

static inline const bindgen_watch_plan* watch_plan_of(PyObject* row) {
  return table_of(row, make_watch_plan);
}

static inline uint64_t mixed(uint64_t digest, uint64_t word) {
  digest = (digest ^ word) * 0x9e3779b97f4a7c15;
  return digest ^ digest >> 29;
}

typedef struct {
  bindgen_walk walk;
  uint64_t digest;
} bindgen_hashing_walk;

static void hash_word(bindgen_walk* walk, uintptr_t word) {
  ((bindgen_hashing_walk*)walk)->digest = mixed(((bindgen_hashing_walk*)walk)->digest, word);
}

/* Of about the first `most` words. It is zero if they all are. */
BINDGEN_APART uint64_t fingerprint_of(const bindgen_part* layout, uintptr_t start, size_t most) {
  bindgen_hashing_walk hashing = {{hash_word, 0, most}};
  walk_layout(layout, start, &hashing.walk);
  return hashing.digest;
}

/* Some memory that an object may point into, or just past. */
typedef struct {
  uintptr_t start, end;
  /* Where its user has it. */
  Py_ssize_t place;
  /* The furthest end of those that start no later. */
  uintptr_t furthest;
  size_t sightings;
  char is_reached;
} bindgen_extent;

typedef struct {
  bindgen_walk walk;
  bindgen_extent* extents;
  size_t count;
  /* For a tree: the layout of each member, and how much deeper the walk may go. */
  const bindgen_part* below;
  int depth;
} bindgen_marking_walk;

static int compare_extents(const void* first, const void* second) {
  const bindgen_extent *a = first, *b = second;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  if (a->end != b->end) return a->end < b->end ? -1 : 1;
  return a->place < b->place ? -1 : 1;
}

static void mark_word(bindgen_walk* walk, uintptr_t word) {
  bindgen_extent* extents = ((bindgen_marking_walk*)walk)->extents;
  size_t low = 0, high = word ? ((bindgen_marking_walk*)walk)->count : 0;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (extents[middle].start <= word) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  while (low-- && extents[low].furthest >= word) {
    /* A word that is found many times marks its extents only once. */
    if (extents[low].start == word && extents[low].sightings++) break;
    extents[low].is_reached |= extents[low].end >= word;
  }
}

enum { LARGEST_TREE = 100000, DEEPEST_TREE = 200 };

static void mark_subtree(bindgen_walk* walk, uintptr_t member) {
  bindgen_marking_walk* marking = (bindgen_marking_walk*)walk;
  mark_word(walk, member);
  if (member && marking->depth-- > 0) walk_layout(marking->below, member, walk);
  marking->depth += member != 0;
}

/* Sorts the extents, and marks those that the object points into. Returns the words that it read.
 */
BINDGEN_APART size_t mark_reached(const bindgen_part* layout, uintptr_t start,
                                  bindgen_extent* extents, size_t count) {
  if (count > 2 * BINDGEN_FEW_POINTERS) qsort(extents, count, sizeof *extents, compare_extents);
  for (size_t place = 1; place < count; place++) {
    for (bindgen_extent* each = &extents[place];
         each > extents && compare_extents(each - 1, each) > 0; each--) {
      bindgen_extent later = each[-1];
      each[-1] = *each, *each = later;
    }
  }
  for (uintptr_t place = 0, furthest = 0; place < count; place++)
    extents[place].furthest = furthest = Py_MAX(furthest, extents[place].end);
  bindgen_marking_walk marking = {{mark_word, 0, SIZE_MAX}, extents, count};
  walk_layout(layout, start, &marking.walk);
  return marking.walk.visited;
}

/* Goes on from `mark_reached` to the members of the members, and so on. */
BINDGEN_APART void mark_below(const bindgen_part* layout, const bindgen_part* below,
                              uintptr_t start, bindgen_extent* extents, size_t count) {
  bindgen_marking_walk marking = {
      {mark_subtree, 0, LARGEST_TREE}, extents, count, below, DEEPEST_TREE};
  walk_layout(layout, start, &marking.walk);
}
