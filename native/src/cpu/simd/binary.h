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
  const char* data_;
  int64_t step_;
};

template <typename Op, typename Stored>
struct Binary {
  using T = Computed<Stored>;
  static constexpr int64_t lanes = kLanes<T>;
  static constexpr int64_t item = kSize<Stored>;

  RINGOPS_INLINE static auto result(Row<Stored> a, Row<Stored> b, int64_t column) {
    return pack<Stored, T>(Op::apply(a.at(column), b.at(column)));
  }

  /// The two ends overlap the aligned middle. They are computed before it and written after it,
  /// which keeps them right when the output is an operand.
  RINGOPS_INLINE static void cached(char* out, Row<Stored> a, Row<Stored> b, int64_t begin,
                                    int64_t end) {
    if (const int64_t count = end - begin; count < lanes) {
      if (count == 0) return;
      const Vector<T> few = Op::apply(a.few_at(begin, count), b.few_at(begin, count));
      return store_first<Stored, T>(out + begin * item, few, count);
    }
    const int64_t last = end - lanes;
    const auto head = result(a, b, begin);
    const auto tail = result(a, b, last);
    const int64_t skew = (reinterpret_cast<uintptr_t>(out) / item + begin) % lanes;
    for (int64_t i = begin + lanes - skew; i < last; i += lanes) {
      write(out + i * item, result(a, b, i));
    }
    write(out + begin * item, head);
    write(out + last * item, tail);
  }

  /// Streams whole cache lines only: mixing the two kinds of write in one line is very slow.
  [[gnu::noinline]] static void bypassing(char* out, Row<Stored> a, Row<Stored> b, int64_t count) {
    constexpr int64_t line = kLineBytes / item;
    const int64_t begin = -reinterpret_cast<uintptr_t>(out) % kLineBytes / item;
    const int64_t end = count - (count - begin) % line;
    prefetch(out, count * item - 1);
    for (int64_t i = begin; i < end; i += lanes) write_streaming(out + i * item, result(a, b, i));
    const int64_t ends[][2] = {{0, begin}, {end, count}};
    for (const auto& range : ends) cached(out, a, b, range[0], range[1]);
  }

  static void run(const BinaryTile& shared_tile) {
    const BinaryTile tile = shared_tile;  // A copy cannot alias the output, so stays in registers.
    const bool bypass = tile.bypass_cache && tile.columns * item >= kLineBytes;
    alignas(kVectorBytes) char spare[2][kVectorBytes];
    for (int64_t row = 0; row < tile.rows; ++row) {
      const Row<Stored> a(tile.a, row, spare[0]);
      const Row<Stored> b(tile.b, row, spare[1]);
      char* out = tile.out + row * tile.out_row_stride;
      bypass ? bypassing(out, a, b, tile.columns) : cached(out, a, b, 0, tile.columns);
    }
    if (bypass) finish_streaming();
  }
};

}  // namespace
}  // namespace ringops::cpu
