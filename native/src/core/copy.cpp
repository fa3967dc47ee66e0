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
