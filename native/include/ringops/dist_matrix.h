// A distributed matrix that owns its elements.
#pragma once

#include <algorithm>

#include "ringops/operand.h"

namespace ringops {

/// Each rank keeps its block in column-major order, on the CPU.
template <typename T, Layout L>
class DistMatrix {
 public:
  using value_type = T;
  static constexpr Layout layout = L;

  /// A matrix of zeros.
  DistMatrix(const Grid& grid, int64_t height, int64_t width)
      : block_(Operand(Form::matrix(element_type<T>(), Distribution(grid, L, height, width)))) {
    std::fill_n(block_.data(), distribution().held(0).count * distribution().held(1).count, T{});
  }

  /// Redistributes `other`.
  template <Layout Other>
  explicit DistMatrix(const DistMatrix<T, Other>& other)
      : DistMatrix(other.distribution().grid(), other.height(), other.width()) {
    DLTensor out = block_.local();
    redistribute(other.distribution(), other.view().local(), distribution(), out);
  }

  DistMatrix(DistMatrix&&) = default;
  DistMatrix& operator=(DistMatrix&&) = default;

  const Distribution& distribution() const { return *block_.form().distribution; }
  int64_t height() const { return distribution().extent(0); }
  int64_t width() const { return distribution().extent(1); }

  /// This rank's block, as an operator takes it.
  TensorView<T> view() { return block_; }
  TensorView<const T> view() const { return TensorView<const T>(block_); }

  /// Sets each element that this rank holds to value(i, j), of its indices in the whole matrix.
  template <typename Function>
  void fill(Function value) {
    const Indices rows = distribution().held(0), columns = distribution().held(1);
    T* next = block_.data();
    for (int64_t j = columns.first; j < width(); j += columns.step) {
      for (int64_t i = rows.first; i < height(); i += rows.step) *next++ = value(i, j);
    }
  }

 private:
  TensorView<T> block_;
};

}  // namespace ringops
