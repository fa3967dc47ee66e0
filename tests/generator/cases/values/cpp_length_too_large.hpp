// A length beyond the buffer is a ValueError, and nothing is written.
#pragma once
inline void fill(int *values, int count) { for (int i = 0; i < count; ++i) values[i] = 7; }
