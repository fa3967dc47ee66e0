/* Keeps the memory under a NumPy view from being freed.

   A view cannot be checked as a wrapper is, and a method such as `resize` frees what it points at.
   So a view *pins* its address. The extension and its libraries are made to free memory through the
   functions here, which put off the freeing of a block until its last pin is gone. */
#pragma once
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include "symbols.h"

typedef void (*bindgen_free_function)(void*, size_t, size_t);

typedef struct {
  bindgen_free_function free;
  void* block;
  size_t arguments[2], pins;
} bindgen_deferred;

typedef struct bindgen_pin {
  uintptr_t address;
  struct bindgen_pin *next, **link;
  bindgen_deferred* deferred;
} bindgen_pin;

enum { PAGE_BITS = 12, PIN_BUCKETS = 4096 };

/* The pins by their page. All packages use the table of the first that was loaded. */
typedef struct {
  pthread_mutex_t lock;
  size_t count;
  char survives_fork;
  bindgen_pin* buckets[PIN_BUCKETS];
} bindgen_pins;

__attribute__((visibility("default"))) bindgen_pins bindgen_pin_table;
static bindgen_pins* pins;

static int defer_to_pins(bindgen_free_function function, void* block, size_t first, size_t second) {
  uintptr_t start = (uintptr_t)block, end = start + malloc_usable_size(block);
  uintptr_t page = start >> PAGE_BITS, last = end >> PAGE_BITS;
  if (last - page >= PIN_BUCKETS) last = page + PIN_BUCKETS - 1;
  while (page <= last && !__atomic_load_n(&pins->buckets[page % PIN_BUCKETS], __ATOMIC_RELAXED))
    page++;
  if (page > last) return 0;
  bindgen_deferred* deferred = NULL;
  int is_pinned = 0;
  pthread_mutex_lock(&pins->lock);
  for (; page <= last; page++) {
    for (bindgen_pin* each = pins->buckets[page % PIN_BUCKETS]; each; each = each->next) {
      if (each->address < start || each->address >= end) continue;
      if (!is_pinned++ && (deferred = malloc(sizeof *deferred)))
        *deferred = (bindgen_deferred){function, block, {first, second}};
      if ((each->deferred = deferred)) deferred->pins++;
    }
  }
  pthread_mutex_unlock(&pins->lock);
  return is_pinned;
}

static inline int defer(bindgen_free_function function, void* block, size_t first, size_t second) {
  return block && __atomic_load_n(&pins->count, __ATOMIC_RELAXED) &&
         defer_to_pins(function, block, first, second);
}

/* `free`, and each form of `operator delete`. None takes more than a size and an alignment. */
/* clang-format off */
#define BINDGEN_FREE_FUNCTIONS(X)                                        \
  X(free) X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
  X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t)
/* clang-format on */

