// Going between DType, DLPack's description and C++ types.
#pragma once

#include <string>
#include <type_traits>

#include "ringops/dtype.h"

// Each entry is a DType enumerator and its C++ type. Tables and kernels all come from this list.
#define RINGOPS_FOR_EACH_DTYPE(X)  \
  X(float16, ::ringops::float16)   \
  X(bfloat16, ::ringops::bfloat16) \
  X(float32, float)                \
  X(float64, double)               \
  X(int8, int8_t)                  \
  X(uint8, uint8_t)                \
  X(int16, int16_t)                \
  X(int32, int32_t)                \
  X(int64, int64_t)

namespace ringops {

template <typename T>
struct Tag {
  using type = T;
};

/// Calls `visitor` with the Tag of the C++ type that `dtype` stands for.
template <typename Visitor>
auto visit_dtype(DType dtype, Visitor visitor) {
  switch (dtype) {
#define RINGOPS_CASE(name, T) \
  case DType::name:           \
    return visitor(Tag<T>{});
    RINGOPS_FOR_EACH_DTYPE(RINGOPS_CASE)
#undef RINGOPS_CASE
  }
  return decltype(visitor(Tag<float>{})){};
}

/// The type in which arithmetic on T is done.
template <typename T>
using Computed = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

inline bool same_type(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/// NumPy's name for any DLPack type.
std::string describe(DLDataType type);

/// Throws DTypeError if the library does not compute on `type`.
DType computable(DLDataType type);

DLDataType to_dlpack(DType dtype);
int64_t item_size(DType dtype);
bool is_integer(DType dtype);

inline bool is_integer(DLDataType type) { return type.code == kDLInt || type.code == kDLUInt; }

/// The type that holds a running reduction of `dtype`, or the sum behind its mean.
DType accumulator_for(DType dtype, bool mean);

}  // namespace ringops
