// Broadcast arithmetic and reductions.
//
// Tensors may have any strides and alignment, and up to 64 dimensions and 2^40 elements. Every
// function checks all of its arguments before it writes anything, and may be called from several
// threads at once and after fork.
//
// A call on CUDA tensors is queued on `stream`, and does not wait for it. They are all on one
// device and aligned to their elements, but an operand of shape () may be on the CPU.
//
// The operands of a call share an element type. The exception is a *number*: one element on the
// CPU, of the type that the op computes in. That is float32 beside 16-bit floats, and float64 where
// div is given integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ringops/cuda.h"
#include "ringops/dtype.h"
#include "ringops/errors.h"

namespace ringops {

/// The shape that `a` and `b` broadcast to, by NumPy's rule.
std::vector<int64_t> broadcast_shapes(const std::vector<int64_t>& a, const std::vector<int64_t>& b);

/// Writes a + b to `out`, which has the broadcast shape and may overlap either operand.
/// Integers wrap.
void add(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// As add, for a - b.
void sub(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// As add, for a * b.
void mul(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// As add, for a / b. The quotient of integers is float64.
void div(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// As add, for the quotient of integers, rounded toward zero. A zero divisor throws DivisionByZero
/// on the CPU and gives 0 on a device.
void div_trunc(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// As div_trunc, but rounded down.
void div_floor(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream = 0);

/// Writes the gradients of c = a + b: `dc` summed over the axes along which each operand was
/// stretched. `da` and `db` have the operands' shapes. A gradient may be `dc` itself, and must
/// otherwise be apart from every other argument.
void add_backward(const DLTensor& dc, DLTensor& da, DLTensor& db, Stream stream = 0);

/// As add_backward, for c = a - b: the sums of dc and of -dc.
void sub_backward(const DLTensor& dc, DLTensor& da, DLTensor& db, Stream stream = 0);

/// As add_backward, for c = a * b: the sums of dc * b and of dc * a.
void mul_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                  DLTensor& db, Stream stream = 0);

/// As add_backward, for c = a / b in floats: the sums of dc / b and of -dc * c / b.
void div_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                  DLTensor& db, Stream stream = 0);

/// As div_backward, for integers. Each division in it truncates.
void div_trunc_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                        DLTensor& db, Stream stream = 0);

/// What a reduction computes.
enum class ReduceMode { sum, sum_sqr, product, min, max, mean };

/// The types in which a reduction computes and gives its result.
enum class DataType {
  automatic,      ///< As as_input, but integers give int64 sums and products and float64 means,
                  ///< unless the output has another integer type. Its name is "default".
  as_input,       ///< The input's type, computed in float32 for the 16-bit floats. Its name is
                  ///< "same".
  float_o32xc32,  ///< float32, computed in float32.
  float_o16xc32,  ///< float16, computed in float32.
};

/// The mode called `name`. Throws std::invalid_argument, listing the names, if there is none.
ReduceMode reduce_mode_named(const std::string& name);

/// The data type called `name`. Throws std::invalid_argument, listing the names, if there is none.
DataType data_type_named(const std::string& name);

/// A reduction over some axes, which can be run on any number of tensors.
///
/// Floats are summed pairwise, in an order that depends on the input's shape and strides and on
/// the CPU, and never on the number of threads.
class Reduction {
 public:
  /// Negative axes count from the end, and no list at all means every axis.
  explicit Reduction(ReduceMode mode, std::optional<std::vector<int64_t>> axes = std::nullopt,
                     bool keepdims = false, DataType data_type = DataType::automatic);

  /// The shape of the result for an input of this shape.
  std::vector<int64_t> output_shape(const std::vector<int64_t>& shape) const;

  /// The element type of the result for an input of this type.
  DType output_dtype(DType input) const;

  /// The bytes of scratch memory that reducing `x` takes, into an output of any type.
  size_t workspace_bytes(const DLTensor& x) const;

  /// Reduces `x` into `out`, which may overlap it.
  void run(const DLTensor& x, DLTensor& out, Stream stream = 0) const;

  /// Reduces `x` into `out` and allocates nothing. `workspace` is contiguous, of any element type,
  /// and at least workspace_bytes(x) long. No two of the three may overlap.
  void run_in(const DLTensor& x, DLTensor& out, DLTensor& workspace, Stream stream = 0) const;

 private:
  class Checked;

  ReduceMode mode_;
  std::optional<std::vector<int64_t>> axes_;
  bool keepdims_;
  DataType data_type_;
};

// Not public: for the Python package.
namespace detail {

/// Runs add, sub, mul, div, div_trunc or div_floor, by its place in that list. Its binding keeps
/// the GIL, which a small call would spend more time in releasing.
void run_arithmetic(int op, const DLTensor& a, const DLTensor& b, DLTensor& out);

/// Whether a result of `a` and `b` can be shaped and laid out like `a`.
bool result_follows(const DLTensor& a, const DLTensor& b);

/// What the bindings read from an array.
struct ArrayLayout {
  explicit ArrayLayout(const DLTensor& array, const std::string& name);

  uintptr_t address;
  int device;  ///< A CUDA device's number, or -1 for memory that the CPU reads.
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  ///< In bytes.
};

/// Does nothing, but its binding refuses a read-only array.
void require_writable(DLTensor& array);

/// Turns a DLManagedTensorVersioned of bytes into one of this type whose strides count bytes.
void mark_byte_strides(uintptr_t managed_tensor, uint8_t code, uint8_t bits);

/// Asks for huge pages behind a new array, as NumPy does for its own. They make its first
/// use several times faster.
void advise_huge_pages(uintptr_t address, size_t bytes);

}  // namespace detail
}  // namespace ringops
