// The innermost elements of a box often all lie within one vector of each other: a short row, a
// reversed or gapped run, an element that repeats. One load and one shuffle then fetch them all.
#include "cpu/gather.h"

#include <cstdlib>
#include <cstring>

#include "core/copy.h"
#include "cpu/kernels.h"

namespace ringops::cpu {
namespace {

// Smaller boxes are copied sooner than a shuffle is worked out.
constexpr int64_t kLeastShuffled = 48;

constexpr int64_t kLeastRepeats = 16;
constexpr int64_t kLeastDoubledBytes = 1 << 10;

constexpr int64_t kLeastPrefetchedBytes = 8 << 10;
constexpr int64_t kPrefetchBytes = 16 << 10;

/// The loops of `box` beside those of a dense array, which comes first or second.
Loops<2> with_dense(const Loops<1>& box, int64_t item, int dense_array) {
  Loops<2> both;
  for (const Axis<1>& axis : box) {
    Axis<2> pair{axis.extent, {axis.stride[0], axis.stride[0]}};
    pair.stride[dense_array] = item;
    both.push(pair);
    item *= axis.extent;
  }
  both.collapse();
  return both;
}

/// The elements that one step of a Shuffle moves.
struct Pattern {
  int64_t count = 1;
  int64_t lowest = 0;                // The offset at which the vector is loaded.
  int8_t offset[kMaxVectorBytes]{};  // Of each element, from the first.
  Loops<2> steps;                    // What is left of the box.
};

void find_pattern(const Loops<2>& box, int64_t item, int64_t vector_bytes, Pattern& pattern) {
  int64_t spanned = item;
  bool open = true;
  for (const Axis<2>& axis : box) {
    const int64_t stride = axis.stride[1];
    int64_t taken = open ? std::min(axis.extent, vector_bytes / (pattern.count * item)) : 1;
    if (open && stride != 0) {
      taken = std::min(taken, 1 + (vector_bytes - spanned) / std::abs(stride));
    }
    for (int64_t i = pattern.count; i < taken * pattern.count; ++i) {
      pattern.offset[i] = pattern.offset[i - pattern.count] + stride;
    }
    pattern.count *= taken;
    pattern.lowest += std::min<int64_t>((taken - 1) * stride, 0);
    spanned += (taken - 1) * std::abs(stride);
    open = taken == axis.extent;
    pattern.steps.push({divide_up(axis.extent, taken), {taken * axis.stride[0], taken * stride}});
  }
}

bool try_shuffle(char* buffer, const char* from, const Loops<2>& box, int64_t item) {
  const Kernels& isa = kernels();
  if (!isa.shuffle || box.iterations() < kLeastShuffled) return false;
  Pattern pattern;
  find_pattern(box, item, isa.vector_bytes, pattern);
  if (pattern.count < (item == 8 ? 2 : 3)) return false;

  Shuffle shuffle;
  int64_t low_bits = item | 4;
  for (int64_t i = 0; i < pattern.count; ++i) low_bits |= pattern.offset[i];
  const int shift = __builtin_ctzll(low_bits);
  const int64_t units = item >> shift;
  for (int64_t i = 0; i < pattern.count; ++i) {
    for (int64_t unit = 0; unit < units; ++unit) {
      shuffle.source_of[i * units + unit] = ((pattern.offset[i] - pattern.lowest) >> shift) + unit;
    }
  }
  shuffle.unit = 1 << shift;
  shuffle.used = pattern.count * item;
  shuffle.first_readable = from;
  shuffle.end_readable = from + item;
  for (const Axis<2>& axis : box) {
    const int64_t reach = (axis.extent - 1) * axis.stride[1];
    (reach < 0 ? shuffle.first_readable : shuffle.end_readable) += reach;
  }
  for (Shuffle::Loop* loop : {&shuffle.inner, &shuffle.outer}) {
    const Axis<2> axis = pattern.steps.take(0);
    *loop = {axis.extent, axis.stride[0], axis.stride[1]};
  }
  // A full buffer is one of many, and the next is likely to come from just beyond this one.
  const int64_t span = shuffle.end_readable - shuffle.first_readable;
  const bool backwards = box[box.size() - 1].stride[1] < 0;
  shuffle.prefetch_distance = span < kLeastPrefetchedBytes ? 0
                              : backwards                  ? -kPrefetchBytes
                                                           : kPrefetchBytes;
  for (int64_t i = 0, count = pattern.steps.iterations(); i < count; ++i) {
    const auto offsets = pattern.steps.offsets(i);
    isa.shuffle(buffer + offsets[0], from + offsets[1] + pattern.lowest, shuffle);
  }
  return true;
}

void gather_box(char* buffer, const char* from, const Loops<2>& box, int64_t item);

/// Where a long loop repeats all that lies inside it, that is gathered once and then doubled.
bool try_doubling(char* buffer, const char* from, const Loops<2>& box, int64_t item) {
  const Axis<2>* const repeat = std::find_if(box.begin(), box.end(), [](const Axis<2>& axis) {
    return axis.stride[1] == 0 && axis.extent >= kLeastRepeats &&
           axis.extent * axis.stride[0] >= kLeastDoubledBytes;
  });
  if (repeat == box.begin() || repeat == box.end()) return false;
  Loops<2> inside, outside;
  for (const Axis<2>& axis : box) {
    if (&axis != repeat) (&axis < repeat ? inside : outside).push(axis);
  }
  const int64_t total = repeat->extent * repeat->stride[0];
  for (int64_t index = 0, count = outside.iterations(); index < count; ++index) {
    const auto offsets = outside.offsets(index);
    char* const to = buffer + offsets[0];
    gather_box(to, from + offsets[1], inside, item);
    for (int64_t done = repeat->stride[0]; done < total; done *= 2) {
      std::memcpy(to + done, to, std::min(done, total - done));
    }
  }
  return true;
}

void gather_box(char* buffer, const char* from, const Loops<2>& box, int64_t item) {
  if (try_doubling(buffer, from, box, item) || try_shuffle(buffer, from, box, item)) return;
  copy_box(buffer, from, box, item);
}

}  // namespace

void gather(char* buffer, const char* from, const Loops<1>& box, int64_t item) {
  gather_box(buffer, from, with_dense(box, item, 0), item);
}

void scatter(char* to, const char* buffer, const Loops<1>& box, int64_t item) {
  copy_box(to, buffer, with_dense(box, item, 1), item);
}

}  // namespace ringops::cpu
