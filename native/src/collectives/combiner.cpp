#include "collectives/combiner.h"

#include "core/dtypes.h"
#include "core/text.h"
#include "cpu/elementwise.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

cpu::BinaryOp binary_op(ReduceOp op) {
  switch (op) {
    case ReduceOp::sum:
    case ReduceOp::mean:
      return cpu::BinaryOp::add;
    case ReduceOp::product:
      return cpu::BinaryOp::multiply;
    case ReduceOp::min:
      return cpu::BinaryOp::min;
    case ReduceOp::max:
      return cpu::BinaryOp::max;
    default:
      reject("op ", int(op), " is not built in; a custom op needs AllreduceRing");
  }
}

}  // namespace

Combiner::Combiner(DLDataType type, ReduceOp op, int ranks, const detail::CustomFold* custom)
    : item_(type.bits / 8), partial_item_(item_), divisor_(op == ReduceOp::mean ? ranks : 1) {
  const DType dtype = computable(type);
  if (op == ReduceOp::custom && custom) {
    custom_ = custom;
    return;
  }
  const bool exact = op == ReduceOp::min || op == ReduceOp::max;
  const DType partial = exact ? dtype : accumulator_for(dtype, op == ReduceOp::mean);
  const cpu::Kernels& kernels = cpu::kernels();
  partial_item_ = item_size(partial);
  combine_ = kernels.binary(binary_op(op), partial);
  if (partial != dtype) widen_ = kernels.convert(partial, dtype);
  if (!partial_is_result()) narrow_ = kernels.convert(dtype, partial);
}

void Combiner::start(char* partial, const char* x, size_t count) const {
  if (widen_) return widen_(partial, x, count, 1);
  cpu::copy_bytes(partial, x, count * item_);
}

void Combiner::fold(char* to, const char* partial, const char* x, size_t count) const {
  if (count == 0) return;
  if (custom_) {
    cpu::copy_bytes(to, partial, count * item_);
    if (!(*custom_)(to, x, count)) throw Cancelled("the reduction function failed");
    return;
  }
  if (widen_) {
    widen_(to, x, count, 1);
    x = to;
  }
  combine_({to, 0, {partial, 0, false}, {x, 0, false}, 1, int64_t(count), false});
}

void Combiner::finish(char* result, const char* partial, size_t count) const {
  if (narrow_) return narrow_(result, partial, count, divisor_);
  cpu::copy_bytes(result, partial, count * item_);
}

}  // namespace ringops
