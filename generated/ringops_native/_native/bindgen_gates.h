/* Native threads and static destructors outlive the interpreter, and entering it then would crash.
   So native code calls a closure through a gate, which gives zero once Python has shut down.

   A gate passes on every argument register of x86-64 and arm64, and so fits any closure with few
   enough parameters. `_runtime/gates.py` hands them out. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef PYPY_VERSION
/* PyPy never takes itself apart: it runs until C's own exit functions do. */
static atomic_int bindgen_stopped;
static void bindgen_stop(void) { bindgen_stopped = 1; }
#define BINDGEN_IS_RUNNING() (!bindgen_stopped)
#define BINDGEN_HAS_THREAD_STATE() 1
#else
#define BINDGEN_IS_RUNNING() Py_IsInitialized()
#define BINDGEN_HAS_THREAD_STATE() (PyGILState_GetThisThreadState() != NULL)
#endif

enum { BINDGEN_ERROR_GATE = 0, BINDGEN_GATE_COUNT = 72 };
/* In milliseconds. */
enum { BINDGEN_PATIENCE = 1000 };

static uintptr_t bindgen_closures[BINDGEN_GATE_COUNT];
static atomic_int bindgen_closed, bindgen_inside;
static pthread_t bindgen_exiting_thread;
static __thread int bindgen_depth;

static int bindgen_admit(int gate) {
  bindgen_inside++;
  /* The exiting thread goes on running finalisers, and a callback under way is let finish. Errors
     are reported by threads of Python's own, which may be holding the GIL. */
  int is_exiting = bindgen_closed && pthread_equal(pthread_self(), bindgen_exiting_thread);
  int is_open = !bindgen_closed || bindgen_depth || gate == BINDGEN_ERROR_GATE;
  if (is_exiting ? BINDGEN_HAS_THREAD_STATE() : is_open && BINDGEN_IS_RUNNING())
    return ++bindgen_depth;
  bindgen_inside--;
  /* A daemon thread must not get to act on the zero. */
  for (int waited = 0; BINDGEN_IS_RUNNING() && waited < 5 * BINDGEN_PATIENCE; waited++)
    usleep(1000);
  return 0;
}

/* Waits for the callbacks of other threads, but a stuck one must not keep the process alive. */
static void bindgen_close_gates(void) {
#ifdef PYPY_VERSION
  atexit(bindgen_stop);
#endif
  bindgen_exiting_thread = pthread_self();
  bindgen_closed = 1;
  for (int waited = 0; bindgen_inside && waited < BINDGEN_PATIENCE; waited++) usleep(1000);
}

/* clang-format off */
#define BINDGEN_REGISTERS(WORD, REAL) \
  WORD a, WORD b, WORD c, WORD d, WORD e, WORD f, REAL u, REAL v, REAL w, REAL x, REAL y, REAL z
#define BINDGEN_PARAMETERS BINDGEN_REGISTERS(uintptr_t, double)
#define BINDGEN_ARGUMENTS BINDGEN_REGISTERS(, )

#define BINDGEN_PASSAGE(Result)                                                            \
  static Result bindgen_pass_##Result(BINDGEN_PARAMETERS, int gate) {                      \
    if (!bindgen_admit(gate)) return 0;                                                    \
    Result result = ((Result (*)(BINDGEN_PARAMETERS))bindgen_closures[gate])(BINDGEN_ARGUMENTS); \
    bindgen_depth--;                                                                       \
    bindgen_inside--;                                                                      \
    return result;                                                                         \
  }
BINDGEN_PASSAGE(uintptr_t)
BINDGEN_PASSAGE(double)

/* The numbers are octal: 64 gates for integer results, then 8 for floating ones. */
#define BINDGEN_EIGHT(X, T, n) \
  X(T, n##0) X(T, n##1) X(T, n##2) X(T, n##3) X(T, n##4) X(T, n##5) X(T, n##6) X(T, n##7)
#define BINDGEN_EACH_GATE(X)                                                                \
  BINDGEN_EIGHT(X, uintptr_t, 00) BINDGEN_EIGHT(X, uintptr_t, 01) BINDGEN_EIGHT(X, uintptr_t, 02) \
  BINDGEN_EIGHT(X, uintptr_t, 03) BINDGEN_EIGHT(X, uintptr_t, 04) BINDGEN_EIGHT(X, uintptr_t, 05) \
  BINDGEN_EIGHT(X, uintptr_t, 06) BINDGEN_EIGHT(X, uintptr_t, 07) BINDGEN_EIGHT(X, double, 010)
#define BINDGEN_GATE(Result, n) \
  static Result bindgen_gate##n(BINDGEN_PARAMETERS) { return bindgen_pass_##Result(BINDGEN_ARGUMENTS, n); }
#define BINDGEN_GATE_ADDRESS(Result, n) (uintptr_t)bindgen_gate##n,
BINDGEN_EACH_GATE(BINDGEN_GATE)
static const uintptr_t bindgen_gates[] = {BINDGEN_EACH_GATE(BINDGEN_GATE_ADDRESS)};
/* clang-format on */

/* Returns the address to call in place of the closure's. */
static uintptr_t bindgen_set_gate(int gate, uintptr_t closure) {
  bindgen_closures[gate] = closure;
  return bindgen_gates[gate];
}
