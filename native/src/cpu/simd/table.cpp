// Instantiates the kernels. It is compiled once for each instruction set, as RINGOPS_KERNELS.
#include "core/dtypes.h"
#include "cpu/kernels.h"
#include "cpu/simd/binary.h"
#include "cpu/simd/fold.h"
#include "cpu/simd/functors.h"

namespace ringops::cpu {
namespace {

BinaryKernel find_binary(BinaryOp op, DType dtype) {
  return visit_dtype(dtype, [op](auto tag) -> BinaryKernel {
    using Stored = typename decltype(tag)::type;
    switch (op) {
      case BinaryOp::first:
        return Binary<First, Stored>::run;
      case BinaryOp::add:
        return Binary<Add, Stored>::run;
      case BinaryOp::multiply:
        return Binary<Multiply, Stored>::run;
      case BinaryOp::min:
        return Binary<Min, Stored>::run;
      case BinaryOp::max:
        return Binary<Max, Stored>::run;
    }
    return nullptr;
  });
}

/// Whether every mode can accumulate Stored in T.
template <typename Stored, typename T>
constexpr bool kAccumulates =
    std::is_same_v<T, Computed<Stored>> || (std::is_same_v<T, float> && sizeof(Stored) <= 4);

/// Whether T holds the sum behind a mean of Stored.
template <typename Stored, typename T>
constexpr bool kSums =
    kAccumulates<Stored, T> || (std::is_integral_v<Stored> && std::is_same_v<T, int64_t>);

template <typename Stored, typename T>
ReduceKernels find_fold(ReduceMode mode) {
  if constexpr (kAccumulates<Stored, T>) {
    if (mode == ReduceMode::sum_sqr) return Fold<Square, Add, Stored, T>::kernels();
    if (mode == ReduceMode::product) return Fold<Unchanged, Multiply, Stored, T>::kernels();
    if (mode == ReduceMode::min) return Fold<Unchanged, Min, Stored, T>::kernels();
    if (mode == ReduceMode::max) return Fold<Unchanged, Max, Stored, T>::kernels();
  }
  if constexpr (kSums<Stored, T>) return Fold<Unchanged, Add, Stored, T>::kernels();
  return {};
}

ReduceKernels find_reduce(ReduceMode mode, DType input, DType accumulator) {
  return visit_dtype(input, [=](auto stored) {
    return visit_dtype(accumulator, [=](auto computed) {
      return find_fold<typename decltype(stored)::type, typename decltype(computed)::type>(mode);
    });
  });
}

ConvertKernel find_convert(DType to, DType from) {
  return visit_dtype(to, [=](auto to_tag) {
    return visit_dtype(from, [](auto from_tag) -> ConvertKernel {
      using To = typename decltype(to_tag)::type;
      using From = typename decltype(from_tag)::type;
      if constexpr (std::is_integral_v<To> != std::is_integral_v<From>) {
        return nullptr;
      } else if constexpr (kSums<To, From>) {
        return convert<To, From, From>;
      } else if constexpr (kSums<From, To>) {
        return convert<To, From, To>;
      } else {
        return nullptr;
      }
    });
  });
}

}  // namespace

extern const Kernels RINGOPS_KERNELS;
const Kernels RINGOPS_KERNELS{find_binary, find_reduce, find_convert};

}  // namespace ringops::cpu
