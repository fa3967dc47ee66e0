// What the operators need to know of a single element, without arithmetic on 16-bit floats.
#pragma once

#include <limits>
#include <type_traits>

#include "ringops/dtype.h"

namespace ringops {

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

constexpr uint16_t kSignBit = 0x8000;

template <typename T>
constexpr T one() {
  if constexpr (kIsHalf<T>) {
    return {std::is_same_v<T, float16> ? 0x3c00 : 0x3f80};
  } else {
    return 1;
  }
}

/// Infinity, if T has it.
template <typename T>
constexpr T greatest() {
  if constexpr (kIsHalf<T>) {
    return {std::is_same_v<T, float16> ? 0x7c00 : 0x7f80};
  } else {
    return std::is_integral_v<T> ? std::numeric_limits<T>::max()
                                 : std::numeric_limits<T>::infinity();
  }
}

/// Integers wrap.
template <typename T>
constexpr T negated(T value) {
  if constexpr (kIsHalf<T>) {
    return {uint16_t(value.bits ^ kSignBit)};
  } else if constexpr (std::is_integral_v<T>) {
    return T(0 - uint64_t(value));
  } else {
    return -value;
  }
}

template <typename T>
constexpr T least() {
  if constexpr (std::is_integral_v<T>) {
    return std::numeric_limits<T>::min();
  } else {
    return negated(greatest<T>());
  }
}

template <typename T>
constexpr bool is_nan(T value) {
  if constexpr (kIsHalf<T>) {
    return (value.bits & ~kSignBit) > greatest<T>().bits;
  } else {
    return value != value;
  }
}

/// -1, 0 or 1; and 0 for NaN.
template <typename T>
constexpr int sign_of(T value) {
  if constexpr (kIsHalf<T>) {
    return is_nan(value) || !(value.bits & ~kSignBit) ? 0 : value.bits & kSignBit ? -1 : 1;
  } else {
    return (T(0) < value) - (value < T(0));
  }
}

template <typename T>
constexpr bool is_zero(T value) {
  return sign_of(value) == 0 && !is_nan(value);
}

/// Equal, or both NaN.
template <typename T>
constexpr bool is_same_value(T a, T b) {
  if constexpr (kIsHalf<T>) {
    return a.bits == b.bits || (is_zero(a) && is_zero(b)) || (is_nan(a) && is_nan(b));
  } else {
    return a == b || (is_nan(a) && is_nan(b));
  }
}

}  // namespace ringops
