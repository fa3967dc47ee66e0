// The elementwise kernel.
#pragma once

#include "core/dtypes.h"
#include "cpu/kernels.h"
#include "cpu/simd/convert.h"

namespace ringops::cpu {
namespace {

/// One row of an operand. A repeated element becomes a vector that is read with a step of zero, so
/// one loop serves every kind of broadcast.
template <typename Stored>
class Row {
  using T = Computed<Stored>;
  using Element = std::conditional_t<std::is_same_v<Stored, T>, T, uint16_t>;

 public:
  Row() = default;
  RINGOPS_INLINE Row(const Operand& operand, int64_t row, char* spare)
      : data_(operand.data + row * operand.row_stride),
        step_(operand.repeated ? 0 : kSize<Stored>) {
    if (!operand.repeated) return;
    write(spare, splat(read<Element>(data_)));
    data_ = spare;
  }

  RINGOPS_INLINE Vector<T> at(int64_t column) const {
    return load<Stored, T>(data_ + column * step_);
  }

  RINGOPS_INLINE Vector<T> few_at(int64_t column, int64_t count) const {
    return load_first<Stored, T>(data_ + column * step_, count);
  }

 private:
  const char* data_ = nullptr;
  int64_t step_ = 0;
};

template <typename Op, typename Stored, typename Out = Stored>
struct Binary {
  using T = Computed<Stored>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Out>;

  struct Rows {
    Row<Stored> a, b, c;

    template <typename Load>
    RINGOPS_INLINE Vector<T> apply(Load load) const {
      if constexpr (Op::operands == 1) return Op::apply(load(a));
      if constexpr (Op::operands == 2) return Op::apply(load(a), load(b));
      if constexpr (Op::operands == 3) return Op::apply(load(a), load(b), load(c));
    }

    RINGOPS_INLINE Packed<Out, T> result(int64_t column) const {
      return pack<Out, T>(apply([column](Row<Stored> row) { return row.at(column); }));
    }
  };

  [[gnu::noinline]] static void few(char* out, const Rows& rows, int64_t begin, int64_t count) {
    const auto load = [=](Row<Stored> row) { return row.few_at(begin, count); };
    store_first<Out, T>(out + begin * item, rows.apply(load), count);
  }

  /// The two ends overlap the aligned middle. They are computed before it and written after it,
  /// which keeps them right when the output is an operand.
  RINGOPS_INLINE static void cached(char* out, const Rows rows, int64_t begin, int64_t end) {
    if (end - begin < lanes) {
      if (end != begin) few(out, Rows(rows), begin, end - begin);
      return;
    }
    const int64_t last = end - lanes;
    const auto head = rows.result(begin);
    const auto tail = rows.result(last);
    const int64_t skew = (reinterpret_cast<uintptr_t>(out) / item + begin) % lanes;
    for (int64_t i = begin + lanes - skew; i < last; i += lanes) {
      write(out + i * item, rows.result(i));
    }
    write(out + begin * item, head);
    write(out + last * item, tail);
  }

  /// Streams whole cache lines only: mixing the two kinds of write in one line is very slow.
  [[gnu::noinline]] static void bypassing(char* out, const Rows rows, int64_t count) {
    constexpr int64_t line = kLineBytes / item;
    const int64_t begin = -reinterpret_cast<uintptr_t>(out) % kLineBytes / item;
    const int64_t end = count - (count - begin) % line;
    if (end != count) prefetch(out, count * item - 1);
    for (int64_t i = begin; i < end; i += lanes) write_streaming(out + i * item, rows.result(i));
    const int64_t ends[][2] = {{0, begin}, {end, count}};
    for (const auto& [first, last] : ends) {
      int64_t i = first;
      for (; i + lanes <= last; i += lanes) write(out + i * item, rows.result(i));
      if (i != last) few(out, Rows(rows), i, last - i);
    }
  }

  static void run(const BinaryTile& shared_tile) {
    const BinaryTile tile = shared_tile;  // A copy cannot alias the output, so stays in registers.
    const bool bypass = tile.bypass_cache && tile.columns * item >= kLineBytes;
    alignas(kVectorBytes) char spare[3][kVectorBytes];
    for (int64_t row = 0; row < tile.rows; ++row) {
      Rows rows;
      rows.a = {tile.a, row, spare[0]};
      if (Op::operands > 1) rows.b = {tile.b, row, spare[1]};
      if (Op::operands > 2) rows.c = {tile.c, row, spare[2]};
      char* out = tile.out + row * tile.out_row_stride;
      bypass ? bypassing(out, rows, tile.columns) : cached(out, rows, 0, tile.columns);
    }
    if (bypass && !tile.caller_fences) finish_bypassing();
  }
};

}  // namespace
}  // namespace ringops::cpu
