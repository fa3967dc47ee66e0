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

  /// Each step waits for the one before, so it is quicker to take several vectors together.
  template <typename Combine, int Count>
  RINGOPS_INLINE void fold(Vector<T> (&vectors)[Count]) const {
    if (steps == 0) return;
    const auto paired_lanes = position_in_entry < paired;
    RINGOPS_UNROLL for (Vector<T>& v : vectors) {
      v = paired_lanes ? Combine::apply(permute(v, partner[0]), v) : v;
    }
    for (int step = 1; step < steps; ++step) {
      RINGOPS_UNROLL for (Vector<T>& v : vectors) v = Combine::apply(permute(v, partner[step]), v);
    }
    if (!packs) return;
    RINGOPS_UNROLL for (Vector<T>& v : vectors) v = permute(v, packed);
  }

  Mask<T> partner[6];
  Mask<T> position_in_entry, paired, packed;
  int steps = 0;
  bool packs;
};

/// `Map` is what happens to each element first. One with two operands also reads the block's
/// factor.
template <typename Map, typename Combine, typename Stored, typename T>
class Fold {
 public:
  static FoldKernels kernels() {
    return {lanes, [](char* to, const Block& block) { Fold(block).wide(to); },
            [](char* to, const Block& block) { Fold(block).narrow(to); }, merge<Combine, T>};
  }

 private:
  using V = Vector<T>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Stored>;
  static constexpr int64_t step = lanes * item;

  // A copy cannot alias the output, so it stays in registers.
  explicit Fold(const Block& shared) : block(shared) {}

  RINGOPS_INLINE static V identity() { return splat<T>(Combine::template identity<T>); }

  template <typename Load>
  RINGOPS_INLINE V mapped(const char* from, Load load) const {
    if constexpr (Map::operands == 1) {
      return Map::apply(load(from));
    } else {
      return Map::apply(load(from), load(displaced(from, block.factor_offset)));
    }
  }

  RINGOPS_INLINE V element(const char* from) const {
    return mapped(from, [](const char* address) { return load<Stored, T>(address); });
  }

  /// Lanes that would come from `end` or beyond are unspecified.
  RINGOPS_INLINE V element_before(const char* from, const char* end) const {
    if (__builtin_expect(end - from >= step, 1)) return element(from);
    return mapped(from, [count = (end - from) / item](const char* address) {
      return load_first<Stored, T>(address, count);
    });
  }

  /// A dot's first input has just been read, to make the other gradient.
  RINGOPS_INLINE void prefetch_line(const char* from, int64_t ahead) const {
    prefetch(from, ahead + (Map::operands == 2 ? block.factor_offset : 0));
  }

  RINGOPS_INLINE void prefetch_quad(const char* from, int64_t ahead) const {
    RINGOPS_UNROLL for (int64_t line = 0; line < kChains * step; line += kLineBytes) {
      prefetch_line(from, ahead + line);
    }
  }

  /// Four vectors, whose independent chains hide the latency of combining.
  struct Quad {
    V chain[kChains] = {identity(), identity(), identity(), identity()};

    RINGOPS_INLINE V total() const {
      return Combine::apply(Combine::apply(chain[0], chain[1]), Combine::apply(chain[2], chain[3]));
    }
  };

  RINGOPS_INLINE void take(Quad& quad, const char* from, int64_t gap) const {
    RINGOPS_UNROLL for (int i = 0; i < kChains; ++i) {
      quad.chain[i] = Combine::apply(element(from + i * gap), quad.chain[i]);
    }
  }

