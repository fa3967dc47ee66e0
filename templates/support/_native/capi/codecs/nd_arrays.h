/* NumPy arrays, for classes under an `array` rule and for `arrays = "numpy"`. */
#pragma once
#include "../../linking/pins.h"
#include "buffers.h"

/* The place of a tensor's element type among the form's, or -1. */
static int element_in(const bindgen_form* form, const bindgen_tensor* tensor) {
  for (int place = 0; place < form->item_count; place++) {
    const bindgen_form* item = form->items[place];
    if (tensor->code == code_of(item) && tensor->bits == 8 * size_of(item)) return place;
  }
  return -1;
}

static inline int has_extent(const bindgen_form* form, int axis, int64_t extent) {
  return !form->ndim || form->extents[axis] < 0 || form->extents[axis] == extent;
}

/* Whether it passes as it is. */
static int fits_nd_array(const bindgen_form* form, const bindgen_array* array) {
  const bindgen_tensor* tensor = &array->tensor;
  int fits = (form->ndim ? tensor->ndim == form->ndim : tensor->ndim > 0) && is_on_host(tensor) &&
             element_in(form, tensor) >= 0 && is_aligned(tensor) &&
             array->readonly <= form->is_const;
  for (int axis = 0; fits && axis < tensor->ndim; axis++)
    fits = has_extent(form, axis, array->shape[axis]);
  return fits;
}

/* Whether it is a list for an array of one axis, whose items convert as numbers do. */
static inline int is_flat_list(const bindgen_form* form, PyObject* value) {
  if (!is_list_or_tuple(value) || form->ndim != 1 || form->item_count != 1 || !form->is_const)
    return 0;
  PyObject* first = Py_SIZE(value) ? item_at(value, 0) : Py_NewRef(Py_None);
  Py_DECREF(first);
  return is_scalar(first) && has_extent(form, 0, Py_SIZE(value)) &&
         code_of(form->items[0]) != BINDGEN_COMPLEX;
}

static int rank_nd_array(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (is_flat_list(form, value))
    return plus(worst_rank(value, form->items[0], NULL, ranking), BINDGEN_PROMOTED);
  if (!is_list_or_tuple(value) && !may_be_array(value)) return NO_MATCH;
  bindgen_array array;
  if (!is_list_or_tuple(value) && open_array(value, &array)) {
    int fits = fits_nd_array(form, &array), is_misshapen = 0;
    for (int axis = 0; array.tensor.ndim == form->ndim && axis < form->ndim; axis++)
      is_misshapen |= !has_extent(form, axis, array.shape[axis]);
    close_array(&array);
    if (fits || is_misshapen) return fits ? BINDGEN_EXACT + form->is_const : NO_MATCH;
  }
  drop_error();
  return rank_in_python(form, value, ranking);
}

static int write_flat_list(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  uintptr_t address;
  int size = size_of(form->items[0]);
  int64_t count =
      measure(&(bindgen_form){.item = form->items[0], .is_const = 1}, value, out->frame, &address);
  const uint64_t words[] = {address, 1, 0, size, 0, 0, count, size};
  return count >= 0 && put_bytes(out, words, sizeof words);
}

/* The token by which native code holds on to an array. */
BINDGEN_APART bindgen_token* keeper_of_array(PyObject* array, bindgen_frame* frame) {
  bindgen_token* token = new_token(BINDGEN_KEEPER, NULL);
  PyObject* kept = token ? Py_BuildValue("[O]", array) : NULL;
  int made =
      kept && keep_new(hold_of_token(token), Py_NewRef(Py_None), kept) && add_share(frame, token);
  Py_XDECREF((PyObject*)token);
  return made ? token : NULL;
}

static int write_nd_array(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  /* Any other object has to stay exported as well. */
  if (form->keeps && Py_TYPE(value) != numpy_array_type) return write_in_python(form, value, out);
  if (is_flat_list(form, value)) return write_flat_list(form, value, out);
  const bindgen_array* array = is_list_or_tuple(value) ? NULL : add_array(out->frame, value);
  if (!array || !fits_nd_array(form, array)) return write_in_python(form, value, out);
  bindgen_token* keeper = NULL;
  if (form->keeps && !(keeper = keeper_of_array(value, out->frame))) return 0;
  const bindgen_tensor* tensor = &array->tensor;
  uint64_t size = tensor->bits / 8;
  const uint64_t head[] = {tensor->data,
                           tensor->ndim,
                           element_in(form, tensor),
                           size,
                           array->readonly ? BINDGEN_READ_ONLY_ARRAY : 0,
                           (uintptr_t)keeper};
  int written = put_bytes(out, head, sizeof head) &&
                put_bytes(out, array->shape, tensor->ndim * sizeof *array->shape);
  for (int axis = 0; written && axis < tensor->ndim; axis++)
    written = put_word(out, array->strides[axis] * size);
  return written;
}

