#pragma once

#include "core/problems.h"

namespace ringops::cpu {

int64_t reduce_workspace_bytes(const ReduceProblem& problem);

/// Reduces into `out`, which is apart from the input. A null workspace is allocated if needed.
void reduce(const ReduceProblem& problem, const View& out, char* workspace);

/// Whether an array of integers holds a zero.
bool has_zero(const View& x);

/// Sets every element of `out` to 0 or 1.
void fill(const View& out, bool one);

}  // namespace ringops::cpu
