/* What a shim, the entries and the Python run-time must agree on. `cdef.h` has a copy of this file,
   from which Python takes the same numbers. */
#pragma once
#include <stdint.h>

/* The cost of matching an argument to an overload. Preferences within a step stay below the next.
 */
enum {
  BINDGEN_EXACT = 0,
  BINDGEN_PROMOTED = 20,
  BINDGEN_CONVERTED = 100,
  BINDGEN_CONSTRUCTED = 1000,
  /* A member of an `enum class` as a number, for which C++ needs a cast. */
  BINDGEN_CAST = 100000
};

/* The Python exception for a standard C++ one. */
enum {
  BINDGEN_RUNTIME_ERROR,
  BINDGEN_VALUE_ERROR,
  BINDGEN_INDEX_ERROR,
  BINDGEN_OVERFLOW_ERROR,
  BINDGEN_MEMORY_ERROR
};

/* What a token stands for: objects that must stay alive, a callable, an object that a `unique_ptr`
   is about to take, or the link between the halves of a Python subclass's object. */
enum { BINDGEN_KEEPER, BINDGEN_CALLABLE, BINDGEN_HAND_OVER, BINDGEN_LINK };

/* How a call into Python ended. */
enum { BINDGEN_FAILED, BINDGEN_NOT_OVERRIDDEN, BINDGEN_ANSWERED };

/* The bytes that a caller may offer for a result's message, to save an allocation. */
enum { BINDGEN_ROOM = 256 };

/* In place of an object's address: its bytes follow. They are at most BINDGEN_ROOM. */
enum { BINDGEN_BYTES_FOLLOW = 1 };

/* A trampoline passes on this many integer registers, and as many floating ones. */
enum { BINDGEN_TRAMPOLINE_PARAMETERS = 6 };

/* How a C++ shim reaches Python. Once Python has shut down, these do nothing and give zero. */
typedef struct {
  void (*report)(int kind, const char* message, uintptr_t object, uintptr_t owner);
  void (*claim)(uintptr_t token);
  void (*release)(uintptr_t token);
  int (*invoke)(uintptr_t token, int slot, const char* arguments,
                void (*receive)(void*, const char*), void* receiver);
} bindgen_hooks;

/* What every C++ shim offers. An owner is one share of a `shared_ptr`. */
typedef struct {
  void (*connect)(const bindgen_hooks* hooks);
  void (*release_shared)(uintptr_t owner);
  uintptr_t (*is_sole_owner)(uintptr_t owner);
  /* Releases the share, but leaves the object alive. */
  void (*disown_shared)(uintptr_t owner);
  uintptr_t (*new_arena)(uintptr_t nothing);
  void (*delete_arena)(uintptr_t arena);
} bindgen_cpp_table;
