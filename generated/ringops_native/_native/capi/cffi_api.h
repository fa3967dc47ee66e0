/* The functions of cffi that entries use. Only cffi's own glue can find them. */
#pragma once

typedef struct {
  /* `ffi.errno` is a copy, which a call of a C function must keep up to date. */
  void (*restore_errno)(void), (*save_errno)(void);
  PyObject* (*from_pointer)(void* address, PyObject* ctype);
  void* (*to_pointer)(PyObject* value, PyObject* ctype);
} bindgen_cffi_api;

__attribute__((visibility("hidden"))) void bindgen_find_cffi_api(bindgen_cffi_api* api);
