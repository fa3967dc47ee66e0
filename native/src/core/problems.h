// Checked calls, as the ops hand them to a device's implementation.
#pragma once

#include "core/view.h"
#include "ringops/ops.h"

namespace ringops {

enum class Arithmetic { add, subtract, multiply, divide };

struct ReduceProblem {
  const View& x;
  AxisSet axes;
  ReduceMode mode;
  DType accumulator;
};

/// Each gradient has its operand's shape. It is apart from everything else, or the same elements as
/// `dc`. The operands are null for add and subtract.
struct BackwardProblem {
  Arithmetic op;
  const View& dc;
  const View* a;
  const View* b;
  const View& da;
  const View& db;
};

/// The axes of `full` along which an operand of this shape was stretched.
inline AxisSet stretched_axes(const Shape& operand, const Shape& full) {
  AxisSet axes;
  for (int back = 0; back < full.ndim(); ++back) {
    axes[full.ndim() - 1 - back] = operand.from_end(back) != full.from_end(back);
  }
  return axes;
}

}  // namespace ringops
