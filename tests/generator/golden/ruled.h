/* A handle in C, under the rules that make such an interface pleasant. */
#include <stdlib.h>
#include <string.h>

typedef struct store store;

static inline int store_open(store** opened) { return !(*opened = (store*)malloc(1)); }
static inline void store_close(store* closed) { free(closed); }
static inline void store_watch(store* watcher, const char* name) {}
static inline int store_read(store* from, char* data, size_t size) {
  return memset(data, 'x', size / 2), size / 2;
}
