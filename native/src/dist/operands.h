// Small steps that the operators share.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/parallel.h"
#include "core/view.h"
#include "cpu/kernels.h"
#include "ringops/operand.h"

namespace ringops {

/// An operand's tensor as an lvalue, for an output parameter. Valid to the end of the expression.
struct Output {
  explicit Output(const Operand& operand) : tensor(operand.local()) {}
  operator DLTensor&() { return tensor; }

  DLTensor tensor;
};

template <typename Operands>
std::vector<DLTensor> tensors_of(const Operands& operands) {
  std::vector<DLTensor> tensors;
  for (const Operand& operand : operands) tensors.push_back(operand.local());
  return tensors;
}

inline Operand new_array(DLDataType dtype, Extents shape) {
  return Operand(Form{dtype, std::move(shape)});
}

/// Copies the local elements, with broadcasting.
inline void assign(const Operand& to, const Operand& from) {
  copy_view(View(to.local(), "out"), View(from.local(), "x"));
}

/// A copy in another type of the same kind, floats or integers, divided by `divisor`.
inline Operand converted(const Operand& from, DType to, int64_t divisor = 1) {
  const Extents shape = from.form().local_shape();
  const Operand dense = new_array(from.form().dtype, shape),
                result = new_array(to_dlpack(to), shape);
  assign(dense, from);
  const View source(dense.local(), "x"), target(result.local(), "out");
  cpu::kernels().convert(to, computable(source.dtype))(target.data, source.data, source.count,
                                                       divisor);
  return result;
}

/// An element that may be unaligned.
template <typename T>
struct Element {
  char* address;

  T get() const {
    T value;
    std::memcpy(static_cast<void*>(&value), address, sizeof value);
    return value;
  }
  void set(T value) const { std::memcpy(address, &value, sizeof value); }
};

namespace detail {

template <typename... T, typename Body, size_t... K>
void walk(Body body, const Shape& shape, const std::array<View, sizeof...(T)>& views, bool shared,
          std::index_sequence<K...>) {
  Loops<sizeof...(T)> loops;
  for (int back = 0; back < shape.ndim(); ++back) {
    if (shape.from_end(back) == 0) return;
    loops.push({shape.from_end(back), {views[K].stride_from_end(back)...}});
  }
  const auto shift = loops.follow_first_array();
  loops.collapse();
  const auto run = loops.take(0);
  const int64_t count = run.extent * loops.iterations();
  parallel_for(count, shared ? count * (sizeof(T) + ...) : 0, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t skipped = begin % run.extent,
                    length = std::min(run.extent - skipped, end - begin);
      const auto offsets = loops.offsets(begin / run.extent);
      char* const starts[] = {views[K].data + shift[K] + offsets[K] + skipped * run.stride[K]...};
      // With constant strides, the compiler can vectorise the loop.
      if (((run.stride[K] == sizeof(T)) && ...)) {
        for (int64_t i = 0; i < length; ++i) body(Element<T>{starts[K] + i * sizeof(T)}...);
      } else {
        for (int64_t i = 0; i < length; ++i) body(Element<T>{starts[K] + i * run.stride[K]}...);
      }
      begin += length;
    }
  });
}

}  // namespace detail

/// Calls `body` with an Element of each operand, for each local element of the first. The others
/// broadcast to it. With `Shared`, several threads do the work.
template <bool Shared, typename... T, typename Body, typename... Operands>
void for_each(Body body, const Operands&... operands) {
  const std::array views = {View(operands.local(), "an operand")...};
  detail::walk<T...>(body, views[0].shape, views, Shared, std::index_sequence_for<T...>());
}

}  // namespace ringops
