// A tensor of any strides, seen as its bytes in row-major order. The algorithms take it a piece at
// a time, so a strided array is never copied whole. One on a device counts as strided.
#pragma once

#include <algorithm>
#include <memory>

#include "core/view.h"

namespace ringops {

namespace cuda {
class Stager;
}

class Flat;

/// Part of a Flat, or of plain memory. It starts and ends between elements, or 64 bytes on from
/// such a place.
struct Span {
  char* data = nullptr;  // Its first byte, if it is dense.
  size_t bytes = 0;
  const Flat* strided = nullptr;  // Otherwise the whole,
  size_t offset = 0;              // and its place in that.

  Span part(size_t start, size_t length) const {
    return {strided ? nullptr : data + start, length, strided, offset + start};
  }

  /// One of `count` equal parts.
  Span share(size_t index, size_t count) const {
    return part(index * (bytes / count), bytes / count);
  }

  /// At most `length` bytes from `start`, which is not past the end.
  Span piece(size_t start, size_t length) const {
    return part(start, std::min(length, bytes - start));
  }

  /// Null unless it is on a device.
  cuda::Stager* stager() const;

  void read(char* to) const;
  void write(const char* from, bool bypass_cache = false) const;
};

/// The two are equally long, and the same bytes or apart.
void copy(const Span& to, const Span& from, bool bypass_cache = false);

class Flat {
 public:
  explicit Flat(const View& view);

  Span span() const { return dense_ ? Span{data_, bytes_} : Span{nullptr, bytes_, this, 0}; }

  cuda::Stager* stager() const { return stager_.get(); }

  /// Copies between a range of the tensor and dense memory.
  void move(size_t offset, size_t bytes, char* dense, bool to_dense) const;

 private:
  void move_range(int level, char* data, int64_t begin, int64_t end, char*& dense,
                  bool to_dense) const;

  char* data_;
  size_t bytes_;
  bool dense_;
  int64_t item_;
  Loops<1> loops_;
  std::shared_ptr<cuda::Stager> stager_;
};

inline cuda::Stager* Span::stager() const { return strided ? strided->stager() : nullptr; }

/// Calls step(start, length) on consecutive pieces of a range, and once if it is empty.
template <typename Step>
void in_pieces(size_t begin, size_t end, size_t piece, Step step) {
  do {
    const size_t length = std::min(piece, end - begin);
    step(begin, length);
    begin += length;
  } while (begin < end);
}

}  // namespace ringops
