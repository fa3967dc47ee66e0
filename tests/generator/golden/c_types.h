/* Functions, a struct, an enum and a macro in C. */
#define LIMIT 8

enum mode { FAST, EXACT = 4 };

typedef struct {
  double x;
  char label[4];
} point;

/** Scales a point. */
static inline point scaled(point from, double factor) { return from.x *= factor, from; }
static inline int apply(int (*function)(int), enum mode how) { return function(how); }
