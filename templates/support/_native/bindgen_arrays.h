/* Describes a buffer as a DLTensor. Whatever is unusual is left to `_runtime/arrays.py`.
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
  PyObject* capsule;
  Py_buffer view;
} bindgen_array;

static inline void close_array(bindgen_array* array) {
  if (array->capsule) {
    Py_DECREF(array->capsule);
  } else if (!array->exported) {
    PyBuffer_Release(&array->view);
  } else if (array->exported->deleter) {
    array->exported->deleter(array->exported);
  }
}

/* DLPack's code for a buffer's format, or -1. */
static inline int code_of_format(const char* format) {
  if (!format) return BINDGEN_UINT;

  if (*format == '@' || *format == '=' || *format == '<') format++;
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

static inline int describe_view(bindgen_array* array, int code) {
  const Py_buffer* view = &array->view;
  Py_ssize_t size = view->itemsize;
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

/* The dtype of ml_dtypes' bfloat16 arrays, once one was seen, and the attribute that has it. */
static PyObject *bfloat16, *dtype_attribute;

static int has_dtype_bfloat16(PyObject* value) {
  PyObject* dtype = PyObject_GetAttr(value, dtype_attribute);
  if (!dtype) PyErr_Clear();
  Py_XDECREF(dtype);
  return dtype == bfloat16;
}

/* NumPy has no format for bfloat16, and refuses any request for one. */
BINDGEN_APART int discover_bfloat16(PyObject* value) {
  PyErr_Clear();
  if (bfloat16 || !(dtype_attribute = PyUnicode_InternFromString("dtype"))) return 0;
  PyObject* dtype = PyObject_GetAttr(value, dtype_attribute);
  PyObject* name = dtype ? PyObject_Str(dtype) : NULL;
  if (name && !PyUnicode_CompareWithASCIIString(name, "bfloat16")) bfloat16 = Py_NewRef(dtype);
  Py_XDECREF(name);
  Py_XDECREF(dtype);
  return bfloat16 != NULL;
}

static inline int open_buffer(PyObject* value, bindgen_array* array) {
  int is_bfloat16 = bfloat16 && has_dtype_bfloat16(value);
  if (PyObject_GetBuffer(value, &array->view, is_bfloat16 ? PyBUF_STRIDES : PyBUF_RECORDS_RO) < 0) {
    return discover_bfloat16(value) && open_buffer(value, array);
  }
  if (describe_view(array, is_bfloat16 ? BINDGEN_BFLOAT : code_of_format(array->view.format)))
    return 1;
  PyBuffer_Release(&array->view);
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
