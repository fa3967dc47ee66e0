// Instantiates the kernels. It is compiled once for each type of element, as RINGOPS_ELEMENT.
#include "cuda/fold.cuh"

namespace ringops::cuda {
namespace {

template <typename T>
RINGOPS_KERNEL map_kernel(const __grid_constant__ MapJob job) {
  const int64_t grid = int64_t{gridDim.x} * kThreads * kLanes<T>;
  for (int64_t first = (int64_t{blockIdx.x} * kThreads + threadIdx.x) * kLanes<T>;
       first < job.count; first += grid) {
    const int count = lanes_before<T>(job.count, first);
    const Pack a = load<T>(job.operand[0], 0, first, count);
    const Pack b = job.operands > 1 ? load<T>(job.operand[1], 0, first, count) : Pack{};
    const Pack c = job.operands > 2 ? load<T>(job.operand[2], 0, first, count) : Pack{};
    store<T>(job.out, 0, first, count, mapped<T>(job.op, a, b, c));
  }
}

/// The partial results are of type P, and in pinned memory.
template <typename T, typename P>
RINGOPS_KERNEL combine_kernel(const __grid_constant__ CombineJob job) {
  using C = Computed<P>;
  P* const partial = reinterpret_cast<P*>(job.partial);
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < job.count;
       i += int64_t{gridDim.x} * kThreads) {
    const T value = *reinterpret_cast<const T*>(job.data + offset_of(job.layout, job.first + i));
    partial[i] = convert<P>(combine(job.op, convert<C>(partial[i]), convert<C>(value)));
  }
}

template <typename T>
RINGOPS_KERNEL move_kernel(const __grid_constant__ MoveJob job) {
  T* const dense = reinterpret_cast<T*>(job.dense);
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < job.count;
       i += int64_t{gridDim.x} * kThreads) {
    T* const element = reinterpret_cast<T*>(job.data + offset_of(job.layout, job.first + i));
    *(job.to_dense ? dense + i : element) = *(job.to_dense ? element : dense + i);
  }
}

template <typename T>
Kernels instantiate() {
  using A = Accumulator<T>;
  using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, Computed<T>>;
  Kernels found{map_kernel<T>,
                {fold_kernel<T, A, false>, fold_kernel<T, A, true>},
                {},
                {},
                {terms_kernel<T, false>, terms_kernel<T, true>},
                {combine_kernel<T, T>, combine_kernel<T, Wide>},
                nullptr};
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) found.move = move_kernel<T>;
  if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
    found.fold_floats[0] = fold_kernel<T, float, false>;
    found.fold_floats[1] = fold_kernel<T, float, true>;
    found.fold_longs[0] = fold_kernel<T, int64_t, false>;
    found.fold_longs[1] = fold_kernel<T, int64_t, true>;
  }
  return found;
}

}  // namespace

template <typename T>
const Kernels& kernels_of() {
  static const Kernels found = instantiate<T>();
  return found;
}

template const Kernels& kernels_of<RINGOPS_ELEMENT>();

}  // namespace ringops::cuda
