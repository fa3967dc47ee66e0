// A further __init__ destroys the earlier object.
#pragma once
inline long &census() { static long n = 0; return n; }
inline long alive() { return census(); }
struct State { State() { ++census(); } ~State() { --census(); } };
