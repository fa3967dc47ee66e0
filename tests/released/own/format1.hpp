#pragma once
#include <cstring>
#include <string>

#include <format1_scoped.h>

#define TWICE(x) (2 * (x))

namespace lib {
constexpr int kLevel = LEVEL + FROM_ARGS;
constexpr int kReplaced = 0;
enum Mode { kRead = 1, kWrite = 2 };
inline int hidden() { return 0; }
inline int pick(int) { return 1; }
inline int pick(const char*) { return 2; }
template <class T> struct Box { T value; };
struct Half { unsigned short bits; };
inline float sumHalves(const Half* halves) { return halves[0].bits + halves[1].bits; }
struct Span { Span(const char* s, size_t n) : s(s), n(n) {} const char* s; size_t n; const char* start() const { return s; } size_t length() const { return n; } };
inline Span tail(Span span) { return {span.s + 1, span.n - 1}; }
inline std::string raw() { return "\xff"; }
inline void divide(int n, int* half, int& total) { *half = n / 2; total += n; }
inline int fill(char* room, int size) { memset(room, 'x', size / 2); return size / 2; }
inline int status(int code) { return code; }
inline bool succeed(bool ok) { return ok; }
inline int apply(int (*f)(int)) { return f(1); }
inline int freed = 0;
struct Node { int id = 7; Node* next = nullptr; void link(Node* other) { next = other; } };
inline Node* makeNode() { return new Node; }
inline void dropNode(Node* node) { delete node; ++freed; }
struct Pet { virtual ~Pet() = default; virtual int legs() const { return 4; } };
inline int countLegs(const Pet* pet) { return pet->legs(); }
int fromSource();
}  // namespace lib
