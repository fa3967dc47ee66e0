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

  RINGOPS_INLINE Vector<T> first(int64_t count) const {
    return load_first<Stored, T>(data_, count);
  }

 private:
  const char* data_;
  int64_t step_;
};

template <typename Op, typename Stored>
void binary(const BinaryTile& shared_tile) {
  using T = Computed<Stored>;
  constexpr int64_t lanes = kLanes<T>;
  constexpr int64_t item = kSize<Stored>;
  const BinaryTile tile = shared_tile;  // A copy cannot alias the output, so it stays in registers.
  alignas(kVectorBytes) char spare[2][kVectorBytes];

  for (int64_t row = 0; row < tile.rows; ++row) {
    const Row<Stored> a(tile.a, row, spare[0]);
    const Row<Stored> b(tile.b, row, spare[1]);
    char* out = tile.out + row * tile.out_row_stride;
    if (tile.columns < lanes) {
      const Vector<T> result = Op::apply(a.first(tile.columns), b.first(tile.columns));
      store_first<Stored, T>(out, result, tile.columns);
      continue;
    }

    // The two ends overlap the aligned middle. They are computed before it and written after it,
    // which keeps them right when the output is an operand.
    const auto result = [&](int64_t i) { return pack<Stored, T>(Op::apply(a.at(i), b.at(i))); };
    const int64_t last = tile.columns - lanes;
    const auto head = result(0);
    const auto tail = result(last);
    const int64_t aligned = lanes - reinterpret_cast<uintptr_t>(out) / item % lanes;
    if (tile.bypass_cache) {
      for (int64_t i = aligned; i < last; i += lanes) write_streaming(out + i * item, result(i));
    } else {
      for (int64_t i = aligned; i < last; i += lanes) write(out + i * item, result(i));
    }
    write(out, head);
    write(out + last * item, tail);
  }
  if (tile.bypass_cache) finish_streaming();
}

}  // namespace
}  // namespace ringops::cpu
