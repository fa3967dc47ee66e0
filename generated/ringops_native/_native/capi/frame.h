/* What the words of one call point at, and the messages that are written there. */
#pragma once
#include "classes.h"
#include "tensors.h"
#include "tokens.h"

/* What a frame has of an object: a reference, and perhaps a use of a Hold, a token's share, or the
 * reservation of a hand-over. */
enum { HAS_REFERENCE, HAS_WRAPPER, HAS_USE, HAS_SHARE, HAS_RESERVATION };

typedef struct {
  PyObject* object;
  int has;
  /* A wrapper's address when it was converted. */
  uintptr_t pointer;
} bindgen_item;

typedef struct bindgen_open_array {
  bindgen_array array;
  struct bindgen_open_array* next;
} bindgen_open_array;

typedef union bindgen_block {
  union bindgen_block* next;
  long double alignment;
} bindgen_block;

enum { FIRST_ITEMS = 16, FRAME_SPACE = 2048 };

typedef struct {
  /* What `kept` is to a Python wrapper. */
  bindgen_item* items;
  Py_ssize_t count, capacity;
  bindgen_open_array* arrays;
  bindgen_block* blocks;
  size_t space_used;
  unsigned long closings;
  /* Set while converting an argument whose memory must outlast the frame. */
  int is_keeping;
  bindgen_item first_items[FIRST_ITEMS];
  _Alignas(16) char space[FRAME_SPACE];
} bindgen_frame;

BINDGEN_INLINE void open_frame(bindgen_frame* frame) {
  frame->items = frame->first_items;
  frame->capacity = FIRST_ITEMS;
  frame->count = frame->space_used = frame->is_keeping = 0;
  frame->arrays = NULL;
  frame->blocks = NULL;
  frame->closings = runtime.state->closings;
}

BINDGEN_APART void empty_frame(bindgen_frame* frame) {
  while (frame->count) {
    const bindgen_item* item = &frame->items[--frame->count];
    if (item->has == HAS_USE) end_use((bindgen_hold*)item->object);
    if (item->has == HAS_SHARE && !--((bindgen_token*)item->object)->shares)
      release_token((bindgen_token*)item->object);
    if (item->has == HAS_RESERVATION) end_reservation((bindgen_token*)item->object);
    Py_DECREF(item->object);
  }
  if (frame->items != frame->first_items) PyMem_Free(frame->items);
  for (; frame->arrays; frame->arrays = frame->arrays->next) close_array(&frame->arrays->array);
  for (bindgen_block* block; (block = frame->blocks); PyMem_Free(block))
    frame->blocks = block->next;
}

BINDGEN_INLINE void close_frame(bindgen_frame* frame) {
  if (frame->count || frame->arrays || frame->blocks) empty_frame(frame);
}

BINDGEN_COLD int grow_items(bindgen_frame* frame) {
  int is_first = frame->items == frame->first_items;
  bindgen_item* items =
      PyMem_Realloc(is_first ? NULL : frame->items, 4 * frame->capacity * sizeof *items);
  if (!items) return PyErr_NoMemory(), 0;
  if (is_first) memcpy(items, frame->first_items, sizeof frame->first_items);
  frame->items = items;
  frame->capacity *= 4;
  return 1;
}

static inline int add_item(bindgen_frame* frame, void* object, int has, uintptr_t pointer) {
  if (BINDGEN_RARELY(frame->count == frame->capacity) && !grow_items(frame)) return 0;
  frame->items[frame->count++] = (bindgen_item){Py_NewRef(object), has, pointer};
  return 1;
}

/* Takes over the reference, which may be null. */
static int add_new(bindgen_frame* frame, void* object) {
  int added = object && add_item(frame, object, HAS_REFERENCE, 0);
  Py_XDECREF((PyObject*)object);
  return added;
}

static inline int add_wrapper(bindgen_frame* frame, PyObject* wrapper) {
  return add_item(frame, wrapper, HAS_WRAPPER, ((bindgen_object*)wrapper)->pointer);
}

/* The call holds a share of the token, so that native claims need no GIL. */
static int add_share(bindgen_frame* frame, bindgen_token* token) {
  if (!add_item(frame, token, HAS_SHARE, 0)) return 0;
  count_token(token);
  retain_token(token);
  return 1;
}

