/* Objects: by value, by reference, and through raw and smart pointers. */
#pragma once
#include "containers.h"

/* Python alone can examine an exception, or an object whose class has no table. */
enum { ONLY_PYTHON_KNOWS = -3 };

BINDGEN_INLINE int is_of_class(PyObject* value, const bindgen_class* kind) {
  return !is_of_plain_type(value) && PyObject_TypeCheck(value, kind->python);
}

static inline int rank_object(const bindgen_form* form, PyObject* value) {
  const bindgen_class* wanted = *form->kind;
  if (value == Py_None) return form->nullable ? BINDGEN_CONVERTED : NO_MATCH;
  if (is_of_plain_type(value)) return NO_MATCH;
  if (!is_wrapper(value)) return PyExceptionInstance_Check(value) ? ONLY_PYTHON_KNOWS : NO_MATCH;
  bindgen_object* wrapper = (bindgen_object*)value;
  const bindgen_class* kind = kind_of(wrapper);
  if (!kind) return ONLY_PYTHON_KNOWS;
  const bindgen_base* base = kind == wanted ? NULL : find_base(kind, wanted);
  int is_const = is_const_as(wrapper, base);
  if ((kind != wanted && !base) || is_const > form->is_const) return NO_MATCH;
  return BINDGEN_EXACT + 2 * (kind->base_count - wanted->base_count) + (is_const != form->is_const);
}

/* As in C++, one conversion does not lead to another. An array counts as its class. */
static int rank_unconverted(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  int rank = rank_object(form, value);
  if (rank != NO_MATCH || !form->array || is_of_class(value, *form->kind)) return rank;
  return plus(rank_value(form->array, value, ranking), BINDGEN_CONVERTED);
}

static int rank_reference(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  int rank = rank_object(form, value);
  if (rank == ONLY_PYTHON_KNOWS) return rank_in_python(form, value, ranking);
  const bindgen_class* kind = *form->kind;
  if (rank >= 0 || !form->converts || !kind->implicit || is_of_class(value, kind)) return rank;
  for (bindgen_form* const* source = kind->implicit; *source; source++) {
    int cost = (*source)->converts ? rank_unconverted(*source, value, ranking)
                                   : rank_value(*source, value, ranking);
    if (cost == RANK_FAILED) return cost;
    if (cost >= 0 && (rank < 0 || cost < rank)) rank = cost;
  }
  return plus(rank, BINDGEN_CONSTRUCTED);
}

extern const bindgen_codec bindgen_SharedArray __attribute__((visibility("hidden")));

/* What an implicit constructor makes of `value`, or else `value`. The frame has the reference. */
BINDGEN_APART PyObject* coerce(bindgen_form* form, PyObject* value, bindgen_frame* frame) {
  PyObject* python = (PyObject*)(*form->kind)->python;
  if (is_of_class(value, *form->kind)) return value;
  int rank = rank_reference(form, value, &(bindgen_ranking){0});
  if (rank < BINDGEN_CONSTRUCTED) return rank == RANK_FAILED ? NULL : value;
  const bindgen_type_data* data = data_of(python);
  PyObject* made = data->call ? data->call(python, &value, 1, NULL)
                              : PyObject_CallFunctionObjArgs(python, value, NULL);
  if (made && form->codec == &bindgen_SharedArray &&
      !succeeded(
          call_and_drop(attribute(python_codec(form), "note_copy"), PyTuple_Pack(2, value, made))))
    Py_CLEAR(made);
  if (!made) return NULL;
  /* As a wrapper in use, it is kept by its Hold, as the wrappers that users make are. */
  int added = data->call || is_wrapper(made) ? add_wrapper(frame, made)
                                             : add_item(frame, made, HAS_REFERENCE, 0);
  Py_DECREF(made);
  return added ? made : NULL;
}

static int write_reference(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  uintptr_t address = object_address(*form->kind, value, form->is_const);
  if (BINDGEN_LIKELY(address)) return add_wrapper(out->frame, value) && put_word(out, address);
  if (value == Py_None && form->nullable) return put_word(out, 0);
  if (form->converts) {
    PyObject* made = coerce(form, value, out->frame);
    if (!made) return 0;
    if (made != value && (address = object_address(*form->kind, made, form->is_const)))
      return put_word(out, address);
    value = made;
  }
  return write_in_python(form, value, out);
}

