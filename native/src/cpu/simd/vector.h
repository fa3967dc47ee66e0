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
#define RINGOPS_UNROLL _Pragma("GCC unroll 4")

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
using ElementOf = std::decay_t<decltype(V{}[0])>;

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

/// How far ahead of a sequential read to prefetch, in bytes.
constexpr int64_t kPrefetchDistance = 4 << 10;

/// The address may be outside the array, so it is not formed as a pointer into it.
RINGOPS_INLINE const char* displaced(const char* from, int64_t bytes) {
  return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(from) + bytes);
}

/// Fetches into the outer caches only, which can have more lines on their way than the first level.
RINGOPS_INLINE void prefetch(const char* from, int64_t ahead) {
  __builtin_prefetch(displaced(from, ahead), 0, 1);
}

/// Whether to read a long run as several streams, which keeps more of it on its way from memory.
/// AMD's prefetcher runs far enough ahead of one stream, and is slow to start on each new one.
RINGOPS_INLINE bool prefers_several_streams() {
#if defined(__x86_64__)
  return !__builtin_cpu_is("amd");
#else
  return true;
#endif
}

/// Subtracting zero keeps the sign of -0.0, which adding would lose.
template <typename T>
RINGOPS_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <typename V, int... Lane>
RINGOPS_INLINE V numbers(std::integer_sequence<int, Lane...>) {
  return V{Lane...};
}

/// 0, 1, 2, ...
template <typename T>
RINGOPS_INLINE Mask<T> lane_numbers() {
  return numbers<Mask<T>>(std::make_integer_sequence<int, kLanes<T>>{});
}

/// The same index in every lane.
template <typename T>
RINGOPS_INLINE Mask<T> index_splat(int64_t index) {
  return Mask<T>{} + ElementOf<Mask<T>>(index);
}

/// Lane i of the result is lane index[i] of `value`, modulo the number of lanes.
template <typename V, typename Index>
RINGOPS_INLINE V permute(V value, Index index) {
#if defined(__AVX512F__)
  if constexpr (sizeof(value[0]) == 1) {
    // Not every CPU with AVX-512 permutes bytes, so this fetches the word that holds each.
    const auto words = (Vector<uint16_t>)value, pairs = (Vector<uint16_t>)index;
    const auto even = permute(words, pairs >> 1) >> ((pairs << 3) & 8);
    const auto odd = permute(words, pairs >> 9) << (~(pairs >> 5) & 8);
    return (V)((even & 0x00ff) | (odd & 0xff00));
  } else
#endif
  {
#if defined(__clang__)
    constexpr int lanes = sizeof(V) / sizeof(value[0]);
    V result;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) result[lane] = value[index[lane] & (lanes - 1)];
    return result;
#else
    return __builtin_shuffle(value, index);
#endif
  }
}

/// The last `count` lanes of `low`, followed by the first of `high`.
template <typename V>
RINGOPS_INLINE V join(V low, V high, int64_t count) {
  using Index = decltype(low < high);
  constexpr int lanes = sizeof(V) / sizeof(low[0]);
  const Index index =
      numbers<Index>(std::make_integer_sequence<int, lanes>{}) - ElementOf<Index>(count);
  return index < 0 ? permute(low, index) : permute(high, index);
}

/// Reads fewer bytes than a V holds, and nothing past them. The rest of the result is zero.
template <typename V>
RINGOPS_INLINE V read_first(const char* from, int64_t bytes) {
#if defined(__AVX512F__)
  const __m512i loaded = _mm512_maskz_loadu_epi8((uint64_t{1} << bytes) - 1, from);
  return read<V>(reinterpret_cast<const char*>(&loaded));
#else
  V value{};
  __builtin_memcpy(&value, from, bytes);
  return value;
#endif
}

/// Writes fewer bytes than a V holds.
template <typename V>
RINGOPS_INLINE void write_first(char* to, V value, int64_t bytes) {
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 64) {
    return _mm512_mask_storeu_epi8(to, (uint64_t{1} << bytes) - 1, (__m512i)value);
  } else if constexpr (sizeof(V) == 32) {
    return _mm256_mask_storeu_epi8(to, (uint32_t{1} << bytes) - 1, (__m256i)value);
  }
#endif
  const V copy = value;
  __builtin_memcpy(to, &copy, bytes);
}

/// Writes at least the first `bytes` of a vector. A shorter store less often spans two cache lines.
template <typename V>
RINGOPS_INLINE void write_at_least(char* to, V value, int64_t bytes) {
  using Quarter = typename VectorOf<ElementOf<V>, 16 / sizeof(value[0])>::type;
  using Half = typename VectorOf<ElementOf<V>, sizeof(V) / 2 / sizeof(value[0])>::type;
  const char* from = reinterpret_cast<const char*>(&value);
  if (sizeof(V) > 16 && bytes <= 16) return write(to, read<Quarter>(from));
  if (sizeof(V) > 32 && bytes <= 32) return write(to, read<Half>(from));
  write(to, value);
}

}  // namespace
}  // namespace ringops::cpu
