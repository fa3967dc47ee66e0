// What benchmarks/calls.py binds with each tool. The functions do next to nothing.
#pragma once
#include <cstddef>
#include <string>

inline int add(int a, int b) { return a + b; }

class Counter {
 public:
  explicit Counter(int start) : value_(start) {}
  int get() const { return value_; }

 private:
  int value_;
};

inline size_t length(const std::string& text) { return text.size(); }

inline double total(const double* values, size_t count) {
  double sum = 0;
  for (size_t place = 0; place < count; place++) sum += values[place];
  return sum;
}

inline int pick(const Counter&) { return 1; }
inline int pick(const std::string&) { return 2; }
inline int pick(double) { return 3; }
