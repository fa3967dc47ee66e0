// Checked calls, as the ops hand them to a device's implementation.
#pragma once

#include <stdexcept>
#include <utility>

#include "core/binary_op.h"
#include "core/dtypes.h"
#include "core/view.h"
#include "ringops/ops.h"

namespace ringops {

struct ReduceProblem {
  const View& x;
  AxisSet axes;
  ReduceMode mode;
  DType accumulator;
  /// For a mean: the output holds estimates, as floats of its size. See core/integer_mean.h.
  bool refines = false;
};

/// The element type of an op's arrays. An operand of another type is a number: see ringops/ops.h.
inline DLDataType element_type_of(BinaryOp op, const View& a, const View& b, const View& out) {
  if (op != BinaryOp::true_divide) return out.dtype;
  return is_integer(a.dtype) ? a.dtype : b.dtype;
}

/// `operand` may be null.
inline bool is_number(const View* operand, DLDataType elements) {
  return operand && !same_type(operand->dtype, elements);
}

/// Each gradient has its operand's shape. It is apart from everything else, or the same elements as
/// `dc`. The operands are null for add and subtract. On the CPU, a gradient of 16-bit floats may be
/// float32.
struct BackwardProblem {
  BinaryOp op;
  const View& dc;
  const View* a;
  const View* b;
  const View& da;
  const View& db;
};

/// `out` is the sum, over `axes`, of op(dc, second, third). Those two are operands, or null.
struct Gradient {
  const View& out;
  AxisSet axes;
  BinaryOp op;
  const View* second = nullptr;
  const View* third = nullptr;

  bool computed() const { return second != nullptr; }
  bool summed() const { return axes.any(); }
  /// A plain negation waits until the sum is made.
  int64_t divisor() const { return op == BinaryOp::negate_first ? -1 : 1; }
};

/// How da and db are made.
inline std::pair<Gradient, Gradient> gradients_of(const BackwardProblem& problem) {
  const Shape& full = problem.dc.shape;
  const auto of = [&](const View& out, BinaryOp op, auto... operands) {
    AxisSet stretched;
    for (int back = 0; back < full.ndim(); ++back) {
      stretched[full.ndim() - 1 - back] = out.shape.from_end(back) != full.from_end(back);
    }
    return Gradient{out, stretched, op, operands...};
  };
  const auto& [op, dc, a, b, da, db] = problem;
  switch (op) {
    case BinaryOp::add:
      return {of(da, BinaryOp::first), of(db, BinaryOp::first)};
    case BinaryOp::subtract:
      return {of(da, BinaryOp::first), of(db, BinaryOp::negate_first)};
    case BinaryOp::multiply:
      return {of(da, BinaryOp::multiply, b), of(db, BinaryOp::multiply, a)};
    case BinaryOp::divide:
      return {of(da, BinaryOp::divide, b), of(db, BinaryOp::divisor_gradient, b, a)};
    default:
      throw std::logic_error("this op has no backward pass");
  }
}

}  // namespace ringops
