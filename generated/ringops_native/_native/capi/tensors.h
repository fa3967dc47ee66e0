/* Describes a DLPack array or capsule, and opens an array of either kind. */
#pragma once
#include "arrays.h"

/* Whether the CPU reads its memory as its own. `HOST_DEVICES` in `arrays.py` is the same list. */
static inline int is_on_host(const bindgen_tensor* tensor) {
  return tensor->device_type == BINDGEN_CPU || tensor->device_type == BINDGEN_CUDA_HOST ||
         tensor->device_type == BINDGEN_ROCM_HOST;
}

typedef struct {
  PyObject* type;
  const bindgen_exchange* exchange;
  /* Each name is null unless the type has it. The last two are PyTorch's. */
  PyObject *dlpack, *requires_grad, *is_neg;
} bindgen_producer;

/* That of the last argument that was no buffer. */
static bindgen_producer last_producer;

static PyObject* name_if_present(PyObject* type, const char* name) {
  return PyObject_HasAttrString(type, name) ? PyUnicode_InternFromString(name) : NULL;
}

static bindgen_producer study_producer(PyObject* type) {
  /* A subclass inherits the table, but may have a `__dlpack__` of its own. */
  PyObject* own = PyObject_GetAttrString(type, "__dict__");
  PyObject* capsule = own ? PyMapping_GetItemString(own, "__dlpack_c_exchange_api__") : NULL;
  const bindgen_exchange* exchange =
      capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  drop_error();
  Py_XDECREF(capsule);
  Py_XDECREF(own);
  bindgen_producer producer = {Py_NewRef(type), exchange && exchange->major == 1 ? exchange : NULL,
                               name_if_present(type, "__dlpack__"),
                               name_if_present(type, "requires_grad"),
                               name_if_present(type, "is_neg")};
  PyObject* earlier = last_producer.type;
  last_producer = producer;
  Py_XDECREF(earlier);
  return producer;
}

static int is_false(PyObject* answer) {
  Py_XDECREF(answer);
  return answer == Py_False;
}

static int describe_tensor(bindgen_array* array, const bindgen_tensor* source, uint64_t flags) {
  if (source->lanes != 1 || source->ndim < 0 || source->ndim > MAX_AXES || !source->bits ||
      source->bits % 8 || source->code > BINDGEN_TRUTH ||
      (source->byte_offset && !is_on_host(source)))
    return 0;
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
  array->readonly = flags & (BINDGEN_READ_ONLY | BINDGEN_COPIED);
  return 1;
}

static int describe_versioned(bindgen_array* array, const bindgen_versioned_tensor* source) {
  return source->major == 1 && describe_tensor(array, &source->tensor, source->flags);
}

/* Takes over the reference. The capsule is left unconsumed, so its own destructor ends the tensor.
 */
static int open_capsule(PyObject* capsule, bindgen_array* array) {
  array->owner = capsule;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")
          ? describe_versioned(array, PyCapsule_GetPointer(capsule, "dltensor_versioned"))
          : PyCapsule_IsValid(capsule, "dltensor") &&
                describe_tensor(array, PyCapsule_GetPointer(capsule, "dltensor"), 0)) {
    return 1;
  }
  Py_XDECREF(capsule);
  return 0;
}

/* The table skips what `__dlpack__` does for a device's stream, autograd and lazy conjugation. */
static int open_by_exchange(const bindgen_producer* producer, PyObject* value,
                            bindgen_array* array) {
  if (producer->requires_grad && !is_false(PyObject_GetAttr(value, producer->requires_grad)))
    return 0;
  int described;
  if (producer->is_neg && producer->exchange->view_tensor) {
    /* PyTorch has no read-only tensors, so the flags are not missed. */
    bindgen_tensor view;
    if (producer->exchange->view_tensor(value, &view)) return 0;
    array->owner = Py_NewRef(value);
    described = describe_tensor(array, &view, 0);
  } else {
    if (producer->exchange->export_tensor(value, &array->exported)) return 0;
    described = describe_versioned(array, array->exported);
  }
  if (described && is_on_host(&array->tensor) && array->tensor.code != BINDGEN_COMPLEX) return 1;
  close_array(array);
  return 0;
}

BINDGEN_APART int open_dlpack(PyObject* value, bindgen_array* array) {
  if (PyCapsule_CheckExact(value)) return open_capsule(Py_NewRef(value), array);
  PyObject* type = (PyObject*)Py_TYPE(value);
  const bindgen_producer producer =
      type == last_producer.type ? last_producer : study_producer(type);
  if (!producer.dlpack ||
      (producer.is_neg && !is_false(PyObject_CallMethodObjArgs(value, producer.is_neg, NULL))))
    return 0;
  if (producer.exchange && open_by_exchange(&producer, value, array)) return 1;
  drop_error();
  /* The stream is named, as None, because PyTorch's default orders nothing. */
  static PyObject *no_arguments, *keywords;
  if (!keywords &&
      !((no_arguments = PyTuple_New(0)) &&
        (keywords = Py_BuildValue("{sOs(ii)}", "stream", Py_None, "max_version", 1, 0))))
    return 0;
  PyObject* method = PyObject_GetAttr(value, producer.dlpack);
  PyObject* capsule = method ? PyObject_Call(method, no_arguments, keywords) : NULL;
  Py_XDECREF(method);
  return open_capsule(capsule, array);
}

/* On failure there is nothing to close, and an exception may be set. */
static inline int open_array(PyObject* value, bindgen_array* array) {
  array->exported = NULL;
  array->owner = NULL;
  return PyObject_CheckBuffer(value) ? open_buffer(value, array) : open_dlpack(value, array);
}
