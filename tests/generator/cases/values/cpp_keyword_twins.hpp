// A name written as from_ keeps it, so from gains a second underscore. The exact overload wins.
#pragma once
#define SEPARATOR ';'
struct Span { int from = 1; int from_ = 2; };
inline int gap(int from, int from_) { return from - from_; }
inline int pick(double) { return 3; }
inline int pick(int) { return 2; }
inline int pick(bool) { return 1; }