  /// Goes down a few rows at a time, with a few columns in registers. Short rows that follow each
  /// other are prefetched in address order instead, which is the order that memory is fastest in.
  RINGOPS_INLINE void wide(char* to) const {
    const int64_t bytes = block.width * item, stride = block.depth_stride;
    const int64_t group = rows_at_once(bytes);
    const bool adjacent = stride == bytes && bytes < kPrefetchDistance;
    // Whole groups are likely to go on in the next block. Past other depths there may be nothing.
    const int64_t ahead = adjacent                   ? group * stride + kPrefetchDistance
                          : block.depth % group == 0 ? group * stride
                                                     : kPrefetchDistance / kChains;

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
            if (block.prefetch) prefetch_quad(top, next);
            take(quad, top + row * stride + at, step);
          }
          RINGOPS_UNROLL for (int i = 0; i < kChains; ++i)
              settle(acc + i * kVectorBytes, quad.chain[i]);
        }
        for (; at < bytes; at += step, acc += kVectorBytes) {
          const bool whole = at + step <= bytes;
          const V column =
              fold_column(top + (whole ? at : bytes - step), rows, top,
                          ahead + (adjacent ? at * rows : at), adjacent ? step : stride);
          if (whole) {
            settle(acc, column);
          } else {
            tail = Combine::apply(column, tail);
          }
        }
      }
      if (bytes % step != 0) write(to + (block.width - lanes) * kSize<T>, tail);
    }
  }

  /// Prefetches a line for each row, from `next` bytes past `top` on and `hop` bytes apart.
  RINGOPS_INLINE V fold_column(const char* from, int64_t rows, const char* top, int64_t next,
                               int64_t hop) const {
    const int64_t stride = block.depth_stride;
    V even = identity(), odd = rows % 2 ? element(from + (rows - 1) * stride) : even;
    if (block.prefetch) prefetch_line(top, next + (rows - 1) * hop);
    for (int64_t row = 0; row + 1 < rows; row += 2, next += 2 * hop) {
      if (block.prefetch) prefetch_line(top, next), prefetch_line(top, next + hop);
      even = Combine::apply(element(from + row * stride), even);
      odd = Combine::apply(element(from + (row + 1) * stride), odd);
    }
    return Combine::apply(even, odd);
  }

  /// Each vector holds as many adjacent rows as fit, or even several whole entries. Lanes beyond
  /// those hold whatever follows in memory, and never reach a result.
  RINGOPS_INLINE void narrow(char* to) const {
    const int64_t row_bytes = block.width * item, result_bytes = block.width * kSize<T>;
    const int64_t fit = block.depth_stride == row_bytes ? lanes / block.width : 1;
    const int64_t rows = block.depth < fit ? block.depth : fit;
    const int64_t most = block.batch_stride == block.depth * row_bytes ? fit / block.depth : 1;
    const int64_t entries = most < 1 ? 1 : most < block.batch ? most : block.batch;
    const LaneTree<T> tree(entries, rows, block.width);

    const int64_t vectors = block.depth / rows, hop = rows * block.depth_stride;
    const int64_t left_over = block.depth % rows * block.width;
    const auto left_over_lanes = lane_numbers<T>() < index_splat<T>(left_over);
    const char* const end = block.data + (block.batch - 1) * block.batch_stride +
                            (block.depth - 1) * block.depth_stride + row_bytes;

    // Short entries go four at a time, as long as their vectors end within the block.
    int64_t entry = 0;
    const int64_t gap = entries * block.batch_stride;
    const int64_t reach = (kChains - 1) * gap + (vectors - (left_over == 0)) * hop + step;
    for (; vectors <= kShortEntryVectors && entry + kChains * entries <= block.batch;
         entry += kChains * entries) {
      const char* from = block.data + entry * block.batch_stride;
      if (end - from < reach) break;
      Quad quad;
      if (block.prefetch) prefetch_quad(from, kPrefetchDistance);
      RINGOPS_UNROLL for (int i = 0; i < kChains; ++i) quad.chain[i] = element(from + i * gap);
      for (int64_t index = 1; index < vectors; ++index) {
        if (block.prefetch) prefetch_quad(from, kPrefetchDistance + index * kChains * step);
        take(quad, from + index * hop, gap);
      }
      if (left_over != 0) {
        if (block.prefetch) prefetch_quad(from, kPrefetchDistance + vectors * kChains * step);
        RINGOPS_UNROLL for (int i = 0; i < kChains; ++i) {
          const V rest = Combine::apply(element(from + vectors * hop + i * gap), quad.chain[i]);
          quad.chain[i] = left_over_lanes ? rest : quad.chain[i];
        }
      }
      tree.template fold<Combine>(quad.chain);
      RINGOPS_UNROLL for (int i = 0; i < kChains; ++i) {
        write_at_least(to + (entry + i * entries) * result_bytes, quad.chain[i],
                       entries * result_bytes);
      }
    }

    for (; entry < block.batch; entry += entries) {
      const char* from = block.data + entry * block.batch_stride;
      V acc[] = {fold_run(from, vectors, hop, end)};
      if (left_over != 0) {
        const V rest = Combine::apply(element_before(from + vectors * hop, end), acc[0]);
        acc[0] = left_over_lanes ? rest : acc[0];
      }
      tree.template fold<Combine>(acc);
      write(to + entry * result_bytes, acc[0]);
    }
  }

  /// Folds vectors that lie `hop` bytes apart.
  RINGOPS_INLINE V fold_run(const char* from, int64_t vectors, int64_t hop, const char* end) const {
    int64_t quads = vectors / kChains;
    while (quads > 0 && end - from < (kChains * quads - 1) * hop + step) --quads;
    const bool streams = quads * hop >= 4 * kPrefetchDistance && prefers_several_streams();
    const int64_t gap = streams ? quads * hop : hop, advance = streams ? hop : kChains * hop;
    const bool prefetching = block.prefetch && !streams;
    V total = identity();
    for (int64_t done = 0; done < quads;) {
      const int64_t run_end = done + kLongestChain < quads ? done + kLongestChain : quads;
      Quad quad;
      for (; prefetching && done < run_end; ++done) {
        prefetch_quad(from + done * advance, kPrefetchDistance);
        take(quad, from + done * advance, gap);
      }
      for (; done < run_end; ++done) take(quad, from + done * advance, gap);
      total = Combine::apply(quad.total(), total);
    }
    for (int64_t index = kChains * quads; index < vectors; ++index) {
      total = Combine::apply(element_before(from + index * hop, end), total);
    }
    return total;
  }

  static constexpr int64_t kShortEntryVectors = 8;

  const Block block;
};

}  // namespace
}  // namespace ringops::cpu
