// The C interface behind by_hand.py, whose cdef is the lines that start with `extern`.
#include "calls.hpp"

extern "C" int hand_add(int a, int b) { return add(a, b); }
extern "C" void* hand_new(int start) { return new Counter(start); }
extern "C" void hand_delete(void* self) { delete (Counter*)self; }
extern "C" int hand_get(void* self) { return ((Counter*)self)->get(); }
extern "C" size_t hand_length(const char* text, size_t size) { return length({text, size}); }
extern "C" double hand_total(const double* values, size_t count) { return total(values, count); }
extern "C" int hand_pick_counter(void* counter) { return pick(*(Counter*)counter); }
extern "C" int hand_pick_text(const char* text, size_t size) { return pick({text, size}); }
extern "C" int hand_pick_number(double number) { return pick(number); }
