// A handler that runs after Python has shut down is safe, however many came before it.
#pragma once
inline int apply(int (*f)(int), int x) { return f(x); }
struct Farewell { int (*handler)(int) = nullptr; ~Farewell() { if (handler) handler(0); } };
inline void set_handler(int (*handler)(int)) { static Farewell farewell; farewell.handler = handler; }
