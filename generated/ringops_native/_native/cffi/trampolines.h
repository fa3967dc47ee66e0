/* Native threads and static destructors outlive the interpreter, and entering it then would crash.
   So native code calls a closure through a trampoline, which gives zero once Python has shut down.

   A trampoline passes on every argument register of x86-64 and arm64, and so fits any closure with
   few enough parameters. After those it passes its own address, which a cffi closure ignores. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "exports.h"

#ifdef PYPY_VERSION
/* PyPy never takes itself apart: it runs until C's own exit functions do. */
static atomic_int has_stopped;
static void stop_running(void) { has_stopped = 1; }
#define BINDGEN_IS_RUNNING() (!has_stopped)
#define BINDGEN_HAS_THREAD_STATE() 1
#else
#define BINDGEN_IS_RUNNING() Py_IsInitialized()
#define BINDGEN_HAS_THREAD_STATE() (PyGILState_GetThisThreadState() != NULL)
#endif

/* The first are for a C++ shim's hooks, starting with the one for errors. The last give a float. */
enum { HOOK_TRAMPOLINES = 4, INTEGER_TRAMPOLINES = 64, ALL_TRAMPOLINES = 72 };
enum { EXIT_WAIT_MS = 1000 };

typedef struct {
  /* Zero while it is free. */
  _Atomic uintptr_t closure;
  /* The token of a closure that is written in C. */
  void* token;
} bindgen_trampoline;

static bindgen_trampoline trampolines[ALL_TRAMPOLINES];
static atomic_int are_closed, callbacks_running;
static pthread_t exiting_thread;
static __thread int callback_depth;

/* Whether this thread may enter Python. If so, `leave_python` must follow. */
static inline int may_enter_python(int reports_error) {
  callbacks_running++;
  /* The exiting thread goes on running finalisers, and a callback under way is let finish. Errors
     are reported by threads of Python's own, which may be holding the GIL. */
  int is_exiting = are_closed && pthread_equal(pthread_self(), exiting_thread);
  int is_open = !are_closed || callback_depth || reports_error;
  if (is_exiting ? BINDGEN_HAS_THREAD_STATE() : is_open && BINDGEN_IS_RUNNING())
    return ++callback_depth;
  callbacks_running--;
  /* A daemon thread must not get to act on the zero. */
  for (int waited = 0; BINDGEN_IS_RUNNING() && waited < 5 * EXIT_WAIT_MS; waited++) usleep(1000);
  return 0;
}

static inline void leave_python(void) {
  callback_depth--;
  callbacks_running--;
}

/* Waits for the callbacks of other threads, but a stuck one must not keep the process alive. */
void bindgen_close_trampolines(void) {
#ifdef PYPY_VERSION
  atexit(stop_running);
#endif
  exiting_thread = pthread_self();
  are_closed = 1;
  for (int waited = 0; callbacks_running && waited < EXIT_WAIT_MS; waited++) usleep(1000);
}

/* clang-format off */
#define BINDGEN_REGISTERS(WORD, REAL) \
  WORD a, WORD b, WORD c, WORD d, WORD e, WORD f, REAL u, REAL v, REAL w, REAL x, REAL y, REAL z
#define BINDGEN_PARAMETERS BINDGEN_REGISTERS(uintptr_t, double)
#define BINDGEN_ARGUMENTS BINDGEN_REGISTERS(, )

#define BINDGEN_FORWARDER(Result)                                                               \
  __attribute__((noinline)) static Result forward_##Result(BINDGEN_PARAMETERS, int number) {    \
    if (!may_enter_python(number == 0)) return 0;                                               \
    bindgen_trampoline* self = &trampolines[number];                                            \
    Result result = ((Result (*)(BINDGEN_PARAMETERS, void*))self->closure)(BINDGEN_ARGUMENTS, self); \
    leave_python();                                                                             \
    return result;                                                                              \
  }
BINDGEN_FORWARDER(uintptr_t)
BINDGEN_FORWARDER(double)

/* The numbers are octal. */
#define BINDGEN_EIGHT(X, T, n) \
  X(T, n##0) X(T, n##1) X(T, n##2) X(T, n##3) X(T, n##4) X(T, n##5) X(T, n##6) X(T, n##7)
#define BINDGEN_EACH_TRAMPOLINE(X)                                                                \
  BINDGEN_EIGHT(X, uintptr_t, 00) BINDGEN_EIGHT(X, uintptr_t, 01) BINDGEN_EIGHT(X, uintptr_t, 02) \
  BINDGEN_EIGHT(X, uintptr_t, 03) BINDGEN_EIGHT(X, uintptr_t, 04) BINDGEN_EIGHT(X, uintptr_t, 05) \
  BINDGEN_EIGHT(X, uintptr_t, 06) BINDGEN_EIGHT(X, uintptr_t, 07) BINDGEN_EIGHT(X, double, 010)
#define BINDGEN_TRAMPOLINE(Result, n) \
  static Result trampoline##n(BINDGEN_PARAMETERS) { return forward_##Result(BINDGEN_ARGUMENTS, n); }
#define BINDGEN_TRAMPOLINE_ADDRESS(Result, n) (uintptr_t)trampoline##n,
BINDGEN_EACH_TRAMPOLINE(BINDGEN_TRAMPOLINE)
static const uintptr_t trampoline_addresses[] = {BINDGEN_EACH_TRAMPOLINE(BINDGEN_TRAMPOLINE_ADDRESS)};
/* clang-format on */

int bindgen_take_trampoline(int gives_real, uintptr_t closure) {
  int end = gives_real ? ALL_TRAMPOLINES : INTEGER_TRAMPOLINES;
  for (int number = gives_real ? INTEGER_TRAMPOLINES : HOOK_TRAMPOLINES; number < end; number++) {
    uintptr_t none = 0;
    if (!trampolines[number].closure &&
        atomic_compare_exchange_strong(&trampolines[number].closure, &none, closure))
      return number;
  }
  return -1;
}

uintptr_t bindgen_trampoline_address(int number) { return trampoline_addresses[number]; }

void bindgen_free_trampoline(int number) { trampolines[number].closure = 0; }

void bindgen_connect_closures(uintptr_t report, uintptr_t claim, uintptr_t release,
                              uintptr_t invoke) {
  const uintptr_t closures[HOOK_TRAMPOLINES] = {report, claim, release, invoke};
  for (int number = 0; number < HOOK_TRAMPOLINES; number++)
    trampolines[number].closure = closures[number];
  const uintptr_t* hook = trampoline_addresses;
  bindgen_cpp_functions()->connect(
      &(bindgen_hooks){(void*)hook[0], (void*)hook[1], (void*)hook[2], (void*)hook[3]});
}
