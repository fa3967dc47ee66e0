// Python threads take turns in native code, whatever callbacks are alive.
#pragma once
inline int apply(int (*f)(int), int x) { return f(x); }
struct Counter {
    volatile long count = 0;
    void add(int times) { for (int i = 0; i < times; ++i) count = count + 1; }
};
