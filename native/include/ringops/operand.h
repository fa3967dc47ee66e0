// What an operator reads and writes: an array, or one rank's block of a distributed matrix.
#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringops/dtype.h"
#include "ringops/grid.h"

namespace ringops {

enum class Device { cpu, cuda };

/// The device called `name`. Throws std::invalid_argument, listing the names, if there is none.
Device device_named(const std::string& name);

/// As dlpack_type, and for complex numbers too.
template <typename T>
constexpr DLDataType element_type() {
  if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return {kDLComplex, 8 * sizeof(T), 1};
  } else {
    return dlpack_type<T>();
  }
}

/// NumPy's name for an element type.
std::string element_name(DLDataType type);

using Extents = std::vector<int64_t>;

/// All that there is to know of an operand but its values. It is the same on every rank.
struct Form {
  DLDataType dtype;
  Extents shape;
  /// Set for a distributed matrix, whose whole shape `shape` then is.
  std::optional<Distribution> distribution = std::nullopt;

  static Form matrix(DLDataType dtype, const Distribution& distribution);

  /// The shape of what this rank holds.
  Extents local_shape() const;
};

/// Copies refer to the same elements.
class Operand {
 public:
  /// Borrows an array's elements.
  Operand(const DLTensor& array);

  /// Borrows the elements of this rank's block.
  Operand(const DLTensor& block, const Distribution& distribution);

  /// Owns new elements on the CPU, uninitialised and in column-major order.
  explicit Operand(Form form);

  const Form& form() const { return form_; }

  /// What this rank holds. It is valid while this object is.
  DLTensor local() const;

  /// A plain array of the local elements with these indices along one axis.
  Operand part(int axis, Indices indices) const;

  /// A plain array of the local elements, with a new axis of length 1 before `axis`.
  Operand with_axis(int axis) const;

  /// A plain array of the local elements, with the axes reversed.
  Operand transposed() const;

 protected:
  Form form_;
  std::shared_ptr<char[]> storage_;
  Extents shape_, strides_;
  DLTensor tensor_;  // Its shape and strides are unused.
};

/// An operand with elements of type T, which may be const.
template <typename T, Device D = Device::cpu>
class TensorView : public Operand {
 public:
  using value_type = T;
  static constexpr Device device = D;

  /// `operand` has that type and device.
  explicit TensorView(Operand operand) : Operand(std::move(operand)) {}

  T* data() const { return static_cast<T*>(tensor_.data); }

  /// The element at these local indices, one for each axis.
  template <typename... Index>
  T& operator()(Index... indices) const {
    const int64_t* stride = strides_.data();
    int64_t offset = 0;
    ((offset += indices * *stride++), ...);
    return data()[offset];
  }
};

}  // namespace ringops
