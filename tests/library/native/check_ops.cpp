// Compares the ops with plain loops on random layouts. Each array ends where its allocation does,
// so AddressSanitizer sees any read or write past it.
//
// Usage: check_ops ROUNDS [large]. With "large", most shapes are ones that threads share.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "ringops/ringops.h"

namespace {

using Dims = std::vector<int64_t>;
using ringops::ReduceMode;

std::mt19937_64 generator(1);
std::atomic<long> allocations{0};
bool large = false;

int64_t below(int64_t limit) { return generator() % limit; }

void require(bool holds, const char* what, const Dims& shape) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s for shape", what);
  for (int64_t extent : shape) std::fprintf(stderr, " %ld", extent);
  std::fprintf(stderr, "\n");
  std::exit(1);
}

// The test values are small whole numbers, so every sum is exact until it is rounded or wrapped.
template <typename T>
T from_whole(int64_t value) {
  return T(value);
}

template <>
ringops::float16 from_whole(int64_t value) {
  if (value == 0) return {0};
  const float single = value;
  uint32_t bits;
  std::memcpy(&bits, &single, sizeof bits);
  const uint32_t rounded = ((bits & 0x7fffffff) + 0xfff + (bits >> 13 & 1)) >> 13;
  return {uint16_t((bits >> 16 & 0x8000) | std::min(rounded - ((127 - 15) << 10), 0x7c00u))};
}

