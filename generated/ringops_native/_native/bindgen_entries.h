/* What a package's table of fast entries and the code behind them know of each other. */
#pragma once
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "entries read words by their low bytes");

#pragma GCC visibility push(hidden)

/* With this bit in its size, a message has the address of its text in place of the bytes. */
#define BINDGEN_TEXT_ELSEWHERE (UINT64_C(1) << 63)

typedef union {
  int64_t integer;
  double real;
  void* pointer;
} bindgen_word;

typedef void (*bindgen_function)(void);

/* `invoke` knows the shim's C type. It takes the arguments from words[1] on, and leaves the result
   in words[0]. */
typedef struct {
  bindgen_function function;
  void (*invoke)(bindgen_function function, bindgen_word* words);
} bindgen_shim;

typedef PyObject* (*bindgen_door)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);

extern const bindgen_shim bindgen_shims[];
extern const bindgen_door bindgen_doors[];

PyObject* bindgen_enter(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords,
                        int entry);

/* CPython tells a method nothing of which one it is, so each needs an address of its own. */
#define BINDGEN_DOOR(entry)                                                             \
  static PyObject* door##entry(PyObject* self, PyObject* const* args, Py_ssize_t count, \
                               PyObject* keywords) {                                    \
    return bindgen_enter(self, args, count, keywords, entry);                           \
  }

#pragma GCC visibility pop
