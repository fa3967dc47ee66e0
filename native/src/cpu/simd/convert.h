// Conversions in registers, between the type an array holds and the type computed in.
#pragma once

#include "cpu/simd/vector.h"

namespace ringops::cpu {
namespace {

using Halves = Packed<float16, float>;

RINGOPS_INLINE Vector<float> widen_halves(Halves halves) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, (__m256i)halves);
#elif defined(__F16C__)
  return _mm256_cvtph_ps((__m128i)halves);
#elif defined(RINGOPS_NEON)
  return (Vector<float>)vcvt_f32_f16((float16x4_t)halves);
#else
  using Bits = Vector<int32_t>;
  const Bits bits = __builtin_convertvector(halves, Bits);
  const Bits magnitude = bits & 0x7fff;
  const Bits normal = (magnitude << 13) + ((127 - 15) << 23);
  const Bits subnormal = (Bits)(__builtin_convertvector(magnitude, Vector<float>) * 0x1p-24f);
  const Bits infinite_exponent = (magnitude >= 0x7c00) & 0x7f800000;
  const Bits sign = (bits > 0x7fff) & INT32_MIN;
  return (Vector<float>)((magnitude < 0x400 ? subnormal : normal) | infinite_exponent | sign);
#endif
}

/// Rounds to nearest, ties to even.
RINGOPS_INLINE Halves narrow_to_halves(Vector<float> value) {
#if defined(__AVX512F__)
  return (Halves)_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__F16C__)
  return (Halves)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(RINGOPS_NEON)
  return (Halves)vcvt_f16_f32((float32x4_t)value);
#else
  using Bits = Vector<int32_t>;
  const Bits magnitude = (Bits)value & INT32_MAX;
  const Bits normal = (magnitude - ((127 - 15) << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // Floats from 0.5 to 1 are 2^-24 apart, as float16's subnormals are, so adding does the rounding.
  const Bits subnormal = (Bits)((Vector<float>)magnitude + 0.5f) - ((127 - 1) << 23);
  const Bits nan_or_infinity = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
  const Bits finite = magnitude < ((127 - 14) << 23) ? subnormal : normal;
  const Bits bits = magnitude < ((127 + 16) << 23) ? finite : nan_or_infinity;
  return __builtin_convertvector(bits | (((Bits)value >> 16) & 0x8000), Halves);
#endif
}

template <typename Stored, typename T>
RINGOPS_INLINE Vector<T> load(const char* from) {
  const auto packed = read<Packed<Stored, T>>(from);
  if constexpr (std::is_same_v<Stored, float16>) {
    return widen_halves(packed);
  } else if constexpr (std::is_same_v<Stored, bfloat16>) {
    return (Vector<float>)(__builtin_convertvector(packed, Vector<uint32_t>) << 16);
  } else {
    return __builtin_convertvector(packed, Vector<T>);
  }
}

template <typename Stored, typename T>
RINGOPS_INLINE Packed<Stored, T> pack(Vector<T> value) {
  if constexpr (std::is_same_v<Stored, float16>) {
    return narrow_to_halves(value);
  } else if constexpr (std::is_same_v<Stored, bfloat16>) {
    const auto bits = (Vector<uint32_t>)value;
    const auto rounded = value != value ? bits | 0x400000 : bits + 0x7fff + ((bits >> 16) & 1);
    return __builtin_convertvector(rounded >> 16, Halves);
  } else {
    return __builtin_convertvector(value, Packed<Stored, T>);
  }
}

/// Loads fewer elements than a vector holds, and reads nothing past them.
template <typename Stored, typename T>
[[gnu::noinline]] Vector<T> load_first(const char* from, int64_t count) {
  char padded[kVectorBytes] = {};
  __builtin_memcpy(padded, from, count * kSize<Stored>);
  return load<Stored, T>(padded);
}

template <typename Stored, typename T>
[[gnu::noinline]] void store_first(char* to, Vector<T> value, int64_t count) {
  const auto packed = pack<Stored, T>(value);
  __builtin_memcpy(to, &packed, count * kSize<Stored>);
}

/// A ConvertKernel, which goes through T.
template <typename To, typename From, typename T>
void convert(char* to, const char* from, int64_t count, int64_t divisor) {
  const auto scale = [divisor](Vector<T> value) {
    return divisor == 1 ? value : value / T(divisor);
  };
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    write(to + i * kSize<To>, pack<To, T>(scale(load<From, T>(from + i * kSize<From>))));
  }
  if (i == count) return;
  const Vector<T> rest = load_first<From, T>(from + i * kSize<From>, count - i);
  store_first<To, T>(to + i * kSize<To>, scale(rest), count - i);
}

}  // namespace
}  // namespace ringops::cpu
