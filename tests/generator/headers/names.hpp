// In each clash, the declaration that loses comes first: the order must not matter.
#include <cstdint>
#include <stdexcept>
#include <string>

inline int from() { return 1; }
inline int from_() { return 2; }
inline int __twice() { return 3; }
inline int interop() { return 4; }
inline int cost$() { return 5; }
inline int unnamed(int, int lambda, int __x) { return lambda + __x; }

struct info { int size; };
inline int info() { return 6; }
enum { shadowed = 7 };
#define shadowed 8
enum class Words { None, mro, mro_, _sunder_ };

template <class T, int N = 0> struct Box { T value; };
inline Box<int> boxed() { return {9}; }
struct Box_int { int written = 10; };
typedef Box<float> Box_float;
using Text = Box<std::string>;
using Wide = Box<int64_t, -2>;
using Pointers = Box<const unsigned char*>;
template <char C> struct Split {};
using Commas = Split<','>;

struct Holder {
  struct { int x; } part, *link;
  struct { int y; } other;
  struct other_t { int written; };
  static int both(int) { return 11; }
  int both() { return 12; }
  Holder& operator++() { return *this; }
  int increment = 13;
  int operator--() { return 14; }
  int decrement() { return 15; }
  operator float*() { return nullptr; }
  int __len__() const { return 16; }
  int __init__() { return 17; }
  int _value = 18;
};

enum class Level { low, high };
inline bool operator<(Level a, Level b) { return int(a) < int(b); }
inline int operator-(Level a, Level b) { return int(a) - int(b); }

struct Failure : std::runtime_error { Failure() : runtime_error("failed") {} int args = 19; };
inline void fail() { throw Failure(); }
