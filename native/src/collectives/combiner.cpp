#include "collectives/combiner.h"

#include <vector>

#include "collectives/span.h"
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
      reject("op ", int(op), " is not built in");
  }
}

}  // namespace

Reducer::Reducer(ReduceOp op) : op_(op) {
  if (op == ReduceOp::custom) reject("a custom reduction needs a function");
}

Reducer::Reducer(Fold fold) : op_(ReduceOp::custom), fold_(std::move(fold)) {
  if (!fold_) reject("a custom reduction needs a function");
}

Combiner::Combiner(DLDataType type, const Reducer& reducer, int ranks)
    : item_(type.bits / 8),
      partial_item_(item_),
      divisor_(reducer.op() == ReduceOp::mean ? ranks : 1),
      op_(reducer.op()),
      partial_type_(computable(type)) {
  const DType dtype = partial_type_;
  const ReduceOp op = reducer.op();
  if (op == ReduceOp::custom) {
    custom_ = &reducer.fold();
    return;
  }
  if (op == ReduceOp::mean && is_integer(dtype)) {
    reject<DTypeError>("the mean of ", describe(type), " values is no ", describe(type),
                       "; convert them to a float type, or take their sum and divide it");
  }
  // Two ranks' sum or product is rounded only once in any case.
  const bool exact = op == ReduceOp::min || op == ReduceOp::max || (ranks == 2 && divisor_ == 1);
  const DType partial = exact ? dtype : accumulator_for(dtype, op == ReduceOp::mean);
  const cpu::Kernels& kernels = cpu::kernels();
  combine_ = kernels.binary(binary_op(op), partial);
  if (partial != dtype) {
    partial_type_ = partial;
    partial_item_ = item_size(partial);
    widen_ = kernels.convert(partial, dtype);
  }
  if (!partial_is_result()) narrow_ = kernels.convert(dtype, partial);
}

void Combiner::start(char* partial, const char* x, size_t count) const {
  if (widen_) return widen_(partial, x, count, 1);
  cpu::copy_bytes(partial, x, count * item_);
}

void Combiner::merge(char* to, const char* a, const char* b, size_t count,
                     bool bypass_cache) const {
  if (count == 0) return;
  if (custom_) return merge_custom(to, a, b, count);
  combine_({to, 0, {a, 0, false}, {b, 0, false}, 1, int64_t(count), bypass_cache});
}

void Combiner::merge_custom(char* to, const char* a, const char* b, size_t count) const {
  const size_t bytes = count * item_;
  if (to == b) std::swap(a, b);
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(b)) % item_ != 0) {
    std::vector<char> acc(a, a + bytes), x(b, b + bytes);
    merge_custom(acc.data(), acc.data(), x.data(), count);
    return cpu::copy_bytes(to, acc.data(), bytes);
  }
  if (to != a) cpu::copy_bytes(to, a, bytes);
  if (!(*custom_)(to, b, count)) throw Cancelled("the reduction function failed");
}

void Combiner::fold(char* to, const char* partial, const char* x, size_t count,
                    bool bypass_cache) const {
  if (!widen_) return merge(to, partial, x, count, bypass_cache);
  alignas(cpu::kMaxVectorBytes) char wide[8 << 10];
  in_pieces(0, count, sizeof wide / partial_item_, [&](size_t start, size_t length) {
    widen_(wide, x + start * item_, length, 1);
    merge(to + start * partial_item_, partial + start * partial_item_, wide, length, bypass_cache);
  });
}

void Combiner::finish(char* result, const char* partial, size_t count) const {
  if (narrow_) return narrow_(result, partial, count, divisor_);
  cpu::copy_bytes(result, partial, count * item_);
}

}  // namespace ringops
