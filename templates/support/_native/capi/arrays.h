/* Describes a buffer as a DLTensor. Whatever is unusual is left to `_runtime/codecs/arrays.py`. */
#pragma once
#include "../cffi/dlpack.h"
#include "runtime.h"

enum { MAX_AXES = 8 };

typedef struct {
  bindgen_tensor tensor;
  int64_t shape[MAX_AXES], strides[MAX_AXES];
  int readonly;
  /* One of these holds the memory. */
  bindgen_versioned_tensor* exported;
  PyObject* owner;
  Py_buffer view;
} bindgen_array;

static inline void close_array(bindgen_array* array) {
  if (array->owner) {
    Py_DECREF(array->owner);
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
  if (!dtype) drop_error();
  Py_XDECREF(dtype);
  return dtype == bfloat16;
}

/* NumPy has no format for bfloat16, and refuses any request for one. */
BINDGEN_APART int discover_bfloat16(PyObject* value) {
  drop_error();
  if (bfloat16 || !(dtype_attribute = PyUnicode_InternFromString("dtype"))) return 0;
  PyObject* dtype = PyObject_GetAttr(value, dtype_attribute);
  PyObject* name = dtype ? PyObject_Str(dtype) : NULL;
  if (name && !PyUnicode_CompareWithASCIIString(name, "bfloat16")) bfloat16 = Py_NewRef(dtype);
  Py_XDECREF(name);
  Py_XDECREF(dtype);
  return bfloat16 != NULL;
}

/* The starts of PyArray_Descr and PyArrayObject, which NumPy's ABI fixes. Reading them takes a
   tenth of the time that NumPy needs to fill in a Py_buffer. */
typedef struct {
  PyObject head;
  PyObject* scalar_type;
  char kind, letter, byte_order;
} bindgen_numpy_dtype;

typedef struct {
  PyObject head;
  char* data;
  int ndim;
  Py_ssize_t *shape, *strides;
  PyObject* base;
  bindgen_numpy_dtype* dtype;
  unsigned flags;
} bindgen_numpy_array;

enum { NUMPY_ROW_MAJOR = 1, NUMPY_COLUMN_MAJOR = 2, NUMPY_WRITABLE = 0x400 };
/* The views of `broadcast_arrays` have it, and NumPy exports them as read-only. */
#define BINDGEN_NUMPY_WARNS_ON_WRITE 0x80000000u

/* numpy.ndarray, once an array of it agreed with its buffer; and the last type that was tried. */
static PyTypeObject *numpy_array_type, *last_buffer_type;

BINDGEN_APART void discover_numpy(PyObject* value, const Py_buffer* view) {
  last_buffer_type = Py_TYPE(value);
  PyObject* numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  PyObject* type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
  PyObject* dtype =
      type == (PyObject*)Py_TYPE(value) ? PyObject_GetAttrString(value, "dtype") : NULL;
  const bindgen_numpy_array* source = (const bindgen_numpy_array*)value;
  if (dtype && source->data == view->buf && source->ndim == view->ndim &&
      (PyObject*)source->dtype == dtype) {
    numpy_array_type = (PyTypeObject*)Py_NewRef(type);
  }
  drop_error();
  Py_XDECREF(dtype);
  Py_XDECREF(type);
}

/* The log of the item size, and DLPack's code; or -1. */
static inline int numpy_element(const bindgen_numpy_dtype* dtype, int* code) {
  if ((const PyObject*)dtype == bfloat16) return *code = BINDGEN_BFLOAT, 1;
  if (dtype->byte_order != '=' && dtype->byte_order != '|') return -1;
  /* clang-format off */
  switch (dtype->kind) {
    case 'f': *code = BINDGEN_FLOAT; break;
    case 'i': *code = BINDGEN_INT; break;
    case 'u': *code = BINDGEN_UINT; break;
    default: return -1;
  }
  switch (dtype->letter) {
    case 'b': case 'B': return 0;
    case 'h': case 'H': case 'e': return 1;
    case 'i': case 'I': case 'f': return 2;
    case 'l': case 'L': return __builtin_ctzl(sizeof(long));
    case 'q': case 'Q': case 'd': return 3;
    default: return -1;
  }
  /* clang-format on */
}

/* Gives what the buffer protocol would, for an array of real numbers. Sets no exception. */
static inline int open_numpy(PyObject* value, bindgen_array* array) {
  const bindgen_numpy_array* source = (const bindgen_numpy_array*)value;
  int code, ndim = source->ndim, shift = numpy_element(source->dtype, &code);
  if (shift < 0 || ndim > MAX_AXES) return 0;
  int64_t step = 1;
  for (int place = 0; place < ndim; place++) {
    int axis = source->flags & NUMPY_ROW_MAJOR ? ndim - 1 - place : place;
    if (!(source->flags & (NUMPY_ROW_MAJOR | NUMPY_COLUMN_MAJOR))) {
      if (source->strides[axis] & ((1 << shift) - 1)) return 0;
      array->strides[axis] = source->strides[axis] >> shift;
    } else {
      array->strides[axis] = step;
      step *= source->shape[axis];
    }
    array->shape[axis] = source->shape[axis];
  }
  array->tensor = (bindgen_tensor){(uintptr_t)source->data,
                                   BINDGEN_CPU,
                                   0,
                                   ndim,
                                   code,
                                   8 << shift,
                                   1,
                                   array->shape,
                                   array->strides,
                                   0};
  array->readonly =
      (source->flags & (NUMPY_WRITABLE | BINDGEN_NUMPY_WARNS_ON_WRITE)) != NUMPY_WRITABLE;
  array->owner = Py_NewRef(value);
  return 1;
}

static inline int open_buffer(PyObject* value, bindgen_array* array) {
  if (Py_TYPE(value) == numpy_array_type && open_numpy(value, array)) return 1;
  int is_bfloat16 = bfloat16 && has_dtype_bfloat16(value);
  if (PyObject_GetBuffer(value, &array->view, is_bfloat16 ? PyBUF_STRIDES : PyBUF_RECORDS_RO) < 0) {
    return discover_bfloat16(value) && open_buffer(value, array);
  }
  if (!numpy_array_type && Py_TYPE(value) != last_buffer_type) discover_numpy(value, &array->view);
  if (describe_view(array, is_bfloat16 ? BINDGEN_BFLOAT : code_of_format(array->view.format)))
    return 1;
  PyBuffer_Release(&array->view);
  return 0;
}

/* Its element count, or -1 unless it is contiguous in row-major order. */
static inline int64_t dense_length(const bindgen_array* array) {
  int is_dense = 1;
  int64_t step = 1;
  for (int axis = array->tensor.ndim - 1; axis >= 0; step *= array->shape[axis--])
    is_dense &= array->shape[axis] == 1 || array->strides[axis] == step;
  return is_dense ? step : -1;
}

static inline int is_aligned(const bindgen_tensor* tensor) {
  return !(tensor->data & (tensor->bits / (tensor->code == BINDGEN_COMPLEX ? 16 : 8) - 1));
}
