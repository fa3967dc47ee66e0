// Instantiates the elementwise kernels. It is compiled once for each instruction set.
#include "cpu/simd/binary.h"
#include "cpu/simd/functors.h"
#include "cpu/simd/shuffle.h"
#include "cpu/simd/table.h"

namespace ringops::cpu::RINGOPS_ISA {
namespace {

/// The integer of T's size. Copying through it leaves every NaN as it is.
template <typename T>
using Bits =
    std::conditional_t<sizeof(T) == 1, int8_t,
                       std::conditional_t<sizeof(T) == 2, int16_t,
                                          std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;

BinaryKernel find_binary(BinaryOp op, DType dtype) {
  return visit_dtype(dtype, [op](auto tag) -> BinaryKernel {
    using Stored = typename decltype(tag)::type;
    switch (op) {
      case BinaryOp::first:
        return Binary<Unchanged, Bits<Stored>>::run;
      case BinaryOp::negate_first:
        return Binary<Negate, Wrapping<Stored>>::run;
      case BinaryOp::add:
        return Binary<Add, Wrapping<Stored>>::run;
      case BinaryOp::subtract:
        return Binary<Subtract, Wrapping<Stored>>::run;
      case BinaryOp::multiply:
        return Binary<Multiply, Wrapping<Stored>>::run;
      case BinaryOp::divide:
        return Binary<Divide, Stored>::run;
      case BinaryOp::floor_divide:
        if constexpr (std::is_signed_v<Stored> && std::is_integral_v<Stored>) {
          return Binary<FloorDivide, Stored>::run;
        }
        return Binary<Divide, Stored>::run;
      case BinaryOp::true_divide:
        if constexpr (std::is_integral_v<Stored>) return Binary<Divide, Stored, double>::run;
        return nullptr;
      case BinaryOp::min:
        return Binary<Min, Stored>::run;
      case BinaryOp::max:
        return Binary<Max, Stored>::run;
      case BinaryOp::divisor_gradient:
        return Binary<DivisorGradient, Stored>::run;
    }
    return nullptr;
  });
}

template <typename Op, typename Stored>
BinaryKernel terms_kernel(bool add) {
  return add ? Binary<Op, Stored, Computed<Stored>, true>::run
             : Binary<Op, Stored, Computed<Stored>>::run;
}

BinaryKernel find_terms(BinaryOp op, DType dtype, bool add) {
  return visit_dtype(dtype, [=](auto tag) -> BinaryKernel {
    using Stored = typename decltype(tag)::type;
    if constexpr (!std::is_arithmetic_v<Stored>) {
      if (op == BinaryOp::first) return Binary<Unchanged, Stored, float>::run;
      if (op == BinaryOp::negate_first) return Binary<Negate, Stored, float>::run;
    }
    if (op == BinaryOp::multiply) return terms_kernel<Multiply, Wrapping<Stored>>(add);
    if (op == BinaryOp::divide) return terms_kernel<Divide, Stored>(add);
    return terms_kernel<DivisorGradient, Stored>(add);
  });
}

#if defined(__SSSE3__) || defined(__aarch64__)
constexpr ShuffleKernel kShuffle = shuffle_vectors;
#else
constexpr ShuffleKernel kShuffle = nullptr;
#endif

}  // namespace

const Kernels kernels{find_binary, find_terms, find_fold, find_convert, kShuffle, kVectorBytes};

}  // namespace ringops::cpu::RINGOPS_ISA
