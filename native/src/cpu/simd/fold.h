// The reduction kernels. ReduceKernels says what each one does.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/convert.h"

namespace ringops::cpu {
namespace {

template <typename Combine, typename T>
void merge(char* acc, const char* other, int64_t count) {
  for (int64_t i = 0; i < count * kSize<T>; i += kVectorBytes) {
    write(acc + i, Combine::apply(read<Vector<T>>(acc + i), read<Vector<T>>(other + i)));
  }
}

template <typename Combine, typename T>
void halve(char* acc, int64_t count) {
  for (int64_t i = 0; i < count * kSize<T>; i += kVectorBytes) {
    const auto low = read<Vector<T>>(acc + 2 * i);
    const auto high = read<Vector<T>>(acc + 2 * i + kVectorBytes);
    write(acc + i, Combine::apply(every_other<T, 0>(low, high), every_other<T, 1>(low, high)));
  }
}

template <typename Map, typename Combine, typename Stored, typename T>
struct Fold {
  using V = Vector<T>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Stored>;
  static constexpr int64_t step = lanes * item;

  RINGOPS_INLINE static V identity() { return splat<T>(Combine::template identity<T>); }
  RINGOPS_INLINE static V element(const char* from) { return Map::apply(load<Stored, T>(from)); }
  RINGOPS_INLINE static V fold(V acc, const char* from) {
    return Combine::apply(acc, element(from));
  }

  /// Four neighbouring vectors, whose independent chains hide the latency of combining.
  struct Quad {
    V a = identity(), b = a, c = a, d = a;

    RINGOPS_INLINE void take(const char* from) {
      for (int64_t line = 0; line < 4 * step; line += kLineBytes)
        prefetch(from, kPrefetchDistance + line);
      a = fold(a, from);
      b = fold(b, from + step);
      c = fold(c, from + 2 * step);
      d = fold(d, from + 3 * step);
    }
  };

  /// Each column stays in a register. The last vector steps back to end with the row.
  RINGOPS_INLINE static void few_columns(char* to, const char* from, const Block& block,
                                         int64_t ahead) {
    for (int64_t column = 0; column < block.width; column += lanes) {
      const int64_t start = column + lanes <= block.width ? column : block.width - lanes;
      V acc = identity();
      for (int64_t row = 0; row < block.depth; ++row) {
        const char* address = from + row * block.depth_stride + start * item;
        prefetch(address, ahead);
        acc = fold(acc, address);
      }
      write(to + start * kSize<T>, acc);
    }
  }

  /// A row at a time, into accumulators in the cache. Reading memory in order is up to twice as
  /// fast as going down several rows at once, which more than pays for the extra loads and stores.
  RINGOPS_INLINE static void many_columns(char* to, const char* from, const Block& block,
                                          int64_t ahead) {
    const int64_t last = block.width - lanes;
    for (int64_t column = 0; column < last; column += lanes) {
      prefetch(from + column * item, ahead);
      write(to + column * kSize<T>, element(from + column * item));
    }
    V tail = element(from + last * item);
    for (int64_t row = 1; row < block.depth; ++row) {
      from += block.depth_stride;
#pragma GCC unroll 2
      for (int64_t column = 0; column < last; column += lanes) {
        char* acc = to + column * kSize<T>;
        prefetch(from + column * item, ahead);
        write(acc, fold(read<V>(acc), from + column * item));
      }
      prefetch(from + last * item, ahead);
      tail = fold(tail, from + last * item);
    }
    write(to + last * kSize<T>, tail);
  }

  static void columns(char* to, int64_t pitch, const Block& shared_block) {
    const Block block = shared_block;
    const int64_t row_bytes = block.width * item;
    const bool in_order = block.depth == 1 || row_bytes >= 3 * kPrefetchDistance;
    const int64_t ahead =
        in_order ? kPrefetchDistance : (kPrefetchDistance / row_bytes + 1) * block.depth_stride;
    for (int64_t entry = 0; entry < block.batch; ++entry, to += pitch * kSize<T>) {
      const char* from = block.data + entry * block.batch_stride;
      if (block.width < 4 * lanes) {
        few_columns(to, from, block, ahead);
      } else {
        many_columns(to, from, block, ahead);
      }
    }
  }

  static void rows(char* to, int64_t pitch, const Block& shared_block) {
    const Block block = shared_block;
    const int64_t bytes = block.width * item;
    const int64_t quad_bytes = bytes - bytes % (4 * step);
    const Mask<T> seen = lanes_below<T>(lanes - block.width % lanes);
    for (int64_t entry = 0; entry < block.batch; ++entry, to += pitch * kSize<T>) {
      V total = identity();
      for (int64_t row = 0; row < block.depth; ++row) {
        const char* from = block.data + entry * block.batch_stride + row * block.depth_stride;
        int64_t at = 0;
        while (at < quad_bytes) {
          const int64_t run_end = at + kRunVectors * step;
          const int64_t end = run_end < quad_bytes ? run_end : quad_bytes;
          Quad quad;
          for (; at < end; at += 4 * step) quad.take(from + at);
          const V run =
              Combine::apply(Combine::apply(quad.a, quad.b), Combine::apply(quad.c, quad.d));
          total = Combine::apply(total, run);
        }
        if (at == bytes) continue;
        V rest = seen ? identity() : element(from + bytes - step);
        for (; at + step <= bytes; at += step) {
          prefetch(from + at, kPrefetchDistance);
          rest = fold(rest, from + at);
        }
        total = Combine::apply(total, rest);
      }
      write(to, total);
    }
  }

  /// Loads whole vectors and discards the extra lanes, except where that would pass the block's
  /// end.
  static void narrow(char* to, int64_t pitch, const Block& shared_block) {
    const Block block = shared_block;
    const int64_t last_safe = (block.batch - 1) * block.batch_stride +
                              (block.depth - 1) * block.depth_stride + block.width * item - step;
    const Mask<T> wanted = lanes_below<T>(block.width);
    int64_t entry = 0;
    for (int64_t at = 0; block.depth == 1 && entry < block.batch && at <= last_safe;
         ++entry, at += block.batch_stride, to += pitch * kSize<T>) {
      prefetch(block.data + at, kPrefetchDistance);
      write(to, wanted ? element(block.data + at) : identity());
    }
    for (; entry < block.batch; ++entry, to += pitch * kSize<T>) {
      V acc = identity();
      int64_t at = entry * block.batch_stride;
      int64_t row = 0;
      prefetch(block.data + at, kPrefetchDistance);
      for (; row < block.depth && at <= last_safe; ++row, at += block.depth_stride) {
        acc = fold(acc, block.data + at);
      }
      for (; row < block.depth; ++row, at += block.depth_stride) {
        acc = Combine::apply(acc, Map::apply(load_first<Stored, T>(block.data + at, block.width)));
      }
      write(to, wanted ? acc : identity());
    }
  }

  static ReduceKernels kernels() {
    return {lanes, columns, rows, narrow, merge<Combine, T>, halve<Combine, T>};
  }
};

}  // namespace
}  // namespace ringops::cpu
