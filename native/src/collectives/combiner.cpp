#include "collectives/combiner.h"

#include <vector>

#include "collectives/labels.h"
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

// An element must fit in a message on any link.
constexpr size_t kLargestItem = 64 << 10;

bool is_logical_op(ReduceOp op) {
  return op >= ReduceOp::logical_and && op <= ReduceOp::logical_xor;
}
bool is_bitwise_op(ReduceOp op) {
  return op >= ReduceOp::bitwise_and && op <= ReduceOp::bitwise_xor;
}

/// The logical op that `op` amounts to on bools.
ReduceOp on_bools(ReduceOp op) {
  switch (op) {
    case ReduceOp::product:
    case ReduceOp::min:
    case ReduceOp::logical_and:
    case ReduceOp::bitwise_and:
      return ReduceOp::logical_and;
    case ReduceOp::logical_xor:
    case ReduceOp::bitwise_xor:
      return ReduceOp::logical_xor;
    default:
      return ReduceOp::logical_or;
  }
}

bool is_number(DLDataType type) {
  if (type.lanes != 1) return false;
  const int bits = type.code == kDLComplex ? type.bits / 2 : type.bits;
  if (type.code == kDLBool || type.code == kDLBfloat)
    return bits == (type.code == kDLBool ? 8 : 16);
  const bool integer = type.code == kDLInt || type.code == kDLUInt;
  return (integer || type.code == kDLFloat || type.code == kDLComplex) &&
         (bits == 16 || bits == 32 || bits == 64 || (integer && bits == 8));
}

}  // namespace

Reducer::Reducer(ReduceOp op) : op_(op) {
  if (op == ReduceOp::custom) reject("a custom reduction needs a function");
}

Reducer::Reducer(Fold fold) : op_(ReduceOp::custom), fold_(std::move(fold)) {
  if (!fold_) reject("a custom reduction needs a function");
}

Combiner::Combiner(const View& x, const char* type_name, const Reducer& reducer, int ranks)
    : item_(x.item),
      partial_item_(item_),
      divisor_(reducer.op() == ReduceOp::mean ? ranks : 1),
      op_(reducer.op()) {
  if (op_ == ReduceOp::custom) {
    if (item_ > kLargestItem)
      reject("an element has ", item_, " bytes; a reduction takes ", kLargestItem, " at most");
    custom_ = reducer.fold();
    return;
  }
  if (size_t(op_) >= kOpNames.size()) reject("op ", int(op_), " is not built in");
  const DLDataType type = x.dtype;
  if (type_name || !is_number(type)) {
    reject<DTypeError>("unsupported dtype ", type_name ? type_name : describe(type), " for op '",
                       kOpNames[size_t(op_)], "'; only a custom reduction takes any");
  }
  const bool integer = type.code == kDLInt || type.code == kDLUInt || type.code == kDLBool;
  const bool complex = type.code == kDLComplex,
             ordering = op_ == ReduceOp::min || op_ == ReduceOp::max;
  const bool on_bits = is_logical_op(op_) || is_bitwise_op(op_);
  if (op_ == ReduceOp::mean && integer) {
    reject<DTypeError>("the mean of ", describe(type), " values is no ", describe(type),
                       "; convert them to a float type, or take their sum and divide it");
  }
  if ((on_bits && !integer) || (complex && (ordering || (op_ == ReduceOp::product && item_ < 8)))) {
    reject<DTypeError>("op '", kOpNames[size_t(op_)], "' does not take ", describe(type),
                       " values");
  }
  if (type.code == kDLBool) {
    special_ = integer_kernel(on_bools(op_), 1);
  } else if (on_bits || (ordering && type.code == kDLUInt && item_ > 1)) {
    special_ = integer_kernel(op_, item_);
    logical_ = is_logical_op(op_);
  } else if (complex && op_ == ReduceOp::product) {
    special_ = complex_product_kernel(item_);
  } else {
    use_arithmetic(type, ranks);
  }
}

void Combiner::use_arithmetic(DLDataType given, int ranks) {
  // Complex numbers add as pairs of floats, and unsigned integers wrap as signed ones do.
  DLDataType type = given;
  if (type.code == kDLComplex) {
    type = {kDLFloat, uint8_t(type.bits / 2), 1};
    parts_ = 2;
  }
  if (type.code == kDLUInt && type.bits > 8) type.code = kDLInt;
  runs_on_devices_ = same_type(type, given);
  const DType dtype = computable(type);
  // Two ranks' sum or product is rounded only once in any case.
  const bool exact = op_ == ReduceOp::min || op_ == ReduceOp::max || (ranks == 2 && divisor_ == 1);
  partial_type_ = exact || is_integer(dtype) || type.bits > 16 ? dtype : DType::float32;
  const cpu::Kernels& kernels = cpu::kernels();
  combine_ = kernels.binary(binary_op(op_), partial_type_);
  if (partial_type_ != dtype) {
    partial_item_ = parts_ * item_size(partial_type_);
    widen_ = kernels.convert(partial_type_, dtype);
  }
  if (!partial_is_result()) narrow_ = kernels.convert(dtype, partial_type_);
}

void Combiner::start(char* partial, const char* x, size_t count) const {
  if (widen_) return widen_(partial, x, count * parts_, 1);
  cpu::copy_bytes(partial, x, count * item_);
}

void Combiner::merge(char* to, const char* a, const char* b, size_t count,
                     bool bypass_cache) const {
  if (count == 0) return;
  if (custom_) return merge_custom(to, a, b, count);
  if (special_) return special_(to, a, b, count * item_);
  combine_({to, 0, {a, 0, false}, {b, 0, false}, 1, int64_t(count * parts_), bypass_cache});
}

void Combiner::merge_custom(char* to, const char* a, const char* b, size_t count) const {
  const size_t bytes = count * item_;
  if (to == b) std::swap(a, b);
  const size_t alignment = std::min(item_ & -item_, alignof(std::max_align_t));
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(b)) % alignment != 0) {
    std::vector<char> acc(a, a + bytes), x(b, b + bytes);
    merge_custom(acc.data(), acc.data(), x.data(), count);
    return cpu::copy_bytes(to, acc.data(), bytes);
  }
  if (to != a) cpu::copy_bytes(to, a, bytes);
  if (!custom_(to, b, count)) throw Cancelled("the reduction function failed");
}

void Combiner::fold(char* to, const char* partial, const char* x, size_t count,
                    bool bypass_cache) const {
  if (!widen_) return merge(to, partial, x, count, bypass_cache);
  alignas(cpu::kMaxVectorBytes) char wide[8 << 10];
  in_pieces(0, count, sizeof wide / partial_item_, [&](size_t start, size_t length) {
    widen_(wide, x + start * item_, length * parts_, 1);
    merge(to + start * partial_item_, partial + start * partial_item_, wide, length, bypass_cache);
  });
}

void Combiner::finish(char* result, const char* partial, size_t count) const {
  if (narrow_) return narrow_(result, partial, count * parts_, divisor_);
  cpu::copy_bytes(result, partial, count * item_);
}

}  // namespace ringops
