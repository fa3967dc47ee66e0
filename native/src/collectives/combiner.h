#pragma once

#include <cstddef>

#include "cpu/kernels.h"
#include "ringops/rings.h"

namespace ringops {

/// The arithmetic of an allreduce. A *partial* is the reduction over some of the ranks; it is held,
/// and sent, in a wider type where the elements' own would lose precision or overflow.
class Combiner {
 public:
  /// `custom` is borrowed, and used only for ReduceOp::custom.
  Combiner(DLDataType dtype, ReduceOp op, int ranks, const detail::CustomFold* custom);

  size_t item() const { return item_; }
  size_t partial_item() const { return partial_item_; }

  /// Whether a complete partial is the result, bit for bit.
  bool partial_is_result() const { return !widen_ && divisor_ == 1; }

  /// partial = x.
  void start(char* partial, const char* x, size_t count) const;

  /// to = partial op x. `to` is apart from both.
  void fold(char* to, const char* partial, const char* x, size_t count) const;

  /// Turns the partial over all ranks into the result.
  void finish(char* result, const char* partial, size_t count) const;

 private:
  size_t item_;
  size_t partial_item_;
  int64_t divisor_;
  const detail::CustomFold* custom_ = nullptr;
  cpu::BinaryKernel combine_ = nullptr;
  cpu::ConvertKernel widen_ = nullptr;
  cpu::ConvertKernel narrow_ = nullptr;
};

}  // namespace ringops
