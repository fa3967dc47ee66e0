#pragma once

#include <cstddef>

#include "collectives/combine_kernels.h"
#include "core/view.h"
#include "cpu/kernels.h"
#include "ringops/collectives.h"

namespace ringops {

/// The arithmetic of a reduction. A *partial* is the reduction over some of the ranks; it is held,
/// and sent, in a wider type where the elements' own would lose precision or overflow.
class Combiner {
 public:
  /// For elements like those of `x`. Throws DTypeError if they have no such reduction.
  Combiner(const View& x, const char* type_name, const Reducer& reducer, int ranks);

  size_t count_in(size_t bytes) const {
    return custom_ ? bytes / item_ : bytes >> __builtin_ctz(item_);
  }
  size_t item() const { return item_; }
  size_t partial_item() const { return partial_item_; }
  DType partial_type() const { return partial_type_; }
  ReduceOp op() const { return op_; }
  bool is_custom() const { return bool(custom_); }
  bool runs_on_devices() const { return runs_on_devices_; }

  /// Whether results are 0 or 1, and making one rank's elements so.
  bool is_logical() const { return logical_; }
  void to_truth_values(char* x, size_t bytes) const {
    integer_kernel(ReduceOp::logical_or, item_)(x, x, x, bytes);
  }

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
  void use_arithmetic(DLDataType type, int ranks);
  void merge_custom(char* to, const char* a, const char* b, size_t count) const;

  size_t item_;
  size_t partial_item_;
  int64_t divisor_;
  ReduceOp op_;
  DType partial_type_ = DType::uint8;
  size_t parts_ = 1;  // The numbers in an element: two if it is complex.
  bool runs_on_devices_ = false;
  bool logical_ = false;

  // One of these three does the work.
  Reducer::Fold custom_;
  CombineKernel special_ = nullptr;
  cpu::BinaryKernel combine_ = nullptr;
  cpu::ConvertKernel widen_ = nullptr;
  cpu::ConvertKernel narrow_ = nullptr;
};

}  // namespace ringops
