#pragma once

#include <cstddef>

#include "cpu/kernels.h"
#include "ringops/collectives.h"

namespace ringops {

/// The arithmetic of a reduction. A *partial* is the reduction over some of the ranks; it is held,
/// and sent, in a wider type where the elements' own would lose precision or overflow.
class Combiner {
 public:
  /// `reducer` is borrowed.
  Combiner(DLDataType dtype, const Reducer& reducer, int ranks);

  size_t item() const { return item_; }
  size_t partial_item() const { return partial_item_; }
  DType partial_type() const { return partial_type_; }
  ReduceOp op() const { return op_; }
  bool is_custom() const { return custom_; }

  /// Whether one rank's elements are a partial as they are.
  bool starts_as_is() const { return !widen_; }

  /// Whether a complete partial is the result, bit for bit.
  bool partial_is_result() const { return !widen_ && divisor_ == 1; }

  /// partial = x.
  void start(char* partial, const char* x, size_t count) const;

  /// to = a op b, for partials. `to` is one of them or apart from both.
  void merge(char* to, const char* a, const char* b, size_t count, bool bypass_cache = false) const;

  /// to = partial op x. `to` may be `partial`, or if starts_as_is, `x`.
  void fold(char* to, const char* partial, const char* x, size_t count,
            bool bypass_cache = false) const;

  /// Turns the partial over all ranks into the result.
  void finish(char* result, const char* partial, size_t count) const;

 private:
  void merge_custom(char* to, const char* a, const char* b, size_t count) const;

  size_t item_;
  size_t partial_item_;
  int64_t divisor_;
  ReduceOp op_;
  DType partial_type_;
  const Reducer::Fold* custom_ = nullptr;
  cpu::BinaryKernel combine_ = nullptr;
  cpu::ConvertKernel widen_ = nullptr;
  cpu::ConvertKernel narrow_ = nullptr;
};

}  // namespace ringops
