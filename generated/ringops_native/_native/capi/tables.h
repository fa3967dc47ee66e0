/* The tables in which `entries.c` describes a package to the C code that makes its calls.

   Each struct mirrors a class of the generator's plan, and has the same field names. */
#pragma once
#include <Python.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../cffi/exports.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "entries read words by their low bytes");

#pragma GCC visibility push(hidden)

typedef struct bindgen_codec bindgen_codec;
typedef struct bindgen_form bindgen_form;
typedef struct bindgen_class bindgen_class;
typedef struct bindgen_entry bindgen_entry;
typedef struct bindgen_package bindgen_package;

typedef union {
  int64_t integer;
  uintptr_t address;
  float single;
  double real;
  void* pointer;
} bindgen_word;

/* With this bit in its size, a message has the address of its text in place of the bytes. */
#define BINDGEN_TEXT_ELSEWHERE (UINT64_C(1) << 63)

typedef void (*bindgen_function)(void);
typedef uintptr_t (*bindgen_cast)(uintptr_t);
typedef void (*bindgen_destructor)(uintptr_t);

/* `invoke` knows the shim's C type. It takes the arguments from words[1] on, and leaves the result
   in words[0]. */
typedef struct {
  bindgen_function function;
  void (*invoke)(bindgen_function function, bindgen_word* words);
} bindgen_shim;

/* A class or an enum in `_bindings`, or in that of the parent which has the name `module` there. */
typedef struct {
  const char *module, *name;
} bindgen_name;

/* How one value crosses. Each codec reads only the fields that its Python twin takes. */
struct bindgen_form {
  const bindgen_codec* codec;
  /* The name of the Python codec in `_wrappers`. */
  const char* name;
  bindgen_form *item, *key, *reply, *signature, *array;
  bindgen_form* const* items;
  bindgen_class* const* kind;
  bindgen_name members;
  const char *ctype, *function_type;
  bindgen_function release, adapt, step;
  long long low, length, numerator, denominator;
  const long long* extents;
  unsigned long long high;
  int size, preference, item_count, ndim;
  char nullable, is_const, is_signed, as_bytes, has_length, frozen, hashable, borrows, converts;
  char is_binary, takes_value, bounded, lasts, lends, follows_const, keeps, raises, is_boxed,
      closes, is_trailing, noreturn, is_variadic, is_shallow;
  /* Found when first needed: the Python codec, and whatever else the C codec looks up. */
  PyObject *python, *found[2];
  uintptr_t closure;
};

typedef struct {
  bindgen_class* const* kind;
  /* `down` is null unless the base is polymorphic, and `up` if the address is the same. */
  bindgen_cast up, down;
  /* It is what a smart pointer points at, so `up` may give null. */
  char is_pointee;
} bindgen_base;

typedef struct {
  const char* name;
  /* Null if Python cannot override it. */
  bindgen_form* signature;
  char pure;
  PyObject* interned;
} bindgen_virtual;

struct bindgen_class {
  bindgen_destructor destroy, destroy_subclass;
  bindgen_cast share, size;
  const bindgen_base* bases;
  /* The forms of what its implicit constructors take, with a null after the last. */
  bindgen_form* const* implicit;
  bindgen_virtual* virtuals;
  const char* function_type;
  int base_count, virtual_count;
  char trivial, copies_as_bytes, virtual_destructor, is_error, waits;
  /* It is a smart pointer; to a const object; or its objects have a count in them, or its pointees
     do. */
  char is_pointer, points_at_const, is_counted;
  /* The rest is filled in as the program runs. */
  PyTypeObject* python;
  bindgen_package* package;
  struct bindgen_subclass* subclasses;
  struct bindgen_vtable* vtables;
  int subclass_count, vtable_count;
  /* A dead wrapper, kept for the next one. */
  PyObject* spare;
};

/* The import fills in `kind` for a class of a parent. */
typedef struct {
  bindgen_class** kind;
  bindgen_name name;
} bindgen_class_name;

