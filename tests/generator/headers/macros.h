/* It includes nothing, and so needs size_t, FILE, uint8_t and strlen to be supplied. */
typedef struct { int version; size_t size; const char *name; } settings_t;
struct list { int count; struct list *next; };
struct table { long count; double load; };
typedef struct base { int kind; } Base;

static inline int start_(settings_t *s, int version, size_t size) { s->size = size; return s->version = version; }
static inline int set_top(int8_t top) { return top; }
static inline int kind_of(const Base *base) { return base->kind; }
static inline double total_(const double *values, size_t count, double scale) {
  double sum = 0;
  while (count) sum += values[--count];
  return sum * scale;
}
static inline int descriptor(FILE *file) { return file ? fileno(file) : -1; }
static inline const char *loose(unsigned char *text) { int *wrong = text; return wrong; }
static inline long micros(const struct timeval *time) { return time->tv_sec * 1000000 + time->tv_usec; }
static inline size_t twice_long(const char *text) { return 2 * strlen(text); }

#define start(s) start_((s), 62, (size_t)sizeof(settings_t))
#define restart(s) (start(s) + 1)
#define pop(n) set_top(-(n) - 1)
#define total(p, n) total_(p, n, 1.0)
#define total_again(...) total_(__VA_ARGS__)
#define length(text) strlen(text)
#define KIND(object) kind_of((const Base *)(object))
#define count_of(c) c->count
#define has_next(l) ((l) && (l)->next != 0)
#define clear(l) do { (l)->count = 0; if ((l)->next) { (l)->next->count = 0; } } while (0)
#define HALF(x) ((x) / 2)
#define PACK(major, minor) ((major) << 16 | (minor))
#define LOW_BYTE(word) ((uint8_t)(word))
#define ANSWER() (6 * 7)

struct option { const char *name; int flags; struct { double real; const char *text; } fallback; int (*check)(int); };
#define TEXT_OPTION(name, text, flags) {name, (flags) | 8, {0, text}, 0}
#define CHECKED_OPTION(f, value) {.fallback = {.real = value}, .check = f}
#define LAST_OPTION() {0, 0, {0, 0}, 0}
static inline int checked(const struct option *it) { return it->check((int)it->fallback.real); }
#define TWO_STRUCTS_FIT(n) {n, 0}

/* As functions, these would do something else than they do in C. */
#define LENGTH_OF(array) (sizeof(array) / sizeof(int) + (array) * 0)
#define put_literal(text) twice_long(text) + sizeof text
#define ROTATE(x) ((x) << 8 | (x) >> 24)
#define INCREMENT(x) ((x) += 1 + (x))
#define RESET(x) do { set_top(x); x = 0; } while (0)
#define NAME_OF(x) (#x + (x))
#define CHECK(x) do { if (set_top(x)) return -1; } while (0)
#define SCRATCH(n) __builtin_alloca((n) + 1)
#define PAIR(a, b) (a) + 1, (b) + 1
#define EXPORT(type) type

static int opened;
static settings_t current;
static inline int open_library(void) { return ++opened; }
static inline settings_t *current_settings(void) { return &current; }
#define NATIVE (open_library(), 40 + opened)
#define CURRENT (*current_settings())
#define CURRENT_VERSION (current.version)
#define CURRENT_NAME (current_settings()->name)
#define SETTINGS_INIT { 3, 8, "first" }
#define TABLE_INITIALIZER { .load = 0.5 }
#define UNKNOWN_INIT { 1 }
#define A_LIST opened, opened
#define STOP __builtin_trap()
