/* DLPack 1.x, with its nested structs flattened. */
#pragma once
#include <stdint.h>

enum { BINDGEN_CPU = 1, BINDGEN_CUDA_HOST = 3, BINDGEN_ROCM_HOST = 11 };
enum { BINDGEN_READ_ONLY = 1, BINDGEN_COPIED = 2 };
enum {
  BINDGEN_INT,
  BINDGEN_UINT,
  BINDGEN_FLOAT,
  BINDGEN_BFLOAT = 4,
  BINDGEN_COMPLEX,
  BINDGEN_TRUTH
};

/* DLTensor */
typedef struct {
  uintptr_t data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} bindgen_tensor;

/* DLManagedTensorVersioned */
typedef struct bindgen_versioned_tensor {
  uint32_t major, minor;
  void* context;
  void (*deleter)(struct bindgen_versioned_tensor*);
  uint64_t flags;
  bindgen_tensor tensor;
} bindgen_versioned_tensor;

/* The start of DLPackExchangeAPI, which exports a tensor without running Python code. */
typedef struct {
  uint32_t major, minor;
  void *older, *allocator;
  int (*export_tensor)(void* object, bindgen_versioned_tensor** out);
  void* import_tensor;
  /* May be null. It allocates nothing, and so gives no flags. */
  int (*view_tensor)(void* object, bindgen_tensor* out);
} bindgen_exchange;
