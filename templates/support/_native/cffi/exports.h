/* What the run-time support calls through cffi in every package. `cdef.h` has a copy of this. */
#pragma once
#include "../shim/protocol.h"
#pragma GCC visibility push(hidden)

uint64_t bindgen_fingerprint(void);
/* Null for a C library. */
const bindgen_cpp_table* bindgen_cpp_functions(void);
/* The address of each shim, in the order of the names at the top of `_wrappers.py`. */
const uintptr_t* bindgen_shim_addresses(void);
/* Says that this thread is about to import a package that inherits this one, or that it has. */
void bindgen_expect_heir(int is_expected);
/* Null, or a text to free that says which loaded library is not the one that was linked. */
char* bindgen_find_wrong_library(void);

void bindgen_free(uintptr_t memory);
/* These call a shim that takes one address. */
void bindgen_destroy(uintptr_t shim, uintptr_t object);
uintptr_t bindgen_apply(uintptr_t shim, uintptr_t object);
/* With no `adapter`, puts `closure` behind a free one and returns that. Otherwise frees it. */
uintptr_t bindgen_swap_adapter(uintptr_t shim, uintptr_t adapter, uintptr_t closure);

/* Gives -1 if all are taken. */
int bindgen_take_trampoline(int gives_real, uintptr_t closure);
uintptr_t bindgen_trampoline_address(int number);
void bindgen_free_trampoline(int number);
void bindgen_close_trampolines(void);
void bindgen_connect_closures(uintptr_t report, uintptr_t claim, uintptr_t release,
                              uintptr_t invoke);

#pragma GCC visibility pop
