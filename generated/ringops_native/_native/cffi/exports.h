/* What the run-time support calls through cffi in every package. `cdef.h` has a copy of this. */
#pragma once
#include "../shim/failure.h"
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
/* Calls the shim that gives the next item of a range. */
uintptr_t bindgen_next_item(uintptr_t shim, uintptr_t cursor, int has_changed);

/* See `variadic.h`. A list is the address of a `va_list`, and the text is for Python to free. */
void bindgen_call_variadic(uintptr_t function, const char* words, const char* kinds, int gives_real,
                           void* result);
void bindgen_copy_arguments(uintptr_t copy, uintptr_t list);
void bindgen_make_arguments(uintptr_t list, char* words);
uint64_t bindgen_take_argument(uintptr_t list, int is_real);
char* bindgen_format_arguments(const char* format, uintptr_t list);

/* See `files.h`. */
uintptr_t bindgen_new_file(int descriptor);
uintptr_t bindgen_open_stream(uintptr_t file, const char* mode, int is_buffered);
void bindgen_flush_file(uintptr_t file);
void bindgen_detach_file(uintptr_t file);
void bindgen_free_file(uintptr_t file);

/* See `jumps.h`. */
void bindgen_intercept_jumps(void);
void bindgen_on_jump(uintptr_t park);
void bindgen_note_failed_callback(void);

/* See `layouts.h`. */
uintptr_t bindgen_read_layout(const bindgen_part* layout, uintptr_t start, uintptr_t* words,
                              uintptr_t room);
uintptr_t bindgen_count_elements(const bindgen_part* layout, uintptr_t start);
int bindgen_is_calling_back(void);

/* With 0, gives what all packages are to share. Otherwise makes this one share that. */
uintptr_t bindgen_share_process(uintptr_t first);
void bindgen_close_callbacks(void);
/* A function pointer that leads to `answer`, or 0. */
uintptr_t bindgen_take_trampoline(uintptr_t adapt, uintptr_t answer);
void bindgen_free_trampoline(uintptr_t function_pointer);
void bindgen_connect_closures(uintptr_t report, uintptr_t claim, uintptr_t release,
                              uintptr_t invoke);

#pragma GCC visibility pop
