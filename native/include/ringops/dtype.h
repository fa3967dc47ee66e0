// The element types that ops and reducing collectives compute on.
#pragma once

#include <cstdint>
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

/// Describes dense row-major memory as a tensor, which borrows both `data` and `shape`.
template <typename T, int Dims>
DLTensor tensor_view(const T* data, const int64_t (&shape)[Dims]) {
  DLTensor tensor{};
  tensor.data = const_cast<T*>(data);
  tensor.device = {kDLCPU, 0};
  tensor.ndim = Dims;
  tensor.dtype = dlpack_type<T>();
  tensor.shape = const_cast<int64_t*>(shape);
  return tensor;
}

template <typename T, int Dims>
DLTensor tensor_view(const T* data, const int64_t (&&shape)[Dims]) = delete;

}  // namespace ringops
