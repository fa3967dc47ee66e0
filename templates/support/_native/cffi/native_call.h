/* A call from Python that runs without the GIL, and so may call back. */
#pragma once
#include <setjmp.h>

#include "exports.h"

typedef struct bindgen_native_call {
  /* Where the call ends if a callback's exception meets a frame that it may not unwind. */
  jmp_buf escape;
  struct bindgen_thread* thread;
  struct bindgen_native_call* outer;
  /* BINDGEN_BLOCKING and BINDGEN_NOEXCEPT. */
  uint64_t flags;
  /* What the call lock was before, or 0 if it was not taken. */
  int lock;
} bindgen_native_call;

#pragma GCC visibility push(hidden)
void bindgen_begin_call(bindgen_native_call* call, uint64_t flags);
void bindgen_end_call(bindgen_native_call* call);
#pragma GCC visibility pop

#define BINDGEN_WITHOUT_FLAGS(shim) ((shim) & ~(BINDGEN_BLOCKING | BINDGEN_NOEXCEPT))

/* Runs a statement as such a call. The GIL must be released. */
#define BINDGEN_NATIVE_CALL(flags, ...)       \
  do {                                        \
    bindgen_native_call record;               \
    bindgen_begin_call(&record, flags);       \
    if (!_setjmp(record.escape)) __VA_ARGS__; \
    bindgen_end_call(&record);                \
  } while (0)
