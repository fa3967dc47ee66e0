#include "core/copy.h"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace ringops {
namespace {

// A loop shorter than this spends more on starting than on copying.
constexpr int64_t kShortestRun = 16;

constexpr int kSquareBytes = 16;

template <int Item>
void copy_items(char* to, const char* from, Axis<2> run) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < run.extent; ++i) {
    std::memcpy(to + i * run.stride[0], from + i * run.stride[1], Item);
  }
}

void copy_run(char* to, const char* from, const Axis<2>& run, int64_t item) {
  if (run.stride[0] == item && run.stride[1] == item) {
    std::memcpy(to, from, run.extent * item);
    return;
  }
  switch (item) {
    case 1:
      return copy_items<1>(to, from, run);
    case 2:
      return copy_items<2>(to, from, run);
    case 4:
      return copy_items<4>(to, from, run);
    case 8:
      return copy_items<8>(to, from, run);
    default:
      for (int64_t i = 0; i < run.extent; ++i) {
        std::memcpy(to + i * run.stride[0], from + i * run.stride[1], item);
      }
  }
}

/// Interleaves the first halves of two vectors, or their second halves.
template <int Half, typename Row, int... Lane>
Row zip(Row a, Row b, std::integer_sequence<int, Lane...>) {
  constexpr int kSide = sizeof...(Lane);
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (Half * kSide / 2 + Lane / 2 + Lane % 2 * kSide)...);
#else
  return __builtin_shuffle(a, b, Row{(Half * kSide / 2 + Lane / 2 + Lane % 2 * kSide)...});
#endif
}

/// Copies a square of 16-byte rows, which are contiguous in `from` and become columns in `to`.
/// Each round of zips moves one bit of the row number into the column number.
template <typename Element>
[[gnu::always_inline]] inline void transpose_square(char* to, int64_t to_stride, const char* from,
                                                    int64_t from_stride) {
  constexpr int kSide = kSquareBytes / sizeof(Element);
  constexpr auto lanes = std::make_integer_sequence<int, kSide>{};
  typedef Element Row __attribute__((vector_size(kSquareBytes)));
  Row rows[kSide], zipped[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = zip<0>(rows[i], rows[i + kSide / 2], lanes);
      zipped[2 * i + 1] = zip<1>(rows[i], rows[i + kSide / 2], lanes);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_stride, &rows[i], sizeof(Row));
}

/// `across` is contiguous in `from`, and `down` in `to`. The last squares step back to fit.
template <typename Element>
void transpose(char* to, const char* from, Axis<2> across, Axis<2> down) {
  constexpr int64_t kItem = sizeof(Element), kSide = kSquareBytes / kItem;
  for (int64_t row = 0; row < down.extent; row += kSide) {
    const int64_t i = std::min(row, down.extent - kSide);
    for (int64_t column = 0; column < across.extent; column += kSide) {
      const int64_t j = std::min(column, across.extent - kSide);
      transpose_square<Element>(to + i * kItem + j * across.stride[0], across.stride[0],
                                from + j * kItem + i * down.stride[1], down.stride[1]);
    }
  }
}

/// Returns false unless two of the loops make a plain transposition.
bool try_transpose(char* to, const char* from, const Loops<2>& box, int64_t item) {
  if (item > 8 || (item & (item - 1)) != 0) return false;
  const auto contiguous_in = [&](int array) {
    return std::find_if(box.begin(), box.end(), [&](const Axis<2>& axis) {
      return axis.stride[array] == item && axis.extent * item >= kSquareBytes;
    });
  };
  const Axis<2>* const down = contiguous_in(0);
  const Axis<2>* const across = contiguous_in(1);
  if (down == box.end() || across == box.end() || down == across) return false;

  Loops<2> others;
  for (const Axis<2>& axis : box) {
    if (&axis != down && &axis != across) others.push(axis);
  }
  const auto run = item == 1   ? transpose<uint8_t>
                   : item == 2 ? transpose<uint16_t>
                   : item == 4 ? transpose<uint32_t>
                               : transpose<uint64_t>;
  for (int64_t index = 0, count = others.iterations(); index < count; ++index) {
    const auto offsets = others.offsets(index);
    run(to + offsets[0], from + offsets[1], *across, *down);
  }
  return true;
}

// Of the loops that are long enough, the one with the smallest steps; failing that, the longest.
int innermost_loop(const Loops<2>& box) {
  const auto cost = [](const Axis<2>& axis) {
    return std::pair(-std::min(axis.extent, kShortestRun),
                     std::max(std::abs(axis.stride[0]), std::abs(axis.stride[1])));
  };
  int best = 0;
  for (int index = 1; index < box.size(); ++index) {
    if (cost(box[index]) < cost(box[best])) best = index;
  }
  return best;
}

void copy_nest(char* to, const char* from, const Loops<2>& box, int level, int inner,
               int64_t item) {
  if (level == inner) --level;
  if (level < 0) return copy_run(to, from, box[inner], item);
  const Axis<2> axis = box[level];
  for (int64_t i = 0; i < axis.extent; ++i) {
    copy_nest(to + i * axis.stride[0], from + i * axis.stride[1], box, level - 1, inner, item);
  }
}

}  // namespace

void copy_box(char* to, const char* from, const Loops<2>& box, int64_t item) {
  if (try_transpose(to, from, box, item)) return;
  copy_nest(to, from, box, box.size() - 1, innermost_loop(box), item);
}

void copy_view(const View& to, const View& from) {
  if (to.count == 0) return;
  Loops<2> box;
  for (int back = 0; back < to.shape.ndim(); ++back) {
    box.push({to.shape.from_end(back), {to.stride_from_end(back), from.stride_from_end(back)}});
  }
  const auto shift = box.follow_first_array();
  box.collapse();
  copy_box(to.data + shift[0], from.data + shift[1], box, to.item);
}

}  // namespace ringops