/* Takes over what a Python codec has kept, with the uses that it began. */
BINDGEN_APART int add_kept(bindgen_frame* frame, PyObject* kept) {
  int added = 1;
  for (Py_ssize_t place = 0; place < Py_SIZE(kept); place++) {
    PyObject* item = PyList_GetItem(kept, place);
    bindgen_token* token = is_token(item) ? (bindgen_token*)item : NULL;
    added &= token && token->role <= BINDGEN_CALLABLE
                 ? add_share(frame, token)
                 : add_item(frame, item,
                            is_hold(item)                          ? HAS_USE
                            : token && token->role == BINDGEN_LOCK ? HAS_RESERVATION
                                                                   : HAS_REFERENCE,
                            0);
  }
  return added;
}

BINDGEN_APART void* allocate_block(bindgen_frame* frame, size_t size) {
  bindgen_block* block = PyMem_Malloc(sizeof *block + size);
  if (!block) return PyErr_NoMemory();
  block->next = frame->blocks;
  frame->blocks = block;
  return block + 1;
}

BINDGEN_INLINE void* allocate_for_call(bindgen_frame* frame, size_t size) {
  size = (size + 15) & ~(size_t)15;
  if (BINDGEN_RARELY(size > FRAME_SPACE - frame->space_used)) return allocate_block(frame, size);
  return frame->space + (frame->space_used += size) - size;
}

BINDGEN_APART void* allocate_to_keep(bindgen_frame* frame, size_t size) {
  PyObject* memory = PyByteArray_FromStringAndSize(NULL, size + 32);
  return add_new(frame, memory) ? (void*)(((uintptr_t)PyByteArray_AsString(memory) + 15) & ~15)
                                : NULL;
}

/* Memory that lasts as long as the frame, or if it `is_keeping`, as long as the argument is kept.
 */
BINDGEN_INLINE void* allocate(bindgen_frame* frame, size_t size) {
  return BINDGEN_RARELY(frame->is_keeping) ? allocate_to_keep(frame, size)
                                           : allocate_for_call(frame, size);
}

BINDGEN_INLINE void* allocate_zeros(bindgen_frame* frame, size_t size) {
  void* memory = allocate(frame, size);
  return memory ? memset(memory, 0, size) : NULL;
}

static void close_kept_array(PyObject* capsule) {
  bindgen_array* array = PyCapsule_GetPointer(capsule, NULL);
  close_array(array);
  PyMem_Free(array);
}

BINDGEN_APART bindgen_array* open_kept_array(bindgen_frame* frame, PyObject* value) {
  bindgen_array* array = PyMem_Malloc(sizeof *array);
  if (!array || !open_array(value, array)) return PyMem_Free(array), NULL;
  return add_new(frame, PyCapsule_New(array, NULL, close_kept_array)) ? array : NULL;
}

/* Null, perhaps with an exception, if C cannot read it. */
static bindgen_array* add_array(bindgen_frame* frame, PyObject* value) {
  if (BINDGEN_RARELY(frame->is_keeping)) return open_kept_array(frame, value);
  bindgen_open_array* opened = allocate(frame, sizeof *opened);
  if (!opened || !open_array(value, &opened->array)) return NULL;
  opened->next = frame->arrays;
  frame->arrays = opened;
  return &opened->array;
}

/* Converting one argument may run code that closes another. Returns the place of such a wrapper. */
BINDGEN_APART Py_ssize_t find_closed(bindgen_frame* frame) {
  for (Py_ssize_t place = 0; place < frame->count; place++) {
    const bindgen_item* item = &frame->items[place];
    const bindgen_object* wrapper = (bindgen_object*)item->object;
    if (item->has == HAS_WRAPPER && (wrapper->pointer != item->pointer || !is_open(wrapper)))
      return place;
  }
  frame->closings = runtime.state->closings;
  return -1;
}

