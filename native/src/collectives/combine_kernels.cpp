#include "collectives/combine_kernels.h"

#include <cstdint>
#include <cstring>

namespace ringops {
namespace {

// Every supported CPU has vectors of this width, and these ops are limited by memory.
constexpr size_t kVectorBytes = 16;

template <ReduceOp op, typename Vector>
Vector apply(Vector a, Vector b) {
  // A comparison gives all ones for true.
  const Vector left = (Vector)(a != 0) & 1, right = (Vector)(b != 0) & 1;
  if constexpr (op == ReduceOp::min) return a < b ? a : b;
  if constexpr (op == ReduceOp::max) return a < b ? b : a;
  if constexpr (op == ReduceOp::logical_and) return left & right;
  if constexpr (op == ReduceOp::logical_or) return left | right;
  if constexpr (op == ReduceOp::logical_xor) return left ^ right;
  if constexpr (op == ReduceOp::bitwise_and) return a & b;
  if constexpr (op == ReduceOp::bitwise_or) return a | b;
  return a ^ b;
}

template <ReduceOp op, typename T>
void combine_integers(char* to, const char* a, const char* b, size_t bytes) {
  typedef T Vector __attribute__((vector_size(kVectorBytes)));
  const auto step = [&](size_t at, size_t length) __attribute__((always_inline)) {
    Vector left{}, right{};
    std::memcpy(&left, a + at, length);
    std::memcpy(&right, b + at, length);
    const Vector result = apply<op>(left, right);
    std::memcpy(to + at, &result, length);
  };
  const size_t whole = bytes / kVectorBytes * kVectorBytes;
  for (size_t at = 0; at < whole; at += kVectorBytes) step(at, kVectorBytes);
  if (whole != bytes) step(whole, bytes - whole);
}

template <ReduceOp op>
CombineKernel of_width(size_t item) {
  return item == 1   ? combine_integers<op, uint8_t>
         : item == 2 ? combine_integers<op, uint16_t>
         : item == 4 ? combine_integers<op, uint32_t>
                     : combine_integers<op, uint64_t>;
}

template <typename T>
void multiply_complex(char* to, const char* a, const char* b, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 2 * sizeof(T)) {
    T x[2], y[2];
    std::memcpy(x, a + at, sizeof x);
    std::memcpy(y, b + at, sizeof y);
    const T product[] = {x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]};
    std::memcpy(to + at, product, sizeof product);
  }
}

}  // namespace

CombineKernel integer_kernel(ReduceOp op, size_t item) {
  switch (op) {
    case ReduceOp::min:
      return of_width<ReduceOp::min>(item);
    case ReduceOp::max:
      return of_width<ReduceOp::max>(item);
    case ReduceOp::logical_and:
      return of_width<ReduceOp::logical_and>(item);
    case ReduceOp::logical_or:
      return of_width<ReduceOp::logical_or>(item);
    case ReduceOp::logical_xor:
      return of_width<ReduceOp::logical_xor>(item);
    case ReduceOp::bitwise_and:
      return of_width<ReduceOp::bitwise_and>(1);
    case ReduceOp::bitwise_or:
      return of_width<ReduceOp::bitwise_or>(1);
    case ReduceOp::bitwise_xor:
      return of_width<ReduceOp::bitwise_xor>(1);
    default:
      return nullptr;
  }
}

CombineKernel complex_product_kernel(size_t item) {
  return item == 8 ? multiply_complex<float> : multiply_complex<double>;
}

}  // namespace ringops
