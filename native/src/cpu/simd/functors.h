// The arithmetic of each op, on vectors. Integers wrap because the kernels are built with -fwrapv.
#pragma once

#include <limits>

#include "cpu/simd/vector.h"

namespace ringops::cpu {
namespace {

struct Unchanged {
  static constexpr int operands = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return x;
  }
};

struct Negate {
  static constexpr int operands = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return -x;
  }
};

struct Square {
  static constexpr int operands = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return x * x;
  }
};

/// For int64s that were widened. x86 multiplies their low halves in one instruction.
struct SquareNarrow {
  static constexpr int operands = 1;

  RINGOPS_INLINE static Vector<int64_t> apply(Vector<int64_t> x) {
#if defined(__AVX512F__)
    return (Vector<int64_t>)_mm512_maskz_mul_epi32(-1, (__m512i)x, (__m512i)x);
#elif defined(__AVX2__)
    return (Vector<int64_t>)_mm256_mul_epi32((__m256i)x, (__m256i)x);
#else
    return x * x;
#endif
  }
};

struct IsZero {
  static constexpr int operands = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V x) {
    return (V)(x == 0) & 1;
  }
};

struct Add {
  static constexpr int operands = 2;
  template <typename T>
  static constexpr T identity = 0;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a + b;
  }
};

struct Subtract {
  static constexpr int operands = 2;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a - b;
  }
};

struct Multiply {
  static constexpr int operands = 2;
  template <typename T>
  static constexpr T identity = 1;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a * b;
  }
};

/// No instruction set divides integer vectors. A float with more significant bits than the
/// operands have gives a quotient that truncates to the exact one, and never traps.
struct Divide {
  static constexpr int operands = 2;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    using T = ElementOf<V>;
    if constexpr (std::is_floating_point_v<T>) {
      return a / b;
    } else if constexpr (sizeof(T) < 4) {
      return through_floats(a, b);
    } else if constexpr (sizeof(T) == 4) {
      return b == -1 ? -a : through_doubles(a, b);
    } else {
#if defined(__AVX512F__)
      constexpr int64_t exact = int64_t{1} << 52;
      const V large = ((a + exact) | (b + exact)) & -(2 * exact);
      if (!_mm512_test_epi64_mask((__m512i)large, (__m512i)large)) return through_doubles(a, b);
#elif defined(__AVX2__)
      constexpr int64_t exact = int64_t{1} << 50;
      const V large = ((a + exact) | (b + exact)) & -(2 * exact);
      if (_mm256_testz_si256((__m256i)large, (__m256i)large)) return through_biased_doubles(a, b);
#endif
      return b == -1 ? -a : a / (((b == 0) | (b == -1)) ? 1 : b);
    }
  }

 private:
  /// Takes the first element of every 32-bit word, then the second, and so on.
  template <typename V>
  RINGOPS_INLINE static V through_floats(V a, V b) {
    using Words = Vector<std::conditional_t<std::is_signed_v<ElementOf<V>>, int32_t, uint32_t>>;
    constexpr int bits = 8 * sizeof(a[0]);
    Vector<uint32_t> result{};
    RINGOPS_UNROLL for (int low = 0; low < 32; low += bits) {
      const auto field = [=](V packed) {
        const Words raised = (Words)((Vector<uint32_t>)packed << (32 - bits - low));
        return __builtin_convertvector((Vector<int32_t>)(raised >> (32 - bits)), Vector<float>);
      };
      const auto quotient = __builtin_convertvector(field(a) / field(b), Vector<int32_t>);
      result |= ((Vector<uint32_t>)quotient & ((1 << bits) - 1)) << low;
    }
    return (V)result;
  }

  template <typename V>
  RINGOPS_INLINE static V through_doubles(V a, V b) {
    using Doubles = typename VectorOf<double, kLanes<ElementOf<V>>>::type;
    return __builtin_convertvector(
        __builtin_convertvector(a, Doubles) / __builtin_convertvector(b, Doubles), V);
  }

#if defined(__AVX2__)
  /// AVX2 has no conversions between int64 and double. Near 1.5 * 2^52 doubles are 1 apart, so
  /// adding an integer to that number's bits adds it to the number.
  template <typename V>
  RINGOPS_INLINE static V through_biased_doubles(V a, V b) {
    const __m256d bias = _mm256_set1_pd(0x1.8p52);
    const __m256d quotient = ((__m256d)(a + (V)bias) - bias) / ((__m256d)(b + (V)bias) - bias);
    return (V)(_mm256_round_pd(quotient, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC) + bias) - (V)bias;
  }
#endif
};

/// For signed integers. A true comparison is -1.
struct FloorDivide {
  static constexpr int operands = 2;

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    const V quotient = Divide::apply(a, b);
    return quotient + (V)((quotient * b != a) & ((a ^ b) < 0));
  }
};

/// One term of the gradient of a / b with respect to b. It never forms b * b, which could overflow.
struct DivisorGradient {
  static constexpr int operands = 3;

  template <typename V>
  RINGOPS_INLINE static V apply(V dc, V b, V a) {
    if constexpr (std::is_floating_point_v<ElementOf<V>>) {
      return -dc * (a / b / b);
    } else {
      return Divide::apply(-dc * Divide::apply(a, b), b);
    }
  }
};

#if defined(__AVX512F__)
#define RINGOPS_X86(op, kind, a, b) _mm512_maskz_##op##_##kind(-1, a, b)
#elif defined(__AVX2__)
#define RINGOPS_X86(op, kind, a, b) _mm256_##op##_##kind(a, b)
#elif defined(__x86_64__)
#define RINGOPS_X86(op, kind, a, b) _mm_##op##_##kind(a, b)
#endif

/// The smaller or the larger; b if either is NaN. GCC would compare and blend, which is slower.
template <bool Smaller, typename V>
RINGOPS_INLINE V extreme(V a, V b) {
#if defined(RINGOPS_X86)
  if constexpr (std::is_same_v<ElementOf<V>, float>) {
    return Smaller ? RINGOPS_X86(min, ps, a, b) : RINGOPS_X86(max, ps, a, b);
  } else if constexpr (std::is_same_v<ElementOf<V>, double>) {
    return Smaller ? RINGOPS_X86(min, pd, a, b) : RINGOPS_X86(max, pd, a, b);
  }
#endif
  return Smaller ? (a < b ? a : b) : (a > b ? a : b);
}

// Min and Max keep a NaN in either operand. Folds pass the accumulator as b, which keeps the test
// of a out of their chain of dependencies.

struct Min {
  static constexpr int operands = 2;
  template <typename T, typename Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a == a ? extreme<true>(a, b) : a;
  }
};

struct Max {
  static constexpr int operands = 2;
  template <typename T, typename Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

  template <typename V>
  RINGOPS_INLINE static V apply(V a, V b) {
    return a == a ? extreme<false>(a, b) : a;
  }
};

}  // namespace
}  // namespace ringops::cpu
