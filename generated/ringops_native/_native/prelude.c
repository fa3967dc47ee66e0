/* The C that cffi's glue is compiled with. */
#include <stdlib.h>

#include "bindgen_dlpack.h"
#include "bindgen_gates.h"
#include "declarations.h"

static void bindgen_free(void* memory) { free(memory); }
static void bindgen_free_object(uintptr_t object) { free((void*)object); }

#ifndef PYPY_VERSION
/* `ffi.errno` is a copy, which every call must keep up to date. */
__attribute__((visibility("hidden"))) void bindgen_find_errno_hooks(void (**restore)(void),
                                                                    void (**save)(void)) {
  *restore = _cffi_restore_errno;
  *save = _cffi_save_errno;
}
#endif
