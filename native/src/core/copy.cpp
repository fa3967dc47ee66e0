#include "core/copy.h"

#include <cstdlib>
#include <cstring>

namespace ringops {
namespace {

// A loop shorter than this spends more on starting than on copying.
constexpr int64_t kShortestRun = 16;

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

/// Copies a square of 16-byte rows, which are contiguous in `from` and become columns in `to`.
template <typename Element>
void transpose_square(char* to, int64_t to_stride, const char* from, int64_t from_stride) {
  constexpr int kSide = 16 / sizeof(Element);
  typedef Element Row __attribute__((vector_size(16)));
  Row rows[kSide];
#pragma GCC unroll 8
  for (int i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
#pragma GCC unroll 8
  for (int j = 0; j < kSide; ++j) {
    Row column{};
#pragma GCC unroll 8
    for (int i = 0; i < kSide; ++i) column[i] = rows[i][j];
    std::memcpy(to + j * to_stride, &column, sizeof column);
  }
}

/// `across` is contiguous in `from`, and `down` in `to`.
template <typename Element>
void transpose(char* to, const char* from, Axis<2> across, Axis<2> down) {
  constexpr int64_t kItem = sizeof(Element), kSide = 16 / kItem;
  const int64_t whole = across.extent / kSide * kSide;
  int64_t i = 0;
  for (; i + kSide <= down.extent; i += kSide) {
    for (int64_t j = 0; j < whole; j += kSide) {
      transpose_square<Element>(to + i * kItem + j * across.stride[0], across.stride[0],
                                from + j * kItem + i * down.stride[1], down.stride[1]);
    }
  }
  for (int64_t j = whole; j < across.extent; ++j) {
    copy_items<kItem>(to + j * across.stride[0], from + j * kItem, {i, down.stride});
  }
  for (; i < down.extent; ++i) copy_items<kItem>(to + i * kItem, from + i * down.stride[1], across);
}

/// Returns false if the box is no plain transposition.
bool try_transpose(char* to, const char* from, const Loops<2>& box, int64_t item) {
  if (box.size() != 2) return false;
  const int first = box[0].stride[1] == item ? 0 : 1;
  const Axis<2> across = box[first], down = box[1 - first];
  if (across.stride[1] != item || down.stride[0] != item) return false;
  if (std::min(across.extent, down.extent) < kShortestRun) return false;
  if (item == 2) transpose<uint16_t>(to, from, across, down);
  if (item == 4) transpose<uint32_t>(to, from, across, down);
  if (item == 8) transpose<uint64_t>(to, from, across, down);
  return item == 2 || item == 4 || item == 8;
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
