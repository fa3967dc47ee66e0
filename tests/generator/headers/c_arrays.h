/* Pointers to several things, trailing arrays, and macros whose values are compound literals. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int x, y;
} corner;

static inline corner* corners(void) {
  static corner all[3] = {{0, 0}, {4, 0}, {0, 3}};
  return all;
}
static inline const corner* fixed_corners(void) { return corners(); }
static inline int with_corners(int (*use)(const corner* first, int count)) {
  return use(corners(), 3);
}
static inline int sum_of_x(const corner* corners, int count) {
  return count ? corners->x + sum_of_x(corners + 1, count - 1) : 0;
}

typedef struct {
  corner* corners;
  unsigned char count;
  const char** names;
  int name_count;
  char* label;
  size_t label_size;
  float* weights;
  int rows, columns;
  short recent[4];
  int recent_count;
} outline;

static inline outline triangle(void) {
  static const char* names[] = {"a", "b"};
  static float weights[] = {1, 2, 3, 4, 5, 6};
  outline made = {corners(), 3, names, 2, (char*)"x\0yz", 3, weights, 2, 3, {7, 8, 9, 10}, 2};
  return made;
}

typedef struct {
  int count;
  int samples[];
} trace;
typedef struct {
  int count;
  int samples[];
} counted_trace;
typedef struct {
  int count;
  corner pegs[1];
} board;
typedef struct {
  int length;
  char text[];
} note;

static int made_count;
static inline int alive(void) { return made_count; }
static inline void* take(size_t size) { return made_count++, calloc(1, size); }
static inline void give_back(void* memory) { made_count--, free(memory); }

static inline trace* trace_new(void) {
  trace* made = (trace*)take(sizeof *made + 3 * sizeof(int));
  while (made->count < 3) made->samples[made->count] = 10 + made->count, made->count++;
  return made;
}
static inline counted_trace* counted_trace_new(void) { return (counted_trace*)trace_new(); }
static inline board* board_new(void) {
  board* made = (board*)take(sizeof *made + 2 * sizeof(corner));
  memcpy((char*)made + sizeof(int), corners(), 3 * sizeof(corner));
  return made->count = 3, made;
}

typedef struct {
  unsigned char pixels[4];
} image;
static inline unsigned char* image_pixels(image* image) { return image->pixels; }
static inline const void* image_bytes(const image* image) { return image->pixels; }
static inline int image_size(const image* image) { return sizeof image->pixels; }
static inline const char* word(int which, size_t* length) {
  return *length = 3, which ? "a\0bc" : NULL;
}
static inline corner* corners_copy(int count) {
  return (corner*)memcpy(take(3 * sizeof(corner)), corners(), 3 * sizeof(corner));
}
static inline unsigned char* bytes_new(int* size) {
  return *size = 2, (unsigned char*)memcpy(take(2), "hi", 2);
}
static inline int corners_find(int least, corner** found, int* count) {
  *found = corners_copy(*count = 3 - least);
  return least > 2;
}
static inline void outline_names(const outline* shape, const char*** names, size_t* count) {
  *names = shape->names, *count = shape->name_count;
}
static inline size_t total_length(const char** texts, int count) {
  return count ? strlen(*texts) + total_length(texts + 1, count - 1) : 0;
}

#ifndef __cplusplus
static inline char* describe(char* text, int code) { return sprintf(text, "code %d", code), text; }
static inline corner* corner_at(const corner* offset) { return corners() + offset->x; }
static inline image* image_for(const corner* size) {
  static image only;
  return only.pixels[0] = size->x, &only;
}
#define DESCRIBE(code) describe((char[32]){0}, code)
#define CORNER(a, b) (&(corner){a, b})
#define TRIPLE(a) ((int[]){a, 2 * (a), 3 * (a)})
#define SEGMENT(a) ((const corner[]){{0, 0}, {a, a}})
#define IMAGE_FOR(width) image_for(&(corner){width, 1})
#define LINE(a) ((outline){.corners = (corner[]){{a, a}}, .count = 1})
#define UNIT_LINE ((outline){.corners = (corner[]){{1, 1}}, .count = 1})
#define ORIGIN (&(corner){0, 0})
#define UNIT ((corner){1, 1})
#endif

typedef struct {
  int rows, columns;
  float cells[6];
} tile;
static inline float tile_at(const tile* it, int place) { return it->cells[place]; }

__attribute__((nonnull)) static inline int first_byte(const unsigned char* data, int size) { return *data; }

typedef struct {
  int *xs, *ys;
  int count;
} series;