/* The places of these in NumPy's table of C functions are part of its ABI. */
enum { NUMPY_ARRAY_TYPE = 2, NUMPY_NEW_FROM_DESCR = 94, NUMPY_SET_BASE = 282 };
static void** numpy_functions;

/* The dtypes of the form's element types. The reference is borrowed. */
BINDGEN_COLD PyObject* find_dtypes(bindgen_form* form) {
  PyObject* found = python_codec(form) ? PyObject_CallMethod(form->python, "for_c", NULL) : NULL;
  if (!found || !(numpy_functions = PyCapsule_GetPointer(PyTuple_GetItem(found, 0), NULL)))
    return Py_XDECREF(found), NULL;
  form->found[0] = Py_NewRef(PyTuple_GetItem(found, 1));
  Py_DECREF(found);
  return form->found[0];
}

/* What a view keeps: the Holds of its roots. Null with no exception if Python has to decide. */
static PyObject* holds_of_roots(bindgen_lenders* lenders) {
  PyObject* roots = roots_of(lenders);
  PyObject* holds = roots ? PyList_New(0) : NULL;
  for (Py_ssize_t place = 0; holds && place < Py_SIZE(roots); place++) {
    bindgen_object* root = (bindgen_object*)PyTuple_GetItem(roots, place);
    int is_usual = is_wrapper((PyObject*)root) && root->role != BINDGEN_FOR_CALLBACK;
    if (!is_usual || !ensure_hold(root)) return Py_DECREF(holds), NULL;
    void* needed = root->role == BINDGEN_FOR_DISPLACED ? (void*)root : root->hold;
    if (needed && PyList_Append(holds, needed) < 0) Py_CLEAR(holds);
  }
  return holds;
}

/* What owns an array's memory, or pins it. Takes over the reference to `holds`. */
static PyObject* new_base(bindgen_package* package, uintptr_t data, uintptr_t owner,
                          PyObject* holds) {
  uintptr_t target = owner ? owner : add_pin(data);
  bindgen_destructor destroy = owner ? package->cpp->release_shared : remove_pin;
  bindgen_hold* base = target ? new_hold(destroy, target, !owner, package) : NULL;
  if (base && holds && Py_SIZE(holds) && !keep(base, Py_None, holds)) Py_CLEAR(base);
  Py_XDECREF(holds);
  return target ? (PyObject*)base : PyErr_NoMemory();
}

static PyObject* read_nd_array(bindgen_form* form, bindgen_reader* in) {
  uintptr_t data = peek_word(in, 0), owner = peek_word(in, 5);
  int64_t ndim = peek_word(in, 1), element = peek_word(in, 2), size = peek_word(in, 3);
  int follows = peek_word(in, 4) & BINDGEN_ELEMENTS_FOLLOW;
  PyObject* dtypes = form->found[0] ? form->found[0] : find_dtypes(form);
  PyObject* dtype = dtypes && element >= 0 ? PyTuple_GetItem(dtypes, element) : Py_None;
  /* A view of no memory, and a view that owns one thing and borrows another, are rare. */
  int is_usual =
      dtype != Py_None && (follows || (data && !(owner && in->lenders->count && form->borrows)));
  int is_lent = is_usual && !follows && !owner && in->lenders->count;
  PyObject* holds = is_lent ? holds_of_roots(in->lenders) : NULL;
  if (!is_usual || (is_lent && !holds)) return drop_error(), read_in_python(form, in);
  int is_const = form->is_const;
  if (form->follows_const && in->lenders->count && is_wrapper(in->lenders->items[0]))
    is_const |= is_const_whole((bindgen_object*)in->lenders->items[0]);
  Py_ssize_t axes[2 * ndim + 1];
  memcpy(axes, in->next + 6 * sizeof(uint64_t), 2 * ndim * sizeof *axes);
  in->next += (6 + 2 * ndim) * sizeof(uint64_t);
  PyObject* base = follows ? NULL : new_base(form->codec->package, data, owner, holds);
  if (!follows && !base) return NULL;
  typedef PyObject* (*constructor)(void*, PyObject*, int, Py_ssize_t*, Py_ssize_t*, void*, int,
                                   PyObject*);
  bindgen_numpy_array* array =
      (bindgen_numpy_array*)((constructor)numpy_functions[NUMPY_NEW_FROM_DESCR])(
          numpy_functions[NUMPY_ARRAY_TYPE], Py_NewRef(dtype), ndim, axes,
          follows ? NULL : axes + ndim, follows ? NULL : (void*)data, follows ? 0 : NUMPY_WRITABLE,
          NULL);
  if (!array) return Py_XDECREF(base), NULL;
  if (is_const | in->is_const) array->flags &= ~NUMPY_WRITABLE;
  if (follows) {
    for (int axis = 0; axis < ndim; axis++) size *= axes[axis];
    if (size) memcpy(array->data, in->next, size);
    in->next += size;
  } else if (((int (*)(void*, PyObject*))numpy_functions[NUMPY_SET_BASE])(array, base) < 0) {
    Py_CLEAR(array);
  }
  return (PyObject*)array;
}

