// The reduction kernels.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/convert.h"

namespace ringops::cpu {
namespace {

template <typename Combine, typename T>
void merge(char* acc, const char* other, int64_t count) {
  for (int64_t i = 0; i < count * kSize<T>; i += kVectorBytes) {
    write(acc + i, Combine::apply(read<Vector<T>>(other + i), read<Vector<T>>(acc + i)));
  }
}

/// How to fold the rows within a vector that holds `entries` blocks of `rows` x `width` lanes.
/// The first step leaves a power of two of rows, each later one halves them, and a last permutation
/// brings the entries' results together.
template <typename T>
struct LaneTree {
  [[gnu::noinline]] LaneTree(int64_t entries, int64_t rows, int64_t width) : packs(entries > 1) {
    int64_t half = 1;
    while (2 * half < rows) half *= 2;
    Mask<T> position = lane_numbers<T>();
    packed = position;
    for (int64_t entry = 1; entry < entries; ++entry) {
      const Mask<T> lane = lane_numbers<T>();
      position -= (lane >= index_splat<T>(entry * rows * width)) & index_splat<T>(rows * width);
      packed += (lane >= index_splat<T>(entry * width)) & index_splat<T>((rows - 1) * width);
    }
    position_in_entry = position;
    paired = index_splat<T>((rows - half) * width);
    for (; rows > 1 && half > 0; half /= 2) {
      partner[steps++] = lane_numbers<T>() + index_splat<T>(half * width);
    }
  }

  template <typename Combine>
  RINGOPS_INLINE Vector<T> fold(Vector<T> acc) const {
    if (steps == 0) return acc;
    acc = position_in_entry < paired ? Combine::apply(permute(acc, partner[0]), acc) : acc;
    for (int step = 1; step < steps; ++step) acc = Combine::apply(permute(acc, partner[step]), acc);
    return packs ? permute(acc, packed) : acc;
  }

  Mask<T> partner[6];
  Mask<T> position_in_entry, paired, packed;
  int steps = 0;
  bool packs;
};

template <typename Map, typename Combine, typename Stored, typename T>
struct Fold {
  using V = Vector<T>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Stored>;
  static constexpr int64_t step = lanes * item;

  RINGOPS_INLINE static V identity() { return splat<T>(Combine::template identity<T>); }
  RINGOPS_INLINE static V element(const char* from) { return Map::apply(load<Stored, T>(from)); }
  RINGOPS_INLINE static V fold(V acc, const char* from) {
    return Combine::apply(element(from), acc);
  }

  /// Lanes that would come from `end` or beyond are unspecified.
  RINGOPS_INLINE static V element_before(const char* from, const char* end) {
    if (__builtin_expect(end - from >= step, 1)) return element(from);
    return Map::apply(load_first<Stored, T>(from, (end - from) / item));
  }

  /// Four vectors, whose independent chains hide the latency of combining.
  struct Quad {
    V a = identity(), b = a, c = a, d = a;

    RINGOPS_INLINE void take(const char* from, int64_t gap) {
      a = fold(a, from);
      b = fold(b, from + gap);
      c = fold(c, from + 2 * gap);
      d = fold(d, from + 3 * gap);
    }

    RINGOPS_INLINE V total() const {
      return Combine::apply(Combine::apply(a, b), Combine::apply(c, d));
    }
  };

  RINGOPS_INLINE static void prefetch_quad(const char* from, int64_t ahead) {
#pragma GCC unroll 4
    for (int64_t line = 0; line < kChains * step; line += kLineBytes) prefetch(from, ahead + line);
  }

