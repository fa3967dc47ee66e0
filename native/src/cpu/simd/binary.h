// The elementwise kernel.
#pragma once

#include "core/dtypes.h"
#include "cpu/kernels.h"
#include "cpu/simd/convert.h"

namespace ringops::cpu {
namespace {

/// One row of an operand. A repeated element becomes a vector that is read with a step of zero, so
/// one loop serves every kind of broadcast. A number, which Stored cannot hold, is a row of zeros
/// whose bits are set once they have been converted.
template <typename Stored, typename T>
class Row {
  using Element = std::conditional_t<std::is_arithmetic_v<Stored>, Stored, uint16_t>;

 public:
  Row() = default;
  RINGOPS_INLINE Row(const Operand& operand, int64_t row, char* spare)
      : data_(operand.data + row * operand.row_stride),
        step_(operand.repeated ? 0 : kSize<Stored>) {
    if (!operand.repeated) return;
    if constexpr (kConverts) {
      if (operand.number) {
        // narrow_to_bfloats needs a NaN without low bits.
        const T number = read<T>(data_);
        number_ = (Mask<T>)splat(number == number ? number : T(__builtin_nan("")));
      }
    }
    write(spare, splat(kConverts && operand.number ? Element{} : read<Element>(data_)));
    data_ = spare;
  }

  RINGOPS_INLINE Vector<T> at(int64_t column) const {
    return with_number(load<Stored, T>(data_ + column * step_));
  }

  RINGOPS_INLINE void prefetch_past(int64_t column) const {
    prefetch(data_, (column + kPrefetchDistance / kSize<Stored>)*step_);
  }

  RINGOPS_INLINE Vector<T> first(int64_t count) const {
    return with_number(load_first<Stored, T>(data_, count));
  }

 private:
  static constexpr bool kConverts = !std::is_same_v<Stored, T>;

  RINGOPS_INLINE Vector<T> with_number(Vector<T> loaded) const {
    return kConverts ? (Vector<T>)((Mask<T>)loaded | number_) : loaded;
  }

  const char* data_ = nullptr;
  int64_t step_ = 0;
  Mask<T> number_{};
};

template <typename Op, typename Stored, typename Out = Stored, bool Adds = false>
struct Binary {
  using T = Computed<Out>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Out>;

  struct Rows {
    Row<Stored, T> a, b, c;
    Row<Out, T> sum;

    template <typename Load>
    RINGOPS_INLINE Vector<T> apply(Load load) const {
      if constexpr (Adds) return load(sum) + term(load);
      return term(load);
    }

    template <typename Load>
    RINGOPS_INLINE Vector<T> term(Load load) const {
      if constexpr (Op::operands == 1) return Op::apply(load(a));
      if constexpr (Op::operands == 2) return Op::apply(load(a), load(b));
      if constexpr (Op::operands == 3) return Op::apply(load(a), load(b), load(c));
    }

    RINGOPS_INLINE void prefetch_past(int64_t column) const {
      a.prefetch_past(column);
      if (Op::operands > 1) b.prefetch_past(column);
      if (Op::operands > 2) c.prefetch_past(column);
    }

    RINGOPS_INLINE Packed<Out, T> result(int64_t column) const {
      return pack<Out, T>(apply([column](auto row) { return row.at(column); }));
    }
  };

  /// The two ends overlap the aligned middle. They are computed before it and written after it,
  /// which keeps them right when the output is an operand.
  RINGOPS_INLINE static void cached(char* out, const Rows rows, int64_t count, bool prefetching) {
    if (count < lanes) {
      const auto load = [count](auto row) { return row.first(count); };
      return store_first<Out, T>(out, rows.apply(load), count);
    }
    const int64_t last = count - lanes;
    const auto head = rows.result(0);
    const auto tail = rows.result(last);
    int64_t i = lanes - reinterpret_cast<uintptr_t>(out) / item % lanes;
    for (; prefetching && i < last; i += lanes) {
      rows.prefetch_past(i);
      write(out + i * item, rows.result(i));
    }
    for (; i < last; i += lanes) write(out + i * item, rows.result(i));
    write(out, head);
    write(out + last * item, tail);
  }

  RINGOPS_INLINE static Rows rows_at(const BinaryTile& tile, int64_t row, char* spare) {
    Rows rows;
    rows.a = {tile.a, row, spare};
    if (Op::operands > 1) rows.b = {tile.b, row, spare + kVectorBytes};
    if (Op::operands > 2) rows.c = {tile.c, row, spare + 2 * kVectorBytes};
    if (Adds) rows.sum = {{tile.out, tile.out_row_stride, false}, row, nullptr};
    return rows;
  }

  /// Streaming writes must be aligned, and ordinary ones among them are very slow. So where one row
  /// runs on into the next, the vector that straddles them is put together from their ends.
  [[gnu::noinline]] static void bypassing(const BinaryTile& shared_tile) {
    const BinaryTile tile = shared_tile;
    const bool runs_on = tile.out_row_stride == tile.columns * item;
    alignas(kVectorBytes) char spare[3 * kVectorBytes];
    Packed<Out, T> tail{};
    for (int64_t row = 0; row < tile.rows; ++row) {
      const Rows rows = rows_at(tile, row, spare);
      char* const out = tile.out + row * tile.out_row_stride;
      const int64_t skew = reinterpret_cast<uintptr_t>(out) / item % lanes;
      if (skew != 0 && runs_on && row != 0) {
        write_streaming(out - skew * item, join(tail, rows.result(0), skew));
      } else if (skew != 0) {
        write_first(out, rows.result(0), (lanes - skew) * item);
      }
      int64_t i = (lanes - skew) % lanes;
      for (; i + lanes <= tile.columns; i += lanes) {
        if (tile.prefetch) rows.prefetch_past(i);
        write_streaming(out + i * item, rows.result(i));
      }
      if (i == tile.columns) continue;
      tail = rows.result(tile.columns - lanes);
      if (runs_on && row + 1 != tile.rows) continue;
      write_first(out + i * item, join(tail, tail, tile.columns - i), (tile.columns - i) * item);
    }
    if (!tile.caller_fences) finish_bypassing();
  }

  static void run(const BinaryTile& shared_tile) {
    if constexpr ((std::is_same_v<Out, Stored> || std::is_integral_v<Stored>) && !Adds) {
      if (shared_tile.bypass_cache && shared_tile.columns >= lanes) return bypassing(shared_tile);
    }
    const BinaryTile tile = shared_tile;  // A copy cannot alias the output, so stays in registers.
    alignas(kVectorBytes) char spare[3 * kVectorBytes];
    for (int64_t row = 0; row < tile.rows; ++row) {
      cached(tile.out + row * tile.out_row_stride, rows_at(tile, row, spare), tile.columns,
             tile.prefetch);
    }
  }
};

}  // namespace
}  // namespace ringops::cpu