BINDGEN_CODEC(NdArray, AS_MESSAGE, rank_nd_array, write_nd_array, read_nd_array);

static int rank_array_ref(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (is_ref(value) || value == Py_None) return rank_message_ref(form, value, ranking);
  return rank_value(form->array, value, ranking);
}

static int write_array_ref(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (is_ref(value) || value == Py_None) return write_message_ref(form, value, out);
  char** messages = allocate_zeros(out->frame, 2 * sizeof *messages);
  return messages && (messages[0] = pack(form->array, value, out->frame)) &&
         put_word(out, (uintptr_t)messages);
}

static int settle_array_ref(bindgen_form* form, PyObject* value, uintptr_t word,
                            bindgen_lenders* lenders) {
  if (is_ref(value) || !word) return settle_ref(form, value, word, lenders);
  PyObject* changed = read_message_cell(form, word, NULL, lenders);
  if (!changed || changed == Py_Ellipsis) return succeeded(changed);
  const bindgen_numpy_array *from = (void*)changed, *to = (void*)value;
  int is_same = Py_TYPE(value) == Py_TYPE(changed) && from->ndim == to->ndim &&
                !memcmp(from->shape, to->shape, from->ndim * sizeof *from->shape);
  int settled = is_same ? PyObject_SetItem(value, Py_Ellipsis, changed) == 0
                        : succeeded(call_helper("codecs.nd_arrays", "copy_back",
                                                PyTuple_Pack(2, value, changed)));
  Py_DECREF(changed);
  return settled;
}

BINDGEN_CODEC(ArrayRef, AS_WORD, rank_array_ref, write_array_ref, read_in_python,
              .open_cell = open_message_cell, .read_cell = read_message_cell,
              .settle = settle_array_ref);

static int rank_array_output(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (!is_of_class(value, *form->kind))
    return plus(rank_value(form->array, value, ranking), BINDGEN_CONVERTED);
  return rank_reference(form, value, ranking);
}

static int settle_array_output(bindgen_form* form, PyObject* value, uintptr_t word,
                               bindgen_lenders* lenders) {
  return is_of_class(value, *form->kind) || settle_in_python(form, value, word, lenders);
}

BINDGEN_CODEC(ArrayOutput, AS_WORD, rank_array_output, write_reference, read_reference,
              .settle = settle_array_output);

static int settle_shared_array(bindgen_form* form, PyObject* value, uintptr_t word,
                               bindgen_lenders* lenders) {
  const bindgen_hold* hold = hold_at(word);
  return !(hold && hold->needs && PyDict_GetItemString(hold->needs, "copy of")) ||
         settle_in_python(form, value, word, lenders);
}

BINDGEN_CODEC(SharedArray, AS_WORD, rank_reference, write_reference, read_object,
              .settle = settle_shared_array);

/* An object under an `array` rule exports the buffer of its NumPy view. */
static int get_buffer_of_view(PyObject* self, Py_buffer* view, int flags) {
  PyObject* array = PyObject_CallMethod(self, "_bg_array", NULL);
  int result = array ? PyObject_GetBuffer(array, view, flags) : (view->obj = NULL, -1);
  Py_XDECREF(array);
  return result;
}

BINDGEN_COLD PyObject* make_exporter(PyObject* module, PyObject* base) {
  PyType_Slot slots[] = {{Py_bf_getbuffer, get_buffer_of_view}, {0}};
  PyType_Spec spec = {"bindgen.ArrayClass", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  return PyType_FromSpecWithBases(&spec, base);
}