static PyObject* read_reference(bindgen_form* form, bindgen_reader* in) {
  uintptr_t pointer = peek_word(in, 0);
  bindgen_class* kind = pointer ? most_derived(*form->kind, &pointer) : NULL;
  if (kind && kind->is_error) return read_in_python(form, in);
  take_word(in);
  return kind ? lend(kind, pointer, form->lasts ? &(bindgen_lenders){0} : in->lenders,
                     form->is_const | in->is_const)
              : Py_NewRef(Py_None);
}

BINDGEN_CODEC(Reference, AS_WORD, rank_reference, write_reference, read_reference);

/* Whether the fields that are read through a wrapper are const. */
static inline int is_const_whole(const bindgen_object* whole) {
  return whole->kind && whole->kind->is_pointer ? whole->kind->points_at_const : whole->is_const;
}

static PyObject* read_member(bindgen_form* form, bindgen_reader* in) {
  PyObject* whole = in->lenders->items[0];
  if ((*form->kind)->is_error || !is_wrapper(whole)) return read_in_python(form, in);
  return wrap_lent(*form->kind, take_word(in), in->lenders, is_const_whole((bindgen_object*)whole));
}

BINDGEN_CODEC(Member, AS_WORD, rank_reference, write_reference, read_member);

static int rank_pointer(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  int rank = rank_object(form, value);
  if (rank >= 0) return rank;
  int is_array = (PyList_Check(value) || PyTuple_Check(value)) && (*form->kind)->copies_as_bytes;
  if (rank == NO_MATCH && !is_array && !is_cffi_value(value)) return NO_MATCH;
  return rank_in_python(form, value, ranking);
}

/* Whether each item is an open object of a class that copies as bytes. */
static int is_struct_array(const bindgen_form* form, PyObject* value, int is_const) {
  const bindgen_class* kind = *form->kind;
  if (!is_list_or_tuple(value) || !kind->copies_as_bytes || !kind->size) return 0;
  int fits = 1;
  for (Py_ssize_t place = 0; fits && place < Py_SIZE(value); place++) {
    PyObject* item = item_at(value, place);
    fits = Py_TYPE(item) == kind->python && object_address(kind, item, is_const);
    Py_DECREF(item);
  }
  return fits;
}

/* The address of a copy of the structs, or 0. */
BINDGEN_APART uintptr_t copy_structs(bindgen_form* form, PyObject* items, bindgen_frame* frame) {
  size_t size = (*form->kind)->size(0), count = Py_SIZE(items);
  uintptr_t memory = (uintptr_t)allocate(frame, size * (count + 1));
  /* Alignment divides size, so a multiple of the size's lowest bit is aligned. */
  uintptr_t start = memory + -memory % (size & -size);
  for (size_t place = 0; start && place < count; place++) {
    PyObject* item = item_at(items, place);
    memcpy((char*)start + place * size, (void*)((bindgen_object*)item)->pointer, size);
    if (!add_wrapper(frame, item)) start = 0;
    Py_DECREF(item);
  }
  return start;
}

static int write_pointer(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (BINDGEN_LIKELY(!is_struct_array(form, value, 1))) return write_reference(form, value, out);
  uintptr_t start = copy_structs(form, value, out->frame);
  return start && put_word(out, start);
}

static int settle_pointer(bindgen_form* form, PyObject* value, uintptr_t word,
                          bindgen_lenders* lenders) {
  if (!PyList_Check(value) && !PyTuple_Check(value)) return 1;
  if (!is_struct_array(form, value, 0)) return settle_in_python(form, value, word, lenders);
  size_t size = (*form->kind)->size(0);
  for (Py_ssize_t place = 0; place < Py_SIZE(value); place++) {
    PyObject* item = item_at(value, place);
    memcpy((void*)((bindgen_object*)item)->pointer, (char*)word + place * size, size);
    Py_DECREF(item);
  }
  return 1;
}

static PyObject* read_pointer(bindgen_form* form, bindgen_reader* in) {
  PyObject* lent = read_reference(form, in);
  if (lent && Py_TYPE(lent) == (*form->kind)->python && !(*form->kind)->is_error)
    ((bindgen_object*)lent)->is_pointee |= !is_owner((bindgen_object*)lent);
  return lent;
}