template <>
ringops::bfloat16 from_whole(int64_t value) {
  const float single = value;
  uint32_t bits;
  std::memcpy(&bits, &single, sizeof bits);
  return {uint16_t((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

template <typename Visit>
void for_each_index(const Dims& shape, Visit visit) {
  if (std::count(shape.begin(), shape.end(), 0)) return;
  Dims index(shape.size());
  for (int axis = 0; axis >= 0;) {
    visit(index);
    for (axis = int(shape.size()) - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

/// An array that may be transposed, reversed, gapped and unaligned, and the values it should hold.
template <typename T>
class Array {
 public:
  Array(const Dims& shape, int64_t fill) : shape_(shape), strides_(shape.size()) {
    std::vector<int> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (below(3) == 0) std::shuffle(order.begin(), order.end(), generator);
    int64_t span = 1;
    for (int axis : order) {
      const int64_t stride = span * (below(6) == 0 ? 2 : 1);
      const int64_t reach = stride * std::max<int64_t>(shape[axis] - 1, 0);
      strides_[axis] = below(8) == 0 ? -stride : stride;
      if (strides_[axis] < 0) first_ += reach;
      span += reach;
    }
    skew_ = below(4) == 0 ? below(8) : 0;
    memory_.assign(skew_ + span * sizeof(T), 0x7f);
    expected_.assign(span, fill);
  }

  /// Divisors are 1 or -1, so that every quotient is whole.
  void randomise(bool divisors = false) {
    const int64_t lowest = std::is_unsigned_v<T> ? 0 : -2;
    for_each_index(shape_, [&](const Dims& index) {
      expected(index) = !divisors ? lowest + below(5) : lowest && below(2) ? -1 : 1;
      const T value = from_whole<T>(expected(index));
      std::memcpy(address(index), &value, sizeof value);
    });
  }

  /// An axis of extent 1 takes any index.
  int64_t& expected(const Dims& index) { return expected_[position(index)]; }

  void verify(const char* what, const Dims& shape) {
    for_each_index(shape_, [&](const Dims& index) {
      T value = from_whole<T>(expected(index));
      if (!std::is_integral_v<T> && expected(index) == 0) address(index)[sizeof(T) - 1] &= 0x7f;
      require(std::memcmp(address(index), &value, sizeof value) == 0, what, shape);
    });
  }

  DLTensor& tensor() {
    return tensor_ = {memory_.data(),
                      {kDLCPU, 0},
                      int(shape_.size()),
                      ringops::dlpack_type<T>(),
                      shape_.data(),
                      strides_.data(),
                      skew_ + first_ * sizeof(T)};
  }

 private:
  int64_t position(const Dims& index) const {
    int64_t position = first_;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (shape_[axis] != 1) position += index[axis] * strides_[axis];
    }
    return position;
  }
  char* address(const Dims& index) { return &memory_[skew_ + position(index) * sizeof(T)]; }

  Dims shape_, strides_, expected_;
  int64_t first_ = 0;
  size_t skew_;
  std::vector<char> memory_;
  DLTensor tensor_;
};

Dims random_shape() {
  Dims shape(below(5));
  int64_t room = large || below(12) == 0 ? 600'000 : 20'000;
  for (int64_t& extent : shape) {
    const int64_t limits[] = {4, 20, 150, room};
    extent = below(60) == 0 ? 0 : 1 + below(std::min(limits[below(4)], room));
    room /= std::max<int64_t>(extent, 1);
  }
  if (large) shape.push_back(room);
  std::shuffle(shape.begin(), shape.end(), generator);
  return shape;
}

template <typename T>
void check_arithmetic(const Dims& shape) {
  Dims left = shape, right = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (below(2)) (below(3) ? right : left)[axis] = 1;
  }
  const int op = below(4);
  Array<T> a(left, 0), b(right, 0), c(shape, 0), dc(shape, 0), da(left, 0), db(right, 0);
  a.randomise();
  b.randomise(op == 3);
  dc.randomise();
  for_each_index(shape, [&](const Dims& i) {
    const int64_t x = a.expected(i), y = b.expected(i), g = dc.expected(i);
    c.expected(i) = std::array{x + y, x - y, x * y, x * y}[op];
    da.expected(i) += std::array{g, g, g * y, g * y}[op];
    db.expected(i) += std::array{g, -g, g * x, -g * x}[op];
  });

  const long before = allocations;
  const auto divide = std::is_integral_v<T> ? ringops::div_floor : ringops::div;
  std::array{ringops::add, ringops::sub, ringops::mul, divide}[op](a.tensor(), b.tensor(),
                                                                   c.tensor(), 0);
  require(op == 3 || allocations == before, "arithmetic with no allocation", shape);
  c.verify("arithmetic", shape);

  if (op < 2) {
    (op == 0 ? ringops::add_backward : ringops::sub_backward)(dc.tensor(), da.tensor(), db.tensor(),
                                                              0);
  } else {
    const auto undivide =
        std::is_integral_v<T> ? ringops::div_trunc_backward : ringops::div_backward;
    (op == 2 ? ringops::mul_backward : undivide)(dc.tensor(), a.tensor(), b.tensor(), da.tensor(),
                                                 db.tensor(), 0);
  }
  da.verify("da", shape);
  db.verify("db", shape);
}

template <typename T, typename Out>
void check_reduce(const Dims& shape, ringops::DataType data_type) {
  const bool empty = std::count(shape.begin(), shape.end(), 0);
  const ReduceMode modes[] = {ReduceMode::sum, ReduceMode::sum_sqr, ReduceMode::max,
                              ReduceMode::mean};
  // Only sums widen an integer.
  const bool widens = std::is_integral_v<Out> && !std::is_same_v<T, Out>;
  const ReduceMode mode = modes[below(empty || widens ? 2 : std::is_integral_v<Out> ? 4 : 3)];
  Dims axes, kept = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (below(2)) continue;
    axes.push_back(axis);
    kept[axis] = 1;
  }
  Array<T> x(shape, 0);
  Array<Out> out(kept, mode == ReduceMode::max && !std::is_unsigned_v<T> ? -2 : 0);
  x.randomise();
  for_each_index(shape, [&](const Dims& index) {
    const int64_t value = x.expected(index);
    int64_t& result = out.expected(index);
    if (mode == ReduceMode::max) result = std::max(result, value);
    if (mode != ReduceMode::max) result += mode == ReduceMode::sum_sqr ? value * value : value;
  });
  if (mode == ReduceMode::mean) {
    int64_t count = 1;
    for (int64_t axis : axes) count *= shape[axis];
    for_each_index(kept, [&](const Dims& index) { out.expected(index) /= count; });
  }

  const ringops::Reduction reduction(mode, axes, true, data_type);
  int64_t bytes = reduction.workspace_bytes(x.tensor());
  std::vector<char> scratch(bytes);
  DLTensor workspace{scratch.data(), {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, &bytes, nullptr, 0};
  const long before = allocations;
  reduction.run_in(x.tensor(), out.tensor(), workspace);
  require(allocations == before, "reduce with no allocation", shape);
  out.verify("reduce", shape);
}

template <typename T>
void check_type() {
  check_arithmetic<T>(random_shape());
  check_reduce<T, T>(random_shape(), ringops::DataType::as_input);
  if (std::is_integral_v<T>) check_reduce<T, int64_t>(random_shape(), ringops::DataType::automatic);
  if (sizeof(T) < 4) check_reduce<T, float>(random_shape(), ringops::DataType::float_o32xc32);
}

/// Rows that run on into each other, and are written round the cache from an odd address.
void check_large_output(int64_t columns) {
  const int64_t shape[] = {(17 << 20) / 4 / columns, columns}, column_shape[] = {shape[0], 1};
  std::vector<float> a(shape[0] * columns, 1), b(shape[0]), c(a.size() + 1);
  std::iota(b.begin(), b.end(), 0);
  DLTensor out = ringops::tensor_view(c.data() + 1, shape);
  ringops::add(ringops::tensor_view(a.data(), shape), ringops::tensor_view(b.data(), column_shape),
               out);
  bool right = c[0] == 0;
  for (size_t i = 0; i < a.size(); ++i) right &= c[i + 1] == 1 + i / columns;
  require(right, "a large add", {shape[0], columns});
}

/// Callers that contend for the thread pool.
void check_callers() {
  const auto call = [](float value) {
    const Dims shape{512, 1024};
    std::vector<float> x(shape[0] * shape[1]);
    DLTensor tensor = ringops::tensor_view(x.data(), shape);
    for (int turn = 1; turn <= 8; ++turn) {
      float sum = 0;
      DLTensor out = ringops::tensor_view(&sum);
      ringops::add(tensor, ringops::tensor_view(&value), tensor);
      ringops::Reduction(ReduceMode::sum).run(tensor, out);
      require(sum == turn * value * x.size(), "calls from several threads", shape);
    }
  };
  std::thread second(call, 2), third(call, 3);
  call(1);
  second.join();
  third.join();
}

void start_thread_pool() {
  ringops::set_num_threads(3);
  const int64_t shape[] = {1 << 20};
  std::vector<float> ones(shape[0], 1);
  DLTensor tensor = ringops::tensor_view(ones.data(), shape);
  ringops::add(tensor, tensor, tensor);
}

}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void* operator new[](size_t bytes) { return operator new(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }

int main(int argc, char** argv) {
  start_thread_pool();
  const int rounds = argc > 1 ? std::atoi(argv[1]) : 100;
  large = argc > 2;
  for (int round = 0; round < rounds; ++round) {
    check_type<ringops::float16>();
    check_type<ringops::bfloat16>();
    check_type<float>();
    check_type<double>();
    check_type<int8_t>();
    check_type<uint8_t>();
    check_type<int16_t>();
    check_type<int32_t>();
    check_type<int64_t>();
  }
  for (int64_t columns : {3, 21, 1001}) check_large_output(columns);
  check_callers();
  std::printf("%d rounds agree on %s\n", rounds, ringops::active_isa().c_str());
}
