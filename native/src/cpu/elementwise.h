#pragma once

#include "core/view.h"
#include "cpu/kernels.h"

namespace ringops::cpu {

/// out = a op b. The operands broadcast to `out`, and each is apart from it or the same elements.
void elementwise(BinaryOp op, const View& a, const View& b, const View& out);

}  // namespace ringops::cpu
