// Ring collectives on typed buffers: set up once, run as often as the buffers are refilled.
#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ringops/collectives.h"
#include "ringops/dtype.h"

namespace ringops {

namespace detail {

void allgather_ring(Context* context, const std::vector<const void*>& inputs, void* output,
                    size_t count, DLDataType dtype);
void allreduce_ring(Context* context, void* data, size_t count, DLDataType dtype,
                    const Reducer& reducer);

}  // namespace detail

/// How AllreduceRing combines two ranks' values: a built-in op, or a function of the caller's.
template <typename T>
class ReductionFunction {
 public:
  /// Folds `count` elements of `x` into `acc`, and must be associative and commutative. Returning
  /// false fails the collective on every rank that still needs the result.
  using Function = bool (*)(T* acc, const T* x, size_t count);

  explicit ReductionFunction(ReduceOp op = ReduceOp::sum) : op_(op) {
    if (op == ReduceOp::custom) throw std::invalid_argument("a custom reduction needs a function");
  }

  explicit ReductionFunction(Function function) : op_(ReduceOp::custom), function_(function) {
    if (!function) throw std::invalid_argument("a custom reduction needs a function");
  }

  ReduceOp op() const { return op_; }

  /// The caller's function, or null for a built-in op.
  Function function() const { return function_; }

 private:
  ReduceOp op_;
  Function function_ = nullptr;
};

/// Gathers K inputs of `count` elements from every rank. Element e of input k on rank r lands at
/// output[(r * K + k) * count + e]. An input may be its own place in the output.
template <typename T>
class AllgatherRing {
 public:
  /// The buffers are borrowed, and must outlive the ring.
  AllgatherRing(std::shared_ptr<Context> context, const std::vector<const T*>& inputs, T* output,
                size_t count)
      : context_(std::move(context)),
        inputs_(inputs.begin(), inputs.end()),
        output_(output),
        count_(count) {}

  void run() { detail::allgather_ring(context_.get(), inputs_, output_, count_, dlpack_type<T>()); }

 private:
  std::shared_ptr<Context> context_;
  std::vector<const void*> inputs_;
  T* output_;
  size_t count_;
};

/// Replaces `count` elements on every rank by their reduction over all ranks.
template <typename T>
class AllreduceRing {
 public:
  /// The buffer is borrowed, and must outlive the ring.
  AllreduceRing(std::shared_ptr<Context> context, T* data, size_t count,
                const ReductionFunction<T>& reduction = ReductionFunction<T>())
      : context_(std::move(context)), data_(data), count_(count), reduction_(reduction) {}

  void run() {
    const auto fold = [this](void* acc, const void* x, size_t count) {
      return reduction_.function()(static_cast<T*>(acc), static_cast<const T*>(x), count);
    };
    const Reducer reducer = reduction_.function() ? Reducer(fold) : Reducer(reduction_.op());
    detail::allreduce_ring(context_.get(), data_, count_, dlpack_type<T>(), reducer);
  }

 private:
  std::shared_ptr<Context> context_;
  T* data_;
  size_t count_;
  ReductionFunction<T> reduction_;
};

}  // namespace ringops