BINDGEN_CODEC(Pointer, AS_WORD, rank_pointer, write_pointer, read_pointer,
              .settle = settle_pointer);

static int settle_file(bindgen_form* form, PyObject* value, uintptr_t word,
                       bindgen_lenders* lenders) {
  return !word || is_wrapper(value) || settle_in_python(form, value, word, lenders);
}

BINDGEN_CODEC(File, AS_WORD, rank_in_python, write_reference, read_pointer, .settle = settle_file);

static PyObject* read_object(bindgen_form* form, bindgen_reader* in) {
  bindgen_class* kind = *form->kind;
  if (BINDGEN_RARELY(kind->is_error)) return read_in_python(form, in);
  uintptr_t pointer = take_word(in);
  bindgen_object* wrapper = pointer ? new_wrapper(kind, pointer) : NULL;
  if (!wrapper) return PyErr_NoMemory();
  wrapper->is_const = form->frozen;
  own(wrapper, kind, pointer, (bindgen_destructor)form->release);
  if (form->borrows && in->lenders->count && !borrow_needed(wrapper, in->lenders))
    Py_CLEAR(wrapper);
  return (PyObject*)wrapper;
}

BINDGEN_CODEC(Value, AS_WORD, rank_reference, write_reference, read_object);

/* A wrapper of the most derived class, which owns nothing yet. Null with no exception if Python
   has to make it. */
static bindgen_object* wrap_owned(bindgen_form* form, uintptr_t pointer) {
  bindgen_class* kind = most_derived(*form->kind, &pointer);
  if (kind->is_error || python_object(kind, pointer)) return NULL;
  bindgen_object* wrapper = new_wrapper(kind, pointer);
  if (wrapper) wrapper->is_const = form->is_const;
  return wrapper;
}

/* Also reads a `unique_ptr`, which alone keeps its makers. */
static PyObject* adopt(bindgen_form* form, bindgen_reader* in, int keeps_makers) {
  uintptr_t pointer = peek_word(in, 0);
  if (!pointer) return take_word(in), Py_NewRef(Py_None);
  bindgen_object* wrapper = wrap_owned(form, pointer);
  if (!wrapper) return PyErr_Occurred() ? NULL : read_in_python(form, in);
  own(wrapper, *form->kind, take_word(in), (bindgen_destructor)form->release);
  if (keeps_makers && in->lenders->count && !keep_makers(wrapper, in->lenders)) Py_CLEAR(wrapper);
  return (PyObject*)wrapper;
}

/* The box is the release's target. It and the lenders, which are the context, outlast that. */
BINDGEN_APART PyObject* adopt_box(bindgen_form* form, bindgen_reader* in) {
  bindgen_object* wrapper = wrap_owned(form, *(uintptr_t*)peek_word(in, 0));
  if (!wrapper) return PyErr_Occurred() ? NULL : read_in_python(form, in);
  uintptr_t box = take_word(in);
  own(wrapper, *form->kind, box, (bindgen_destructor)form->release);
  bindgen_hold* memory = ensure_hold(wrapper) ? new_hold(NULL, box, 1, NULL) : NULL;
  int is_kept = memory && keep_hold(wrapper->hold, memory);
  if (is_kept) memory->destroy = bindgen_free;
  Py_XDECREF((PyObject*)memory);
  if (!is_kept || !keep_makers(wrapper, in->lenders)) Py_CLEAR(wrapper);
  return (PyObject*)wrapper;
}

static PyObject* read_owned(bindgen_form* form, bindgen_reader* in) {
  PyObject* owned = form->is_boxed && peek_word(in, 0) ? adopt_box(form, in) : adopt(form, in, 0);
  if (owned && Py_TYPE(owned) == (*form->kind)->python && !(*form->kind)->is_error)
    ((bindgen_object*)owned)->is_pointee = 1;
  return owned;
}

BINDGEN_CODEC(Owned, AS_WORD, rank_pointer, write_pointer, read_owned);

