/* Describes an array argument as a DLTensor. Whatever is unusual is left to `_runtime/arrays.py`.
 */
#pragma once
#include "bindgen_dlpack.h"
#include "bindgen_objects.h"

enum { MAX_AXES = 8 };

typedef struct {
  bindgen_tensor tensor;
  int64_t shape[MAX_AXES], strides[MAX_AXES];
  int readonly;
  /* One of these holds the memory. */
  bindgen_versioned_tensor* exported;
  Py_buffer view;
} bindgen_array;

static inline void close_array(bindgen_array* array) {
  if (!array->exported) {
    PyBuffer_Release(&array->view);
  } else if (array->exported->deleter) {
    array->exported->deleter(array->exported);
  }
}

/* DLPack's code for a buffer's format, or -1. */
static inline int code_of_format(const char* format) {
  if (!format) return BINDGEN_UINT;
  const char own_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
  if (*format == '@' || *format == '=' || *format == own_order) format++;
  if (*format == 'Z')
    return (format[1] == 'f' || format[1] == 'd') && !format[2] ? BINDGEN_COMPLEX : -1;
  if (!*format || format[1]) return -1;
  /* clang-format off */
  switch (*format) {
    case 'b': case 'h': case 'i': case 'l': case 'q': case 'n': return BINDGEN_INT;
    case 'B': case 'H': case 'I': case 'L': case 'Q': case 'N': case 'c': return BINDGEN_UINT;
    case 'e': case 'f': case 'd': return BINDGEN_FLOAT;
    case '?': return BINDGEN_TRUTH;
    default: return -1;
  }
  /* clang-format on */
}

static void fill_row_major_strides(bindgen_array* array, int ndim) {
  int64_t step = 1;
  for (int axis = ndim - 1; axis >= 0; step *= array->shape[axis--]) array->strides[axis] = step;
}

static inline int describe_view(bindgen_array* array) {
  const Py_buffer* view = &array->view;
  Py_ssize_t size = view->itemsize;
  int code = code_of_format(view->format);
  if (code < 0 || view->ndim > MAX_AXES || size < 1 || size > 16 || size & (size - 1)) return 0;
  for (int axis = 0; axis < view->ndim; axis++) array->shape[axis] = view->shape[axis];
  if (!view->strides) fill_row_major_strides(array, view->ndim);
  for (int axis = 0; view->strides && axis < view->ndim; axis++) {
    if (view->strides[axis] & (size - 1)) return 0;
    array->strides[axis] = view->strides[axis] >> __builtin_ctzl(size);
  }
  array->tensor =
      (bindgen_tensor){(uintptr_t)view->buf, BINDGEN_CPU,    0, view->ndim, code, 8 * size, 1,
                       array->shape,         array->strides, 0};
  array->readonly = view->readonly;
  return 1;
}

/* The type of the last argument that was no buffer. */
static struct {
  PyObject* type;
  const bindgen_exchange* exchange;
  /* Null unless it has these, as PyTorch's tensors do. `__dlpack__` heeds what the table does not.
   */
  PyObject *requires_grad, *is_neg;
} producer;

static void study_producer(PyObject* type) {
  /* A subclass inherits the table, but may have a `__dlpack__` of its own. */
  PyObject* own = PyObject_GetAttrString(type, "__dict__");
  PyObject* capsule = own ? PyMapping_GetItemString(own, "__dlpack_c_exchange_api__") : NULL;
  const bindgen_exchange* exchange =
      capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  PyErr_Clear();
  int tracks =
      PyObject_HasAttrString(type, "requires_grad") && PyObject_HasAttrString(type, "is_neg");
  Py_XDECREF(capsule);
  Py_XDECREF(own);
  PyObject* earlier = producer.type;
  producer.type = Py_NewRef(type);
  producer.exchange = exchange && exchange->major == 1 ? exchange : NULL;
  producer.requires_grad = tracks ? PyUnicode_InternFromString("requires_grad") : NULL;
  producer.is_neg = tracks ? PyUnicode_InternFromString("is_neg") : NULL;
  Py_XDECREF(earlier);
}

static int is_false(PyObject* answer) {
  Py_XDECREF(answer);
  return answer == Py_False;
}

static int describe_exported(bindgen_array* array) {
  const bindgen_tensor* source = &array->exported->tensor;
  /* A device's tensor needs a stream, and a complex one may be lazily conjugated. */
  if (array->exported->major != 1 || source->device_type != BINDGEN_CPU || source->lanes != 1 ||
      source->ndim > MAX_AXES || source->bits % 8 || source->code == BINDGEN_COMPLEX ||
      source->code > BINDGEN_TRUTH) {
    return 0;
  }
  for (int axis = 0; axis < source->ndim; axis++) {
    array->shape[axis] = source->shape[axis];
    if (source->strides) array->strides[axis] = source->strides[axis];
  }
  if (!source->strides) fill_row_major_strides(array, source->ndim);
  array->tensor = *source;
  array->tensor.data += source->byte_offset;
  array->tensor.byte_offset = 0;
  array->tensor.shape = array->shape;
  array->tensor.strides = array->strides;
  array->readonly = array->exported->flags & BINDGEN_READ_ONLY;
  return 1;
}

static int export_tensor(PyObject* value, bindgen_array* array) {
  if ((PyObject*)Py_TYPE(value) != producer.type) study_producer((PyObject*)Py_TYPE(value));
  if ((PyObject*)Py_TYPE(value) != producer.type || !producer.exchange) return 0;
  const bindgen_exchange* exchange = producer.exchange;
  PyObject *requires_grad = producer.requires_grad, *is_neg = producer.is_neg;
  if (requires_grad && !(is_false(PyObject_GetAttr(value, requires_grad)) &&
                         is_false(PyObject_CallMethodObjArgs(value, is_neg, NULL)))) {
    return 0;
  }
  return exchange->export_tensor(value, &array->exported) == 0;
}

/* On failure there is nothing to close, and an exception may be set. */
static inline int open_array(PyObject* value, bindgen_array* array) {
  array->exported = NULL;
  if (PyObject_CheckBuffer(value)) {
    if (PyObject_GetBuffer(value, &array->view, PyBUF_RECORDS_RO) < 0) return 0;
    if (describe_view(array)) return 1;
  } else {
    if (!export_tensor(value, array)) return 0;
    if (describe_exported(array)) return 1;
  }
  close_array(array);
  return 0;
}

/* Its element count, or -1 unless it is contiguous in row-major or column-major order. */
static inline int64_t dense_length(const bindgen_array* array) {
  int ndim = array->tensor.ndim, by_rows = 1, by_columns = 1;
  int64_t row_step = 1, column_step = 1;
  for (int axis = 0; axis < ndim; axis++) {
    int back = ndim - 1 - axis;
    by_columns &= array->shape[axis] == 1 || array->strides[axis] == column_step;
    by_rows &= array->shape[back] == 1 || array->strides[back] == row_step;
    column_step *= array->shape[axis];
    row_step *= array->shape[back];
  }
  return by_rows || by_columns ? row_step : -1;
}

static inline int is_aligned(const bindgen_tensor* tensor) {
  return !(tensor->data & (tensor->bits / (tensor->code == BINDGEN_COMPLEX ? 16 : 8) - 1));
}