  /// Goes down a few rows at a time, with a few columns in registers. Rows that follow each other
  /// are prefetched in address order instead, which is the order that memory is fastest in.
  static void wide(char* to, const Block& shared_block) {
    const Block block = shared_block;  // A copy cannot alias the output, so stays in registers.
    const int64_t bytes = block.width * item, stride = block.depth_stride;
    const int64_t group = rows_at_once(bytes);
    const bool prefetching = block.prefetch && bytes < kPrefetchDistance;
    const bool adjacent = stride == bytes;
    const int64_t ahead = group * stride + (adjacent ? kPrefetchDistance : 0);

    for (int64_t entry = 0; entry < block.batch; ++entry, to += block.width * kSize<T>) {
      V tail = identity();  // The last vector steps back to end with the row.
      for (int64_t first = 0; first < block.depth; first += group) {
        const char* top = block.data + entry * block.batch_stride + first * stride;
        const int64_t rows = block.depth - first < group ? block.depth - first : group;
        const auto settle = [first](char* acc, V value) {
          write(acc, first == 0 ? value : Combine::apply(value, read<V>(acc)));
        };

        char* acc = to;
        int64_t at = 0;
        for (; at + kChains * step <= bytes; at += kChains * step, acc += kChains * kVectorBytes) {
          Quad quad;
          int64_t next = ahead + (adjacent ? at * rows : at);
          for (int64_t row = 0; row < rows; ++row, next += adjacent ? kChains * step : stride) {
            if (prefetching) prefetch_quad(top, next);
            quad.take(top + row * stride + at, step);
          }
          settle(acc, quad.a);
          settle(acc + kVectorBytes, quad.b);
          settle(acc + 2 * kVectorBytes, quad.c);
          settle(acc + 3 * kVectorBytes, quad.d);
        }
        for (; at < bytes; at += step, acc += kVectorBytes) {
          const bool whole = at + step <= bytes;
          const char* from = top + (whole ? at : bytes - step);
          const int64_t hop = adjacent ? step : stride;
          int64_t next = ahead + (adjacent ? at * rows : at);
          V even = identity(), odd = rows % 2 ? element(from + (rows - 1) * stride) : even;
          if (prefetching) prefetch(top, next + (rows - 1) * hop);
          for (int64_t row = 1; row < rows; row += 2, from += 2 * stride, next += 2 * hop) {
            if (prefetching) prefetch(top, next), prefetch(top, next + hop);
            even = fold(even, from);
            odd = fold(odd, from + stride);
          }
          if (whole) {
            settle(acc, Combine::apply(even, odd));
          } else {
            tail = Combine::apply(Combine::apply(even, odd), tail);
          }
        }
      }
      if (bytes % step != 0) write(to + (block.width - lanes) * kSize<T>, tail);
    }
  }

  /// Folds `quads` x 4 vectors that lie `hop` bytes apart. A long run is read as four streams,
  /// which keeps more of it on its way from memory.
  RINGOPS_INLINE static V fold_quads(const char* from, int64_t quads, int64_t hop,
                                     bool prefetching) {
    const bool streams = quads * hop >= 4 * kPrefetchDistance;
    const int64_t gap = streams ? quads * hop : hop, advance = streams ? hop : kChains * hop;
    V total = identity();
    for (int64_t done = 0; done < quads;) {
      const int64_t end = done + kLongestChain < quads ? done + kLongestChain : quads;
      Quad quad;
      for (; done < end; ++done) {
        if (prefetching && !streams) prefetch_quad(from, done * advance + kPrefetchDistance);
        quad.take(from + done * advance, gap);
      }
      total = Combine::apply(quad.total(), total);
    }
    return total;
  }

  /// Each vector holds as many adjacent rows as fit, or even several whole entries. Lanes beyond
  /// those hold whatever follows in memory, and never reach a result.
  static void narrow(char* to, const Block& shared_block) {
    const Block block = shared_block;
    const int64_t row_bytes = block.width * item, result_bytes = block.width * kSize<T>;
    const int64_t fit = block.depth_stride == row_bytes ? lanes / block.width : 1;
    const char* const end = block.data + (block.batch - 1) * block.batch_stride +
                            (block.depth - 1) * block.depth_stride + row_bytes;

    if (block.depth <= fit) {
      const bool adjacent = block.batch_stride == block.depth * row_bytes;
      const int64_t most = adjacent ? fit / block.depth : 1;
      const int64_t entries = most < block.batch ? most : block.batch;
      const LaneTree<T> tree(entries, block.depth, block.width);
      for (int64_t entry = 0; entry < block.batch; entry += entries) {
        const char* from = block.data + entry * block.batch_stride;
        if (block.prefetch) prefetch(from, kPrefetchDistance);
        write_at_least(to + entry * result_bytes,
                       tree.template fold<Combine>(element_before(from, end)),
                       entries * result_bytes);
      }
      return;
    }

    const LaneTree<T> tree(1, fit, block.width);
    const int64_t vectors = block.depth / fit, hop = fit * block.depth_stride;
    const int64_t left_over = block.depth % fit * block.width;
    for (int64_t entry = 0; entry < block.batch; ++entry, to += result_bytes) {
      const char* from = block.data + entry * block.batch_stride;
      V acc = identity();
      if (left_over != 0) {
        const V rest = element_before(from + vectors * hop, end);
        acc = lane_numbers<T>() < index_splat<T>(left_over) ? rest : acc;
        if (block.prefetch) prefetch(from, vectors * hop + kPrefetchDistance);
      }
      int64_t quads = vectors / kChains;
      while (quads > 0 && end - from < (kChains * quads - 1) * hop + step) --quads;
      for (int64_t index = kChains * quads; index < vectors; ++index) {
        if (block.prefetch) prefetch(from, index * hop + kPrefetchDistance);
        acc = Combine::apply(element_before(from + index * hop, end), acc);
      }
      if (quads > 0) acc = Combine::apply(fold_quads(from, quads, hop, block.prefetch), acc);
      write_at_least(to, tree.template fold<Combine>(acc), result_bytes);
    }
  }

  static FoldKernels kernels() { return {lanes, wide, narrow, merge<Combine, T>}; }
};

}  // namespace
}  // namespace ringops::cpu
