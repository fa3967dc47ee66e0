// Signatures that get fast entries, and the means to see whether one was used.
#pragma once
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <variant>
#include <vector>

#include "counted.inc"

extern "C" int PyGILState_Check() __attribute__((weak));
inline bool holds_gil() { return PyGILState_Check(); }
inline bool holds_gil_blocking() { return PyGILState_Check(); }

enum class Colour : int8_t { red, green, dark = -3 };
enum class Other { only };

inline int8_t same_int8(int8_t value) { return value; }
inline uint32_t same_uint32(uint32_t value) { return value; }
inline int64_t same_int64(int64_t value) { return value; }
inline uint64_t same_uint64(uint64_t value) { return value; }
struct Half { uint16_t bits; };
struct BrainHalf { uint16_t bits; };
inline Half same_half(Half value) { return value; }
inline BrainHalf same_brain_half(BrainHalf value) { return value; }
inline Half half_of(uint16_t bits) { return {bits}; }
inline uint16_t bits_of(Half value) { return value.bits; }
inline float same_float(float value) { return value; }
inline double same_double(double value) { return value; }
inline bool same_bool(bool value) { return value; }
inline char same_char(char value) { return value; }
inline Colour same_colour(Colour value) { return value; }
inline const char* same_c_string(const char* value) { return value; }
inline std::string same_string(const std::string& value) { return value; }
inline std::string same_view(std::string_view value) { return std::string(value); }
inline std::vector<int16_t> same_shorts(std::vector<int16_t> values) { return values; }
inline std::vector<uint64_t> same_longs(const std::vector<uint64_t>& values) { return values; }
inline std::vector<float> same_floats(const std::vector<float>& values) { return values; }
inline std::array<double, 2> same_pair(std::array<double, 2> values) { return values; }
inline double first_double(const double values[1]) { return values ? *values : -1; }
inline size_t count_floats(float*, uint8_t count) { return count; }
inline size_t count_bytes(const void*, size_t count) { return count; }

struct DLTensor {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
};

inline std::string describe(const DLTensor& tensor) {
  std::string text = std::to_string(tensor.code) + "/" + std::to_string(tensor.bits);
  for (int axis = 0; axis < tensor.ndim; axis++) {
    text += " " + std::to_string(tensor.shape[axis]);
    if (tensor.shape[axis] > 1) text += ":" + std::to_string(tensor.strides[axis]);
  }
  return text + " @" + std::to_string(uintptr_t(tensor.data) + tensor.byte_offset);
}
inline int axes_of_output(DLTensor& tensor) { return tensor.ndim; }

inline const char* which(bool) { return "bool"; }
inline const char* which(int) { return "int"; }
inline const char* which(int64_t) { return "int64"; }
inline const char* which(double) { return "double"; }
inline const char* which(Colour) { return "colour"; }
inline const char* which(const char*) { return "text"; }
inline const char* which(float*) { return "floats"; }
inline const char* which(const float*) { return "const floats"; }
inline const char* which(const DLTensor&) { return "tensor"; }
inline const char* narrowest(uint8_t) { return "uint8"; }
inline const char* narrowest(char) { return "char"; }
inline const char* narrowest(const std::vector<int>&) { return "vector"; }
inline const char* sliding(std::variant<int, double>) { return "variant"; }
inline const char* sliding(int64_t) { return "int64"; }
inline const char* sliding(const char*) { return "text"; }
inline const char* sliding(const void*) { return "memory"; }
inline int read_int(int& value) { return value; }

struct Coded {
  int code() const { return 3; }
};
struct CodedError : std::exception, Coded {};

inline int later() { return 300; }
/// Adds three.
inline int defaults(int a, int b = 20, int c = later(), Colour d = Colour::green) {
  return a + b + c + 4000 * int(d);
}
inline int fail(int code) { return code ? throw std::out_of_range("no such code") : 0; }

struct Point {
  float x, y;
};
struct Padding {
  virtual ~Padding() = default;
  long unused = 0;
};
struct Base {
  virtual ~Base() = default;
  int number() const { return value; }
  const char* constness() { return "mutable"; }
  const char* constness() const { return "const"; }
  int value = 5;
};
class Box : public Padding, public Base {
 public:
  explicit Box(int start = 0) { value = fail(start < 0) + start; }
  Base& base() { return *this; }
  const Box& frozen() const { return *this; }
  Point* find(bool present) { return present ? &corner : nullptr; }
  Box twin() const { return *this; }
  static int twice(int n) { return 2 * n; }
  /// Returns how many are alive once `release` has been called.
  int wait() const {
    for (waiting = true; waiting;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return alive();
  }
  static bool is_waiting() { return waiting; }
  static void release() { waiting = false; }
  Point corner{1, 2};

 private:
  static inline std::atomic<bool> waiting{false};
  Counted counted_;
};
inline int number_of(const Base* base) { return base ? base->value : -1; }
inline int consume(std::unique_ptr<Box> box) { return box->value; }

/// Its destructor waits for a thread that calls back.
class Worker {
 public:
  void keep(std::function<void()> task) { task_ = std::move(task); }
  void run() const { std::thread(task_).join(); }
  ~Worker() {
    if (task_) run();
  }

 private:
  std::function<void()> task_;
};
struct Listener {
  virtual ~Listener() = default;
  virtual int hear() { return 0; }
};
class Pointing {
 public:
  explicit Pointing(const Box* box) : box_(box) {}
  int number() const { return box_->value; }

 private:
  const Box* box_;
};

#define SAME(name, ...) inline __VA_ARGS__ same_##name(const __VA_ARGS__& value) { return value; }
SAME(words, std::vector<std::string>)
SAME(rows, std::vector<std::vector<int8_t>>)
SAME(members, std::set<double>)
SAME(table, std::map<std::string, std::optional<int>>)
SAME(record, std::tuple<int, std::string>)
SAME(maybe, std::optional<uint32_t>)
SAME(choice, std::variant<std::monostate, bool, int8_t, int64_t, float, std::string, std::vector<int>>)
inline int sum_of_x(const std::vector<Point>& points) {
  int sum = 0;
  for (const Point& point : points) sum += point.x;
  return sum;
}
