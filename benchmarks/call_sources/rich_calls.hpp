// The calls beyond the six simple ones, which benchmarks/calls.py binds with bindgen and nanobind.
// The functions do next to nothing, so that the binding is what is timed.
#pragma once
#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "calls.hpp"

// Structs, fields, operators and enums.

struct Point {
  double x;
  double y;
};

inline Point operator+(const Point& a, const Point& b) { return {a.x + b.x, a.y + b.y}; }

enum class Side { left, right };

inline Side opposite(Side side) { return side == Side::left ? Side::right : Side::left; }

// Containers.

inline size_t count_characters(const std::vector<std::string>& words) {
  size_t count = 0;
  for (const auto& word : words) count += word.size();
  return count;
}

inline std::vector<std::string> make_words(size_t count) {
  return std::vector<std::string>(count, "word");
}

inline double sum_x(const std::vector<Point>& points) {
  double sum = 0;
  for (const auto& point : points) sum += point.x;
  return sum;
}

inline std::vector<Point> make_points(size_t count) {
  std::vector<Point> points(count);
  for (size_t index = 0; index < count; index++) points[index] = {double(index), 0.5};
  return points;
}

inline long sum_values(const std::map<std::string, int>& entries) {
  long sum = 0;
  for (const auto& entry : entries) sum += entry.second;
  return sum;
}

// The keys are equally long and ascending, so that each insertion takes constant time.
inline std::map<std::string, int> make_map(int count) {
  std::map<std::string, int> entries;
  for (int index = 0; index < count; index++) {
    entries.emplace_hint(entries.end(), std::to_string(10'000'000 + index), index);
  }
  return entries;
}

inline int sum_rows(const std::vector<std::vector<int>>& rows) {
  int sum = 0;
  for (const auto& row : rows) {
    for (int value : row) sum += value;
  }
  return sum;
}

inline std::vector<std::vector<int>> make_rows() { return {{1, 2}, {3, 4}}; }

inline std::optional<int> successor(std::optional<int> value) {
  return value ? std::optional<int>(*value + 1) : std::nullopt;
}

inline std::tuple<double, int> swapped(std::tuple<int, double> pair) {
  return {std::get<1>(pair), std::get<0>(pair)};
}

inline std::variant<int, std::string> echo(std::variant<int, std::string> value) { return value; }

class Numbers {
 public:
  size_t size() const { return values_.size(); }
  int operator[](size_t index) const { return values_[index]; }
  std::vector<int>::const_iterator begin() const { return values_.begin(); }
  std::vector<int>::const_iterator end() const { return values_.end(); }

 private:
  std::vector<int> values_{1, 2, 3, 4};
};

// Ownership. Each smart pointer has its own class, since a shared_ptr changes how one is held.

struct Shared {
  int value;
};

inline std::shared_ptr<Shared> share(int value) { return std::make_shared<Shared>(Shared{value}); }
inline int read_shared(std::shared_ptr<Shared> shared) { return shared->value; }

struct Unique {
  int value;
};

inline std::unique_ptr<Unique> create(int value) { return std::make_unique<Unique>(Unique{value}); }
inline int consume(std::unique_ptr<Unique> unique) { return unique->value; }

class Observer {
 public:
  int watch(const Counter* counter) {
    counter_ = counter;
    return counter_->get();
  }

 private:
  const Counter* counter_ = nullptr;
};

class Owner {
 public:
  Counter& counter() { return counter_; }

 private:
  Counter counter_{7};
};

// Callables and overrides.

inline int call_function(const std::function<int(int)>& function, int value) {
  return function(value);
}

inline int call_pointer(int (*function)(int), int value) { return function(value); }

inline std::function<int(int)> make_adder(int amount) {
  return [amount](int value) { return value + amount; };
}

class Shape {
 public:
  virtual ~Shape() = default;
  virtual int corners() const { return 0; }
};

inline int count_corners(const Shape& shape) { return shape.corners(); }

// Conversions and overloads.

class Metres {
 public:
  Metres(double value) : value_(value) {}
  double value() const { return value_; }

 private:
  double value_;
};

inline double centimetres(const Metres& length) { return 100 * length.value(); }

inline int area(int side) { return side * side; }
inline int area(int width, int height) { return width * height; }

// Results through parameters, statuses and exceptions.

inline void halve(int value, int* half) { *half = value / 2; }
inline void negate(int& value) { value = -value; }
inline void reverse_text(std::string& text) { std::reverse(text.begin(), text.end()); }

inline size_t read_bytes(unsigned char* data, size_t capacity) {
  size_t used = capacity / 2;
  std::fill_n(data, used, 'x');
  return used;
}

inline int validate(int value) { return value < 0 ? 1 : 0; }

inline void require_positive(int value) {
  if (value <= 0) throw std::invalid_argument("not positive");
}
