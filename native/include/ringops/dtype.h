// The element types that ops and reducing collectives compute on.
#pragma once

#include <cstdint>
#include <string>

#include "ringops/dlpack.h"

namespace ringops {

/// An IEEE 754 half-precision number. It is storage only: arithmetic happens in float32.
struct float16 {
  uint16_t bits;
};

/// An element type that the library computes on.
enum class DType { float16, float32, int32, int64 };

/// The DType that NumPy calls `name`. Throws DTypeError for any other name.
DType dtype_named(const std::string& name);

/// The DLPack description of the element type T.
template <typename T>
constexpr DLDataType dlpack_type();

template <>
constexpr DLDataType dlpack_type<float16>() {
  return {kDLFloat, 16, 1};
}
template <>
constexpr DLDataType dlpack_type<float>() {
  return {kDLFloat, 32, 1};
}
template <>
constexpr DLDataType dlpack_type<int32_t>() {
  return {kDLInt, 32, 1};
}
template <>
constexpr DLDataType dlpack_type<int64_t>() {
  return {kDLInt, 64, 1};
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
