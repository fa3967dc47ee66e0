/* The C that cffi's glue is compiled with. */
#include <stdlib.h>

#include "cffi/dlpack.h"
#include "cffi/native_call.h"
#include "invokers.h"

void bindgen_free(uintptr_t memory) { free((void*)memory); }

void bindgen_destroy(uintptr_t shim, uintptr_t object) {
  BINDGEN_NATIVE_CALL(BINDGEN_NOEXCEPT, ((void (*)(uintptr_t))shim)(object));
}

uintptr_t bindgen_apply(uintptr_t shim, uintptr_t object) {
  return ((uintptr_t (*)(uintptr_t))shim)(object);
}

uintptr_t bindgen_next_item(uintptr_t shim, uintptr_t cursor, int has_changed) {
  volatile uintptr_t message = 0;
  BINDGEN_NATIVE_CALL(
      0, message = ((uintptr_t (*)(uintptr_t, uintptr_t, uintptr_t))shim)(cursor, 0, has_changed));
  return message;
}

#ifndef PYPY_VERSION
#include "capi/cffi_api.h"

void bindgen_find_cffi_api(bindgen_cffi_api* api) {
  *api = (bindgen_cffi_api){_cffi_restore_errno, _cffi_save_errno, (void*)_cffi_from_c_pointer,
                            (void*)_cffi_to_c_pointer};
}
#endif
