/* Constants that depend on the compiler have the values that the compiled code sees. */
#pragma once
#if defined(__GNUC__) && __GNUC__ >= 5
#define LANE_COUNT 8
#define ENGINE_NAME "modern"
#else
#define LANE_COUNT 2
#define ENGINE_NAME "legacy"
#endif
enum { LANE_BYTES = LANE_COUNT * 4 };
static inline int lane_count(void) { return LANE_COUNT; }
static inline int lane_bytes(void) { return LANE_BYTES; }
static inline const char *engine_name(void) { return ENGINE_NAME; }