#define BINDGEN_DEFINE_FREE(name)                                                     \
  static bindgen_free_function real_##name;                                           \
  static void pinning_##name(void* block, size_t first, size_t second) {              \
    if (!defer(real_##name, block, first, second)) real_##name(block, first, second); \
  }
BINDGEN_FREE_FUNCTIONS(BINDGEN_DEFINE_FREE)

static bindgen_free_function real_realloc;

static int is_pinned(void* block) {
  uintptr_t start = (uintptr_t)block, end = start + malloc_usable_size(block);
  int found = 0;
  pthread_mutex_lock(&pins->lock);
  for (uintptr_t page = start >> PAGE_BITS, left = PIN_BUCKETS; left && page <= end >> PAGE_BITS;
       page++, left--) {
    for (bindgen_pin* each = pins->buckets[page % PIN_BUCKETS]; each; each = each->next)
      found |= start <= each->address && each->address < end;
  }
  pthread_mutex_unlock(&pins->lock);
  return found;
}

static void* pinning_realloc(void* block, size_t size) {
  if (!block || !__atomic_load_n(&pins->count, __ATOMIC_RELAXED) || !is_pinned(block))
    return ((void* (*)(void*, size_t))(void*)real_realloc)(block, size);
  void* moved = malloc(size);
  if (!moved) return NULL;
  size_t had = malloc_usable_size(block);
  memcpy(moved, block, had < size ? had : size);
  pinning_free(block, 0, 0);
  return moved;
}

#define BINDGEN_LIST_FREE(name) {#name, &real_##name, (void*)pinning_##name},
static const struct bindgen_redirection {
  const char* name;
  bindgen_free_function* real;
  void* pinning;
} redirections[] = {BINDGEN_FREE_FUNCTIONS(BINDGEN_LIST_FREE) BINDGEN_LIST_FREE(realloc){NULL}};

static uintptr_t pinning_function(const char* name) {
  for (const struct bindgen_redirection* it = redirections; it->name; it++)
    if (*it->real && !strcmp(name, it->name)) return (uintptr_t)it->pinning;
  return 0;
}

/* The size of a block is known only if it came from the platform's allocator. */
static void* platforms_function(const bindgen_images* images, const char* name) {
  for (const bindgen_image* each = images->first; each < images->end; each++)
    if (each->is_own && definition_in(each, name)) return NULL;
  const bindgen_image* image = platforms_with(images, name);
  return image ? (void*)address_in(image, definition_in(image, name)) : NULL;
}

static void lock_pins(void) { pthread_mutex_lock(&pins->lock); }
static void unlock_pins(void) { pthread_mutex_unlock(&pins->lock); }

static void redirect_frees(void) {
  bindgen_images images = list_images();
  pins = &bindgen_pin_table;
  for (const bindgen_image* each = images.end; images.extension && each-- > images.first;) {
    const ElfW(Sym)* table = is_extension(each) ? definition_in(each, "bindgen_pin_table") : NULL;
    if (table) pins = (bindgen_pins*)address_in(each, table);
  }
  /* Another thread may hold the lock at a fork. The first package to use the table sees to it. */
  if (!__atomic_exchange_n(&pins->survives_fork, 1, __ATOMIC_RELAXED))
    pthread_atfork(lock_pins, unlock_pins, unlock_pins);
  for (const struct bindgen_redirection* it = redirections; images.extension && it->name; it++)
    *it->real = (bindgen_free_function)platforms_function(&images, it->name);
  if (!real_free) real_realloc = NULL;
  for (const bindgen_image* each = images.first; images.extension && each < images.end; each++) {
    /* A package that inherits this one may change its objects too. */
    if (each->is_own || is_extension(each)) redirect_calls(each, pinning_function);
  }
  free(images.first);
}

/* Gives 0 if there is no memory. */
static uintptr_t add_pin(uintptr_t address) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, redirect_frees);
  bindgen_pin *pin = malloc(sizeof *pin), **bucket;
  if (!pin) return 0;
  pthread_mutex_lock(&pins->lock);
  bucket = &pins->buckets[(address >> PAGE_BITS) % PIN_BUCKETS];
  *pin = (bindgen_pin){address, *bucket, bucket};
  if (pin->next) pin->next->link = &pin->next;
  *bucket = pin;
  pins->count++;
  pthread_mutex_unlock(&pins->lock);
  return (uintptr_t)pin;
}

/* Whether the library has freed the block, which then waits only for its pins. */
static uintptr_t is_freed(uintptr_t pin) {
  return __atomic_load_n(&((bindgen_pin*)pin)->deferred, __ATOMIC_ACQUIRE) != NULL;
}

static void remove_pin(uintptr_t added) {
  bindgen_pin* pin = (bindgen_pin*)added;
  pthread_mutex_lock(&pins->lock);
  if ((*pin->link = pin->next)) pin->next->link = pin->link;
  pins->count--;
  bindgen_deferred* due = pin->deferred && !--pin->deferred->pins ? pin->deferred : NULL;
  pthread_mutex_unlock(&pins->lock);
  if (due) due->free(due->block, due->arguments[0], due->arguments[1]);
  free(due);
  free(pin);
}
