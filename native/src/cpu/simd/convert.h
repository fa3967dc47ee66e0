// Conversions in registers, between the type an array holds and the type computed in.
#pragma once

#include "cpu/simd/functors.h"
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

#if defined(__AVX512F__)
#define RINGOPS_WIDEN(from, to, source) _mm512_maskz_cvtep##from##_epi##to(-1, source)
using HalfRegister = __m256i;
#elif defined(__AVX2__)
#define RINGOPS_WIDEN(from, to, source) _mm256_cvtep##from##_epi##to(source)
using HalfRegister = __m128i;
#endif

/// Widens to 32 or 64 bits. GCC would take each doubling, and each half of it, as a step.
template <typename Stored, typename T>
RINGOPS_INLINE Vector<T> widen_integers(Packed<Stored, T> packed) {
#if defined(RINGOPS_WIDEN)
  if constexpr (sizeof(T) == 2 * sizeof(Stored)) {
    if (std::is_same_v<Stored, int16_t>)
      return (Vector<T>)RINGOPS_WIDEN(i16, 32, (HalfRegister)packed);
    if (std::is_same_v<Stored, uint16_t>)
      return (Vector<T>)RINGOPS_WIDEN(u16, 32, (HalfRegister)packed);
    return (Vector<T>)RINGOPS_WIDEN(i32, 64, (HalfRegister)packed);
  } else {
    __m128i low;
    if constexpr (sizeof packed == 16) low = (__m128i)packed;
    if constexpr (sizeof packed == 8) low = _mm_cvtsi64_si128((int64_t)packed);
    if constexpr (sizeof packed == 4) low = _mm_cvtsi32_si128((int32_t)packed);
    if (sizeof(Stored) == 2) return (Vector<T>)RINGOPS_WIDEN(i16, 64, low);
    if (sizeof(T) == 8 && std::is_signed_v<Stored>) return (Vector<T>)RINGOPS_WIDEN(i8, 64, low);
    if (sizeof(T) == 8) return (Vector<T>)RINGOPS_WIDEN(u8, 64, low);
    if (std::is_signed_v<Stored>) return (Vector<T>)RINGOPS_WIDEN(i8, 32, low);
    return (Vector<T>)RINGOPS_WIDEN(u8, 32, low);
  }
#else
  return __builtin_convertvector(packed, Vector<T>);
#endif
}

/// Where no instruction converts them, integers are put in the low bits of a large power of two,
/// which is then subtracted. Those that are `Wide` go in two halves, and are rounded by their sum.
template <bool Wide>
RINGOPS_INLINE Vector<double> to_doubles(Vector<int64_t> integers) {
#if defined(__AVX512F__) || !defined(__x86_64__)
  return __builtin_convertvector(integers, Vector<double>);
#else
  using Bits = Vector<uint64_t>;
  const Bits bits = (Bits)integers;
  if (!Wide) return (Vector<double>)(bits + (Bits)splat(0x1.8p52)) - 0x1.8p52;
  const auto low = (Vector<double>)((bits & 0xffffffff) | (Bits)splat(0x1p52));
  const auto high = (Vector<double>)((bits >> 32) ^ (Bits)splat(0x1p84 + 0x1p63));
  return high - (0x1p84 + 0x1p63 + 0x1p52) + low;
#endif
}

RINGOPS_INLINE Vector<float> widen_bfloats(Halves bfloats) {
#if defined(__AVX512F__)
  const auto high_halves = (__m512i)(lane_numbers<int32_t>() << 16);
  return (Vector<float>)_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, high_halves,
                                                       _mm512_castsi256_si512((__m256i)bfloats));
#else
  return (Vector<float>)(widen_integers<uint16_t, uint32_t>(bfloats) << 16);
#endif
}

/// Rounds to nearest, ties to even. The value was computed from bfloat16s, so a NaN has none of the
/// low bits that rounding could carry into its exponent.
RINGOPS_INLINE Halves narrow_to_bfloats(Vector<float> value) {
  const auto bits = (Vector<uint32_t>)value;
#if defined(__AVX512F__)
  const auto rounded = (Vector<uint16_t>)((bits & 0x10000) != 0 ? bits + 0x8000 : bits + 0x7fff);
  const auto high_halves = permute(rounded, 2 * lane_numbers<int16_t>() + 1);
  return read<Halves>(reinterpret_cast<const char*>(&high_halves));
#else
  return __builtin_convertvector((bits + 0x7fff + ((bits >> 16) & 1)) >> 16, Halves);
#endif
}

template <typename Stored, typename T>
RINGOPS_INLINE Vector<T> unpack(Packed<Stored, T> packed) {
  if constexpr (std::is_same_v<Stored, T>) {
    return packed;
  } else if constexpr (std::is_same_v<Stored, float16>) {
    return widen_halves(packed);
  } else if constexpr (std::is_same_v<Stored, bfloat16>) {
    return widen_bfloats(packed);
  } else if constexpr (std::is_same_v<T, float>) {
    return __builtin_convertvector(unpack<Stored, int32_t>(packed), Vector<float>);
  } else if constexpr (std::is_same_v<T, double>) {
    return to_doubles<sizeof(Stored) == 8>(unpack<Stored, int64_t>(packed));
  } else {
    return widen_integers<Stored, T>(packed);
  }
}

template <typename Stored, typename T>
RINGOPS_INLINE Packed<Stored, T> pack(Vector<T> value) {
  if constexpr (std::is_same_v<Stored, float16>) {
    return narrow_to_halves(value);
  } else if constexpr (std::is_same_v<Stored, bfloat16>) {
    return narrow_to_bfloats(value);
  } else {
    return __builtin_convertvector(value, Packed<Stored, T>);
  }
}

template <typename Stored, typename T>
RINGOPS_INLINE Vector<T> load(const char* from) {
  return unpack<Stored, T>(read<Packed<Stored, T>>(from));
}

/// Loads fewer elements than a vector holds, and reads nothing past them.
template <typename Stored, typename T>
RINGOPS_INLINE Vector<T> load_first(const char* from, int64_t count) {
  return unpack<Stored, T>(read_first<Packed<Stored, T>>(from, count * kSize<Stored>));
}

template <typename Stored, typename T>
RINGOPS_INLINE void store_first(char* to, Vector<T> value, int64_t count) {
  write_first(to, pack<Stored, T>(value), count * kSize<Stored>);
}

/// A ConvertKernel, which goes through T.
template <typename To, typename From, typename T>
void convert(char* to, const char* from, int64_t count, int64_t divisor) {
  const Vector<T> divisors = splat(T(divisor));
  const auto scale = [=](Vector<T> value) {
    return divisor == 1 ? value : divisor == -1 ? -value : Divide::apply(value, divisors);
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
