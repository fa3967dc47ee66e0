/* With a length, `const char *` takes binary data, and a length beyond that is refused. */
#pragma once
#include <stddef.h>
static inline int zeros(const char *data, size_t size) { int n = 0; while (size--) n += !*data++; return n; }
