// Broadcasting over a distributed matrix.
#pragma once

#include "ringops/operand.h"

namespace ringops {

/// The form of an elementwise result. Throws, with the call that would mend it, unless each input
/// is a matrix in the result's layout, or a vector or number that every rank holds whole.
Form broadcast_form(const std::vector<Form>& inputs, DLDataType dtype);

/// How one input covers this rank's block of a distributed result.
class BroadcastOperand {
 public:
  BroadcastOperand(const Form& input, const Distribution& result);

  /// The input's elements that the block needs. Those that another rank holds are fetched.
  Operand values(const Operand& input) const;

  /// Whether finishing the gradient communicates.
  bool shares_gradient() const;

  /// Where the block's contribution to `gradient` is to be written; it has the shape of `values`.
  /// One of 16-bit floats is float32, so that it is rounded only once the ranks have summed it.
  Operand contribution(const Operand& gradient) const;

  /// Combines the ranks' contributions into `gradient`.
  void finish(const Operand& contribution, const Operand& gradient) const;

 private:
  bool is_dealt(int axis) const { return result_.held(axis).step > 1; }
  Extents shape() const;

  Distribution result_;
  bool replicated_;
  bool stretched_[2];
};

}  // namespace ringops
