// Instantiates the reduction kernels. It is compiled once for each instruction set.
#include "cpu/simd/fold.h"
#include "cpu/simd/functors.h"
#include "cpu/simd/table.h"

namespace ringops::cpu::RINGOPS_ISA {
namespace {

/// Whether every op can accumulate Stored in T.
template <typename Stored, typename T>
constexpr bool kAccumulates =
    std::is_same_v<T, Computed<Stored>> || (std::is_same_v<T, float> && sizeof(Stored) <= 4);

/// Whether sums and products of Stored can accumulate in T.
template <typename Stored, typename T>
constexpr bool kSums =
    kAccumulates<Stored, T> || (std::is_integral_v<Stored> && std::is_same_v<T, int64_t>);

template <typename Stored, typename T>
FoldKernels fold_kernels(FoldOp op) {
  using Same = std::conditional_t<std::is_same_v<Stored, T>, Wrapping<Stored>, Stored>;
  using Wrapped = Wrapping<T>;
  if constexpr (kSums<Stored, T>) {
    using Squaring = std::conditional_t<sizeof(Stored) < 8 && sizeof(T) == 8, SquareNarrow, Square>;
    if (op == FoldOp::sum_sqr) return Fold<Squaring, Add, Same, Wrapped>::kernels();
    if (op == FoldOp::product) return Fold<Unchanged, Multiply, Same, Wrapped>::kernels();
  }
  if constexpr (kAccumulates<Stored, T>) {
    if (op == FoldOp::min) return Fold<Unchanged, Min, Stored, T>::kernels();
    if (op == FoldOp::max) return Fold<Unchanged, Max, Stored, T>::kernels();
  }
  if constexpr (std::is_same_v<T, Computed<Stored>>) {
    if (op == FoldOp::dot) return Fold<Multiply, Add, Same, Wrapped>::kernels();
  }
  if constexpr (std::is_integral_v<T> && std::is_same_v<Stored, T>) {
    if (op == FoldOp::any_zero) return Fold<IsZero, Max, Same, Wrapped>::kernels();
  }
  if constexpr (kSums<Stored, T> || (std::is_integral_v<Stored> && std::is_same_v<T, double>)) {
    return Fold<Unchanged, Add, Same, Wrapped>::kernels();
  }
  return {};
}

}  // namespace

FoldKernels find_fold(FoldOp op, DType input, DType accumulator) {
  return visit_dtype(input, [=](auto stored) {
    return visit_dtype(accumulator, [=](auto computed) {
      return fold_kernels<typename decltype(stored)::type, typename decltype(computed)::type>(op);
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

}  // namespace ringops::cpu::RINGOPS_ISA
