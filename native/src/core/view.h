// A checked tensor, and questions about where it lies in memory.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/loops.h"
#include "ringops/dlpack.h"

namespace ringops {

/// Strides of 0 let a few bytes pose as any number of elements, which no op could finish walking.
/// The limit also bounds the stack that a pairwise sum takes.
constexpr int kMaxCountBits = 40;

using AxisSet = std::bitset<kMaxDims>;

/// A shape that needs no heap.
class Shape {
 public:
  Shape() {}
  Shape(const int64_t* extents, int64_t ndim) {
    if (uint64_t(ndim) > kMaxDims) reject_ndim(ndim);
    for (int64_t axis = 0; axis < ndim; ++axis) push(extents[axis]);
  }
  Shape(const Shape& other) : Shape(other.extents_, other.ndim_) {}
  Shape& operator=(const Shape& other) {
    ndim_ = other.ndim_;
    for (int axis = 0; axis < ndim_; ++axis) extents_[axis] = other.extents_[axis];
    return *this;
  }
  explicit Shape(const std::vector<int64_t>& extents) : Shape(extents.data(), extents.size()) {}

  int ndim() const { return ndim_; }
  int64_t operator[](int axis) const { return extents_[axis]; }
  const int64_t* begin() const { return extents_; }
  const int64_t* end() const { return extents_ + ndim_; }
  bool operator==(const Shape& other) const {
    // The predicate keeps this from becoming a call of memcmp.
    return std::equal(begin(), end(), other.begin(), other.end(), std::equal_to<>());
  }

  /// The extent `back` places before the last, or 1 where there is none.
  int64_t from_end(int back) const { return back < ndim_ ? extents_[ndim_ - 1 - back] : 1; }

  void push(int64_t extent) {
    if (ndim_ == kMaxDims) reject_ndim(ndim_ + 1);
    if (extent < 0) reject_extent(extent);
    extents_[ndim_++] = extent;
  }

 private:
  [[noreturn]] static void reject_ndim(int64_t ndim);
  [[noreturn]] static void reject_extent(int64_t extent);

  int ndim_ = 0;
  int64_t extents_[kMaxDims];
};

/// As Python prints a tuple.
std::string describe(const Shape& shape);

/// DLPack counts strides in elements, so it cannot describe a field of packed records. The Python
/// layer marks such an array with this CPU device id, and gives its strides in bytes.
constexpr int32_t kByteStridesDeviceId = -8;

/// The `device` of memory that the CPU can read.
constexpr int kHost = -1;

/// Lets a View be on a CUDA device too.
enum AnyDevice { kAnyDevice };

struct View {
  /// Checks that the tensor is well formed and on the CPU. `name` is for messages.
  View(const DLTensor& tensor, const char* name);
  View(const DLTensor& tensor, const char* name, AnyDevice);

  /// Dense row-major memory, with the element type and device of `like`, and by default its shape.
  View(char* memory, const View& like) : View(memory, like, like.shape) {}
  View(char* memory, const View& like, const Shape& shape);

  int64_t bytes() const { return count * item; }
  bool contiguous() const;

  /// The largest power of two, up to 8, that divides the elements' size and all their addresses.
  int64_t word() const;

  /// The stride `back` axes before the last, or 0 where broadcasting repeats the elements.
  int64_t stride_from_end(int back) const {
    return shape.from_end(back) == 1 ? 0 : strides[shape.ndim() - 1 - back];
  }

  const char* name;
  char* data;
  int device;  // A CUDA device's number, or kHost.
  DLDataType dtype;
  int64_t item;
  int64_t count;
  Shape shape;
  int64_t strides[kMaxDims];  // In bytes.
};

/// False only if the views certainly share no byte.
bool may_overlap(const View& a, const View& b);

/// Whether each index names the same address in both.
bool same_elements(const View& a, const View& b);

void require_same_dtype(const View& a, const View& b);
void require_disjoint(const View& a, const View& b);

/// Checks that `out` has this shape and type, and that no two of its elements share memory.
void require_output(const View& out, const Shape& shape, DLDataType dtype);

}  // namespace ringops
