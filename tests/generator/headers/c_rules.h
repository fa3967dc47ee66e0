/* Like an embedded SDK, it includes nothing and has its own idea of common names. */
typedef unsigned long long uint64_t;
static inline uint64_t index(uint64_t n) { return n + 1; }

static int blocks;
static inline int alive(void) { return blocks; }
static inline void *block_new(void) { blocks++; return __builtin_calloc(1, 8); }
static inline void block_free(void *block) { blocks--; __builtin_free(block); }
static inline int fetch(int found, char **data, unsigned long *length) {
  *data = found ? __builtin_memcpy(block_new(), "a\0b", 3) : 0;
  *length = 3;
  return found;
}
typedef struct { char *text; } note;
static inline note *note_new(void) { note *n = block_new(); n->text = block_new(); n->text[0] = 'n'; return n; }
static inline void note_free(note *n) { block_free(n->text); block_free(n); }
static inline void fetch_text(char **text) { *text = 0; }

static inline void row_sums(int rows, int columns, const double *cells, double *sums) {
  for (int n = 0; n < rows * columns; n++) sums[n / columns] += cells[n];
}
static inline void stamp(void *page, int lines) { __builtin_memset(page, '*', 16 * lines); }

struct action { union { int handler; } u; };
#define handler u.handler
#define size 4
void* realloc(void*, __SIZE_TYPE__);
static inline void* block_grow(void* block) { return realloc(block, 1 << 20); }
