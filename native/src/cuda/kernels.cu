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
    const auto operand = [&](int place) {
      const Packs& array = job.operand[place];
      return place < job.operands ? operand_of(array, load<T>(array, 0, first, count)) : Operand{};
    };
    store<T>(job.out, 0, first, count, mapped<T>(job.op, operand(0), operand(1), operand(2)));
  }
}

/// The quotients are wider than the integers, so a thread takes one element and not a pack.
template <typename T>
RINGOPS_KERNEL true_divide_kernel(const __grid_constant__ MapJob job) {
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < job.count;
       i += int64_t{gridDim.x} * kThreads) {
    const auto element = [i](const Packs& array) -> double {
      if (array.access == Access::number) return same_bits<double>(array.bits);
      if (array.access == Access::value) return T(array.bits);
      return *reinterpret_cast<const T*>(array.data + offset_of(array.layout, i));
    };
    *reinterpret_cast<double*>(job.out.data + offset_of(job.out.layout, i)) =
        element(job.operand[0]) / element(job.operand[1]);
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
  Kernels found{};
  found.map = map_kernel<T>;
  found.fold[0] = fold_kernel<T, A, false>;
  found.fold[1] = fold_kernel<T, A, true>;
  found.fold_terms[0] = terms_kernel<T, false>;
  found.fold_terms[1] = terms_kernel<T, true>;
  found.combine[0] = combine_kernel<T, T>;
  found.combine[1] = combine_kernel<T, Wide>;
  if constexpr (std::is_integral_v<T>) {
    found.true_divide = true_divide_kernel<T>;
    found.fold_doubles[0] = fold_kernel<T, double, false>;
    found.fold_doubles[1] = fold_kernel<T, double, true>;
  }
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
