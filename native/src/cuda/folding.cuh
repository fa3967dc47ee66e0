// Cuts a reduction into launches.
//
// The input's loops are put in address order and split into kept and reduced ones. If the innermost
// is reduced the row kernel runs, and otherwise the column kernel. Where one block per output would
// make a thread's chain too long, a launch leaves a result for each *part*, and the next launch
// reduces those. Only the input's layout shapes the plan, so every device gives the same bits.
#pragma once

#include "core/problems.h"
#include "cuda/jobs.cuh"

namespace ringops::cuda {

/// What a backward pass computes from `x` on its way.
struct Terms {
  BinaryOp op, side_op;
  bool of_a, side_of_a;
  const View* a;  // Null if they are not read.
  const View* b;
  const View* side;  // Null, or a gradient of the full shape.
};

struct Folding {
  const View& x;
  AxisSet axes;
  FoldOp op;
  DType accumulator;
  int64_t divisor;
  const Terms* terms = nullptr;
  bool refines = false;  // As in ReduceProblem.
};

/// Includes room to align it.
int64_t workspace_bytes(const Folding& folding);

/// Throws what `fold` would for the arrays' layouts, and queues nothing.
void check_layouts(const Folding& folding, const View& out);

/// `x` is not empty. A null workspace is allocated if one is needed.
void fold(const Folding& folding, const View& out, char* workspace, Stream stream);

/// An operand that is on the host, as a value or a number; or null, as zeros.
Packs value_of(const View* operand, DLDataType elements);

}  // namespace ringops::cuda