/* What supplies a shim's word: see `CallPlan` in the generator. */
enum {
  BINDGEN_IN,
  BINDGEN_NEW_OBJECT,
  BINDGEN_OUT,
  BINDGEN_OUT_OBJECT,
  BINDGEN_BUFFER_IN,
  BINDGEN_BUFFER_OUT,
  BINDGEN_BUFFER_RECEIVED,
  BINDGEN_LENGTH_OF,
  BINDGEN_SCRATCH,
  BINDGEN_GIVEN_COUNT,
  BINDGEN_ARENA,
  BINDGEN_OVERRIDDEN_SLOTS,
  BINDGEN_LINK_TOKEN,
  BINDGEN_FAILURE_CELL,
  BINDGEN_RESULT_ROOM,
  BINDGEN_FIELD_VALUE,
};

/* A default is a literal of one of these kinds, or else C++ evaluates it. */
enum { BINDGEN_NONE, BINDGEN_BOOLEAN, BINDGEN_INTEGER, BINDGEN_REAL, BINDGEN_TEXT, BINDGEN_NATIVE };

typedef struct {
  int kind;
  const char* text;
  int size;
  /* Gives the value of a native default, for when a later argument is passed; or sets a const
     field. May be null. */
  bindgen_entry* fetch;
  /* Gives an aggregate's field its value if none is passed. May be null. */
  bindgen_entry* initialise;
} bindgen_default;

/* The room in a result buffer, or the least in an argument: a shim's answer for some words, an
   argument, or else `count`. */
typedef struct {
  bindgen_shim shim;
  const short* words;
  int word_count;
  long long count;
} bindgen_capacity;

/* `Watch` of the generator's contracts. */
typedef struct bindgen_watch_plan {
  int ending;
  unsigned long size, offset;
  unsigned long long mask;
  const bindgen_part* members;
  unsigned char follows, is_vector, is_sole, is_tested, is_for_loop;
  const struct bindgen_watch_plan* otherwise;
  unsigned long long nested;
  const bindgen_part *below, *extents, *through;
  const struct bindgen_watch_plan* also;
} bindgen_watch_plan;

/* In one chain of `also`. */
enum { BINDGEN_MOST_WATCHES = 4 };

/* What few parameters have. Each may be null. */
typedef struct {
  const bindgen_watch_plan *watch, *callback_watch, *cell_watch;
  const bindgen_part *layout, *gate, *back_pointers, *pointers, *own_pointers, *views;
  unsigned long long contains;
} bindgen_tracking;

typedef struct {
  /* That of its Python argument, if it has one. */
  const char* name;
  /* `ranked` is the argument's form, where that is not the word's. */
  bindgen_form *form, *ranked;
  const bindgen_default* default_value;
  const bindgen_capacity* capacity;
  char role;
  /* These places count from 1, and 0 is none: among the words, the arguments and the results. */
  short word, position, output;
  /* For a length, its buffer's word. For a buffer, that of the length which says how much was
     filled, or of the buffer that it must be as long as; and -1 for the call's result. */
  short partner, same_as;
  /* The word of a length that the caller passes, and that may not exceed this argument's. */
  short counted_by, count_factor;
  char counts_bytes;
  unsigned is_object : 1, by_address : 1, settles : 1, hands_over : 1, releases : 1;
  /* What may point into it, what keeps it, and whether it may keep others. */
  unsigned lends : 1, lends_to_cells : 1, kept : 1, kept_by_result : 1, holds : 1;
  unsigned inherited : 2, keeping : 2, change : 3, only_targets : 1, closes_first : 1;
  unsigned sharing : 2, shares : 1, gives : 1, takes : 1, is_filled : 1, is_adopter : 1,
      is_fixed : 1;
  int extent;
  const bindgen_tracking* tracking;
} bindgen_parameter;

static inline int has_min_length(const bindgen_parameter* parameter) {
  return parameter->capacity &&
         (parameter->role == BINDGEN_IN || parameter->role == BINDGEN_LENGTH_OF);
}

