/* The two things that cffi cannot do: find a strided buffer's address, and open a capsule.
   cffi releases the GIL around these, and passes each object as its id(). */
#include <stdint.h>
#include <stdlib.h>

/* DLPack's DLTensor and DLManagedTensorVersioned, with their nested structs flattened. */
typedef struct {
  uintptr_t data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} bindgen_tensor;

typedef struct {
  uint32_t major, minor;
  void *context, *deleter;
  uint64_t flags;
  bindgen_tensor tensor;
} bindgen_versioned_tensor;

static uintptr_t bindgen_buffer_address(uintptr_t memoryview) {
  PyGILState_STATE state = PyGILState_Ensure();
  Py_buffer view;
  uintptr_t address = 0;
  if (PyObject_GetBuffer((PyObject*)memoryview, &view, PyBUF_FULL_RO) == 0) {
    address = (uintptr_t)view.buf;
    PyBuffer_Release(&view);
  }
  PyErr_Clear();
  PyGILState_Release(state);
  return address;
}

static uintptr_t bindgen_capsule_address(uintptr_t capsule, const char* name) {
  PyGILState_STATE state = PyGILState_Ensure();
  uintptr_t address = (uintptr_t)PyCapsule_GetPointer((PyObject*)capsule, name);
  PyErr_Clear();
  PyGILState_Release(state);
  return address;
}

static void bindgen_free(void* memory) { free(memory); }
static void bindgen_free_object(uintptr_t object) { free((void*)object); }
