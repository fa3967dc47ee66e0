// Vectors of the instruction set that this file is being compiled for.
//
// Everything in this folder has internal linkage and calls no inline function from outside it.
// Otherwise the linker could keep an AVX copy of a function for callers that have no AVX.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "ringops/dtype.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(RINGOPS_NEON)
#include <arm_neon.h>
#endif

#define RINGOPS_INLINE [[gnu::always_inline]] inline

namespace ringops::cpu {
namespace {

#if defined(__AVX512F__)
constexpr int64_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int64_t kVectorBytes = 32;
#else
constexpr int64_t kVectorBytes = 16;
#endif

constexpr int64_t kLineBytes = 64;

template <typename T>
constexpr int64_t kSize = sizeof(T);

template <typename T>
constexpr int64_t kLanes = kVectorBytes / kSize<T>;

template <typename T, int64_t Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <int64_t Lanes>
struct VectorOf<float16, Lanes> : VectorOf<uint16_t, Lanes> {};

template <int64_t Lanes>
struct VectorOf<bfloat16, Lanes> : VectorOf<uint16_t, Lanes> {};

template <typename T>
using Vector = typename VectorOf<T, kLanes<T>>::type;

/// A Vector<T> as it lies in an array of Stored.
template <typename Stored, typename T>
using Packed = typename VectorOf<Stored, kLanes<T>>::type;

/// The result of comparing two Vector<T>.
template <typename T>
using Mask = decltype(Vector<T>{} < Vector<T>{});

template <typename V>
RINGOPS_INLINE V read(const char* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename V>
RINGOPS_INLINE void write(char* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Writes without first reading the line into the cache. `to` is aligned to the vector's size.
template <typename V>
RINGOPS_INLINE void write_streaming(char* to, V value) {
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64) return _mm512_stream_si512((__m512i*)to, (__m512i)value);
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32) return _mm256_stream_si256((__m256i*)to, (__m256i)value);
#endif
#if defined(__x86_64__)
  if constexpr (sizeof(V) == 16) return _mm_stream_si128((__m128i*)to, (__m128i)value);
#endif
  write(to, value);
}

/// Orders streaming writes before whatever tells another thread that they are done.
RINGOPS_INLINE void finish_streaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

/// How far ahead of a sequential read to prefetch, in bytes.
constexpr int64_t kPrefetchDistance = 6 << 10;

/// Fetches into the outer caches only, which can have more lines on their way than the first level.
/// The address may be past the array, so it is not formed as a pointer into it.
RINGOPS_INLINE void prefetch(const char* from, int64_t ahead) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + ahead), 0,
                     1);
}

/// Subtracting zero keeps the sign of -0.0, which adding would lose.
template <typename T>
RINGOPS_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <typename T, int... Lane>
RINGOPS_INLINE Mask<T> lanes_below(int64_t count, std::integer_sequence<int, Lane...>) {
  return Vector<T>{T(Lane)...} < T(count);
}

/// True in the first `count` lanes.
template <typename T>
RINGOPS_INLINE Mask<T> lanes_below(int64_t count) {
  return lanes_below<T>(count, std::make_integer_sequence<int, kLanes<T>>{});
}

template <typename T, int First, int... Lane>
RINGOPS_INLINE Vector<T> every_other(Vector<T> low, Vector<T> high,
                                     std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(low, high, (First + 2 * Lane)...);
#else
  return __builtin_shuffle(low, high, Mask<T>{(First + 2 * Lane)...});
#endif
}

/// Lanes First, First + 2, ... of the two vectors laid end to end.
template <typename T, int First>
RINGOPS_INLINE Vector<T> every_other(Vector<T> low, Vector<T> high) {
  return every_other<T, First>(low, high, std::make_integer_sequence<int, kLanes<T>>{});
}

}  // namespace
}  // namespace ringops::cpu
