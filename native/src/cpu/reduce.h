#pragma once

#include "core/view.h"
#include "cpu/reduce_plan.h"
#include "ringops/ops.h"

namespace ringops::cpu {

struct ReduceProblem {
  const View& x;
  AxisSet axes;
  ReduceMode mode;
  DType accumulator;
};

int64_t reduce_workspace_bytes(const ReduceProblem& problem);

/// Reduces into `out`, which is apart from the input. A null workspace is allocated if needed.
void reduce(const ReduceProblem& problem, const View& out, char* workspace);

}  // namespace ringops::cpu
