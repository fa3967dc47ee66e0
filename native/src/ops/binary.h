#pragma once

#include "core/problems.h"

namespace ringops {

/// Checks a backward pass on the CPU and runs it. A gradient of 16-bit floats may be float32, for
/// callers that have more to add to it.
void backward_unrounded(const BackwardProblem& problem);

}  // namespace ringops
