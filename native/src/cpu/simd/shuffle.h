// The kernel that gathers short, gapped, reversed or repeated runs.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"

namespace ringops::cpu {
namespace {

/// Loads the part of a vector that is readable, and zeros for the rest.
template <typename V>
RINGOPS_INLINE V read_clipped(intptr_t address, intptr_t first, intptr_t end) {
  const intptr_t low = address < first ? first : address;
  const intptr_t high = address + kVectorBytes < end ? address + kVectorBytes : end;
  const char* from = reinterpret_cast<const char*>(low);
  if (low == address) return read_first<V>(from, high - low);
  char padded[kVectorBytes] = {};
  __builtin_memcpy(padded + (low - address), from, high - low);
  return read<V>(padded);
}

template <typename Unit>
void shuffle_units(char* to, const char* from, const Shuffle& shuffle) {
  using V = Vector<Unit>;
  const V index = __builtin_convertvector(
      read<Packed<uint8_t, Unit>>(reinterpret_cast<const char*>(shuffle.source_of)), V);
  const Shuffle::Loop inner = shuffle.inner, outer = shuffle.outer;
  const int64_t used = shuffle.used, ahead = shuffle.prefetch_distance;
  const auto first = reinterpret_cast<intptr_t>(shuffle.first_readable);
  const auto end = reinterpret_cast<intptr_t>(shuffle.end_readable);
  const uintptr_t whole_loads = end - first < kVectorBytes ? 0 : end - first - kVectorBytes + 1;

  auto row = reinterpret_cast<intptr_t>(from);
  for (int64_t j = 0; j < outer.steps; ++j, row += outer.from_stride, to += outer.to_stride) {
    intptr_t source = row;
    char* target = to;
    for (int64_t i = 0; i < inner.steps;
         ++i, source += inner.from_stride, target += inner.to_stride) {
      const V loaded = __builtin_expect(uintptr_t(source - first) < whole_loads, 1)
                           ? read<V>(reinterpret_cast<const char*>(source))
                           : read_clipped<V>(source, first, end);
      if (ahead != 0) prefetch(reinterpret_cast<const char*>(source), ahead);
      write_at_least(target, permute(loaded, index), used);
    }
  }
}

/// A ShuffleKernel.
[[maybe_unused]] void shuffle_vectors(char* to, const char* from, const Shuffle& shuffle) {
  if (shuffle.unit == 4) return shuffle_units<uint32_t>(to, from, shuffle);
  if (shuffle.unit == 2) return shuffle_units<uint16_t>(to, from, shuffle);
  shuffle_units<uint8_t>(to, from, shuffle);
}

}  // namespace
}  // namespace ringops::cpu
