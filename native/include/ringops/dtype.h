// The element types that ops and reducing collectives compute on.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <type_traits>

#include "ringops/dlpack.h"

namespace ringops {

/// An IEEE 754 half-precision number. It is storage only: arithmetic happens in float32.
struct float16 {
  uint16_t bits;
};

/// The upper half of a float32. It is storage only: arithmetic happens in float32.
struct bfloat16 {
  uint16_t bits;
};

/// An element type that the library computes on.
enum class DType { float16, bfloat16, float32, float64, int8, uint8, int16, int32, int64 };

/// The DType that NumPy calls `name`. Throws DTypeError for any other name.
DType dtype_named(const std::string& name);

/// The DLPack description of the element type T.
template <typename T>
constexpr DLDataType dlpack_type() {
  constexpr uint8_t bits = 8 * sizeof(T);
  if constexpr (std::is_same_v<T, bfloat16>) {
    return {kDLBfloat, bits, 1};
  } else if constexpr (std::is_same_v<T, float16> || std::is_floating_point_v<T>) {
    return {kDLFloat, bits, 1};
  } else {
    static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool>, "T must be a number");
    return {std::is_signed_v<T> ? kDLInt : kDLUInt, bits, 1};
  }
}

/// Describes one element on the CPU as a tensor of shape (), which borrows it.
template <typename T>
DLTensor tensor_view(const T* data) {
  return {const_cast<T*>(data), {kDLCPU, 0}, 0, dlpack_type<T>(), nullptr, nullptr, 0};
}

/// Describes dense row-major memory on the CPU as a tensor, which borrows both `data` and `shape`.
/// `shape` is an array or a vector of int64_t.
template <typename T, typename Extents>
DLTensor tensor_view(const T* data, Extents&& shape) {
  static_assert(std::is_lvalue_reference_v<Extents>, "the shape must outlive the tensor");
  DLTensor tensor = tensor_view(data);
  tensor.ndim = static_cast<int32_t>(std::size(shape));
  tensor.shape = const_cast<int64_t*>(std::data(shape));
  return tensor;
}

}  // namespace ringops