#define BINDGEN_TRACKING(parameter, field) \
  ((parameter)->tracking ? (parameter)->tracking->field : 0)

/* How a result's lenders are found, from the parameters that lend. */
enum { BINDGEN_ARGUMENTS_LEND, BINDGEN_FIELD_POINTER, BINDGEN_FIELD_CONTENTS };

typedef struct {
  bindgen_shim shim;
  /* In the order in which they are converted. */
  const bindgen_parameter* parameters;
  bindgen_form* result;
  /* The name of a field or variable, of a virtual method, and of a function with a status. */
  const char *field, *virtual_name, *status_of;
  /* The text of its DeprecationWarning. */
  const char* deprecation;
  short parameter_count, output_count;
  char borrows;
  unsigned returns_result : 1, returns_self : 1, outputs_hold : 1, ends_contents : 1;
  unsigned blocking : 1, is_noexcept : 1, uses_errno : 1, refuses_slicing : 1;
  struct bindgen_prepared* prepared;
} bindgen_call;

enum { BINDGEN_FUNCTION, BINDGEN_STATIC, BINDGEN_METHOD, BINDGEN_FIELD, BINDGEN_HIDDEN };

struct bindgen_entry {
  /* A field has a PyGetSetDef in the same place. */
  union {
    PyMethodDef method;
    PyGetSetDef field;
  };
  /* The overloads. A field has its getter, and perhaps a setter. */
  bindgen_call* calls;
  short call_count;
  char kind, is_operator;
  /* The calls of variadic functions and of exceptions' members are made by their wrappers. */
  char uses_wrapper;
  bindgen_class* const* owner;
  /* Its names in `_wrappers`, in `_bindings` and in errors, and the path of its module. */
  const char *wrapper, *flat, *qualified, *path;
  /* For a container field: what gives its length, and from what length on the `ElementReader` of
     this name in `_wrappers` is asked before a snapshot is made. `stand_in` is that one's method.
   */
  bindgen_entry* length;
  const char* element_reader;
  int least;
  PyObject* stand_in;
  /* Set when it is first called. `only` is its call, unless it must choose one or set fields. */
  const bindgen_call* only;
  short most_arguments;
  char is_prepared;
};

struct bindgen_package {
  const bindgen_class_name* classes;
  bindgen_entry* const* entries;
  /* The rest is filled in as the program runs. */
  PyObject *python, *bindings, *wrappers;
  const bindgen_cpp_table* cpp;
  /* How many callbacks are alive in it and its relatives, which form a ring. */
  long live_callbacks;
  bindgen_package* next_relative;
};

extern bindgen_package bindgen_this_package;

PyObject* bindgen_enter(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords,
                        bindgen_entry* entry);
PyObject* bindgen_get_field(PyObject* self, void* entry);
int bindgen_set_field(PyObject* self, PyObject* value, void* entry);

/* CPython tells a method nothing of which one it is, so each needs an address of its own. In C,
   these would take three quarters of the time that the entries take to compile. */
#if defined(__x86_64__) && !defined(__ILP32__) && !defined(__clang__)
#define BINDGEN_ENTRY_THUNK(name)                         \
  static bindgen_entry entry##name __attribute__((used)); \
  void thunk##name(void);                                 \
  __asm__(".pushsection .text\n.p2align 4\nthunk" #name   \
          ": endbr64\n"                                   \
          "leaq entry" #name "(%rip), %r8\njmp bindgen_enter\n.popsection");
#else
#define BINDGEN_ENTRY_THUNK(name)                                                       \
  static bindgen_entry entry##name;                                                     \
  static PyObject* thunk##name(PyObject* self, PyObject* const* args, Py_ssize_t count, \
                               PyObject* keywords) {                                    \
    return bindgen_enter(self, args, count, keywords, &entry##name);                    \
  }
#endif

#define BINDGEN_METHOD_OF(name, shown, doc) \
  {shown, (PyCFunction)(bindgen_function)thunk##name, METH_FASTCALL | METH_KEYWORDS, doc}

#pragma GCC visibility pop
