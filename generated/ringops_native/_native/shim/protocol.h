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
  BINDGEN_MEMORY_ERROR,
  BINDGEN_ARGUMENT_ERROR
};

/* What a token stands for: objects that must stay alive; the callable of a `std::function`, or of a
   function pointer; an object that a `unique_ptr` is about to take; the link between the halves of
   a Python subclass's object; the call lock; or at exit, the references of all other tokens. */
enum {
  BINDGEN_KEEPER,
  BINDGEN_CALLABLE,
  BINDGEN_CLOSURE,
  BINDGEN_HAND_OVER,
  BINDGEN_LINK,
  BINDGEN_LOCK,
  BINDGEN_AT_EXIT
};

/* What an anchor stands for: what Python keeps, a callback's arguments, a container's elements, or
   what an object kept when it lent something. A wrapper that a watch follows has the last two. */
enum { BINDGEN_FOR_KEPT, BINDGEN_FOR_CALLBACK, BINDGEN_FOR_ELEMENTS, BINDGEN_FOR_DISPLACED };
enum { BINDGEN_IS_ELEMENT = 4, BINDGEN_WAS_ELEMENT };

/* The top byte of a `void *` that stands for a Python object. */
enum { BINDGEN_USER_DATA_TAG = 0x42 };
enum { BINDGEN_MOST_VARIADIC_WORDS = 32 };

/* `Shape` and `Part` of the generator's model. The `inner` parts of a container follow it. */
enum { BINDGEN_WORDS = 1, BINDGEN_ADDRESS, BINDGEN_POINTEE, BINDGEN_VECTOR, BINDGEN_DEQUE };
enum { BINDGEN_LIST = 6, BINDGEN_TREE, BINDGEN_HASH, BINDGEN_TEXT_VIEW };
typedef struct {
  unsigned shape, offset, size, inner;
} bindgen_part;

/* In place of a kept argument's size: it is text that ends in a NUL, or the message of a view. */
enum { BINDGEN_TEXT_EXTENT = -1, BINDGEN_MESSAGE_EXTENT = -2 };

/* How many pointers are searched at every call that stores one; how many elements, before any is
   asked for; and how many are compared around a call that adds. */
enum { BINDGEN_FEW_POINTERS = 8, BINDGEN_SHORT_SEARCH = 256, BINDGEN_FIRST_MEMBERS = 16 };

/* `Sharing` of the generator's plans. */
enum { BINDGEN_OUTLIVES = 1, BINDGEN_MAY_OWN };
/* These three are `Keeping`, `Change` and `Ending` of the generator's contracts. */
enum { BINDGEN_ALL, BINDGEN_LAST, BINDGEN_WHILE_STORED, BINDGEN_LAST_REFERENCE };
enum { BINDGEN_LOOKS_UP = 1, BINDGEN_ADDS, BINDGEN_OTHER, BINDGEN_REMOVES, BINDGEN_REPLACES };
enum { BINDGEN_WORDS_CHANGE, BINDGEN_SEEN_REMOVAL, BINDGEN_ANY_REMOVAL, BINDGEN_ANY_CHANGE };

/* How a call into Python ended. It is unanswered once Python has shut down. */
enum { BINDGEN_UNANSWERED, BINDGEN_FAILED, BINDGEN_NOT_OVERRIDDEN, BINDGEN_ANSWERED };

/* How a shim is called: without the call lock, and with no unwinding. cffi passes these in the
   unused bits of its address. */
enum { BINDGEN_BLOCKING = 0x4000000000000000, BINDGEN_NOEXCEPT = 0x2000000000000000 };

/* The bytes that a caller may offer for a result's message, to save an allocation. */
enum { BINDGEN_ROOM = 256 };

/* The flags of an array's message. */
enum { BINDGEN_READ_ONLY_ARRAY = 1, BINDGEN_ELEMENTS_FOLLOW = 2 };

/* In place of an object's address: its bytes follow. They are at most BINDGEN_ROOM. */
enum { BINDGEN_BYTES_FOLLOW = 1 };

/* How a C++ shim reaches Python. Once Python has shut down, these do nothing and give zero. */
typedef struct {
  void (*report)(int kind, const char* message, uintptr_t object, uintptr_t owner);
  void (*claim)(uintptr_t token);
  void (*release)(uintptr_t token);
  int (*invoke)(uintptr_t token, int slot, const char* arguments,
                void (*receive)(void*, const char*), void* receiver);
  /* An address in the stack above the thread's shim, or 0 if nothing may unwind to there. */
  uintptr_t (*unwind_limit)(void);
  /* Ends the thread's call at once. */
  void (*escape)(void);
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
