// A file that a function pointer captured is flushed at exit, and there may be any number of them.
#pragma once
struct Point { int x, y; };
inline int apply(int (*f)(int), int x) { return f(x); }
inline int apply_to_point(int (*f)(Point)) { return f({1, 2}); }
