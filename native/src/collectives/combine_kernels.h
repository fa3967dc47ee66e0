// The reductions that the ops' kernels lack: logical and bitwise ones, the order of wide unsigned
// integers, and the product of complex numbers.
#pragma once

#include <cstddef>

#include "ringops/collectives.h"

namespace ringops {

/// to = a op b, at any alignment. `to` is one of them or apart from both.
using CombineKernel = void (*)(char* to, const char* a, const char* b, size_t bytes);

/// For integers of `item` bytes. Min and max take them as unsigned. Null for the arithmetic ops.
CombineKernel integer_kernel(ReduceOp op, size_t item);

/// For complex numbers of 8 or 16 bytes.
CombineKernel complex_product_kernel(size_t item);

}  // namespace ringops
