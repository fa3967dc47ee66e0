// A checked tensor, and questions about where it lies in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/loops.h"
#include "ringops/dlpack.h"

namespace ringops {

/// A shape that needs no heap.
class Shape {
 public:
  Shape() {}
  Shape(const int64_t* extents, int64_t ndim);
  explicit Shape(const std::vector<int64_t>& extents) : Shape(extents.data(), extents.size()) {}

  int ndim() const { return ndim_; }
  int64_t operator[](int axis) const { return extents_[axis]; }
  const int64_t* begin() const { return extents_; }
  const int64_t* end() const { return extents_ + ndim_; }
  bool operator==(const Shape& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

  /// The extent `back` places before the last, or 1 where there is none.
  int64_t from_end(int back) const { return back < ndim_ ? extents_[ndim_ - 1 - back] : 1; }

  void push(int64_t extent);

 private:
  int ndim_ = 0;
  int64_t extents_[kMaxDims];
};

/// As Python prints a tuple.
std::string describe(const Shape& shape);

/// DLPack counts strides in elements, so it cannot describe a field of packed records. The Python
/// layer marks such an array with this CPU device id, and gives its strides in bytes.
constexpr int32_t kByteStridesDeviceId = -8;

struct View {
  /// Checks that the tensor is well formed and on the CPU. `name` is for messages.
  View(const DLTensor& tensor, const char* name);

  /// Dense row-major memory, with the shape and element type of `like`.
  View(char* memory, const View& like);

  int64_t bytes() const { return count * item; }
  bool contiguous() const;

  /// The stride `back` axes before the last, or 0 where broadcasting repeats the elements.
  int64_t stride_from_end(int back) const {
    return shape.from_end(back) == 1 ? 0 : strides[shape.ndim() - 1 - back];
  }

  const char* name;
  char* data;
  DLDataType dtype;
  int64_t item;
  int64_t count;
  Shape shape;
  int64_t strides[kMaxDims];  // In bytes.
};

/// Dense memory of its own, with the shape and element type of another view.
struct Temporary {
  explicit Temporary(const View& like) : memory(new char[like.bytes()]), view(memory.get(), like) {}

  std::unique_ptr<char[]> memory;
  View view;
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
