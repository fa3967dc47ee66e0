// A loop nest cut into boxes.
#pragma once

#include <cstdlib>
#include <utility>

#include "core/loops.h"

namespace ringops::cpu {

/// A set of loops, by their places in a nest.
using LoopSet = uint64_t;
constexpr LoopSet kAllLoops = ~LoopSet{0};

inline bool contains(LoopSet set, int loop) { return (set >> loop) & 1; }

/// One box of a Tiling. A loop past the nest's last has extent 1.
template <int N>
struct Box {
  std::array<int64_t, N> start;  // Each array's offset, in bytes.
  int64_t extent[kMaxDims + 1];
  int64_t place[kMaxDims];  // How many boxes come before it along each loop.
};

template <int N>
class Tiling {
 public:
  /// Starts with boxes of one element. `loops` is borrowed.
  explicit Tiling(const Loops<N>& loops) : loops_(loops) { reset(); }

  const Loops<N>& loops() const { return loops_; }
  int64_t block(int loop) const { return block_[loop]; }
  bool whole(int loop) const { return block_[loop] == loops_[loop].extent; }

  void reset() {
    for (int loop = 0; loop <= loops_.size(); ++loop) {
      block_[loop] = 1;
      blocks_[loop] = loops_[loop].extent;
    }
  }

  /// Gives boxes at most `most` steps of a loop. They come out about equal, so that the last is no
  /// sliver, and in multiples of 64 where there is room, so that each starts as aligned as the
  /// first.
  void cut(int loop, int64_t most) {
    const int64_t extent = loops_[loop].extent;
    if (most >= extent || most <= 1) {
      block_[loop] = most <= 1 ? 1 : extent;
      blocks_[loop] = most <= 1 ? extent : 1;
      return;
    }
    const int64_t multiple = most >= 256 ? 64 : 1;
    most -= most % multiple;
    block_[loop] = divide_up(divide_up(extent, divide_up(extent, most)), multiple) * multiple;
    blocks_[loop] = divide_up(extent, block_[loop]);
  }

  /// Lengthens a loop's block as far as a box of `room` elements allows.
  void grow(int loop, int64_t room) {
    const int64_t others = volume(~(LoopSet{1} << loop));
    const int64_t extent = loops_[loop].extent;
    cut(loop, others * extent <= room ? extent : room / others);
  }

  /// The elements that a full box has along these loops.
  int64_t volume(LoopSet set = kAllLoops) const { return product(block_, set); }
  int64_t volume(const Box<N>& box, LoopSet set) const { return product(box.extent, set); }

  /// How many boxes lie along these loops.
  int64_t boxes(LoopSet set = kAllLoops) const { return product(blocks_, set); }

  /// The loop along which an array's elements are closest, if that is not the innermost; else 0.
  int transposed_loop(int array) const {
    int nearest = 0;
    for (int loop = 1; loop < loops_.size(); ++loop) {
      const int64_t stride = std::abs(loops_[loop].stride[array]);
      if (stride != 0 && stride < std::abs(loops_[nearest].stride[array])) nearest = loop;
    }
    return nearest;
  }

  /// Moves `box` from the first place along these loops to place `index`.
  void locate(Box<N>& box, int64_t index, LoopSet set = kAllLoops) const {
    box.extent[loops_.size()] = 1;
    for (int loop = 0; loop < loops_.size(); ++loop) {
      if (!contains(set, loop)) continue;
      const Axis<N>& axis = loops_.begin()[loop];
      box.place[loop] = take_digit(index, loop);
      const int64_t first = box.place[loop] * block_[loop];
      for (int array = 0; array < N; ++array) box.start[array] += first * axis.stride[array];
      box.extent[loop] = std::min(block_[loop], axis.extent - first);
    }
  }

  /// The reverse of `locate`.
  int64_t index_along(const Box<N>& box, LoopSet set) const {
    int64_t index = 0;
    for (int loop = loops_.size() - 1; loop >= 0; --loop) {
      if (contains(set, loop)) index = index * blocks_[loop] + box.place[loop];
    }
    return index;
  }

 private:
  /// Removes a loop's place from the index of a box, in which it is the lowest digit.
  int64_t take_digit(int64_t& index, int loop) const {
    if (index == 0 || blocks_[loop] == 1) return 0;
    if (index < blocks_[loop]) return std::exchange(index, 0);
    const int64_t digit = index % blocks_[loop];
    index /= blocks_[loop];
    return digit;
  }

  int64_t product(const int64_t* factors, LoopSet set) const {
    int64_t product = 1;
    for (int loop = 0; loop < loops_.size(); ++loop) {
      if (contains(set, loop)) product *= factors[loop];
    }
    return product;
  }

  const Loops<N>& loops_;
  int64_t block_[kMaxDims + 1];
  int64_t blocks_[kMaxDims + 1];
};

}  // namespace ringops::cpu
