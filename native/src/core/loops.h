// Nested loops over several arrays at once, as data.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace ringops {

/// NumPy's limit.
constexpr int kMaxDims = 64;

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// One loop: how often it runs, and how many bytes each of N arrays moves each time.
template <int N>
struct Axis {
  int64_t extent;
  std::array<int64_t, N> stride;
};

/// A loop nest, innermost first. Loops that run once are left out, and reading past the outermost
/// gives such a loop, so a caller can always take the first few.
template <int N>
class Loops {
 public:
  using Offsets = std::array<int64_t, N>;

  // User-provided, so that the unused axes are never zeroed or copied.
  Loops() {}
  Loops(const Loops& other) { *this = other; }
  Loops& operator=(const Loops& other) {
    size_ = other.size_;
    for (int index = 0; index < size_; ++index) axes_[index] = other.axes_[index];
    return *this;
  }

  bool operator==(const Loops& other) const {
    return std::equal(begin(), end(), other.begin(), other.end(), [](auto& a, auto& b) {
      return a.extent == b.extent && a.stride == b.stride;
    });
  }

  int size() const { return size_; }
  const Axis<N>* begin() const { return axes_; }
  const Axis<N>* end() const { return axes_ + size_; }
  Axis<N> operator[](int index) const { return index < size_ ? axes_[index] : Axis<N>{1, {}}; }

  void push(const Axis<N>& axis) {
    if (axis.extent != 1) axes_[size_++] = axis;
  }

  /// Removes a loop and returns it.
  Axis<N> take(int index) {
    const Axis<N> axis = (*this)[index];
    if (index < size_) {
      std::copy(axes_ + index + 1, axes_ + size_, axes_ + index);
      --size_;
    }
    return axis;
  }

  int64_t iterations() const {
    int64_t product = 1;
    for (const Axis<N>& axis : *this) product *= axis.extent;
    return product;
  }

  /// Where each array is at the given iteration.
  Offsets offsets(int64_t iteration) const {
    Offsets offsets{};
    for (int index = 0; index < size_ && iteration != 0; ++index) {
      const int64_t position = iteration % axes_[index].extent;
      iteration /= axes_[index].extent;
      for (int k = 0; k < N; ++k) offsets[k] += position * axes_[index].stride[k];
    }
    return offsets;
  }

  /// Reverses and reorders the loops so that the first array is walked in address order, with the
  /// loops that leave it in place outermost. Returns how far each array's start moves.
  Offsets follow_first_array() {
    Offsets shift{};
    const auto order = [](const Axis<N>& axis) { return uint64_t(axis.stride[0]) - 1; };
    for (int index = 0; index < size_; ++index) {
      Axis<N> axis = axes_[index];
      if (axis.stride[0] < 0) {
        for (int k = 0; k < N; ++k) {
          shift[k] += (axis.extent - 1) * axis.stride[k];
          axis.stride[k] = -axis.stride[k];
        }
      }
      int place = index;
      for (; place > 0 && order(axis) < order(axes_[place - 1]); --place) {
        axes_[place] = axes_[place - 1];
      }
      axes_[place] = axis;
    }
    return shift;
  }

  /// Fuses neighbouring loops that every array walks as one.
  void collapse() {
    int last = 0;
    for (int index = 1; index < size_; ++index) {
      bool continues = true;
      for (int k = 0; k < N; ++k) {
        continues &= axes_[index].stride[k] == axes_[last].stride[k] * axes_[last].extent;
      }
      if (continues) {
        axes_[last].extent *= axes_[index].extent;
      } else {
        axes_[++last] = axes_[index];
      }
    }
    size_ = std::min(size_, last + 1);
  }

 private:
  int size_ = 0;
  Axis<N> axes_[kMaxDims];
};

}  // namespace ringops