/* The share of a `shared_ptr` that stands for the object alone, or 0. */
static uintptr_t sole_share(const bindgen_object* wrapper) {
  if (wrapper->roots || wrapper->link) return 0;
  if (wrapper->destroy) return wrapper->shared ? wrapper->target : 0;
  return wrapper->hold && wrapper->hold->shared && !has_needs(wrapper->hold) ? wrapper->hold->target
                                                                             : 0;
}

/* The object depends on Python's, so native code must hold on to those as well. */
BINDGEN_APART bindgen_token* keeper_of(PyObject* wrapper, bindgen_frame* frame) {
  bindgen_token* token = new_token(BINDGEN_KEEPER, NULL);
  PyObject* roots = token ? find_roots(&wrapper, 1) : NULL;
  PyObject* kept = roots ? PySequence_List(roots) : NULL;
  if (kept && !add_holds(kept, (bindgen_object*)wrapper)) Py_CLEAR(kept);
  int made =
      kept && keep_new(hold_of_token(token), Py_NewRef(Py_None), kept) && add_share(frame, token);
  Py_XDECREF(roots);
  Py_XDECREF((PyObject*)token);
  return made ? token : NULL;
}

static int write_shared(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  uintptr_t address = object_address(*form->kind, value, form->is_const), owner = 0;
  bindgen_token* token = NULL;
  if (!address && !(value == Py_None && form->nullable)) return write_in_python(form, value, out);
  if (address &&
      (!add_wrapper(out->frame, value) ||
       (!(owner = sole_share((bindgen_object*)value)) && !(token = keeper_of(value, out->frame)))))
    return 0;
  return put_word(out, address) && put_word(out, owner) && put_word(out, (uintptr_t)token);
}

static PyObject* read_shared(bindgen_form* form, bindgen_reader* in) {
  uintptr_t pointer = peek_word(in, 0), owner = peek_word(in, 1);
  bindgen_object* wrapper = pointer ? wrap_owned(form, pointer) : NULL;
  if (pointer && !wrapper) return PyErr_Occurred() ? NULL : read_in_python(form, in);
  take_word(in), take_word(in);
  if (!pointer) Py_RETURN_NONE;
  own_share(wrapper, owner, 1);
  if (in->lenders->count && !keep_makers(wrapper, in->lenders)) Py_CLEAR(wrapper);
  return (PyObject*)wrapper;
}

BINDGEN_CODEC(Shared, AS_MESSAGE, rank_reference, write_shared, read_shared);

static int rank_unique(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  int rank = rank_object(form, value);
  /* An overload that only borrows the object is the safer guess. */
  return rank == ONLY_PYTHON_KNOWS ? rank_in_python(form, value, ranking) : plus(rank, 2);
}

/* Whether `delete` on a pointer to `wanted` is the way to end it. */
static int may_hand_over(const bindgen_object* wrapper, const bindgen_class* wanted) {
  const bindgen_hold* hold = wrapper->hold;
  bindgen_destructor destroy = hold ? hold->destroy : wrapper->destroy;
  if (!destroy ||
      (wrapper->kind != wanted && (!wanted->virtual_destructor || wrapper->kind->is_pointer)))
    return 0;
  return (hold ? hold->shared : wrapper->shared) || destroy == wrapper->kind->destroy ||
         destroy == wanted->destroy;
}

static int write_unique(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (value == Py_None && form->nullable)
    return put_bytes(out, (uint64_t[3]){0}, 3 * sizeof(uint64_t));
  uintptr_t address = object_address(*form->kind, value, form->is_const);
  if (!address || !kind_of((bindgen_object*)value) ||
      !may_hand_over((bindgen_object*)value, *form->kind))
    return write_in_python(form, value, out);
  bindgen_token* token =
      add_wrapper(out->frame, value) ? new_token(BINDGEN_HAND_OVER, value) : NULL;
  const bindgen_object* wrapper = (bindgen_object*)value;
  const bindgen_hold* hold = wrapper->hold;
  uintptr_t owner = hold ? hold->shared * hold->target : wrapper->shared * wrapper->target;
  return add_new(out->frame, token) && put_word(out, address) && put_word(out, (uintptr_t)token) &&
         put_word(out, owner);
}

static PyObject* read_unique(bindgen_form* form, bindgen_reader* in) { return adopt(form, in, 1); }

BINDGEN_CODEC(Unique, AS_MESSAGE, rank_unique, write_unique, read_unique);
