#pragma once

#include "core/problems.h"
#include "cpu/kernels.h"

namespace ringops::cpu {

/// out = a op b. The operands broadcast to `out`, and each is apart from it or the same elements.
void elementwise(BinaryOp op, const View& a, const View& b, const View& out);

/// Copies `from`, broadcast to the shape of `to`, on the thread pool. They must not overlap.
void copy(const View& to, const View& from);

/// Copies between ranges that are apart, on the calling thread. Pass `bypass_cache` when the
/// destination is part of something too large to stay in the cache.
void copy_bytes(char* to, const char* from, size_t bytes, bool bypass_cache = false);

/// What an op costs for each byte that it touches, where adding float32 costs 1.
int64_t relative_cost(BinaryOp op, DType dtype);

/// Whether writes to `out`, as part of a job that touches `bytes`, should go round the cache.
bool should_bypass_cache(const View& out, int64_t bytes);

}  // namespace ringops::cpu
