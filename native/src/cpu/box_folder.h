// Reduces one box of a plan.
#pragma once

#include "cpu/reduce_plan.h"

namespace ringops::cpu {

/// The kernels of one reduction: for its input, and for accumulators, which are squared already.
struct Folding {
  Folding(FoldOp op, DType input, DType accumulator);

  FoldKernels input, partial;
};

/// Belongs to one thread. Each method writes the box's outputs to `acc`, dense and in loop order.
class BoxFolder {
 public:
  BoxFolder(const ReducePlan& plan, const Folding& folding) : plan_(plan), folding_(folding) {}

  /// Folds the plan's input along the given loops, which in a direct plan are its own or, if
  /// it was cut into kRows, the innermost.
  void fold_input(const ReduceBox& box, LoopSet along, char* acc);

  /// Where a caller puts a dense box of accumulators for fold_buffer.
  char* buffer() { return buffers_[0]; }
  void fold_buffer(const ReduceBox& box, LoopSet along, char* acc);

 private:
  void fold_dense(const ReduceBox& box, LoopSet present, LoopSet along, const char* from,
                  bool from_input, char* acc);

  const ReducePlan& plan_;
  const Folding& folding_;
  alignas(kMaxVectorBytes) char buffers_[2][kBufferBytes + kSlackBytes];
};

}  // namespace ringops::cpu
