// The arithmetic of each op, on vectors. Integers wrap because the kernels are built with -fwrapv.
#pragma once

#include <limits>

#include "cpu/simd/vector.h"

namespace ringops::cpu {
namespace {

struct First {
  template <typename V>
  RINGOPS_INLINE static V apply(V a, V) {
    return a;
  }
};

struct Add {
  template <typename T>
  static constexpr T identity = 0;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a + b;
  }
};

struct Multiply {
  template <typename T>
  static constexpr T identity = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a * b;
  }
};

// In Min and Max a comparison with NaN is false, which keeps a NaN in b; a != a keeps one in a.

struct Min {
  template <typename T, typename Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    const V smaller = a < b ? a : b;
    return a != a ? a : smaller;
  }
};

struct Max {
  template <typename T, typename Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    const V larger = a > b ? a : b;
    return a != a ? a : larger;
  }
};

// What a reduction does to each element before it combines them.

struct Unchanged {
  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return x;
  }
};

struct Square {
  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return x * x;
  }
};

}  // namespace
}  // namespace ringops::cpu