/* Begins a use of every object, for a call during which other Python code can run. */
BINDGEN_APART int begin_uses(bindgen_frame* frame) {
  for (Py_ssize_t place = 0, count = frame->count; place < count; place++) {
    if (frame->items[place].has != HAS_WRAPPER) continue;
    bindgen_object* wrapper = (bindgen_object*)frame->items[place].object;
    Py_ssize_t roots = wrapper->roots ? Py_SIZE(wrapper->roots) : 0;
    for (Py_ssize_t at = -1; at < roots; at++) {
      bindgen_object* owner =
          at < 0 ? wrapper : (bindgen_object*)PyTuple_GetItem(wrapper->roots, at);
      if (!ensure_hold(owner) || (owner->hold && !add_item(frame, owner->hold, HAS_USE, 0)))
        return 0;
      if (owner->hold) owner->hold->uses++;
    }
  }
  return 1;
}

/* Raises if an object is closed. If it `counts`, none can be destroyed until the frame is closed.
   On failure, `failed` may get the place of the item at fault. */
static int secure_frame(bindgen_frame* frame, int counts, Py_ssize_t* failed) {
  if (counts && !begin_uses(frame)) return 0;
  if (BINDGEN_LIKELY(frame->closings == runtime.state->closings)) return 1;
  if ((*failed = find_closed(frame)) < 0) return 1;
  if (check_open((bindgen_object*)frame->items[*failed].object))
    PyErr_SetString(PyExc_ValueError, "this object was initialised again during the call");
  return 0;
}

/* The items from `start` to `end`, as the list that a Python wrapper would have. */
BINDGEN_APART PyObject* kept_between(bindgen_frame* frame, Py_ssize_t start, Py_ssize_t end) {
  PyObject* kept = PyList_New(0);
  for (Py_ssize_t place = start; kept && place < end; place++) {
    const bindgen_item* item = &frame->items[place];
    if (item->has == HAS_WRAPPER ? !add_holds(kept, (bindgen_object*)item->object)
                                 : PyList_Append(kept, item->object) < 0)
      Py_CLEAR(kept);
  }
  return kept;
}

/* A message being written. It starts in memory that its maker gives, and moves to the heap. */
typedef struct {
  char *start, *next, *end;
  bindgen_frame* frame;
  bindgen_block* block;
} bindgen_writer;

BINDGEN_APART int grow_message(bindgen_writer* out, size_t size) {
  size_t used = out->next - out->start, capacity = 2 * used + size + 64;
  bindgen_block* block = PyMem_Realloc(out->block, sizeof *block + capacity);
  if (!block) return PyErr_NoMemory(), 0;
  if (!out->block) memcpy(block + 1, out->start, used);
  *out = (bindgen_writer){(char*)(block + 1), (char*)(block + 1) + used,
                          (char*)(block + 1) + capacity, out->frame, block};
  return 1;
}

BINDGEN_INLINE int reserve(bindgen_writer* out, size_t size) {
  return BINDGEN_LIKELY(size <= (size_t)(out->end - out->next)) || grow_message(out, size);
}

/* Writes the first `size` bytes of a word. */
BINDGEN_INLINE int put_bits(bindgen_writer* out, uint64_t word, int size) {
  if (!reserve(out, sizeof word)) return 0;
  memcpy(out->next, &word, sizeof word);
  out->next += size;
  return 1;
}

BINDGEN_INLINE int put_word(bindgen_writer* out, uint64_t word) {
  return put_bits(out, word, sizeof word);
}

static inline int put_bytes(bindgen_writer* out, const void* data, size_t size) {
  if (!reserve(out, size)) return 0;
  if (size) memcpy(out->next, data, size);
  out->next += size;
  return 1;
}

/* Gives the frame any memory that the message took from the heap. */
static inline void end_message(bindgen_writer* out) {
  if (BINDGEN_LIKELY(!out->block)) return;
  out->block->next = out->frame->blocks;
  out->frame->blocks = out->block;
}

typedef struct {
  const char *next, *end;
  bindgen_lenders* lenders;
  /* Set for the items of a const range. */
  int is_const;
} bindgen_reader;

BINDGEN_INLINE uint64_t peek_word(const bindgen_reader* in, int place) {
  uint64_t word;
  memcpy(&word, in->next + place * sizeof word, sizeof word);
  return word;
}

BINDGEN_INLINE uint64_t take_word(bindgen_reader* in) {
  uint64_t word = peek_word(in, 0);
  in->next += sizeof word;
  return word;
}
