// The lookups of one instruction set, in a namespace of its own.
#pragma once

#include <type_traits>

#include "core/dtypes.h"
#include "cpu/kernels.h"

namespace ringops::cpu::RINGOPS_ISA {

/// Arithmetic that wraps gives the same bits whether or not its type is signed.
template <typename T>
using Wrapping = std::conditional_t<std::is_same_v<T, uint8_t>, int8_t, T>;

FoldKernels find_fold(FoldOp op, DType input, DType accumulator);
ConvertKernel find_convert(DType to, DType from);

extern const Kernels kernels;

}  // namespace ringops::cpu::RINGOPS_ISA
