#pragma once

#include "core/problems.h"

namespace ringops::cpu {

void backward(const BackwardProblem& problem);

}  // namespace ringops::cpu
