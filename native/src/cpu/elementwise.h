#pragma once

#include "core/view.h"
#include "cpu/kernels.h"

namespace ringops::cpu {

/// out = a op b. The operands broadcast to `out`, and each is apart from it or the same elements.
void elementwise(BinaryOp op, const View& a, const View& b, const View& out);

/// Copies between ranges that are apart, on the calling thread. Pass `bypass_cache` when the
/// destination is part of something too large to stay in the cache.
void copy_bytes(char* to, const char* from, size_t bytes, bool bypass_cache = false);

}  // namespace ringops::cpu
